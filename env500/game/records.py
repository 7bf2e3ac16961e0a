"""Records of hands and matches, in strings and in files."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from env500.game.checks import as_path, each, shown
from env500.game.files import write_atomically
from env500.game.game import Game
from env500.game.record_format import LONGEST_LINE, MOST_CHARACTERS, RecordError
from env500.game.record_reader import read_games
from env500.game.record_writer import Recordable, record_lines

__all__ = ["RecordError", "dumps", "load", "loads", "read", "save"]

PathLike = str | os.PathLike[str]


def dumps(game: Recordable, names: Sequence[str] | None = None) -> str:
    """The record of a game, finished or not, or of one `HandResult`.

    `names` are the four players, seat by seat; by default, `game.names`.
    """
    return "\n".join(record_lines(game, names)) + "\n"


def loads(text: str) -> Game:
    """The game in the text of one record. Any fault in it raises `RecordError`."""
    if not isinstance(text, str):
        raise TypeError(f"loads takes a record's text (for a file, call load), not {shown(text)}")
    if len(text) > MOST_CHARACTERS:
        raise RecordError(f"the record is over the limit of {MOST_CHARACTERS >> 20} MiB")
    (game,) = read_games(io.StringIO(text, newline=None), only_one=True)
    return game


def save(
    games: Recordable | Iterable[Recordable], path: PathLike, names: Sequence[str] | None = None
) -> None:
    """Write one game or many, one at a time. The file is replaced only if all goes well."""
    texts = (("\n" if n else "") + dumps(game, names) for n, game in enumerate(each_game(games)))
    write_atomically(as_path("path", path), map(str.encode, texts))


def load(path: PathLike) -> Game:
    """The game in a file of exactly one record."""
    (game,) = read_games(_lines(as_path("path", path)), f"{path}, ", only_one=True)
    return game


def read(path: PathLike) -> Iterator[Game]:
    """The games in a file, each read only when it is asked for."""
    return read_games(_lines(as_path("path", path)), f"{path}, ")


def each_game(games: Recordable | Iterable[Recordable]) -> Iterable[Recordable]:
    if isinstance(games, Recordable):
        return [games]
    return each(games, "expected a Game, a HandResult or several of them")


def _lines(path: Path) -> Iterator[str]:
    """A file's lines, in whichever encoding an editor saved it. Overlong ones come in pieces."""
    try:
        with path.open("rb") as file:
            wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            decoding = ("utf-16", "replace") if wide else ("utf-8-sig", "surrogateescape")
            with io.TextIOWrapper(file, *decoding) as text:
                while line := text.readline(LONGEST_LINE + 1):
                    yield line if line.isascii() else _redecoded(line)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None


def _redecoded(line: str) -> str:
    """A line that was not UTF-8 is taken to be from Windows."""
    content = line.encode("utf-8", "surrogateescape")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
