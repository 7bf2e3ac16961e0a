"""The rules, as pure functions of one match. The `Rules` are fixed when a function is traced."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from env500.engine.actions import CALLS, LEVEL, MISERE, OPEN_MISERE, PASS, STRAIN
from env500.engine.cards import HAND_SIZE, KITTY_SIZE, NO_SUIT, NO_TRUMP, SUITS
from env500.engine.scoring import SLAM_VALUE, TARGET, TRICK_VALUE
from env500.engine.seats import NOBODY, SEATS
from env500.engine.state import BID, DISCARD, MAX_MOVES, OVER, PLAY
from env500.engine.values import outranking
from env500.game.rules import Rules
from env500.jax.cards import WORDS, at, beating, count, holds, pick, with_trumps

KITTY = SEATS  # its place among the piles of a deal
EACH_SEAT = np.arange(SEATS)


class Match(NamedTuple):
    """A match at one moment. With three players, seat 3 is empty."""

    scores: Array  # by side, as are `points` and `tricks`
    hand_number: Array
    dealer: Array
    dealt: Array  # a set of cards for each seat, and the kitty
    hands: Array
    played: Array
    discards: Array
    phase: Array
    seat: Array  # to act
    calls: Array  # by seat: a bit for each call that it has made
    passes: Array
    contract: Array  # the standing bid during the auction; PASS while there is none
    bidder: Array
    trump: Array  # NO_TRUMP until the auction ends
    leader: Array
    led_suit: Array
    trick_size: Array
    winning_seat: Array
    winning_suit: Array
    winning_bit: Array
    voids: Array  # by seat, a bit for each suit, as are the next three
    leads: Array
    first_lead: Array
    first_throw: Array
    tricks: Array
    first_home: Array  # the first defending side whose tricks have taken it to the target
    points: Array  # this hand's, once it is over
    winner: Array  # of the match
    move_count: Array
    moves: Array  # this hand's, as indices into ACTIONS. Only `Env.game` reads them.


class Card(NamedTuple):
    suit: Array
    bit: Array
    played_as: Array
    """Its suit, or the one that is named for the joker when that is led."""

    @property
    def alone(self) -> Array:
        return jnp.where(self.suit == WORDS, 1 << self.bit, 0)


def clockwise(rules: Rules, seat: Array, steps: Array = 1) -> Array:
    return (seat + steps) % rules.players


def side_of(rules: Rules, seat: Array) -> Array:
    return seat % rules.sides if rules.players == SEATS else jnp.maximum(seat, 0)


def is_attacking(rules: Rules, match: Match, seat: Array) -> Array:
    return side_of(rules, seat) == side_of(rules, match.bidder)


def is_misere(match: Match) -> Array:
    return match.contract >= MISERE


def value_of(rules: Rules, call: Array) -> Array:
    return at(np.array(rules.call_values(), np.int32), call)


def open_auction(
    rules: Rules, dealt: Array, dealer: Array, scores: Array, hand_number: Array
) -> Match:
    def zeros(*shape: int) -> Array:
        return jnp.zeros(shape, jnp.int32)

    nobody = jnp.int32(NOBODY)
    # fmt: off
    return Match(
        scores, hand_number, dealer, dealt,
        hands=dealt[:SEATS], played=zeros(SEATS, len(WORDS)), discards=zeros(len(WORDS)),
        phase=jnp.int32(BID), seat=clockwise(rules, dealer), calls=zeros(SEATS), passes=zeros(),
        contract=jnp.int32(PASS), bidder=nobody, trump=jnp.int32(NO_TRUMP),
        leader=nobody, led_suit=jnp.int32(NO_SUIT), trick_size=zeros(),
        winning_seat=nobody, winning_suit=zeros(), winning_bit=zeros(),
        voids=zeros(SEATS), leads=zeros(SEATS), first_lead=zeros(SEATS), first_throw=zeros(SEATS),
        tricks=zeros(rules.sides), first_home=nobody, points=zeros(rules.sides), winner=nobody,
        move_count=zeros(), moves=jnp.zeros(MAX_MOVES, jnp.int8),
    )
    # fmt: on


def note_move(match: Match, action: Array) -> Match:
    is_next = np.arange(MAX_MOVES) == match.move_count
    moves = jnp.where(is_next, action.astype(jnp.int8), match.moves)
    return match._replace(moves=moves, move_count=match.move_count + 1)


@functools.cache
def _calls_over(rules: Rules) -> Array:
    """By standing bid: the calls that may follow it."""
    calls = np.array([outranking(rules.record(), call) for call in range(CALLS)], np.int32)
    after_a_seven = (LEVEL >= 7) | (np.arange(CALLS) >= MISERE)
    misere = rules.misere & (after_a_seven | rules.misere_any_time)
    open_misere = rules.misere & rules.open_misere & (after_a_seven | rules.open_misere_any_time)
    calls[~misere] &= ~(1 << MISERE)
    calls[~open_misere] &= ~(1 << OPEN_MISERE)
    return calls | (1 << PASS)


def legal_calls(rules: Rules, match: Match) -> Array:
    return at(_calls_over(rules), match.contract)


def make_call(rules: Rules, match: Match, call: Array) -> Match:
    """If the auction is won, `take_kitty` comes next."""
    calls = match.calls | jnp.where(match.seat == EACH_SEAT, 1 << call, 0)
    passes = match.passes + (call == PASS)
    contract = jnp.where(call == PASS, match.contract, call)
    bidder = jnp.where(call == PASS, match.bidder, match.seat)

    all_have_called = rules.one_round & (match.seat == match.dealer)
    is_won = (all_have_called | (passes == rules.players - 1)) & (contract != PASS)
    phase = jnp.where(passes == rules.players, OVER, jnp.where(is_won, DISCARD, match.phase))
    seat = clockwise(rules, match.seat)
    for _ in range(rules.players - 2):
        seat = clockwise(rules, seat, holds(at(calls, seat), PASS))
    return match._replace(
        calls=calls, passes=passes, contract=contract, bidder=bidder, phase=phase, seat=seat
    )


def take_kitty(match: Match) -> Match:
    trump = at(STRAIN.astype(np.int32), match.contract)
    hands = match.hands | jnp.where(match.bidder == EACH_SEAT[:, None], match.dealt[KITTY], 0)
    return match._replace(trump=trump, hands=with_trumps(hands, trump), seat=match.bidder)


def discard(match: Match, card: Card) -> Match:
    match = match._replace(hands=match.hands & ~card.alone, discards=match.discards | card.alone)
    ready = match._replace(phase=jnp.int32(PLAY), leader=match.bidder)
    return pick(count(match.discards).sum() == KITTY_SIZE, ready, match)


def playable_suits(match: Match) -> Array:
    """Follow suit if you can. Any card may be led or discarded."""
    is_led = (match.led_suit == WORDS) & (match.trick_size > 0)
    can_follow = (is_led & (at(match.hands, match.seat) != 0)).any()
    return is_led | ~can_follow


def sits_out(rules: Rules, match: Match, seat: Array) -> Array:
    return (rules.players == SEATS) & is_misere(match) & (seat == match.bidder ^ 2)


def cards_per_trick(rules: Rules, match: Match) -> Array:
    return rules.players - sits_out(rules, match, match.bidder ^ 2).astype(jnp.int32)


def is_exposed(rules: Rules, match: Match) -> Array:
    """Whether the bidder's hand lies face up."""
    first_card_led = (match.trick_size > 0) & (not rules.expose_after_first_trick)
    return (match.contract == OPEN_MISERE) & (first_card_led | (match.tricks.sum() > 0))


