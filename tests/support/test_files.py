import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from env500.support.files import (
    atomic,
    check_version,
    claim,
    first_free,
    read_bytes,
    read_tensors,
    write_file,
)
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


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def old(tmp_path):
    (tmp_path / "file.txt").write_bytes(b"old")
    return tmp_path / "file.txt"


def write_half(path, error):
    with atomic(path) as partial:
        partial.write_bytes(b"half")
        assert path.read_bytes() == b"old"
        raise error


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_block_that_fails_changes_nothing(error, old):
    with pytest.raises(error):
        write_half(old, error)
    assert contents(old.parent) == {"file.txt": b"old"}


def test_a_full_disk_changes_nothing_and_names_the_users_file(old, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        write_file(old, b"new")
    assert str(caught.value) == f"cannot write {old}: No space left on device"
    assert contents(old.parent) == {"file.txt": b"old"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "it is a folder"), ("..", "it is a folder"), ("absent/file", "No such")],
)
def test_an_impossible_path_is_refused_before_the_block_runs(name, cause, tmp_path):
    with pytest.raises(OSError, match=f"cannot write .*: {cause}"), atomic(tmp_path / name):
        pytest.fail("the work was begun")
    assert not contents(tmp_path)


def test_a_name_of_the_greatest_length_is_written(tmp_path):
    write_file(tmp_path / ("n" * 255), b"new")
    assert contents(tmp_path) == {"n" * 255: b"new"}


def test_the_partial_file_of_a_killed_process_is_swept_and_a_live_ones_is_not(old):
    with atomic(old) as ours:
        with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
            pass
        killed = ours.with_name(ours.name.replace(f"-{os.getpid()}-", f"-{ended.pid}-"))
        elsewhere = ours.with_name(f".env500-00000000-{ended.pid}-0.partial")
        odd = ours.with_name(ours.name.replace(f"-{os.getpid()}-", f"-{10**30}-"))
        for path in (killed, elsewhere, odd):
            path.touch()
        write_file(old.with_name("other"), b"")
        assert [path.exists() for path in (ours, killed, elsewhere)] == [True, False, True]


def test_a_file_that_windows_holds_open_gets_its_successor_beside_it(old, monkeypatch):
    replace = Path.replace

    def as_windows(source, target):
        if target == old:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_windows)
    for number in (1, 2):
        with pytest.raises(PermissionError, match=rf"have it open.*file-{number}\.txt"):
            write_file(old, b"%d" % number)
    assert contents(old.parent) == {"file.txt": b"old", "file-1.txt": b"1", "file-2.txt": b"2"}


def test_a_claim_keeps_others_out_and_leaves_nothing_if_unused(tmp_path):
    with claim(tmp_path / "file"):
        with pytest.raises(FileExistsError, match="pass --force"), claim(tmp_path / "file"):
            pass
        assert contents(tmp_path) == {"file": b""}
    assert not contents(tmp_path)
    with claim(tmp_path / "file") as path:
        write_file(path, b"new")
    assert contents(tmp_path) == {"file": b"new"}


def test_an_unused_claim_through_a_link_leaves_just_the_link(tmp_path):
    (tmp_path / "link").symlink_to("file")
    with claim(tmp_path / "link"):
        assert (tmp_path / "file").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["link"]


@pytest.mark.parametrize("is_own", [None, lambda _: False, lambda _: int("unreadable")])
def test_somebody_elses_file_is_claimed_only_by_force(is_own, old):
    with (
        pytest.raises(FileExistsError, match=r"exists.*: resume it, or"),
        claim(old, False, is_own, "resume it"),
    ):
        pass
    with claim(old, True, is_own):
        pass
    assert old.read_bytes() == b"old"


def test_a_commands_own_file_and_an_empty_one_may_be_claimed(old):
    with claim(old, is_own=lambda path: path.read_bytes() == b"old"):
        write_file(old, b"")
    with claim(old, is_own=lambda _: False):
        pass
    assert contents(old.parent) == {"file.txt": b""}


@pytest.mark.parametrize(
    ("name", "cause"), [("", "is a folder"), ("pipe", "or a pipe"), ("absent/file", "no folder")]
)
def test_not_even_force_claims_what_cannot_be_a_file(name, cause, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match=cause), claim(tmp_path / name, force=True):
        pass


def test_a_file_in_a_read_only_folder_is_refused_before_the_work(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError, match="folder is read-only"), claim(old, force=True):
        pass


def test_no_two_callers_get_the_same_free_name(tmp_path):
    (tmp_path / "2").write_bytes(b"old")
    with ThreadPoolExecutor(4) as threads:
        paths = list(threads.map(first_free, [lambda number: tmp_path / str(number)] * 8))
    assert sorted(int(path.name) for path in paths) == [1, *range(3, 10)]
    assert (tmp_path / "2").read_bytes() == b"old"


def test_a_file_is_read_up_to_its_limit(old):
    assert read_bytes(old, 3) == b"old"
    with pytest.raises(ValueError, match="over the limit"):
        read_bytes(old, 2)
    with pytest.raises(FileNotFoundError, match=r"cannot read .*absent"):
        read_bytes(old.with_name("absent"), 3)


def test_a_version_is_read_and_only_a_later_one_asks_for_an_upgrade():
    assert [check_version("it", version, 2) for version in (1, "1", 2, "2")] == [1, 1, 2, 2]
    for later in (3, "10"):
        with pytest.raises(ValueError, match="reads up to 2: upgrade env500"):
            check_version("it", later, 2)
    for senseless in (0, -1, None, True, 1.0, "", "one", [1]):
        with pytest.raises(ValueError, match="may be damaged"):
            check_version("it", senseless, 2)


def test_tensors_are_read_only_from_a_whole_file_of_the_right_kind(tmp_path):
    path, about = tmp_path / "file", {"format": "weights", "version": "2"}
    safetensors.numpy.save_file({"x": np.arange(3)}, path, about)
    arrays, found = read_tensors(path, "weights", 2)
    assert (arrays["x"].tolist(), found) == ([0, 1, 2], about)
    with pytest.raises(ValueError, match="is no checkpoint: its format is 'weights'"):
        read_tensors(path, "checkpoint", 2)
    with pytest.raises(ValueError, match="upgrade env500"):
        read_tensors(path, "weights", 1)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="is cut short"):
        read_tensors(path, "weights", 2)
