"""Reading and writing the package's own files."""

import codecs
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import safetensors

from env500.engine.native import Array
from env500.game.checks import shown

_LONGEST_STEM = 50  # of a partial file's name, which must fit wherever the final name does


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Whatever goes wrong, `path` holds either what it held before or all of `content`."""
    partial = path.parent / f".{path.name[:_LONGEST_STEM]}.{uuid.uuid4().hex[:8]}.partial"
    from_content: list[OSError] = []  # such as another file's, which is no fault of `path`

    def pieces() -> Iterator[bytes]:
        try:
            yield from [content] if isinstance(content, bytes) else content
        except OSError as error:
            from_content.append(error)
            raise

    if path.name in ("", ".."):
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    try:
        with partial.open("wb") as file:
            file.writelines(pieces())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error in from_content:
            raise
        raise type(error)(f"cannot write {path}: {error.strerror}") from None
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def read_text(path: Path, largest: int) -> str:
    """A text file in whichever encoding an editor or a spreadsheet saved it."""
    try:
        with path.open("rb") as file:
            content = file.read(largest + 1)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None
    if len(content) > largest:
        raise ValueError(f"{path} is over the limit of {largest // 2**20} MiB")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not wide and b"\0" in content:
        raise ValueError(f"{path} is not text: save it as CSV or plain text, in UTF-8")
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def read_tensors(path: Path, kind: str, newest: int) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays and metadata of a safetensors file of one of our formats."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises on a name that is too long)
        raise FileNotFoundError(f"there is no file {path}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is cut short, or is no {kind}: {error}") from None
    if about.get("format") != kind:
        raise ValueError(f"{path} is no {kind}: its format is {shown(about.get('format'))}")
    if about.get("version") not in [str(version) for version in range(1, newest + 1)]:
        raise ValueError(
            f"{path} is version {shown(about.get('version'))} of its format, and this release "
            f"reads up to {newest}: upgrade env500"
        )
    return arrays, about
