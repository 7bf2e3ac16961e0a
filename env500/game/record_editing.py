"""Adding moves to a record that somebody typed, with all else left as they typed it."""

import dataclasses
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from env500.game.game import Game, game_of
from env500.game.notation import ACTIONS
from env500.game.record_format import LONGEST_LINE, MOST_CHARACTERS
from env500.game.record_reader import label_of, read_games
from env500.game.record_writer import hand_lines, hands_of, hands_to_write, move_lines, name_lines
from env500.support.files import read_bytes
from env500.support.text import UTF_16, encoding_of, lines_of

_LARGEST_FILE = 8 * MOST_CHARACTERS  # a record and its closing comments, at four bytes a character


@dataclasses.dataclass(frozen=True)
class TypedRecord:
    """A file of one record: its bytes, and the game that they hold."""

    content: bytes
    game: Game
    _labels: list[tuple[str, str]]

    @classmethod
    def load(cls, path: Path) -> "TypedRecord":
        content = read_bytes(path, _LARGEST_FILE)
        (game,) = read_games(_lines(content), f"{path}, ", only_one=True)
        return cls(content, game, [label_of(line) for line in _lines(content)])

    def extended(self, later: Game, names: Sequence[str]) -> bytes:
        """The file with the further moves of `later`, and with `names` if it names nobody."""
        encoding = encoding_of(self.content)
        errors = "replace" if encoding == UTF_16 else "surrogateescape"  # so that any byte survives
        lines = io.StringIO(self.content.decode(encoding, errors), newline="").readlines()
        newline = lines[0][len(lines[0].rstrip("\r\n")) :]

        def insert(label: str, added: list[str]) -> None:
            text = "".join(line + newline for line in added)
            place = self._places(label)[0]
            lines[place] = text.encode(encoding, "replace").decode(encoding) + lines[place]

        typed_hands = len(self._places("hand"))
        last_typed = game_of(hands_of(self.game)[typed_hands - 1])
        hand = game_of(hands_of(later)[typed_hands - 1])
        if last_typed.trick:
            place = [place for place in self._places("trick") if self._labels[place][1]][-1]
            lines[place] = _with_cards(lines[place], _rest_of_trick(last_typed, hand))
        added = [] if last_typed.phase == "over" else [*move_lines(hand, len(last_typed.history))]
        for new_hand in hands_to_write(later)[typed_hands:]:
            added += ["", *hand_lines(new_hand)]
        insert("end", added)
        if self.game.names is None:
            insert("hand", [*name_lines(names, later.players)])
        return "".join(lines).encode(encoding, errors)

    def _places(self, label: str) -> list[int]:
        return [place for place, (found, _) in enumerate(self._labels) if found == label]


def _lines(content: bytes) -> Iterator[str]:
    return lines_of(io.BufferedReader(io.BytesIO(content)), LONGEST_LINE)


def _rest_of_trick(before: Game, after: Game) -> list[str]:
    number = len(before.tricks)
    plays = after.tricks[number].plays if len(after.tricks) > number else after.trick
    return [str(move.action) for move in plays[len(before.trick) :]]


def _with_cards(line: str, cards: list[str]) -> str:
    """A trick's line with more cards, put before any comment."""
    typed = line.partition("#")[0].rstrip(" \t\r\n,;")
    # After a card in several words, only a comma shows where the next begins.
    plain = all(word in ACTIONS for word in typed.partition(":")[2].split() or [""])
    added = "".join((" " if plain else ", ") + card for card in cards)
    if len(line) + len(added) > LONGEST_LINE:
        raise ValueError("the unfinished trick's line is too long to take more cards")
    return typed + added + line[len(typed) :]
