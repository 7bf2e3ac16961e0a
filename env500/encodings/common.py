"""What encodings share: seats as one sees them, the hidden cards, and the rules in force."""

from typing import Any, NamedTuple

import numpy as np

from env500.encodings.feature import Bar, Feature, one_among, some_of
from env500.encodings.kernels import Kernels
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
    "inkles",
    "winner_may_raise",
)
_CAP_BITS = 6


@inline
def _departures(rules: RuleSet) -> int:
    """Written out, as a loop over the tests would jump from one to the next."""
    return int(
        (not rules.misere) << 0
        | rules.misere_below_eights << 1
        | rules.open_misere_any_time << 2
        | rules.expose_after_first_trick << 3
        | (not rules.slam) << 4
        | (not rules.back_door) << 5
        | rules.must_bid_to_win << 6
        | (rules.players == MOST_SIDES) << 7
        | (int(rules.chart) != 0) << 8
        | rules.one_round << 9
        | rules.misere_any_time << 10
        | (not rules.open_misere) << 11
        | (rules.open_misere_value == 500) << 12
        | (rules.defenders_cap != 0) << 13
        | rules.inkles << 14
        | rules.winner_may_raise << 15
    )


def _read_cap(bits: Array) -> int:
    return TRICK_VALUE * int(bits @ (1 << np.arange(_CAP_BITS)))


# fmt: off
RULES_IN_FORCE = (
    Feature("rules", len(_DEPARTURES), "a bit for each option that is not at its default",
            lambda seen: _departures(seen.state.rules), read=some_of(_DEPARTURES)),
    Bar("discard_tricks", KITTY_SIZE, "that option, as a bar",
        lambda seen: seen.state.rules.discard_tricks),
    Feature("defenders_cap", _CAP_BITS, "that option, as a binary number of tens",
            lambda seen: (seen.state.rules.defenders_cap & 511) // TRICK_VALUE, read=_read_cap),
)
# fmt: on
