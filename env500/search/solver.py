"""Exact results with all hands open, as kernels over the engine's state.

A result is the tricks that the bidder's side ends with; in misère, 0 if it is made and else 1.
"""

import numpy as np

from env500.engine.actions import ACTION_COUNT, FIRST_CARD, card_of, is_misere
from env500.engine.auction import discard
from env500.engine.bits import bar
from env500.engine.cards import CARDS, HAND_SIZE, SUITS, holds, suit_cards
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, first_bit, local_array, local_copy
from env500.engine.packs import hand_size, kitty_size
from env500.engine.play import (
    bidders_tricks,
    cards_per_trick,
    is_attacking,
    legal_plays,
    next_player,
    suits_led,
    tricks_played,
)
from env500.engine.seats import SEATS, TEAMS
from env500.engine.state import DISCARD, State
from env500.search.layout import (
    JOKER_BIT,
    MOVE_OF,
    STRICT,
    equals,
    packed,
    place_of,
    relabelled,
    ruffs_in,
)
from env500.search.misere import can_be_set
from env500.search.transpositions import Table, forget, thread_table
from env500.search.tricks import FREE, can_take, can_take_alone, force

NOT_LEGAL = -1
ANY_PLAY = -1


@inline
def _bystander(trump: int, size: int) -> int:
    """A third hand for the game of two, of low cards that its pack lacks. It takes no trick."""
    lowest = first_bit(suit_cards(trump, (trump + 1) % SUITS))
    return relabelled(trump, bar(size) << lowest)


@inline
def _played(state: State, place: int) -> int:
    """A play of the current trick."""
    return int(state.moves[state.move_count - state.trick_size + place] - FIRST_CARD)


@kernel
def reaches(table: Table, state: State, play: int, tricks: int) -> bool:
    """Whether the result is at least `tricks`, after `play` or with ANY_PLAY after the best."""
    hands = local_array(SEATS, np.int64)
    hands[SEATS - 1] = hands[SEATS - 2] = 0  # for a trick of fewer cards
    seat = state.leader
    bidders_place = 0
    for place in range(cards_per_trick(state)):
        held = state.hands[seat]
        if place < state.trick_size:  # take the trick's cards back, and have them played again
            held |= 1 << card_of(_played(state, place))
        hands[place] = relabelled(state.trump, held)
        bidders_place = place if seat == state.bidder else bidders_place
        seat = next_player(state, seat)
    if state.rules.players == TEAMS:
        hands[2] = _bystander(state.trump, count(hands[0]))
    live = hands[0] | hands[1] | hands[2] | hands[3]
    for place in range(SEATS):
        hands[place] = packed(hands[place], live)
    forced = FREE
    for place in range(state.trick_size + (play != ANY_PLAY)):
        made = _played(state, place) if place < state.trick_size else play
        forced = force(forced, place, place_of(MOVE_OF[state.trump, made], live))
    limits = 0
    if state.rules.strict_joker and live & JOKER_BIT:
        limits = STRICT | relabelled(state.trump, suits_led(state) << CARDS)

    first, second, third, fourth = hands[0], hands[1], hands[2], hands[3]
    if is_misere(state.contract):
        if tricks != 1:
            return tricks < 1
        return can_be_set(table, first, second, third, bidders_place, limits, forced) < 0
    need, ruffs = tricks - bidders_tricks(state), ruffs_in(state.trump)
    if state.rules.players < SEATS:
        proof = can_take_alone(
            table, first, second, third, bidders_place, ruffs, limits, need, forced
        )
        return proof < 0
    bidders_lead = is_attacking(state, state.leader)
    if not bidders_lead:
        need = count(first) - need + 1
    taken = can_take(table, first, second, third, fourth, ruffs, limits, need, forced) < 0
    return taken == bidders_lead


@kernel
def result_of(table: Table, state: State, play: int, guess: int) -> int:
    """The exact result in play, by stepping from a guess."""
    if reaches(table, state, play, guess):
        while reaches(table, state, play, guess + 1):
            guess += 1
        return guess
    while not reaches(table, state, play, guess - 1):
        guess -= 1
    return guess - 1


