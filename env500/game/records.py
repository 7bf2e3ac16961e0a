"""Records of hands and matches: writing them, reading them from files, and adding to one."""

import dataclasses
import io
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from env500.engine.native import Array
from env500.game.game import NO_LIMIT, Game, HandResult, deal_any_next_hand, game_of, hand_result
from env500.game.notation import ACTIONS, card_names
from env500.game.position import Move
from env500.game.record_reader import (
    HEADING,
    LONGEST_LINE,
    MOST_CHARACTERS,
    MOST_HANDS,
    NEWER_HEADING,
    RecordError,
    checked_name,
    is_shared_hand,
    label_of,
    read_games,
)
from env500.game.rules import has_newer_options, rules_text, side_name
from env500.game.view import clone
from env500.support.checks import as_path, each, shown
from env500.support.files import atomic, explained, read_bytes, reading
from env500.support.text import open_text

__all__ = ["RecordError", "dumps", "load", "loads", "read", "save"]

PathLike = str | os.PathLike[str]
Recordable = Game | HandResult

_LARGEST_FILE = 8 * MOST_CHARACTERS  # a record and its closing comments, at four bytes a character


def dumps(game: Recordable, names: Sequence[str] | None = None) -> str:
    """The text of a record.

    Args:
        game: a `Game`, finished or not, or one `HandResult`.
        names: the players, seat by seat; by default, `game.names`.
    """
    return "\n".join(_record_lines(game, names)) + "\n"


def loads(text: str) -> Game:
    """The game in some text. Any fault in it raises `RecordError`.

    Args:
        text: exactly one record, or one hand as Trickster exports it.
    """
    if not isinstance(text, str):
        raise TypeError(f"loads takes a record's text (for a file, call load), not {shown(text)}")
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
        path: it must hold exactly one record, or one hand as Trickster exports it.
    """
    (game,) = read_games(_lines(as_path("path", path)), f"{path}, ", only_one=True)
    return game


def read(path: PathLike) -> Iterator[Game]:
    """The games in a file, each read only when it is asked for.

    Args:
        path: a file of any number of records, or of hands as Trickster exports them.
    """
    return read_games(_lines(as_path("path", path)), f"{path}, ")


def each_game(games: Recordable | Iterable[Recordable]) -> Iterable[Recordable]:
    if isinstance(games, Recordable):
        return [games]
    return each(games, "expected a Game, a HandResult or several of them")


def _lines(path: Path) -> Iterator[str]:
    """An overlong line comes in pieces, so that it is refused unread."""
    with reading(path) as file:
        text = open_text(file, "the file")
        while line := text.readline(LONGEST_LINE + len("\r\n")):
            yield line


def as_game(game: object) -> Game:
    """A game as it is, or a finished hand as a game of one hand."""
    if isinstance(game, Game):
        return game
    if not isinstance(game, HandResult):
        raise TypeError(f"expected a Game or a HandResult, not {shown(game)}")
    return _replayed(game, game.scores_before)


def _replayed(hand: HandResult, scores: tuple[int, ...] | None = None) -> Game:
    game = Game(hand.rules, 0, hand.deal, scores, max_hands=1)
    for move in hand.history:
        game.play(ACTIONS.index(move.action))
    if game.phase != "over":
        raise ValueError(
            "a record holds every move, so a hand that was forfeited, or scored from an outcome "
            "table, cannot be recorded"
        )
    return game


def hands_of(game: Game) -> list[Array]:
    """The last state of each of a game's hands, the current one included."""
    if game.phase == "over" and game.finished and game.finished[-1][0] == game.state:
        return list(game.finished)
    return [*game.finished, game.states]


def _hands_to_write(match: Game) -> list[Game]:
    hands = [game_of(packed) for packed in hands_of(match)]
    if len(hands) > 1 and _is_just_shuffled(hands[-1], hands[-2]):
        hands.pop()
    if len(hands) > MOST_HANDS:
        raise ValueError(f"a record holds at most {MOST_HANDS:,} hands, not {len(hands):,}")
    return hands


def _record_lines(game: Recordable, names: Sequence[str] | None) -> Iterator[str]:
    match = as_game(game)
    hands, rules = _hands_to_write(match), match.rules

    yield NEWER_HEADING if has_newer_options(rules) else HEADING
    yield from _name_lines(match.names if names is None else names, rules.players)
    yield f"Rules: {rules_text(rules)}"
    first = hands[0].state
    yield f"Score: {' '.join(map(str, (first['scores'] - first['points'])[: rules.sides]))}"
    cut_short = match.phase == "over" and match.winner is None
    limit = int(match.state["hand_number"]) + 1 if cut_short else match.max_hands
    if limit != NO_LIMIT:
        yield f"Max hands: {limit}"
    if match is game:
        yield f"Shuffle: {int(first['key']) % 2**64:016x}"
    for hand in hands:
        yield ""
        yield from _hand_lines(hand)
    yield "End"


def _is_just_shuffled(hand: Game, previous: Game) -> bool:
    """Whether the record's `Shuffle` line already says all there is to say about a hand."""
    following = clone(previous.states)
    deal_any_next_hand(following, NO_LIMIT)
    return bool(following[0] == hand.state)


