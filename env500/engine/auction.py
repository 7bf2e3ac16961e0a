"""The auction and the kitty."""

import numpy as np

from env500.engine.actions import CALLS, MISERE, OPEN_MISERE, PASS, STRAIN, VALUE
from env500.engine.cards import KITTY_SIZE, holds
from env500.engine.jit import inline
from env500.engine.native import count
from env500.engine.scoring import score_hand
from env500.engine.seats import SEATS, clockwise
from env500.engine.state import DISCARD, PLAY, State

_SEVEN_SPADES_VALUE = 140
_BETWEEN_SEVENS_AND_EIGHTS = 230


def _outranking(misere_rank: int) -> list[int]:
    ranks = [misere_rank if bid == MISERE else VALUE[bid] for bid in range(CALLS)]
    return [sum(1 << bid for bid in range(CALLS) if ranks[bid] > rank) for rank in ranks]


# By `misere_below_eights`, then by the standing bid.
_OUTRANKING = np.array([_outranking(VALUE[MISERE]), _outranking(_BETWEEN_SEVENS_AND_EIGHTS)])


@inline
def legal_calls(state: State) -> int:
    calls = int(_OUTRANKING[int(state.rules.misere_below_eights), state.contract])
    after_a_seven = VALUE[state.contract] >= _SEVEN_SPADES_VALUE
    if not (state.rules.misere and after_a_seven):
        calls &= ~(1 << MISERE)
    if not (state.rules.misere and (after_a_seven or state.rules.open_misere_any_time)):
        calls &= ~(1 << OPEN_MISERE)
    return calls | (1 << PASS)


@inline
def has_passed(state: State, seat: int) -> bool:
    return holds(state.calls[seat], PASS)


@inline
def make_call(state: State, call: int) -> None:
    seat = state.seat
    state.calls[seat] |= 1 << call
    if call == PASS:
        state.passes += 1
    else:
        state.contract = call
        state.bidder = seat

    if state.passes == SEATS:
        score_hand(state)
    elif state.passes == SEATS - 1 and state.contract != PASS:
        take_kitty(state)
    else:
        seat = clockwise(seat, 1)
        while has_passed(state, seat):
            seat = clockwise(seat, 1)
        state.seat = seat


@inline
def take_kitty(state: State) -> None:
    state.phase = DISCARD
    state.seat = state.bidder
    state.trump = STRAIN[state.contract]
    state.hands[state.bidder] |= state.kitty


@inline
def discard(state: State, card: int) -> None:
    state.hands[state.bidder] ^= 1 << card
    state.discards |= 1 << card
    if count(state.discards) == KITTY_SIZE:
        state.phase = PLAY
        state.leader = state.bidder
