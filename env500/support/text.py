"""Text in whichever encoding an editor or a spreadsheet saved it."""

import io
from pathlib import Path
from typing import BinaryIO

from env500.support.files import read_bytes

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_SAMPLE = 2**18  # bytes


def open_text(file: BinaryIO, name: object) -> io.TextIOWrapper:
    """A binary file as text, with its line endings as they are. Its start decides its encoding."""
    import chardet

    buffered = io.BufferedReader(file, _SAMPLE)  # type: ignore[type-var]
    found = chardet.detect(buffered.peek(), include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None:
        raise ValueError(f"{name} is not text: save it as CSV or plain text, in UTF-8")
    encoding = found["encoding"].replace("ascii", "utf-8")  # later lines may need more than ASCII
    return io.TextIOWrapper(buffered, encoding, errors="replace", newline="")


def read_text(path: Path, largest: int) -> str:
    return open_text(io.BytesIO(read_bytes(path, largest)), path).read()
