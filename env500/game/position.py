"""What every seat knows: the part that a `Game` and a `View` share."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from env500.engine.actions import MISERE, PASS
from env500.engine.cards import NO_SUIT, NO_TRUMP
from env500.engine.jit import kernel
from env500.engine.moves import legal_set
from env500.engine.native import Array
from env500.engine.seats import MOST_SIDES, NOBODY, SEATS, TEAMS
from env500.engine.state import BID, HIDDEN, STATE
from env500.game.notation import ACTIONS, PHASES, STRAIN_NAMES, members
from env500.game.rules import Rules, rules_of
from env500.legacy.layouts import current, renamed


class Move(NamedTuple):
    """One action by name. The action is None for a discard that the viewer did not see."""

    seat: int
    action: str | None


@dataclasses.dataclass(frozen=True)
class Trick:
    """A finished trick."""

    plays: tuple[Move, ...]
    winner: int


def seat_or_none(seat: int) -> int | None:
    return None if seat == NOBODY else int(seat)


def moves_of(record: np.void) -> tuple[Move, ...]:
    count = record["move_count"]
    pairs = zip(record["movers"][:count].tolist(), record["moves"][:count].tolist(), strict=True)
    return tuple(Move(seat, None if move == HIDDEN else ACTIONS[move]) for seat, move in pairs)


@kernel
def _legal_set(states: Array) -> tuple[int, int]:
    return legal_set(states[0])


def legal_in(states: Array) -> list[int]:
    """The legal actions in an array of one state."""
    first, bits = _legal_set(states)
    return [first + place for place in members(bits)]


def by_side(record: np.void, field: str) -> tuple[int, ...]:
    sides = MOST_SIDES if record["rules"]["players"] == MOST_SIDES else TEAMS
    return tuple(record[field].tolist()[:sides])


class Position:
    """The public side of a hand in progress. Seats are absolute, numbered from 0."""

    states: Array
    """Its `state` in an array of one, as kernels take it."""

    @property
    def state(self) -> np.void:
        """The engine's record. Its fields may change from one release to the next."""
        record: np.void = self.states[0]
        return record

    @property
    def rules(self) -> Rules:
        return rules_of(self.state["rules"])

    @property
    def phase(self) -> str:
        """`"bid"`, `"discard"`, `"play"` or `"over"`."""
        return PHASES[int(self.state["phase"])]

    @property
    def scores(self) -> tuple[int, ...]:
        """The match score: (team 0, team 1), or with three players each seat's."""
        return by_side(self.state, "scores")

    @property
    def winner(self) -> int | None:
        """The team that has won the match, or with three players the seat."""
        return seat_or_none(self.state["match_winner"])

    @property
    def dealer(self) -> int:
        return int(self.state["dealer"])

    @property
    def contract(self) -> str | None:
        """The contract, or during the auction the standing bid."""
        contract = int(self.state["contract"])
        return None if contract == PASS else ACTIONS[contract]

    @property
    def bidder(self) -> int | None:
        """The seat that bid `contract`."""
        return seat_or_none(self.state["bidder"])

    @property
    def trump(self) -> str | None:
        """`"S"`, `"C"`, `"D"` or `"H"` once the auction has ended in a suit."""
        trump = int(self.state["trump"])
        return None if trump == NO_TRUMP else STRAIN_NAMES[trump]

    @property
    def led_suit(self) -> str | None:
        """The suit to follow in the current trick."""
        suit = int(self.state["led_suit"])
        return None if suit == NO_SUIT else STRAIN_NAMES[suit]

    @property
    def tricks_won(self) -> tuple[int, ...]:
        """(team 0, team 1), or with three players each seat's."""
        return by_side(self.state, "tricks")

    @property
    def history(self) -> tuple[Move, ...]:
        """Every move of this hand: calls, then discards, then plays."""
        return moves_of(self.state)

    @property
    def calls(self) -> tuple[Move, ...]:
        return self.history[: self._call_count]

    @property
    def trick(self) -> tuple[Move, ...]:
        """The plays of the current trick, in order."""
        history = self.history
        return history[len(history) - int(self.state["trick_size"]) :]

    @property
    def tricks(self) -> tuple[Trick, ...]:
        """This hand's finished tricks."""
        plays = self.history[self._call_count + self.rules.kitty_size :]
        size = min(self.players, SEATS - 1 if self.state["contract"] >= MISERE else SEATS)
        # Whoever takes a trick leads the next, or is left as the leader.
        movers = [*(play.seat for play in plays), int(self.state["leader"])]
        ends = range(size, len(plays) + 1, size)
        return tuple(Trick(plays[end - size : end], movers[end]) for end in ends)

    @property
    def voids(self) -> tuple[tuple[str, ...], ...]:
        """For each seat, the suits that it has failed to follow."""
        voids = self.state["voids"][: self.players]
        return tuple(tuple(STRAIN_NAMES[suit] for suit in members(suits)) for suits in voids)

    @property
    def players(self) -> int:
        return int(self.state["rules"]["players"])

    @property
    def bidding(self) -> bool:
        return bool(self.state["phase"] == BID)

    @property
    def _call_count(self) -> int:
        return sum(calls.bit_count() for calls in self.state["calls"].tolist())

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy, too, since an unpickled array can lie in read-only memory that others share.
        vars(self).update(renamed(state))
        self.states = current(self.states, STATE)

    def _summary(self) -> str:
        parts = [f"phase={self.phase!r}"]
        if self.contract:
            parts.append(f"contract={self.contract!r}, bidder={self.bidder}")
        if self.state["leader"] != NOBODY:
            parts.append(f"tricks_won={self.tricks_won}")
        if self.trick:
            parts.append(f"trick={' '.join(str(move.action) for move in self.trick)!r}")
        parts.append(f"scores={self.scores}")
        if self.winner is not None:
            parts.append(f"winner={self.winner}")
        return ", ".join(parts)
