"""Conditions on the first hand of a match."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from env500.engine.cards import HAND_SIZE, KITTY_SIZE, NO_TRUMP, PACK, SHORT_PACK, SUIT_CARDS, SUITS
from env500.engine.conditions import CONDITIONS, KITTY, NO_CONDITIONS, count_deals
from env500.engine.native import Array
from env500.engine.seats import MOST_SIDES, NOBODY, SEATS, TEAMS
from env500.game.deal import refuse_low_cards
from env500.game.game import Game
from env500.game.notation import (
    ACTIONS,
    STRAIN_NAMES,
    SUIT_WORDS,
    IllegalActionError,
    NotationError,
    card_names,
    members,
)
from env500.game.rules import Rules, starting_scores, stored_scores
from env500.game.typed import (
    Cards,
    Lengths,
    Moves,
    TypedMoves,
    by_place,
    lengths_text,
    read_cards,
    read_lengths,
    read_scenario,
    read_scores,
)
from env500.support.checks import integer, one_of, shown

_LARGEST_SCORE = 10**6


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Scenario:
    """Conditions on the first hand of each match. Its deals are uniform among those that fit.

    Args:
        scores: where the match starts: a pair, or with three players a triple.
        dealer: a seat. By default it is left to chance, or with `calls` it is the last seat.
        holds: by seat, or for `"kitty"`, some cards that it is dealt, as in `{0: "JOKER HJ"}`.
        lengths: by seat, how many cards of each printed suit it is dealt, as in
            `{0: "H5+ S0-1"}` or `{0: {"H": (5, 10), "S": 0}}`. The joker has no suit.
        calls: the auction's first calls. They are made whatever the cards.
    """

    scores: tuple[int, ...] | None
    dealer: int | None
    holds: dict[int | str, tuple[str, ...]]
    lengths: dict[int, dict[str, tuple[int, int]]]
    calls: tuple[str, ...]

    def __init__(
        self,
        scores: Sequence[int] | str | None = None,
        dealer: int | None = None,
        holds: Mapping[Any, Cards] | None = None,
        lengths: Mapping[Any, Lengths] | None = None,
        calls: Moves = "",
    ) -> None:
        held = {
            place: card_names(read_cards(f"holds for {_name(place)}", cards))
            for place, cards in by_place("holds", holds, kitty=True).items()
        }
        for place in (place for place, cards in held.items() if not cards):
            raise ValueError(f"holds for {_name(place)} names no card")
        vars(self).update(
            scores=None if scores is None else _scores(scores),
            dealer=None if dealer is None else integer("dealer", dealer, 0, SEATS - 1),
            holds={"kitty" if place == KITTY else place: c for place, c in held.items()},
            lengths={s: read_lengths(s, own) for s, own in by_place("lengths", lengths).items()},
            calls=_calls(calls),
        )
        self._require_sense()

    def _require_sense(self) -> None:
        """Refuse at once what no table could play. The rest must wait for the rules."""
        sides = len(self.scores) if self.scores else None
        players = {TEAMS: [SEATS], MOST_SIDES: [MOST_SIDES], None: [SEATS, MOST_SIDES]}[sides]
        self._cards(Rules(players=players[0]))
        faults = []
        for rules in (Rules(players=n, **options) for n in players for options in _AUCTIONS):
            try:
                self._auction(rules)
                return
            except ValueError as error:
                faults.append(error)
        raise faults[0]

    @property
    def _has_cards(self) -> bool:
        return bool(self.holds or self.lengths)

    def _auction(self, rules: Rules) -> Game:
        game = Game(rules, seed=0, max_hands=1)
        for number, call in enumerate(self.calls, 1):
            if game.phase != "bid":
                raise ValueError(f"call {number}, {call}, comes after the auction is over")
            try:
                game.play(call)
            except IllegalActionError as error:
                raise IllegalActionError(f"call {number}: {error}") from None
        if game.phase == "over":
            raise ValueError("the calls throw the hand in, so nothing is left to play")
        return game

    def _cards(self, rules: Rules) -> Array:
        packed = np.zeros(1, CONDITIONS)
        given = packed[0]
        for seat in (*self.holds, *self.lengths, self.dealer):
            if isinstance(seat, int) and seat >= rules.players:
                raise ValueError(f"there is no seat {seat} with {rules.players} players")
        taken = 0
        for place in (*range(rules.players), KITTY):
            cards = read_cards("", self.holds.get("kitty" if place == KITTY else place, ()))
            size = KITTY_SIZE if place == KITTY else HAND_SIZE
            if cards & taken:
                raise ValueError(f"{', '.join(card_names(cards & taken))} is held in two places")
            if cards.bit_count() > size:
                raise ValueError(f"{_name(place)} holds {cards.bit_count()} cards, over {size}")
            given["held"][place], given["room"][place] = cards, size - cards.bit_count()
            taken |= cards
        if rules.players < SEATS:
            refuse_low_cards(members(taken))
        pack = PACK if rules.players == SEATS else SHORT_PACK
        given["free"] = SUIT_CARDS[NO_TRUMP] & pack & ~taken
        given["most"] = given["room"]
        for seat, suits in self.lengths.items():
            _limit(given, seat, suits)
        for suit in range(SUITS):
            if (wanted := given["fewest"][suit].sum()) > (free := given["free"][suit].bit_count()):
                raise ValueError(
                    f"the lengths need {wanted - free} more {SUIT_WORDS[suit]} than exist"
                )
        given["has_cards"] = self._has_cards
        if self._has_cards and not count_deals(packed):
            raise ValueError(f"no deal fits all these lengths at once: {self}")
        return packed

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        """As the command line and recipes take it."""
        parts = [f"scores={','.join(map(str, self.scores))}"] if self.scores else []
        parts += [f"dealer={self.dealer}"] * (self.dealer is not None)
        parts += [f"holds {place}={' '.join(cards)}" for place, cards in self.holds.items()]
        parts += [f"lengths {seat}={lengths_text(own)}" for seat, own in self.lengths.items()]
        parts += [f"calls={' '.join(self.calls)}"] * bool(self.calls)
        return "; ".join(parts)

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value or value == 0)
        return f"Scenario({', '.join(given)})"


ScenarioLike = Scenario | str | Mapping[str, Any] | None

# Between them, these allow every order of calls that any rules do.
_AUCTIONS: list[dict[str, Any]] = [
    {"misere_any_time": any_time, "open_misere_any_time": any_time}
    | {"chart": chart, "open_misere_value": value}
    for any_time in (False, True)
    for chart in ("avondale", "original")
    for value in (520, 500)
]


def _name(place: int) -> str:
    return "the kitty" if place == KITTY else f"seat {place}"


def _scores(scores: object) -> tuple[int, ...]:
    scores = read_scores(scores) if isinstance(scores, str) else scores
    if not isinstance(scores, list | tuple | np.ndarray) or getattr(scores, "ndim", 1) != 1:
        raise TypeError(f"scores must be a pair or a triple, not {shown(scores)}")
    if len(scores) not in (TEAMS, MOST_SIDES):
        raise ValueError(f"scores must be a pair or a triple, not {shown(scores)}")
    return tuple(integer("a score", score, -_LARGEST_SCORE, _LARGEST_SCORE) for score in scores)


def _calls(calls: object) -> tuple[str, ...]:
    typed, names = TypedMoves("calls", calls), []
    while typed:
        try:
            names.append(ACTIONS[typed.take(bidding=True)])
        except (NotationError, TypeError) as error:
            raise type(error)(f"call {len(names) + 1}: {error}") from None
    return tuple(names)


def _limit(given: np.void, seat: int, suits: dict[str, tuple[int, int]]) -> None:
    for name, (fewest, most) in suits.items():
        suit = STRAIN_NAMES.index(name)
        held = int(given["held"][seat] & SUIT_CARDS[NO_TRUMP, suit])
        if held.bit_count() > most:
            raise ValueError(
                f"seat {seat} holds {', '.join(card_names(held))}, "
                f"but may have only {most} of the {SUIT_WORDS[suit]}"
            )
        given["fewest"][suit, seat] = max(0, fewest - held.bit_count())
        given["most"][suit, seat] = most - held.bit_count()
    if (over := given["fewest"][:, seat].sum() - given["room"][seat]) > 0:
        raise ValueError(
            f"seat {seat} would need {HAND_SIZE + over} cards for {lengths_text(suits)}"
        )


def as_scenario(scenario: ScenarioLike) -> Scenario | None:
    if scenario is None or isinstance(scenario, Scenario):
        return scenario
    if not isinstance(scenario, str | Mapping):
        raise TypeError(f"a scenario is a Scenario, its text or a dict, not {shown(scenario)}")
    given = read_scenario(scenario) if isinstance(scenario, str) else scenario
    for key in given:
        one_of("part of a scenario", key, Scenario.__annotations__)
    return Scenario(**given)


@functools.lru_cache(maxsize=16)
def conditions_of(scenario: Scenario | None, rules: Rules) -> Array:
    """As kernels take it: one record, or none. It is shared, so nobody may change it."""
    if scenario is None:
        return NO_CONDITIONS
    try:
        packed = scenario._cards(rules)
        packed["scores"] = stored_scores(starting_scores(scenario.scores, rules))
        scenario._auction(rules)
    except ValueError as error:
        raise type(error)(f"the scenario does not fit these rules: {error}") from None
    by_default = rules.players - 1 if scenario.calls else NOBODY
    packed["dealer"] = by_default if scenario.dealer is None else scenario.dealer
    packed["call_count"] = len(scenario.calls)
    packed["calls"][0, : len(scenario.calls)] = [*map(ACTIONS.index, scenario.calls)]
    return packed
