"""One game as a fixed-size record. The classes declare the fields; kernels see NumPy records."""

from typing import Annotated

import numpy as np

from env500.engine.actions import CALLS
from env500.engine.cards import HAND_SIZE, KITTY_SIZE
from env500.engine.native import Array, record_dtype
from env500.engine.rule_set import RULE_SET, RuleSet
from env500.engine.seats import MOST_SIDES, SEATS

BID, DISCARD, PLAY, OVER = range(4)
HIDDEN = -1  # in a view's moves, somebody else's discard

# What a seat has shown: the suits that it has led, the first of them, and the suit that it played
# when it first could not follow. Each is a set of four bits, at these places.
LEADS, FIRST_LEAD, FIRST_THROW = 0, 4, 8

# Every bid is made, and three seats pass. The winner calls again only if some bid was not made.
MAX_MOVES = (CALLS - 1) + (SEATS - 1) + KITTY_SIZE + SEATS * HAND_SIZE

Flag = Annotated[bool, np.bool_]
Small = Annotated[int, np.int8]
Cards = Annotated[int, np.int64]


class State:
    """A match at one moment. A view is the same record with what `viewer` cannot know erased."""

    hands: Annotated[Array, np.int64, SEATS]
    played: Annotated[Array, np.int64, SEATS]
    kitty: Cards  # as dealt; it is also in the bidder's hand once the auction ends
    discards: Cards
    key: Annotated[int, np.int64]  # decides the match's deals; in a view, the agent's own seed
    calls: Annotated[Array, np.int32, SEATS]  # one bit for each call that the seat has made
    scores: Annotated[Array, np.int32, MOST_SIDES]
    hand_number: Annotated[int, np.int32]
    points: Annotated[Array, np.int16, MOST_SIDES]  # this hand's, once it is over
    shown: Annotated[Array, np.int16, SEATS]  # sets of suits, at LEADS, FIRST_LEAD and FIRST_THROW
    rules: Annotated[RuleSet, RULE_SET]

    phase: Small
    seat: Small  # to act
    viewer: Small  # NOBODY in the all-seeing state
    dealer: Small
    match_winner: Small
    passes: Small  # once the auction is won every seat counts, less whoever has taken the kitty
    contract: Small  # the standing bid during the auction; PASS while there is none
    bidder: Small
    trump: Small  # NO_TRUMP until the auction ends

    leader: Small
    led_suit: Small
    trick_size: Small
    winning_seat: Small
    winning_card: Small
    trick: Annotated[Array, np.int8, SEATS]  # the first `trick_size` are its cards, in order
    tricks: Annotated[Array, np.int8, MOST_SIDES]
    voids: Annotated[Array, np.int8, SEATS]  # one bit for each suit that the seat failed to follow

    move_count: Small
    moves: Annotated[Array, np.int8, MAX_MOVES]  # this hand's actions
    movers: Annotated[Array, np.int8, MAX_MOVES]


STATE = record_dtype(State)


def one_state() -> Array:
    """As `np.zeros(1, STATE)`, which spends microseconds visiting every field."""
    return np.ndarray(1, STATE, bytearray(STATE.itemsize))


def empty_states(count: int) -> Array:
    """As `np.empty(count, STATE)`, which does the same."""
    return np.ndarray(count, STATE, np.empty(count * STATE.itemsize, np.uint8))
