"""Duplicate mode: a rival plays each deal from the person's seat, and the difference is kept."""

import hashlib
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import msgspec

from env500.agents import Agent
from env500.agents.seating import Seating, finish
from env500.arena.regret import at_the_deal
from env500.game.game import Game, HandResult, hand_result
from env500.game.view import clone
from env500.support.files import check_version, read_bytes, write_file

VERSION = 1
_LARGEST_FILE = 2**20


class RivalsHand(msgspec.Struct, omit_defaults=True):
    contract: str | None
    bidder: int | None
    made: bool
    difference: float
    """The person's margin less the rival's, in points."""
    moves: str = ""
    """All that were made at the rival's table. Release 0.2.0 did not keep them."""


class Duplicate(msgspec.Struct, kw_only=True):
    """It is saved beside the record, as JSON. Hands are numbered from 0."""

    version: int = VERSION
    match: str
    """A digest of the first deal, since a record's name can be used again."""
    seat: int
    rival: str
    left_out: set[int] = set()
    """The hands with a hint or an undo, and those that it cannot vouch for."""
    hands: dict[int, RivalsHand] = {}
    carried: list[float] = []
    """The differences from earlier matches at the same table."""

    @classmethod
    def begin(cls, game: Game, seat: int, rival: str) -> Self:
        """Nothing is known of the help given in any hand that the person has begun."""
        begun = len(game.results) + any(move.seat == seat for move in game.history)
        return cls(match=_digest(game), seat=seat, rival=rival, left_out=set(range(begun)))

    @classmethod
    def beside(cls, record: Path, game: Game, seat: int) -> Self | None:
        """The one that was saved with this game, if any."""
        path = path_beside(record)
        if not path.exists():
            return None
        saved = cls.read(path)
        if saved.match != _digest(game):
            raise ValueError(f"{path} holds the scores of another match: move it away")
        if saved.seat != seat:
            raise ValueError(f"{path} holds the scores of seat {saved.seat}: sit there, or move it")
        return saved

    @classmethod
    def read(cls, path: Path) -> Self:
        content = read_bytes(path, _LARGEST_FILE)
        try:
            check_version(path, msgspec.json.decode(content, type=_Versioned).version, VERSION)
            return msgspec.json.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise ValueError(f"{path} holds no duplicate scores ({error}): move it away") from None

    def save(self, record: Path) -> None:
        path = path_beside(record)
        if not path.exists() or self.read(path) != self:  # which refuses somebody else's file
            write_file(path, msgspec.json.encode(self))

    def add(self, number: int, hand: RivalsHand) -> None:
        if number not in self.left_out:  # as it may be, by an undo while the rival played
            self.hands[number] = hand

    def leave_out(self, hands: Iterable[int]) -> None:
        for number in hands:
            self.left_out.add(number)
            self.hands.pop(number, None)

    def waiting(self, game: Game) -> list[int]:
        """The finished hands that the rival has yet to play."""
        return sorted(set(range(len(game.results))) - self.left_out - self.hands.keys())

    @property
    def differences(self) -> list[float]:
        return self.carried + [hand.difference for hand in self.hands.values()]


class _Versioned(msgspec.Struct):
    version: int


def path_beside(record: Path) -> Path:
    return record.with_name(f"{record.name}.duplicate.json")


def play_again(
    hand: Game, seat: int, time_limit: float | None, agents: Sequence[Agent]
) -> RivalsHand:
    """A finished hand from its deal and score, with the rival among these agents at `seat`."""
    again = at_the_deal(clone(hand.states)).states
    finish(again, Seating([agents], hand.rules, time_limit))
    own, rivals = hand_result(hand.states), hand_result(again)
    gains = [ours - its for ours, its in zip(own.points, rivals.points, strict=True)]
    own_gain = gains.pop(seat % len(gains))
    difference = own_gain - statistics.fmean(gains)
    moves = " ".join(str(move.action) for move in rivals.history)
    return RivalsHand(rivals.contract, rivals.bidder, rivals.made, difference, moves)


def as_the_rival_played(own: HandResult, rivals: RivalsHand) -> HandResult:
    game = Game(own.rules, 0, own.deal, own.scores_before, max_hands=1)
    for action in rivals.moves.split():
        game.play(action)
    if not game.results:
        raise ValueError("the duplicate scores do not hold the whole of the rival's play")
    return game.results[0]


def _digest(game: Game) -> str:
    first = game.results[0].deal if game.results else game.deal
    return hashlib.sha256(str(first.card_sets()).encode()).hexdigest()[:16]
