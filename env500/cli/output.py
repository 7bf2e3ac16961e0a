"""Printing that the commands share. Names come from users, so nothing is read as markup."""

import codecs
import contextlib
import datetime
import io
import sys
from collections.abc import Callable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from env500.render.text import printable as printable

_STAND_INS = str.maketrans(
    {"♠": "S", "♣": "C", "♦": "D", "♥": "H", "è": "e", "…": "...", "±": "+/-"}
)
_ERROR_HANDLER = "env500.spell_out"
_NEVER_CROPPED = 10**6  # columns


def spell_out_unprintable() -> None:
    """Where the output's encoding lacks a character, write suits as letters and escape the rest."""
    codecs.register_error(_ERROR_HANDLER, _spelt_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_ERROR_HANDLER)


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_STAND_INS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def console(stderr: bool = False, width: int | None = None) -> Console:
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Yields a function of (share done, status). Off a terminal, it prints each new status."""
    screen = console(stderr=True)
    status_column = TextColumn("{task.fields[status]}", markup=False)
    columns = (TextColumn(label, markup=False), BarColumn(20), TimeRemainingColumn(), status_column)
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task(label, total=1.0, status="")

        def update(done: float, status: str = "") -> None:
            if not screen.is_terminal and status != bar.tasks[0].fields["status"]:
                seconds = bar.tasks[0].time_remaining if done < 1 else None
                left = f", {datetime.timedelta(seconds=seconds)} left" if seconds else ""
                screen.print(f"{done:4.0%} {status}{left}", soft_wrap=True)
            bar.update(task, completed=done, status=status)

        yield update


@contextlib.contextmanager
def working(label: str) -> Iterator[Callable[[float], None]]:
    """A progress bar. What an agent prints meanwhile goes to stderr, clear of the results."""
    with progress_bar(label) as progress, contextlib.redirect_stdout(sys.stderr):
        yield progress


def complain(message: str) -> None:
    print(printable(f"env500: {message}"), file=sys.stderr)


def print_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Labels to the left, figures to the right. A wide table may wrap, but never loses figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(printable(heading), justify="right" if place else "left")
    for row in rows:
        table.add_row(*map(printable, row))
    print(f"\n{printable(title)}")
    console(width=_NEVER_CROPPED).print(table)