def play_card(rules: Rules, match: Match, card: Card) -> Match:
    leads, is_mover = match.trick_size == 0, match.seat == EACH_SEAT
    led_suit = jnp.where(leads, card.played_as, match.led_suit)
    better = beating(match.trump, match.winning_suit, match.winning_bit)
    takes_over = leads | (better & card.alone).any()
    following = clockwise(rules, match.seat)

    suit_bit = (1 << card.played_as) % (1 << SUITS)  # a joker that is thrown has none
    led = jnp.where(is_mover & leads, suit_bit, 0)
    fails = is_mover & (card.played_as != led_suit)
    match = match._replace(
        hands=match.hands & ~card.alone,
        played=match.played | jnp.where(is_mover[:, None], card.alone, 0),
        voids=match.voids | jnp.where(fails, 1 << led_suit, 0),
        leads=match.leads | led,
        first_lead=jnp.where(match.first_lead == 0, led, match.first_lead),
        first_throw=jnp.where(fails & (match.first_throw == 0), suit_bit, match.first_throw),
        led_suit=led_suit,
        winning_seat=jnp.where(takes_over, match.seat, match.winning_seat),
        winning_suit=jnp.where(takes_over, card.suit, match.winning_suit),
        winning_bit=jnp.where(takes_over, card.bit, match.winning_bit),
        trick_size=match.trick_size + 1,
        seat=clockwise(rules, following, sits_out(rules, match, following)),
    )
    is_complete = match.trick_size == cards_per_trick(rules, match)
    return pick(is_complete, _gather_trick(rules, match), match)


