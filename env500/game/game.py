"""A match, played move by move."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from env500.engine.actions import CALLS
from env500.engine.chance import match_key
from env500.engine.deal import has_next_hand, next_hand, place_deals, start_match
from env500.engine.jit import kernel
from env500.engine.moves import ILLEGAL, try_move
from env500.engine.native import Array, overwrite
from env500.engine.seats import NOBODY
from env500.engine.state import STATE, one_state
from env500.engine.views import look_as
from env500.game.deal import Deal, dealt, pack_deals
from env500.game.notation import ACTIONS, card_names, read_action
from env500.game.position import Move, Position, by_side, legal_in, seat_or_none
from env500.game.refusals import refusal
from env500.game.rules import Rules, RulesLike, as_rules, starting_scores
from env500.game.view import View, clone, view_of
from env500.legacy.layouts import current
from env500.support.checks import integer, seed_or_random

NO_LIMIT = 2**31 - 1


@dataclasses.dataclass(frozen=True)
class HandResult:
    """A finished hand. A thrown-in hand has no contract and no bidder."""

    contract: str | None
    bidder: int | None
    tricks: int
    """Taken by the bidder's side."""
    points: tuple[int, ...]
    """(team 0, team 1), or with three players each seat's."""
    scores: tuple[int, ...]
    """The match score after this hand."""
    deal: Deal = dataclasses.field(repr=False)
    history: tuple[Move, ...] = dataclasses.field(repr=False)
    rules: Rules = dataclasses.field(repr=False)

    @property
    def calls(self) -> tuple[Move, ...]:
        return tuple(move for move in self.history if move.action in ACTIONS[:CALLS])

    @property
    def made(self) -> bool:
        return self.bidder is not None and self.points[self.bidder % self.rules.sides] > 0

    @property
    def scores_before(self) -> tuple[int, ...]:
        return tuple(score - points for score, points in zip(self.scores, self.points, strict=True))


@kernel
def _start(states: Array, rules: Array, seed: int) -> None:
    overwrite(states[0].rules, rules[0])
    start_match(states[0], match_key(seed, 0, 0))


@kernel
def deal_any_next_hand(states: Array, max_hands: int) -> None:
    if has_next_hand(states[0], max_hands):
        next_hand(states[0])


class Game(Position):
    """A match of 500, with every hand in sight. When a hand is scored the next is dealt.

    Args:
        rules: a `Rules`, or a preset: `"australian"`, `"basic"`, `"club"`, `"american"`, or the
            small games `"tiny"` and `"tiny_teams"`.
        seed: decides every deal, whatever moves are made.
        deal: the first hand's cards and dealer.
        scores: where the match starts: a pair, or with three players a triple.
        max_hands: stop after this many hands, won or not.
    """

    names: tuple[str, ...] | None = None
    """The players, seat by seat, if a record named them. Records keep them."""
    finished: list[Array]
    """The last state of each finished hand."""
    _results: tuple[HandResult, ...] = ()  # built from `finished` when asked for

    def __init__(
        self,
        rules: RulesLike = "australian",
        seed: int | None = None,
        deal: Deal | None = None,
        scores: Sequence[int] | None = None,
        max_hands: int | None = None,
    ) -> None:
        rules = as_rules(rules)
        limit = NO_LIMIT if max_hands is None else integer("max_hands", max_hands, 1, NO_LIMIT)
        self.states, self.max_hands, self.finished = one_state(), limit, []
        _start(self.states, rules.packed().reshape(1), seed_or_random(seed))
        if deal is not None:
            place_deals(self.states, *pack_deals([deal], rules))
        self.states["scores"][0, : rules.sides] = starting_scores(scores, rules)

    @property
    def seat(self) -> int | None:
        """The seat to act, or None when the game is over."""
        return seat_or_none(self.state["seat"])

    @property
    def deal(self) -> Deal:
        """The current hand as it was dealt."""
        return dealt(self.state)

    @property
    def hands(self) -> tuple[tuple[str, ...], ...]:
        """The cards that each seat holds now."""
        hands = self.state["hands"][: self.players]
        return tuple(card_names(hand, self.state["trump"]) for hand in hands)

    @property
    def discards(self) -> tuple[str, ...]:
        return card_names(self.state["discards"], self.state["trump"])

    @property
    def results(self) -> tuple[HandResult, ...]:
        """The finished hands, thrown in or played."""
        new = map(hand_result, self.finished[len(self._results) :])
        self._results = (*self._results, *new)
        return self._results

    def legal_actions(self) -> list[int]:
        """Indices into `env500.ACTIONS`."""
        return legal_in(self.states)

    def play(self, action: int | str) -> None:
        """Make a move.

        Raises `NotationError` for what is no action and `IllegalActionError` for one that is
        not legal now. Either way the game is unchanged.

        Args:
            action: an index into `ACTIONS`, or text, which is read in the light of the phase.
        """
        index = read_action(action, isinstance(action, str) and self.bidding)
        seat = try_move(self.states, index)
        if seat == ILLEGAL:
            raise refusal(self.states, index)
        if seat == NOBODY:
            self.finished.append(clone(self.states))
            deal_any_next_hand(self.states, self.max_hands)

    def view(self, seat: int | None = None) -> View:
        """What a seat knows.

        Args:
            seat: by default, the one to act.
        """
        if seat is None and self.seat is None:
            raise ValueError("the game is over and nobody is to act: name a seat")
        viewer = integer("seat", self.seat if seat is None else seat, 0, self.players - 1)
        packed = one_state()
        look_as(self.states, viewer, packed)
        return view_of(packed)

    def copy(self) -> "Game":
        """An independent game that goes on with the same deals."""
        twin = game_of(clone(self.states), self.max_hands)
        twin.finished = self.finished.copy()
        twin.names = self.names
        return twin

    __copy__ = copy

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.finished = [current(hand, STATE) for hand in self.finished]

    def _repr_svg_(self) -> str:
        from env500.render import drawing, layout

        return drawing.svg(layout.game_picture(self))

    def __repr__(self) -> str:
        return f"Game(seat={self.seat}, {self._summary()})"

    def __str__(self) -> str:
        from env500.render.text import game_text

        return game_text(self)


def game_of(states: Array, max_hands: int = NO_LIMIT) -> Game:
    """A game that plays on in an array of one state, unchecked."""
    game = Game.__new__(Game)
    game.states, game.max_hands, game.finished = states, max_hands, []
    return game


def hand_result(packed: Array) -> HandResult:
    hand = game_of(packed)
    tricks = 0 if hand.bidder is None else hand.tricks_won[hand.bidder % hand.rules.sides]
    points = by_side(hand.state, "points")
    return HandResult(
        hand.contract, hand.bidder, tricks, points, hand.scores, hand.deal, hand.history, hand.rules
    )
