"""Conditions on the first hand of a match, and their text."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from env500.engine.cards import HAND_SIZE, NO_TRUMP, SUIT_CARDS
from env500.engine.conditions import CONDITIONS, KITTY, NO_CONDITIONS, count_deals
from env500.engine.native import Array
from env500.engine.seats import MOST_SIDES, NOBODY, SEATS, TEAMS
from env500.game.deal import pack_fault
from env500.game.game import Game
from env500.game.notation import (
    ACTIONS,
    STRAIN_NAMES,
    SUIT_SPELLINGS,
    SUIT_WORDS,
    IllegalActionError,
    NotationError,
    card_names,
)
from env500.game.rules import SIZES_OF_GAME, Rules, pack_for, starting_scores, stored_scores
from env500.game.typed import Cards, Moves, TypedMoves, read_cards, read_scores, typed_text
from env500.support.checks import integer, one_of, shown

Lengths = str | Mapping[str, int | Sequence[int]]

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
            for place, cards in _by_place("holds", holds, kitty=True).items()
        }
        for place, cards in held.items():
            if not cards:
                raise ValueError(f"holds for {_name(place)} names no card")
        vars(self).update(
            scores=None if scores is None else _scores(scores),
            dealer=None if dealer is None else integer("dealer", dealer, 0, SEATS - 1),
            holds={"kitty" if place == KITTY else place: c for place, c in held.items()},
            lengths={s: _read_lengths(s, own) for s, own in _by_place("lengths", lengths).items()},
            calls=_calls(calls),
        )
        self._require_sense()

    def _require_sense(self) -> None:
        """Refuse at once what no rules allow. The rest must wait for the rules."""
        sides = len(self.scores) if self.scores else None
        players = {TEAMS: [SEATS], MOST_SIDES: [MOST_SIDES], None: [SEATS, MOST_SIDES]}[sides]
        small = [rules for rules in SIZES_OF_GAME if rules.is_small and sides != MOST_SIDES]
        self._require_any(_card_conditions, [Rules(players=players[0]), *small])
        self._require_any(auction_of, (Rules(players=n, **o) for n in players for o in _AUCTIONS))

    def _require_any(
        self, check: Callable[["Scenario", Rules], object], candidates: Iterable[Rules]
    ) -> None:
        faults = []
        for rules in candidates:
            try:
                check(self, rules)
                return
            except ValueError as error:
                faults.append(error)
        raise faults[0]

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        """As the command line and recipes take it."""
        parts = [f"scores={','.join(map(str, self.scores))}"] if self.scores else []
        parts += [f"dealer={self.dealer}"] * (self.dealer is not None)
        parts += [f"holds {place}={' '.join(cards)}" for place, cards in self.holds.items()]
        parts += [f"lengths {seat}={_lengths_text(own)}" for seat, own in self.lengths.items()]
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


def auction_of(scenario: Scenario, rules: Rules) -> Game:
    """A game in which the scenario's calls have been made."""
    game = Game(rules, seed=0, max_hands=1)
    for number, call in enumerate(scenario.calls, 1):
        if game.phase != "bid":
            raise ValueError(f"call {number}, {call}, comes after the auction is over")
        try:
            game.play(call)
        except IllegalActionError as error:
            raise IllegalActionError(f"call {number}: {error}") from None
    if game.phase == "over":
        raise ValueError("the calls throw the hand in, so nothing is left to play")
    return game


def _card_conditions(scenario: Scenario, rules: Rules) -> Array:
    packed = np.zeros(1, CONDITIONS)
    given = packed[0]
    for seat in (*scenario.holds, *scenario.lengths, scenario.dealer):
        if isinstance(seat, int) and seat >= rules.players:
            raise ValueError(f"there is no seat {seat} with {rules.players} players")
    taken = 0
    for place in (*range(rules.players), KITTY):
        cards = read_cards("", scenario.holds.get("kitty" if place == KITTY else place, ()))
        size = rules.kitty_size if place == KITTY else rules.hand_size
        if cards & taken:
            raise ValueError(f"{', '.join(card_names(cards & taken))} is held in two places")
        if cards.bit_count() > size:
            raise ValueError(f"{_name(place)} holds {cards.bit_count()} cards, over {size}")
        given["held"][place], given["room"][place] = cards, size - cards.bit_count()
        taken |= cards
    if fault := pack_fault(taken, rules):
        raise ValueError(fault)
    given["free"] = SUIT_CARDS[NO_TRUMP] & pack_for(rules).cards & ~taken
    given["most"] = given["room"]
    for seat, suits in scenario.lengths.items():
        _limit(given, seat, suits)
    given["has_cards"] = bool(scenario.holds or scenario.lengths)
    if given["has_cards"] and not count_deals(packed):
        raise ValueError(f"no deal fits all these lengths at once: {scenario}")
    return packed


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


def as_scenario(scenario: ScenarioLike) -> Scenario | None:
    if scenario is None or isinstance(scenario, Scenario):
        return scenario
    if not isinstance(scenario, str | Mapping):
        raise TypeError(f"a scenario is a Scenario, its text or a dict, not {shown(scenario)}")
    given = _read_scenario(scenario) if isinstance(scenario, str) else scenario
    for key in given:
        one_of("part of a scenario", key, _KEYS)
    return Scenario(**given)


