import os

import pytest

from env500.support.files import write_file
from env500.support.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "Zoë", "Zoë!", "½ € “x” ±±±", "# coding: utf-16\nñ"])
def test_short_and_odd_text_is_read_in_each_encoding(text, encoding, tmp_path):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file", 100) == text


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_mode(mode, tmp_path):
    path = tmp_path / "file"
    path.touch()
    path.chmod(mode)
    write_file(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", mode)


def test_a_link_is_written_through_even_before_its_file_exists(tmp_path):
    (tmp_path / "store").mkdir()
    link = tmp_path / "link"
    link.symlink_to("store/file")
    for content in (b"first", b"second"):
        write_file(link, content)
        assert link.is_symlink()
        assert [path.read_bytes() for path in (tmp_path / "store").iterdir()] == [content]


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="it is a device or a pipe"):
        write_file(pipe, b"new")
    assert pipe.is_fifo()
