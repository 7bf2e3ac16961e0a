"""Dealing under a scenario's conditions, uniformly among the deals that fit.

The ways to deal the later suits are counted for every amount of room left in the hands. Each suit
is then split among them in proportion to the ways that remain, so no deal is ever rejected.
"""

import math
from typing import Annotated

import numpy as np

from env500.engine.actions import CALLS
from env500.engine.cards import HAND_SIZE, KITTY_SIZE, SUITS
from env500.engine.chance import below, draw, fraction, nth_bit
from env500.engine.deal import open_auction
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, count, local_array, record_dtype
from env500.engine.seats import MOST_SIDES, NOBODY, SEATS
from env500.engine.state import Flag, Small, State

KITTY = SEATS
PLACES = SEATS + 1
GROUPS = SUITS + 1  # the joker is a suit of its own
_LAST_SEAT = SEATS - 1  # its room follows from the others'
_SCENARIO_DRAW = -5  # hands draw from 0 upwards
_FACTORIAL = np.array([math.factorial(n) for n in range(HAND_SIZE + 2)], float)
_COUNT_ONLY = np.inf


class Conditions:
    """A scenario, as kernels take it."""

    ways: Annotated[Array, np.float64, (GROUPS + 1, *[HAND_SIZE + 1] * 3, KITTY_SIZE + 1)]
    held: Annotated[Array, np.int64, PLACES]
    room: Annotated[Array, np.int64, PLACES]  # for the free cards
    free: Annotated[Array, np.int64, GROUPS]
    fewest: Annotated[Array, np.int64, (GROUPS, PLACES)]  # of the free cards
    most: Annotated[Array, np.int64, (GROUPS, PLACES)]
    scores: Annotated[Array, np.int32, MOST_SIDES]
    calls: Annotated[Array, np.int8, CALLS + SEATS]
    call_count: Small
    dealer: Small  # NOBODY leaves it to chance
    has_cards: Flag


CONDITIONS = record_dtype(Conditions)
NO_CONDITIONS = np.zeros(0, CONDITIONS)


@kernel
def _split(given: Conditions, suit: int, room: Array, target: float, split: Array) -> float:
    """Count the ways to deal from this suit on. Stop at `target`, with that way in `split`."""
    cards, fewest, most = count(given.free[suit]), given.fewest[suit], given.most[suit]
    later, total = given.ways[suit + 1], 0.0
    for k in range(min(cards, room[KITTY]) + 1):
        for a in range(fewest[0], min(most[0], room[0], cards - k) + 1):
            for b in range(fewest[1], min(most[1], room[1], cards - k - a) + 1):
                left = cards - k - a - b
                orders = _FACTORIAL[cards] / (_FACTORIAL[k] * _FACTORIAL[a] * _FACTORIAL[b])
                least = max(fewest[2], left - most[_LAST_SEAT])
                for c in range(least, min(most[2], room[2], left - fewest[_LAST_SEAT]) + 1):
                    ways = later[room[0] - a, room[1] - b, room[2] - c, room[KITTY] - k]
                    total += ways * orders / (_FACTORIAL[c] * _FACTORIAL[left - c])
                    if ways:
                        split[0], split[1], split[2] = a, b, c
                        split[_LAST_SEAT], split[KITTY] = left - c, k
                    if total > target:
                        return float(total)
    return total


@batch_kernel
def count_deals(conditions: Array) -> float:
    """Fill in `ways`. Returns how many deals fit."""
    given = conditions[0]
    room, split = local_array(PLACES, np.int64), local_array(PLACES, np.int64)
    given.ways[GROUPS, 0, 0, 0, 0] = 1.0
    cards = 0
    for suit in range(GROUPS - 1, -1, -1):
        cards += count(given.free[suit])
        whole = given.room
        for a, b, c, k in np.ndindex(whole[0] + 1, whole[1] + 1, whole[2] + 1, whole[KITTY] + 1):
            if 0 <= cards - a - b - c - k <= whole[_LAST_SEAT]:
                room[0], room[1], room[2], room[KITTY] = a, b, c, k
                given.ways[suit, a, b, c, k] = _split(given, suit, room, _COUNT_ONLY, split)
    return float(given.ways[0, given.room[0], given.room[1], given.room[2], given.room[KITTY]])


@kernel
def _deal(given: Conditions, state: State) -> None:
    key = draw(state.key, _SCENARIO_DRAW)
    room, split = local_array(PLACES, np.int64), local_array(PLACES, np.int64)
    piles = local_array(PLACES, np.int64)
    for place in range(PLACES):
        room[place], piles[place] = given.room[place], given.held[place]
    for suit in range(GROUPS):
        key, cards = draw(key, -1), given.free[suit]
        ways = given.ways[suit, room[0], room[1], room[2], room[KITTY]]
        _split(given, suit, room, fraction(draw(key, 0)) * ways, split)
        for place in range(PLACES):
            room[place] -= split[place]
            for _ in range(split[place]):
                card = 1 << nth_bit(cards, below(draw(key, count(cards)), count(cards)))
                piles[place], cards = piles[place] | card, cards ^ card
    for seat in range(SEATS):
        state.hands[seat] = piles[seat]
    state.kitty = piles[KITTY]


@kernel
def set_scene(given: Conditions, state: State) -> None:
    """Give a match that has just begun its scores, dealer and cards."""
    for side in range(MOST_SIDES):
        state.scores[side] = given.scores[side]
    if given.dealer != NOBODY:
        state.dealer = given.dealer
    if given.has_cards:
        _deal(given, state)
    open_auction(state)


@inline
def force_calls(given: Conditions, state: State) -> None:
    for number in range(given.call_count):
        make_move(state, given.calls[number])


@batch_kernel
def arrange_all(conditions: Array, states: Array) -> None:
    for row in range(len(states)):
        set_scene(conditions[0], states[row])
        force_calls(conditions[0], states[row])