@functools.lru_cache(maxsize=16)
def conditions_of(scenario: Scenario | None, rules: Rules) -> Array:
    """As kernels take it: one record, or none. It is shared, so nobody may change it."""
    if scenario is None:
        return NO_CONDITIONS
    try:
        packed = _card_conditions(scenario, rules)
        packed["scores"] = stored_scores(starting_scores(scenario.scores, rules))
        auction_of(scenario, rules)
    except ValueError as error:
        raise type(error)(f"the scenario does not fit these rules: {error}") from None
    by_default = rules.players - 1 if scenario.calls else NOBODY
    packed["dealer"] = by_default if scenario.dealer is None else scenario.dealer
    packed["call_count"] = len(scenario.calls)
    packed["calls"][0, : len(scenario.calls)] = [*map(ACTIONS.index, scenario.calls)]
    return packed


_KEYS = ("scores", "dealer", "holds", "lengths", "calls")
_PART = re.compile(r"([a-z]+)[\s_.]*(?:seat\s*)?(\d{1,3}|kitty)?\s*[=:]\s*(.*)", re.IGNORECASE)
_NEXT_PART = re.compile(rf"[;\r\n]|[,|\s](?=(?:{'|'.join(_KEYS)})(?![a-z]))", re.IGNORECASE)
_SUIT = r"(?P<suit>[a-z♠-♧❤]+)"
_RANGE = r"(?P<low>\d{1,3})(?:\s*-\s*(?P<high>\d{1,3})|\s*(?P<or_more>\+))?"
_SUIT_FIRST = re.compile(rf"{_SUIT}[\s:=]*{_RANGE}", re.IGNORECASE)
_SUIT_LAST = re.compile(rf"{_RANGE}\s*{_SUIT}", re.IGNORECASE)


def _read_scenario(text: str) -> dict[str, Any]:
    """The arguments of a `Scenario`."""
    given: dict[str, Any] = {}
    parts = (part.strip(" ,|") for part in _NEXT_PART.split(typed_text("a scenario", text)))
    for part in filter(None, parts):
        if not (found := _PART.fullmatch(part)):
            raise ValueError(
                f"{shown(part)} is not a part of a scenario, such as scores=450,300; dealer=3; "
                "holds 0=JOKER HJ; lengths 0=H5+; calls=6S"
            )
        key = one_of("part of a scenario", found[1].lower(), _KEYS)
        place, value = found[2], found[3]
        if (key in ("holds", "lengths")) != bool(place):
            wanted = "takes no seat" if place else f"needs a seat, as in {key} 0=..."
            raise ValueError(f"{key} {wanted}: {shown(part)}")
        values, name = (given.setdefault(key, {}), place.lower()) if place else (given, key)
        if name in values:
            raise ValueError(f"{key} {place or ''}".strip() + " is given twice")
        if key == "dealer" and not re.fullmatch(r"\d{1,3}", value):
            raise ValueError(f"dealer is a seat's number, not {shown(value)}")
        values[name] = int(value) if key == "dealer" else value
    return given


def _by_place(what: str, given: object, kitty: bool = False) -> dict[int, Any]:
    """In order. A seat may be text, as it must be in TOML and JSON."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{what} must be a dict by seat, not {shown(given)}")
    found = {}
    for key, value in (given or {}).items():
        seat = int(key) if isinstance(key, str) and re.fullmatch(r"[0-9]{1,3}", key) else key
        is_kitty = kitty and isinstance(key, str) and key.lower() == "kitty"
        if isinstance(seat, str) and not is_kitty:
            raise ValueError(f"{what} goes by the seat's number, not {shown(key)}")
        place = KITTY if is_kitty else integer(f"a seat in {what}", seat, 0, SEATS - 1)
        if place in found:
            raise ValueError(f"{what} is given twice for {key}")
        found[place] = value
    return dict(sorted(found.items()))


def _read_lengths(seat: int, lengths: object) -> dict[str, tuple[int, int]]:
    what = f"lengths for seat {seat}"
    if isinstance(lengths, Mapping):
        lengths = " ".join(f"{suit} {_range_text(bounds)}" for suit, bounds in lengths.items())
    if not isinstance(lengths, str):
        raise TypeError(f'{what} must be text such as "H5+ S0-1", or a dict, not {shown(lengths)}')
    text = re.sub(r"(?i)\bvoid\b", "0", typed_text(what, lengths))
    form = _SUIT_LAST if text.lstrip()[:1].isdigit() else _SUIT_FIRST
    if stray := form.sub("", text).strip(", \t/"):
        raise ValueError(f"{what} should read like H5+ S0-1 C3, and {shown(stray)} does not")
    found = {}
    for length in form.finditer(text):
        name, low, high, or_more = length.group("suit", "low", "high", "or_more")
        if name.casefold() not in SUIT_SPELLINGS:
            raise ValueError(f"{what}: {shown(name)} is not one of the suits S, C, D and H")
        suit = STRAIN_NAMES[SUIT_SPELLINGS[name.casefold()]]
        if suit in found:
            raise ValueError(f"{what} has {suit} twice")
        fewest = integer(f"{what}: the length of {suit}", int(low), 0, HAND_SIZE)
        most = HAND_SIZE if or_more else int(high or low)
        found[suit] = fewest, integer(f"{what}: the most of {suit}", most, fewest, HAND_SIZE)
    if not found:
        raise ValueError(f"{what} is empty")
    return {suit: found[suit] for suit in STRAIN_NAMES if suit in found}


def _range_text(bounds: object) -> str:
    return "-".join(map(str, bounds)) if isinstance(bounds, list | tuple) else str(bounds)


def _lengths_text(lengths: Mapping[str, tuple[int, int]]) -> str:
    return " ".join(
        f"{suit}{low}{'' if low == high else '+' if high == HAND_SIZE else f'-{high}'}"
        for suit, (low, high) in lengths.items()
    )
