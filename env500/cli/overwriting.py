"""What a command checks, before any work starts, about a file that it is going to write."""

import os
from collections.abc import Callable
from pathlib import Path


def check_output(path: Path, *, force: bool, is_own: Callable[[Path], bool]) -> None:
    """Refuse a path that cannot be written, or that holds a file which the command did not write.

    `is_own` is asked only about a regular file with something in it. If it raises `OSError` or
    `ValueError`, the file is somebody else's. An empty one, as from `mktemp`, has nothing to lose.
    """
    _check_writable(path)
    if force or not path.exists() or not path.stat().st_size:
        return
    try:
        own = is_own(path)
    except (OSError, ValueError):
        own = False
    if not own:
        raise FileExistsError(
            f"{path} exists, and this command did not write it: "
            "name another file, or pass --force to replace it"
        )


def check_unused(path: Path, *, force: bool, instead: str = "name another file") -> None:
    """For a match or a table: too much work to replace unasked, even if the command wrote it."""
    _check_writable(path)
    if path.exists() and not force:
        raise FileExistsError(f"{path} exists: {instead}, or pass --force to replace it")


def _check_writable(path: Path) -> None:
    """Fail now, not after the work is done."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a device or a pipe; name a file")
    folder = Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")