@inline
def first_guess(state: State) -> int:
    if is_misere(state.contract):
        return 1
    left = hand_size(state.rules) - tricks_played(state)
    return bidders_tricks(state) + (2 * left + 2) // 3


@kernel
def solve_plays(table: Table, state: State, guess: int, results: Array) -> None:
    """Fill `results[action]` for every legal play."""
    trump, live = state.trump, 0
    for seat in range(SEATS):
        live |= state.hands[seat]
    for place in range(state.trick_size):
        live |= 1 << state.trick[place]
    live = relabelled(trump, live)
    hand = packed(relabelled(trump, state.hands[state.seat]), live)
    plays = legal_plays(state)
    while plays:
        guess = result_of(table, state, first_bit(plays), guess)
        same, rest = equals(place_of(MOVE_OF[trump, first_bit(plays)], live), hand), plays
        while rest:
            play = first_bit(rest)
            rest &= rest - 1
            if holds(same, place_of(MOVE_OF[trump, play], live)):
                results[FIRST_CARD + play] = guess
                plays ^= 1 << play


@inline
def _next_subset(bits: int) -> int:
    """The next larger number with as many bits set."""
    raised = bits + (bits & -bits)
    return raised | ((raised ^ bits) >> (first_bit(bits) + 2))


@kernel
def solve_discards(table: Table, state: State, results: Array, best_only: bool) -> int:
    """The best remaining discards, as a set of cards.

    Fills `results[action]` with the result when the best set that includes the card is thrown.
    With `best_only`, which is much faster, only the returned cards' results are exact.
    """
    hand, misere = state.hands[state.bidder], is_misere(state.contract)
    worst, cards = int(misere), local_array(CARDS, np.int8)
    for index in range(count(hand)):
        cards[index] = first_bit(hand)
        results[FIRST_CARD + cards[index]] = worst
        hand &= hand - 1
    best, best_cards = worst, 0
    chosen = (1 << (kitty_size(state.rules) - count(state.discards))) - 1
    while chosen < (1 << count(state.hands[state.bidder])):
        trial, thrown = local_copy(state), 0
        to_beat = 0 if misere else HAND_SIZE
        for index in range(count(state.hands[state.bidder])):
            if holds(chosen, index):
                discard(trial, cards[index])
                thrown |= 1 << cards[index]
                known = best if best_only else results[FIRST_CARD + cards[index]]
                to_beat = max(to_beat, known) if misere else min(to_beat, known)
        result = to_beat
        if misere:
            result -= to_beat == 1 and not reaches(table, trial, ANY_PLAY, 1)
        else:
            while reaches(table, trial, ANY_PLAY, result + 1):
                result += 1
        if not best_cards or (result < best if misere else result > best):
            best, best_cards = result, thrown
        while thrown and result != to_beat:
            action = FIRST_CARD + first_bit(thrown)
            results[action] = result if misere else max(results[action], result)
            thrown &= thrown - 1
        chosen = _next_subset(chosen)
    return best_cards


def solve_each(states: Array) -> Array:
    """By state and action: its result, or NOT_LEGAL. Each state is discarding or in play."""
    results = np.empty((len(states), ACTION_COUNT), np.int8)
    _solve_all(thread_table(), states, results)
    return results


@batch_kernel
def _solve_all(tables: Array, states: Array, results: Array) -> None:
    table = tables[0]
    for row in range(len(states)):
        state = states[row]
        forget(table)
        for action in range(ACTION_COUNT):
            results[row, action] = NOT_LEGAL
        if state.phase == DISCARD:
            solve_discards(table, state, results[row], False)
        else:
            solve_plays(table, state, first_guess(state), results[row])


@kernel
def _best_discards(table: Table, state: State) -> tuple[int, int]:
    results = local_array(ACTION_COUNT, np.int8)
    forget(table)
    cards = solve_discards(table, state, results, True)
    return cards, results[FIRST_CARD + first_bit(cards)]


@batch_kernel
def best_discards(tables: Array, states: Array) -> tuple[int, int]:
    return _best_discards(tables[0], states[0])


@batch_kernel
def solve_contracts(tables: Array, states: Array, results: Array) -> None:
    """The result of each state, whose auction has just ended, with the best discards."""
    for row in range(len(states)):
        results[row] = _best_discards(tables[0], states[row])[1]
