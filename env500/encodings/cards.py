"""`"cards"`: one bit for each card wherever it is seen. This is version 0, and never changes."""

from typing import Any

import numpy as np

from env500.encodings.common import RELATIVE_SEATS, Seen, as_cards, as_seat, from_seat
from env500.encodings.encoding import BuiltIn, relative_states
from env500.encodings.feature import Feature, as_count, one_among, some_of
from env500.encodings.kernels import Kernels
from env500.engine.actions import CALLS, FIRST_BID
from env500.engine.bits import bar
from env500.engine.cards import CARDS, HAND_SIZE, SUITS, trumps
from env500.engine.jit import inline
from env500.engine.native import Array, either
from env500.engine.seats import FOUR, NOBODY, SEATS, clockwise, side_of
from env500.engine.views import is_exposed, took_kitty
from env500.game.notation import ACTIONS, CARD_NAMES, PHASES, SUIT_WORDS

_SIDES = ("us", "them")
_PLACES = ("first", "second", "third")

# A score is its hundreds, from -5 to 5, and its tens, each as a bar; then in binary any
# hundreds beyond that range, which only some house rules reach.
_HUNDREDS_BITS, _TENS_BITS, _BEYOND_BITS = 10, 9, 16
_BAR_BITS = _HUNDREDS_BITS + _TENS_BITS
_MOST_HUNDREDS = _HUNDREDS_BITS // 2

# Both bars for each score from -500 to 590.
_SCORE_BARS = np.array(
    [
        ((1 << hundreds) - 1) | (((1 << tens) - 1) << _HUNDREDS_BITS)
        for hundreds in range(_HUNDREDS_BITS + 1)
        for tens in range(_TENS_BITS + 1)
    ]
)


@inline
def _score_bits(score: int) -> int:
    points, beyond = score + 100 * _MOST_HUNDREDS, 0
    if not 0 <= points < 10 * len(_SCORE_BARS):
        hundreds = points // 100
        excess = hundreds - max(0, min(hundreds, _HUNDREDS_BITS))
        points -= 100 * excess
        beyond = min(abs(excess), bar(_BEYOND_BITS))
    return int(_SCORE_BARS[np.uint32(points) // np.uint32(10)]) | (beyond << _BAR_BITS)


def _read_score(bits: Array) -> int:
    hundreds_bar, tens_bar, binary = np.split(bits, [_HUNDREDS_BITS, _BAR_BITS])
    hundreds = as_count(hundreds_bar) - _MOST_HUNDREDS
    beyond = sum(1 << int(place) for place in np.flatnonzero(binary))
    return 100 * (hundreds + (beyond if hundreds > 0 else -beyond)) + 10 * as_count(tens_bar)


@inline
def seat_bit(seat: int, me: int) -> int:
    """One bit for a seat as `me` sees it, or none for NOBODY."""
    return int(seat != NOBODY) << clockwise(FOUR, seat, -me)


def _trick_card(seen: Seen, place: int) -> int:
    return int(place < seen.state.trick_size) << int(seen.state.trick[place])


# These read the whole state, since copying it into a view first would cost a fifth of a step.
# Tests hold the two to the same bytes.
# fmt: off
_FEATURES = (
    Feature("hand", CARDS, "own cards, with the kitty while discarding",
            lambda seen: seen.state.hands[seen.me], read=as_cards),
    Feature("discards", CARDS, "own discards",
            lambda seen: either(took_kitty(seen.state, seen.me), seen.state.discards, 0),
            read=as_cards),
    Feature("open_hand", CARDS, "the open misère hand, once it is shown",
            lambda seen: seen.state.hands[seen.state.bidder] if is_exposed(seen.state) else 0,
            read=as_cards),
    Feature("trumps", CARDS, "the cards that are trumps, once the auction has ended",
            lambda seen: trumps(seen.state.trump), read=as_cards),
    Feature("trick", CARDS, "the current trick's cards, in order",
            _trick_card, rows=_PLACES, read=one_among(CARD_NAMES)),
    Feature("played", CARDS, "each seat's played cards, with this trick",
            lambda seen, steps: seen.state.played[clockwise(FOUR, seen.me, steps)],
            rows=RELATIVE_SEATS, read=as_cards),
    Feature("calls", CALLS, "every call that each seat has made",
            lambda seen, steps: seen.state.calls[clockwise(FOUR, seen.me, steps)],
            rows=RELATIVE_SEATS, read=some_of(ACTIONS)),
    Feature("voids", SUITS, "suits each seat failed to follow",
            lambda seen, steps: seen.state.voids[clockwise(FOUR, seen.me, steps)],
            rows=RELATIVE_SEATS, read=some_of(SUIT_WORDS)),
    Feature("contract", CALLS - FIRST_BID, "the contract, or the standing bid",
            lambda seen: (1 << seen.state.contract) >> FIRST_BID,
            read=one_among(ACTIONS[FIRST_BID:])),
    Feature("bidder", SEATS, "who bid it",
            lambda seen: seat_bit(seen.state.bidder, seen.me), read=as_seat),
    Feature("dealer", SEATS, "who dealt",
            lambda seen: seat_bit(seen.state.dealer, seen.me), read=as_seat),
    Feature("to_act", SEATS, "whose turn it is",
            lambda seen: seat_bit(seen.state.seat, seen.me), read=as_seat),
    Feature("leader", SEATS, "who led, or is to lead, the current trick",
            lambda seen: seat_bit(seen.state.leader, seen.me), read=as_seat),
    Feature("led_suit", SUITS, "the suit to follow, also when a joker named it",
            lambda seen: 1 << seen.state.led_suit, read=one_among(SUIT_WORDS)),
    Feature("phase", len(PHASES), "bid, discard, play or over",
            lambda seen: 1 << seen.state.phase, read=one_among(PHASES)),
    Feature("tricks", HAND_SIZE, "tricks won by each side, as a bar",
            lambda seen, side: (1 << seen.state.tricks[side_of(FOUR, seen.me + side)]) - 1,
            rows=_SIDES, read=as_count),
    Feature("score", _BAR_BITS + _BEYOND_BITS, "each side's match score",
            lambda seen, side: _score_bits(seen.state.scores[side_of(FOUR, seen.me + side)]),
            rows=_SIDES, read=_read_score),
)
# fmt: on

BY_CARD = BuiltIn(
    "cards",
    Kernels("cards", _FEATURES, source=__file__, read=from_seat, from_views=False),
    only_four=True,
)
OBSERVATION_SIZE = BY_CARD.size
OBSERVATION_SLICES = BY_CARD.slices

# The all-seeing state is seat 0's observation, then each seat's hand, the kitty and the discards.
ABSOLUTE_STATE_SIZE = BY_CARD.state_size + CARDS


def absolute_state(states: Array) -> Array:
    relative = relative_states(BY_CARD, states, np.zeros(len(states), np.int64))
    own_hand = relative[:, OBSERVATION_SLICES["hand"]]
    return np.hstack([relative[:, :OBSERVATION_SIZE], own_hand, relative[:, OBSERVATION_SIZE:]])


def decode_observation(observation: Any) -> dict[str, Any]:
    """A `"cards"` observation in words, one entry for each slice of `OBSERVATION_SLICES`.

    Args:
        observation: a flat array, or a dict that holds one under `"observation"`.
    """
    return BY_CARD.decode(observation)
