"""The auction and the kitty."""

from env500.engine.actions import FIRST_BID, MISERE, OPEN_MISERE, PASS, STRAIN
from env500.engine.cards import STRAINS, holds
from env500.engine.jit import inline
from env500.engine.native import count
from env500.engine.packs import calls_of, kitty_size
from env500.engine.rule_set import RuleSet
from env500.engine.scoring import score_hand
from env500.engine.seats import NOBODY, clockwise
from env500.engine.state import DISCARD, PLAY, State
from env500.engine.values import outranking

_SEVEN_SPADES = FIRST_BID + STRAINS  # the calls from here on are sevens or more, and the misères
SIXES = (1 << _SEVEN_SPADES) - (1 << FIRST_BID)
_CALLS_FOR_INKLES = 2


@inline
def is_inkle(rules: RuleSet, bid: int) -> bool:
    """Whether a bid is only a signal, which cannot be the contract."""
    return rules.inkles and holds(SIXES, bid)


@inline
def legal_calls(state: State) -> int:
    rules = state.rules
    calls = outranking(rules, state.contract) & calls_of(rules)
    if rules.inkles and state.move_count >= _CALLS_FOR_INKLES:
        calls &= ~SIXES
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
def is_winners_call(state: State) -> bool:
    """In the auction: whether it is won, and the winner has the call of `winner_may_raise`."""
    return state.seat == state.bidder


@inline
def may_call_again(state: State, seat: int) -> bool:
    """The winner's extra call aside."""
    if seat >= state.rules.players:
        return False
    return not (state.calls[seat] != 0 if state.rules.one_round else has_passed(state, seat))


@inline
def pass_throws_in(state: State) -> bool:
    """In the auction: whether the hand is thrown in if the seat to act passes."""
    rules = state.rules
    if not is_inkle(rules, state.contract):
        return state.passes == rules.players - 1
    if rules.winner_may_raise:
        return is_winners_call(state)
    return state.seat == state.dealer if rules.one_round else state.passes == rules.players - 2


@inline
def make_call(state: State, call: int) -> None:
    seat, was_won = state.seat, is_winners_call(state)
    state.calls[seat] |= 1 << call
    if call == PASS:
        state.passes += 1
    else:
        state.contract = call
        state.bidder = seat

    players = state.rules.players
    all_have_called = state.rules.one_round and seat == state.dealer
    if was_won or all_have_called or state.passes == players - (state.contract != PASS):
        _close_auction(state, state.rules.winner_may_raise and not was_won)
    else:
        seat = clockwise(state.rules, seat, 1)
        while has_passed(state, seat):
            seat = clockwise(state.rules, seat, 1)
        state.seat = seat


@inline
def _close_auction(state: State, may_raise: bool) -> None:
    state.passes = state.rules.players
    if may_raise and state.contract != PASS and legal_calls(state) != 1 << PASS:
        state.seat = state.bidder
    elif state.contract == PASS or is_inkle(state.rules, state.contract):
        state.contract, state.bidder = PASS, NOBODY
        score_hand(state)
    else:
        take_kitty(state)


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