def _name_lines(names: Sequence[str] | None, players: int) -> Iterator[str]:
    if names is None:
        return
    if isinstance(names, str) or not isinstance(names, Sequence) or len(names) != players:
        raise ValueError(f"names must be {players} names, one for each seat, not {shown(names)}")
    for seat, name in enumerate(map(checked_name, names)):
        plain = name and name == name.strip() and "#" not in name and name[0] != '"'
        yield f"Player {seat}: {name if plain else json.dumps(name, ensure_ascii=False)}"


def _hand_lines(hand: Game) -> Iterator[str]:
    record = hand.state
    if hand.phase == "over":
        _replayed(hand_result(hand.states))  # to refuse one that its moves did not end
    yield f"Hand {record['hand_number'] + 1}"
    yield f"Dealer: {hand.dealer}"
    *hands, kitty = (
        " ".join(card_names(cards, record["trump"])) for cards in hand.deal.card_sets()
    )
    for seat in range(hand.players):
        yield f"Seat {seat}: {hands[seat]}"
    yield f"Kitty: {kitty}"
    yield from _move_lines(hand)


def _move_lines(hand: Game, written: int = 0) -> Iterator[str]:
    """The lines of a hand's moves, but for the first `written` and any trick that they begin."""
    history = hand.history
    first_discard = len(hand.calls)
    lead = first_discard + hand.rules.kitty_size
    if calls := history[written:first_discard]:
        yield f"Calls: {_names(calls)}"
    if discards := history[max(written, first_discard) : lead]:
        yield f"Discards: {_names(discards)}"
    for number, trick in enumerate(hand.tricks, 1):
        if lead >= written:
            yield f"{f'Trick {number}: {_names(trick.plays)}':<25} # to seat {trick.winner}"
        lead += len(trick.plays)
    if hand.trick and lead >= written:
        yield f"Trick {len(hand.tricks) + 1}: {_names(hand.trick)}"
    if hand.phase == "over":
        yield f"# {_outcome(hand)}"


def _names(moves: Sequence[Move]) -> str:
    return " ".join(str(move.action) for move in moves)


def _outcome(hand: Game) -> str:
    if hand.bidder is None:
        return "Thrown in."
    side = hand.bidder % hand.rules.sides
    verdict = "made" if hand.state["points"][side] > 0 else "set"
    taken = hand.tricks_won[side]
    won = "" if hand.winner is None else f" {side_name(hand.rules, hand.winner).capitalize()} wins."
    return (
        f"{hand.contract} by seat {hand.bidder}, {verdict} with {taken} "
        f"trick{'' if taken == 1 else 's'}. Score {' to '.join(map(str, hand.scores))}.{won}"
    )


@dataclasses.dataclass(frozen=True)
class TypedRecord:
    """A file of one record: its bytes, and the game that they hold.

    For a shared hand, the bytes are those of the record that we would write.
    """

    path: Path
    content: bytes
    game: Game
    _encoding: str
    _labels: list[tuple[str, int | None, str]]

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_bytes(path, _LARGEST_FILE)
        text = open_text(io.BytesIO(content), path)
        lines = text.readlines()
        (game,) = read_games(lines, f"{path}, ", only_one=True)
        encoding = text.encoding
        if is_shared_hand(lines):
            content, encoding = dumps(game).encode(), "utf-8"
            lines = content.decode().split("\n")
        return cls(path, content, game, encoding, [label_of(line) for line in lines])

    def extended(self, later: Game, names: Sequence[str] | None) -> bytes:
        """The file with the further moves of `later`, and with any of `names` that are new."""
        encoding = self._encoding
        errors = "replace" if encoding == "utf-16" else "surrogateescape"  # so any byte survives
        lines = io.StringIO(self.content.decode(encoding, errors), newline="").readlines()
        newline = lines[0][len(lines[0].rstrip("\r\n")) :]

        def written(added: Iterable[str]) -> str:
            text = "".join(line + newline for line in added)
            return text.encode(encoding, "replace").decode(encoding)

        typed_hands = len(self._places("hand"))
        last_typed = game_of(hands_of(self.game)[typed_hands - 1])
        hand = game_of(hands_of(later)[typed_hands - 1])
        if last_typed.trick:
            place = [place for place in self._places("trick") if self._labels[place][2]][-1]
            lines[place] = _with_cards(lines[place], _rest_of_trick(last_typed, hand))
        added = [] if last_typed.phase == "over" else [*_move_lines(hand, len(last_typed.history))]
        for new_hand in _hands_to_write(later)[typed_hands:]:
            added += ["", *_hand_lines(new_hand)]
        end, first_hand = self._places("end")[0], self._places("hand")[0]
        lines[end] = written(added) + lines[end]
        for seat, line in reversed([*enumerate(_name_lines(names, later.players))]):
            if self.game.names and names and self.game.names[seat] == names[seat]:
                continue
            if ("player", seat) in (labels := [label[:2] for label in self._labels]):
                lines[labels.index(("player", seat))] = written([line])
            else:
                lines[first_hand] = written([line]) + lines[first_hand]
        return "".join(lines).encode(encoding, errors)

    def _places(self, label: str) -> list[int]:
        return [place for place, (found, *_) in enumerate(self._labels) if found == label]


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
