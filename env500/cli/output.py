"""Printing that the commands share. Names come from users, so nothing is read as markup."""

import codecs
import contextlib
import io
import sys
from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

_STAND_INS = str.maketrans(
    {"♠": "S", "♣": "C", "♦": "D", "♥": "H", "è": "e", "…": "...", "±": "+/-"}
)
_ERROR_HANDLER = "env500.spell_out"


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


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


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
                screen.print(f"{done:4.0%} {status}", soft_wrap=True)
            bar.update(task, completed=done, status=status)

        yield update


def printable(text: str) -> str:
    """Text with no control characters left that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def print_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Labels to the left, figures to the right. A wide table may wrap, but never loses figures."""
    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{printable(title)}")
    for label, *figures in lines:
        cells = [set_cell_size(label, widths[0])]
        cells += [" " * (w - cell_len(f)) + f for f, w in zip(figures, widths[1:], strict=True)]
        print("  ".join(cells).rstrip())
