"""Records of hands and matches, in strings and in files."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from env500.game.game import Game
from env500.game.record_format import LONGEST_LINE, MOST_CHARACTERS, RecordError
from env500.game.record_reader import read_games
from env500.game.record_writer import Recordable, record_lines
from env500.support.checks import as_path, each, shown
from env500.support.files import atomic, explained, reading
from env500.support.text import lines_of

__all__ = ["RecordError", "dumps", "load", "loads", "read", "save"]

PathLike = str | os.PathLike[str]


def dumps(game: Recordable, names: Sequence[str] | None = None) -> str:
    """The text of a record.

    Args:
        game: a `Game`, finished or not, or one `HandResult`.
        names: the players, seat by seat; by default, `game.names`.
    """
    return "\n".join(record_lines(game, names)) + "\n"


def loads(text: str) -> Game:
    """The game in some text. Any fault in it raises `RecordError`.

    Args:
        text: exactly one record.
    """
    if not isinstance(text, str):
        raise TypeError(f"loads takes a record's text (for a file, call load), not {shown(text)}")
    if len(text) > MOST_CHARACTERS:
        raise RecordError(f"the record is over the limit of {MOST_CHARACTERS >> 20} MiB")
    (game,) = read_games(io.StringIO(text, newline=None), only_one=True)
    return game


def save(
    games: Recordable | Iterable[Recordable], path: PathLike, names: Sequence[str] | None = None
) -> None:
    """Write records, one at a time.

    Args:
        games: one game or many.
        path: the file is replaced only if all goes well.
        names: the players of every game; by default, each game's own.
    """
    texts = (("\n" if n else "") + dumps(game, names) for n, game in enumerate(each_game(games)))
    target = as_path("path", path)
    with atomic(target) as partial, partial.open("wb") as file:
        for text in texts:  # reading them may fail too, and not through any fault of this file
            with explained("write", target):
                file.write(text.encode())
                file.flush()


def load(path: PathLike) -> Game:
    """The game in a file.

    Args:
        path: it must hold exactly one record.
    """
    (game,) = read_games(_lines(as_path("path", path)), f"{path}, ", only_one=True)
    return game


def read(path: PathLike) -> Iterator[Game]:
    """The games in a file, each read only when it is asked for.

    Args:
        path: a file of any number of records.
    """
    return read_games(_lines(as_path("path", path)), f"{path}, ")


def each_game(games: Recordable | Iterable[Recordable]) -> Iterable[Recordable]:
    if isinstance(games, Recordable):
        return [games]
    return each(games, "expected a Game, a HandResult or several of them")


def _lines(path: Path) -> Iterator[str]:
    with reading(path) as file:
        yield from lines_of(file, LONGEST_LINE)
