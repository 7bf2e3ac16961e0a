"""Reading and writing files without losing any."""

import contextlib
import errno
import io
import itertools
import json
import os
import platform
import re
import stat
import uuid
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
import safetensors.numpy
from numpy.typing import NDArray

from env500.support.checks import shown

_PARTIAL = f".env500-{zlib.crc32(platform.node().encode()):08x}"  # machines may share a folder
_HEADER_START = 8  # in a safetensors file, after the header's length


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only if the block succeeds.

    A file that is replaced keeps its permissions, and a symbolic link still leads to it.
    """
    if path.name in ("", ".."):
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    target = Path(os.path.realpath(path))
    partial = target.with_name(f"{_PARTIAL}-{os.getpid()}-{uuid.uuid4().hex[:8]}.partial")
    try:
        with explained("write", path):
            _remove_abandoned(target.parent)
            partial.touch()
            _copy_permissions(target, partial)
        yield partial
        with explained("write", path):
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            _replace(target, partial)
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def write_file(path: Path, content: bytes) -> None:
    """Whatever goes wrong, `path` holds either what it held before or all of `content`."""
    with atomic(path) as partial, explained("write", path):
        partial.write_bytes(content)


def _remove_abandoned(folder: Path) -> None:
    """A process that was killed could not remove its partial file."""
    for partial in folder.glob(f"{_PARTIAL}-*.partial"):
        with contextlib.suppress(OSError, OverflowError, ValueError):
            if not psutil.pid_exists(int(partial.name.split("-")[2])):
                partial.unlink()


def _copy_permissions(target: Path, partial: Path) -> None:
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "it is a device or a pipe")
    if os.name == "posix":  # Windows has only "read-only", which would stop the file's removal
        with contextlib.suppress(OSError):  # some file systems have no permissions
            partial.chmod(mode & 0o777 | stat.S_IRUSR | stat.S_IWUSR)


def _replace(target: Path, partial: Path) -> None:
    """Windows will not replace a file that another program has open, so the new one goes beside."""
    try:
        partial.replace(target)
    except PermissionError:
        beside = first_free(lambda number: target.with_stem(f"{target.stem}-{number}"))
        partial.replace(beside)
        cause = f"another program may have it open, so the new file is {beside}"
        raise PermissionError(errno.EACCES, cause) from None


@contextlib.contextmanager
def claim(
    path: Path,
    force: bool = False,
    is_own: Callable[[Path], bool] | None = None,
    instead: str = "name another file",
) -> Iterator[Path]:
    """Hold a name for a file that the block will write, or refuse it before any work is done.

    The claim is an empty file, which only one of two programs can create. It is removed again if
    nothing is written.

    Args:
        force: any file that is there may be replaced.
        is_own: whether a file that is there came from the same command, and so may be replaced.
        instead: what the refusal suggests.
    """
    is_new = _create(path)
    if not is_new:
        _check_replaceable(path)
        if not (force or (is_own and _passes(is_own, path))):
            whose = ", and this command did not write it" if is_own else ""
            raise FileExistsError(f"{path} exists{whose}: {instead}, or pass --force to replace it")
    try:
        yield path
    finally:
        if is_new and path.is_file() and not path.stat().st_size:
            path.resolve().unlink()


def first_free(numbered: Callable[[int], Path]) -> Path:
    """Create an empty file under the first name, from number 1 on, that nothing has yet."""
    return next(path for path in map(numbered, itertools.count(1)) if _create(path))


def _create(path: Path) -> bool:
    """Returns whether the name was free."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    with explained("write", path), contextlib.suppress(FileExistsError):
        target.touch(exist_ok=False)
        return True
    return False


def _check_replaceable(path: Path) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; name a file")
    if not path.is_file():
        raise OSError(f"{path} is a device or a pipe; name a file")
    if not os.access(path.resolve().parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")


def _passes(is_own: Callable[[Path], bool], path: Path) -> bool:
    """An empty file, as from `mktemp`, has nothing to lose. One that cannot be read is not ours."""
    try:
        return not path.stat().st_size or is_own(path)
    except (OSError, ValueError):
        return False


@contextlib.contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    """Make the operating system's errors name the user's file."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"cannot {verb} {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[io.BufferedReader]:
    with explained("read", path), path.open("rb") as file:
        yield file


def read_bytes(path: Path, largest: int) -> bytes:
    with reading(path) as file:
        content = file.read(largest + 1)
    if len(content) > largest:
        raise ValueError(f"{path} is over the limit of {largest // 2**20} MiB")
    return content


def check_version(what: object, version: object, newest: int) -> int:
    """The version that a file states, as a number or as text, if this release reads it."""
    known = {key: number for number in range(1, newest + 1) for key in (number, str(number))}
    if type(version) not in (int, str) or version not in known:
        is_later = type(version) in (int, str) and re.fullmatch(r"'?[1-9]\d*'?", shown(version))
        raise ValueError(
            f"{what} is version {shown(version)} of its format, and this release "
            f"reads up to {newest}: {'upgrade env500' if is_later else 'it may be damaged'}"
        )
    return known[version]


def read_tensors(
    path: Path, kind: str, newest: int
) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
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
    check_version(path, about.get("version"), newest)
    return arrays, about


def write_tensors(path: Path, arrays: dict[str, NDArray[Any]], about: dict[str, str]) -> None:
    """Write a safetensors file, whole or not at all. The same content gives the same bytes."""
    content = safetensors.numpy.save(arrays, about)
    # The library lists the metadata in no fixed order, so its header is written again.
    end = _HEADER_START + int.from_bytes(content[:_HEADER_START], "little")
    header = json.dumps(json.loads(content[_HEADER_START:end]), sort_keys=True).encode()
    header += b" " * (-len(header) % 8)  # keeps the arrays aligned
    write_file(path, len(header).to_bytes(_HEADER_START, "little") + header + content[end:])
