"""The auction and the kitty."""

from env500.engine.actions import FIRST_BID, MISERE, OPEN_MISERE, PASS, STRAIN
from env500.engine.cards import STRAINS, holds
from env500.engine.jit import inline
from env500.engine.native import count
from env500.engine.packs import calls_of, kitty_size
from env500.engine.scoring import score_hand
from env500.engine.seats import clockwise
from env500.engine.state import DISCARD, PLAY, State
from env500.engine.values import outranking

_SEVEN_SPADES = FIRST_BID + STRAINS  # the calls from here on are sevens or more, and the misères


@inline
def legal_calls(state: State) -> int:
    rules = state.rules
    calls = outranking(rules, state.contract) & calls_of(rules)
    after_a_seven = state.contract >= _SEVEN_SPADES
    if not (rules.misere and (after_a_seven or rules.misere_any_time)):
        calls &= ~(1 << MISERE)
    has_open_misere = rules.misere and rules.open_misere
    if not (has_open_misere and (after_a_seven or rules.open_misere_any_time)):
        calls &= ~(1 << OPEN_MISERE)
    return calls | (1 << PASS)


@inline
def has_passed(state: State, seat: int) -> bool:
    return holds(state.calls[seat], PASS)


@inline
def may_call_again(state: State, seat: int) -> bool:
    if seat >= state.rules.players:
        return False
    return not (state.calls[seat] != 0 if state.rules.one_round else has_passed(state, seat))


@inline
def make_call(state: State, call: int) -> None:
    seat = state.seat
    state.calls[seat] |= 1 << call
    if call == PASS:
        state.passes += 1
    else:
        state.contract = call
        state.bidder = seat

    players = state.rules.players
    all_have_called = state.rules.one_round and seat == state.dealer
    if state.passes == players:
        score_hand(state)
    elif all_have_called or (state.passes == players - 1 and state.contract != PASS):
        take_kitty(state)
    else:
        seat = clockwise(state.rules, seat, 1)
        while has_passed(state, seat):
            seat = clockwise(state.rules, seat, 1)
        state.seat = seat


@inline
def take_kitty(state: State) -> None:
    state.phase = DISCARD
    state.passes = state.rules.players - 1
    state.seat = state.bidder
    state.trump = STRAIN[state.contract]
    state.hands[state.bidder] |= state.kitty


@inline
def discard(state: State, card: int) -> None:
    state.hands[state.bidder] ^= 1 << card
    state.discards |= 1 << card
    if count(state.discards) == kitty_size(state.rules):
        state.phase = PLAY
        state.leader = state.bidder
