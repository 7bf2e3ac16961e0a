"""Text in whichever encoding an editor or a spreadsheet saved it."""

import io
from pathlib import Path
from typing import BinaryIO, cast

from env500.support.files import read_bytes

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_BLOCK = 2**16  # bytes


def open_text(file: BinaryIO, name: object) -> io.TextIOWrapper:
    """A binary file as text, with its line endings as they are."""
    import chardet

    buffered = io.BufferedReader(cast(io.RawIOBase, file), _BLOCK)
    found = chardet.detect(_sample(buffered), include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None:
        raise ValueError(f"{name} is not text: save it as CSV or plain text, in UTF-8")
    encoding = found["encoding"].replace("ascii", "utf-8")  # so that any text can be added
    return io.TextIOWrapper(buffered, encoding, errors="replace", newline="")


def _sample(file: "io.BufferedReader[io.RawIOBase]") -> bytes:
    """The first block that is more than plain ASCII, since until then the encodings agree."""
    if not file.seekable():
        return file.peek()
    block = file.read(_BLOCK)
    while block and block.isascii() and b"\0" not in block:
        block = file.read(_BLOCK)
    block += file.readline(_BLOCK)  # so that no character is cut in two
    file.seek(0)
    return block


def read_text(path: Path, largest: int) -> str:
    return open_text(io.BytesIO(read_bytes(path, largest)), path).read()
