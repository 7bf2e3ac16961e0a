"""Printing that the commands share. Names come from users, so nothing is read as markup."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, str], None]]:
    """Yields a function of (share done, status). Off a terminal, it prints each new status."""
    screen = console(stderr=True)
    status_column = TextColumn("{task.fields[status]}", markup=False)
    columns = (TextColumn(label, markup=False), BarColumn(20), TimeRemainingColumn(), status_column)
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task(label, total=1.0, status="")

        def update(done: float, status: str = "") -> None:
            if not screen.is_terminal and status != bar.tasks[0].fields["status"]:
                screen.print(f"{done:4.0%} {status}", soft_wrap=True)
            bar.update(task, completed=done, status=status)

        yield update


def points(mean: float, interval: tuple[float, float]) -> str:
    return f"{mean:+.1f} [{interval[0]:+.1f}, {interval[1]:+.1f}]"