def _gather_trick(rules: Rules, match: Match) -> Match:
    taker = match.winning_seat
    side = side_of(rules, taker)
    tricks = match.tricks + (side == np.arange(rules.sides))
    is_home = at(match.scores + TRICK_VALUE * tricks, side) >= TARGET
    is_first = is_home & ~is_attacking(rules, match, taker) & (match.first_home == NOBODY)
    misere_lost = is_misere(match) & (taker == match.bidder)
    return match._replace(
        tricks=tricks,
        first_home=jnp.where(is_first, side, match.first_home),
        seat=taker,
        leader=taker,
        trick_size=jnp.int32(0),
        led_suit=jnp.int32(NO_SUIT),
        winning_seat=jnp.int32(NOBODY),
        phase=jnp.where(misere_lost | (tricks.sum() == HAND_SIZE), OVER, match.phase),
    )


def bidders_tricks(rules: Rules, match: Match) -> Array:
    return at(match.tricks, side_of(rules, match.bidder))


def tricks_needed(rules: Rules, match: Match) -> Array:
    """How many more, to make a suit or no-trump contract."""
    return at(LEVEL.astype(np.int32), match.contract) - bidders_tricks(rules, match)


def score_hand(rules: Rules, match: Match) -> Match:
    """For a hand that was not thrown in."""
    taken, value = bidders_tricks(rules, match), value_of(rules, match.contract)
    made = jnp.where(is_misere(match), taken == 0, tricks_needed(rules, match) <= 0)
    won = jnp.where(rules.slam & (taken == HAND_SIZE), jnp.maximum(value, SLAM_VALUE), value)
    trick_points = jnp.where(is_misere(match), 0, TRICK_VALUE * match.tricks)
    if rules.defenders_cap:
        trick_points = jnp.maximum(0, jnp.minimum(trick_points, rules.defenders_cap - match.scores))
    is_bidders = side_of(rules, match.bidder) == np.arange(rules.sides)
    points = jnp.where(is_bidders, jnp.where(made, won, -value), trick_points)
    match = match._replace(points=points, scores=match.scores + points)
    return match._replace(winner=_match_winner(rules, match, made))


def _match_winner(rules: Rules, match: Match, made: Array) -> Array:
    bidders, left, right = (side_of(rules, clockwise(rules, match.bidder, n)) for n in (0, 1, -1))
    own, lefts, rights = (at(match.scores, side) for side in (bidders, left, right))
    defender = jnp.where(lefts >= rights, left, right)
    if rules.must_bid_to_win:
        bidders_win, defender_wins = made & (own >= TARGET), False
    else:
        bidders_win, defender_wins = own >= TARGET, jnp.maximum(lefts, rights) >= TARGET
        defender = jnp.where(jnp.minimum(lefts, rights) >= TARGET, match.first_home, defender)
    defender_wins |= rules.back_door & (own <= -TARGET)
    return jnp.where(bidders_win, bidders, jnp.where(defender_wins, defender, NOBODY))


def make_move(rules: Rules, match: Match, call: Array, card: Card) -> Match:
    """Make the call or lay the card, as the phase requires. A hand's last move scores it."""
    called = make_call(rules, match, call)
    called = pick(called.phase == DISCARD, take_kitty(called), called)
    played = play_card(rules, match, card)
    played = pick(played.phase == OVER, score_hand(rules, played), played)
    return pick(match.phase == BID, called, pick(match.phase == PLAY, played, discard(match, card)))
