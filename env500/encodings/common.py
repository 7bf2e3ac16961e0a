"""What encodings share: seats as one sees them, the hidden cards, and the rules in force."""

from typing import Any, NamedTuple

import numpy as np

from env500.encodings.feature import Feature, as_count, one_among, some_of
from env500.encodings.kernels import Kernels
from env500.engine.bits import bar
from env500.engine.cards import CARDS, KITTY_SIZE
from env500.engine.jit import inline, pasted
from env500.engine.native import Array
from env500.engine.rule_set import RuleSet
from env500.engine.scoring import TRICK_VALUE
from env500.engine.seats import MOST_SIDES, seat_at
from env500.engine.state import State
from env500.game.notation import CARD_NAMES

RELATIVE_SEATS = ("me", "left", "partner", "right")  # with fewer than four, some stay empty
OTHER_SEATS = RELATIVE_SEATS[1:]
as_cards = some_of(CARD_NAMES)
as_seat = one_among(RELATIVE_SEATS)


class Seen(NamedTuple):
    state: State
    me: int


@pasted
def from_seat(state: State, seat: int, arranged: Any) -> Seen:
    return Seen(state, seat)


OTHER_HANDS = Feature(
    "other_hands",
    CARDS,
    "the cards that each other seat holds",
    lambda seen, other: seen.state.hands[seat_at(seen.state.rules, seen.me, other + 1)],
    rows=OTHER_SEATS,
    read=as_cards,
)
_FEATURES = (
    OTHER_HANDS,
    Feature("kitty", CARDS, "the kitty as dealt", lambda seen: seen.state.kitty, read=as_cards),
    Feature("buried", CARDS, "the discards", lambda seen: seen.state.discards, read=as_cards),
)
HIDDEN_CARDS = Kernels("hidden", _FEATURES, source=__file__, read=from_seat)


# Each is 0 under the default rules, so a network that met only those has learned nothing from it.
_DEPARTURES = (
    "no_misere",
    "misere_below_eights",
    "open_misere_any_time",
    "expose_after_first_trick",
    "no_slam",
    "no_back_door",
    "must_bid_to_win",
    "three_players",
    "original_chart",
    "one_round",
    "misere_any_time",
    "no_open_misere",
    "open_misere_is_500",
    "defenders_cap",
)
_ROOM = 16
_CAP_BITS = 6
_NAMES = (*_DEPARTURES, *(f"unused_{bit}" for bit in range(len(_DEPARTURES), _ROOM)))


@inline
def _departures(rules: RuleSet) -> int:
    flags = (
        not rules.misere,
        rules.misere_below_eights,
        rules.open_misere_any_time,
        rules.expose_after_first_trick,
        not rules.slam,
        not rules.back_door,
        rules.must_bid_to_win,
        rules.players == MOST_SIDES,
        int(rules.chart) != 0,
        rules.one_round,
        rules.misere_any_time,
        not rules.open_misere,
        rules.open_misere_value == 500,
        rules.defenders_cap != 0,
    )
    bits = 0
    for index in range(len(flags)):
        bits |= int(flags[index]) << index
    return bits


def _read_cap(bits: Array) -> int:
    return TRICK_VALUE * int(bits @ (1 << np.arange(_CAP_BITS)))


# fmt: off
RULES_IN_FORCE = (
    Feature("rules", _ROOM, "a bit for each option that is not at its default, with room for more",
            lambda seen: _departures(seen.state.rules), read=some_of(_NAMES)),
    Feature("discard_tricks", KITTY_SIZE, "that option, as a bar",
            lambda seen: bar(seen.state.rules.discard_tricks), read=as_count),
    Feature("defenders_cap", _CAP_BITS, "that option, as a binary number of tens",
            lambda seen: seen.state.rules.defenders_cap // TRICK_VALUE, read=_read_cap),
)
# fmt: on
