"""Text in whichever encoding an editor or a spreadsheet saved it."""

import io
import math
from collections.abc import Iterator
from pathlib import Path

from env500.support.files import read_bytes

UTF_8, UTF_16, WINDOWS = _ENCODINGS = "utf_8", "utf_16", "cp1252"  # in order of preference


def encoding_of(content: bytes) -> str:
    """The first of our encodings that fits. UTF-16 fits only after its byte-order mark."""
    if content.isascii():  # most files, which need not wait for the import
        return UTF_8
    import charset_normalizer

    # Its scores for looking like prose mislead on cards and short names, so they decide nothing.
    fits = charset_normalizer.from_bytes(
        content,
        cp_isolation=list(_ENCODINGS),
        threshold=math.inf,
        steps=1,
        chunk_size=2,
        preemptive_behaviour=False,
    )
    return min((fit.encoding for fit in fits), key=_ENCODINGS.index, default=WINDOWS)


def lines_of(file: io.BufferedReader, longest: int) -> Iterator[str]:
    """A file's lines, read as they are asked for. Overlong ones come in pieces.

    Each line is decoded by itself, since a file may have been joined from several editors' work.
    """
    wide = encoding_of(file.peek(2)[:2]) == UTF_16
    decoding = (UTF_16, "replace") if wide else ("utf-8-sig", "surrogateescape")
    with io.TextIOWrapper(file, *decoding) as text:
        while line := text.readline(longest + 1):
            content = line.encode(UTF_8, "surrogateescape")
            yield content.decode(encoding_of(content), "replace")


def read_text(path: Path, largest: int) -> str:
    """A text file in whichever encoding an editor or a spreadsheet saved it."""
    content = read_bytes(path, largest)
    encoding = encoding_of(content)
    if encoding != UTF_16 and b"\0" in content:
        raise ValueError(f"{path} is not text: save it as CSV or plain text, in UTF-8")
    return content.decode(encoding, "replace").removeprefix("\ufeff")
