"""Taking a folder for one run, and keeping other runs out of it."""

import contextlib
import itertools
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from env500.support.files import write_file

NOTES_FILE = "run.json"
_RUNS = Path("runs")


def claim_folder(folder: Path | None) -> Path:
    """An empty folder: the one named, or the first free of runs/1, runs/2 and so on.

    The claim is an empty run.json, which only one of two runs that start together can create.
    """
    if folder is None:
        return _next_free_folder()
    _make(folder)
    if any(folder.iterdir()) or not _stake(folder):
        raise FileExistsError(f"{folder} is not empty: resume that run, or choose another folder")
    return folder


def _next_free_folder() -> Path:
    _make(_RUNS)
    for number in itertools.count(1):
        folder = _RUNS / str(number)
        if not os.path.lexists(folder):
            with _undone_on_failure(folder):
                _make(folder)
                if _stake(folder):
                    break
    return folder


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise type(error)(f"cannot make the folder {folder}: {error.strerror}") from None


def _stake(folder: Path) -> bool:
    try:
        (folder / NOTES_FILE).touch(exist_ok=False)
    except FileExistsError:
        return False
    except OSError as error:
        raise type(error)(f"cannot write in {folder}: {error.strerror}") from None
    return True


@contextlib.contextmanager
def new_folder(named: Path | None, first_files: dict[str, bytes]) -> Iterator[Path]:
    """Claim a folder, write its first files and hold it. If that fails, no trace is left."""
    with contextlib.ExitStack() as held:
        with _undone_on_failure(named or _RUNS), contextlib.ExitStack() as undo:
            folder = claim_folder(named)
            if named is None:
                undo.callback(_remove_if_empty, folder)
            for name in {NOTES_FILE, *first_files}:
                undo.callback((folder / name).unlink, missing_ok=True)
            held.enter_context(sole_use(folder))
            for name, content in first_files.items():
                write_file(folder / name, content)
            undo.pop_all()
        yield folder


@contextlib.contextmanager
def _undone_on_failure(folder: Path) -> Iterator[None]:
    """Remove `folder` and its parents again, as far as the block made them and left them empty."""
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        yield
    except BaseException:
        for path in missing:
            _remove_if_empty(path)
        raise


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


@contextlib.contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Keep other runs out. The lock is the kernel's, so it ends however the process does."""
    if sys.platform == "win32":  # it cannot lock a folder
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BlockingIOError(
                f"{folder} is in use by a run that is still going: wait for it, or stop it"
            ) from None
        except OSError as error:  # some network file systems have no locks
            fault = f"cannot lock {folder} ({error.strerror}), so start no second run in it"
            warnings.warn(fault, stacklevel=3)
        yield
    finally:
        os.close(handle)
