"""Reading and writing the package's own files."""

import contextlib
import errno
import io
import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import safetensors

from env500.engine.native import Array
from env500.game.checks import shown
from env500.game.text import UTF_16, encoding_of

_LONGEST_STEM = 50  # of a partial file's name, which must fit wherever the final name does


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Whatever goes wrong, `path` holds either what it held before or all of `content`.

    A file that is replaced keeps its permissions, and a symbolic link still leads to it.
    """
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{target.name[:_LONGEST_STEM]}.{uuid.uuid4().hex[:8]}.partial"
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
        mode = _mode_to_keep(path)
        with partial.open("wb") as file:
            if mode is not None:
                with contextlib.suppress(OSError):  # some file systems have no permissions
                    partial.chmod(mode)
            file.writelines(pieces())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error in from_content:
            raise
        raise type(error)(f"cannot write {path}: {error.strerror}") from None
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def _mode_to_keep(path: Path) -> int | None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        raise OSError(errno.EINVAL, "it is a device or a pipe")
    # Windows has only "read-only", which would stop the partial file from being removed.
    return mode & 0o777 if os.name == "posix" else None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None


def read_bytes(path: Path, largest: int) -> bytes:
    with reading(path) as file:
        content = file.read(largest + 1)
    if len(content) > largest:
        raise ValueError(f"{path} is over the limit of {largest // 2**20} MiB")
    return content


def read_text(path: Path, largest: int) -> str:
    """A text file in whichever encoding an editor or a spreadsheet saved it."""
    content = read_bytes(path, largest)
    encoding = encoding_of(content)
    if encoding != UTF_16 and b"\0" in content:
        raise ValueError(f"{path} is not text: save it as CSV or plain text, in UTF-8")
    return content.decode(encoding, "replace").removeprefix("\ufeff")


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
