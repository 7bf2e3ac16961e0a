"""What the bidding network sees. Changing this needs a new input version in `weights.py`."""

from env500.engine.actions import CALLS, PASS, VALUE
from env500.engine.auction import legal_calls
from env500.engine.bits import bar
from env500.engine.cards import BY_DEPTH, CARDS, NO_TRUMP, SUITS, holds, suit_cards
from env500.engine.contracts import COLUMNS, column_of
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, first_bit, write_bits
from env500.engine.scoring import TARGET, winning_side
from env500.engine.seats import NOBODY, SEATS, TEAMS, clockwise, team_of
from env500.engine.state import State

INPUTS = 384
OUTPUTS = CALLS + COLUMNS + 1
CHOICES, TERMS = CALLS, 2  # a call's score is the sum of two outputs: its own and its strain's
NO_CHOICE = -1
_SCORE_STEP, _SCORE_BITS = 50, 20


@inline
def seat_bit(view: State, seat: int) -> int:
    return 0 if seat == NOBODY else 1 << clockwise(seat, -view.viewer)


@kernel
def _write_hand(hand: int, row: Array, at: int) -> int:
    write_bits(row, at, hand, CARDS)
    at += CARDS
    aces = 0
    for suit in range(SUITS):
        cards, bottom = hand & suit_cards(NO_TRUMP, suit), first_bit(suit_cards(NO_TRUMP, suit))
        write_bits(row, at, bar(count(hand & suit_cards(suit, suit))), 8)  # its length as trumps
        write_bits(row, at + 8, bar(count(cards)), 6)
        write_bits(row, at + 14, bar(count(cards >> bottom & 0b11)), 2)  # low cards, for misère
        write_bits(row, at + 16, bar(count(cards >> bottom & 0b1111)), 3)
        write_bits(row, at + 19, bar(count(cards >> bottom + 6)), 3)
        aces += holds(hand, BY_DEPTH[NO_TRUMP, suit, 0])
        at += 22
    write_bits(row, at, bar(aces), SUITS)
    return at + SUITS


@kernel
def _write_score(view: State, row: Array, at: int) -> int:
    team = team_of(view.viewer)
    for side in range(TEAMS):
        steps = (view.scores[team ^ side] + TARGET) // _SCORE_STEP
        write_bits(row, at, bar(max(0, min(steps, _SCORE_BITS))), _SCORE_BITS)
        at += _SCORE_BITS
    ours, theirs = view.scores[team], view.scores[1 - team]
    wins = loses = 0
    for bid in range(PASS + 1, CALLS):
        wins |= (winning_side(view.rules, ours + VALUE[bid], theirs, True) > 0) << bid
        loses |= (winning_side(view.rules, ours - VALUE[bid], theirs, False) < 0) << bid
    their_bid = view.contract != PASS and team_of(view.bidder) != team
    value = VALUE[view.contract] * their_bid
    write_bits(row, at, wins | (winning_side(view.rules, theirs + value, ours, True) > 0), CALLS)
    write_bits(
        row, at + CALLS, loses | (winning_side(view.rules, theirs - value, ours, False) < 0), CALLS
    )
    return at + 2 * CALLS


@kernel
def describe(view: State, row: Array) -> int:
    """Write the inputs, and return how many there are before the padding."""
    at = _write_hand(view.hands[view.viewer], row, 0)
    for steps in range(SEATS):
        write_bits(row, at, view.calls[clockwise(view.viewer, steps)], CALLS)
        at += CALLS
    write_bits(row, at, bar(min(VALUE[view.contract] // 20, 26)), 26)
    write_bits(row, at + 26, (view.contract != PASS) << column_of(view.contract), COLUMNS)
    write_bits(row, at + 33, seat_bit(view, view.bidder) | seat_bit(view, view.dealer) << SEATS, 8)
    at = _write_score(view, row, at + 41)
    for spare in range(at, INPUTS):
        row[spare] = 0
    return at


@batch_kernel
def encode(views: Array, inputs: Array, terms: Array, actions: Array) -> None:
    for row in range(len(views)):
        describe(views[row], inputs[row])
        legal = legal_calls(views[row])
        for call in range(CALLS):
            actions[row, call] = call if holds(legal, call) else NO_CHOICE
            terms[row, call, 0] = call
            terms[row, call, 1] = CALLS + (COLUMNS if call == PASS else column_of(call))
