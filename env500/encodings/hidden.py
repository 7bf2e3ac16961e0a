"""What a critic may see besides an observation, card by card."""

from typing import Any, NamedTuple

from env500.encodings.feature import Feature, one_among, some_of
from env500.encodings.kernels import Kernels
from env500.engine.cards import CARDS
from env500.engine.jit import pasted
from env500.engine.seats import seat_at
from env500.engine.state import State
from env500.game.notation import CARD_NAMES

RELATIVE_SEATS = ("me", "left", "partner", "right")  # with three, the partner's stays empty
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
