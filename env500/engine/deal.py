"""Starting matches and dealing hands."""

import numpy as np

from env500.engine.actions import PASS
from env500.engine.cards import CARDS, NO_CARD, NO_SUIT, NO_TRUMP
from env500.engine.chance import below, draw, match_key
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, local_array
from env500.engine.packs import IN_ORDER, hand_size, kind_of, pack_of
from env500.engine.seats import MOST_SIDES, NOBODY, SEATS, clockwise
from env500.engine.state import BID, MAX_MOVES, State

_DEALER_DRAW = -1  # hands draw from 0 upwards

# Environments deal from streams 0 and up, so no agent can have trained on an arena's deals.
ARENA_STREAM, TABLE_STREAM = -1, -2


@kernel
def start_match(state: State, key: int) -> None:
    """Deal the first hand at 0-0. `state.rules` is kept."""
    state.key = key
    state.viewer = NOBODY
    state.match_winner = NOBODY
    state.hand_number = 0
    for side in range(MOST_SIDES):
        state.scores[side] = 0
    state.dealer = below(draw(key, _DEALER_DRAW), state.rules.players)
    _shuffle(state)
    open_auction(state)


@batch_kernel
def start_numbered(states: Array, seed: int, stream: int, numbers: Array) -> None:
    for row in range(len(states)):
        start_match(states[row], match_key(seed, stream, numbers[row]))


@inline
def has_next_hand(state: State, max_hands: int) -> bool:
    return state.match_winner == NOBODY and state.hand_number + 1 < max_hands


@kernel
def next_hand(state: State) -> None:
    state.hand_number += 1
    state.dealer = clockwise(state.rules, state.dealer, 1)
    _shuffle(state)
    open_auction(state)


@kernel
def _shuffle(state: State) -> None:
    key = draw(state.key, state.hand_number)
    pack = local_array(CARDS, np.int8)
    in_order = IN_ORDER[kind_of(state.rules)]
    for place in range(CARDS):
        pack[place] = in_order[place]
    undealt = pack_of(state.rules)
    left = count(undealt)
    for seat in range(SEATS):
        state.hands[seat] = 0
    for seat in range(state.rules.players):
        hand = 0
        for _ in range(hand_size(state.rules)):
            place = below(draw(key, left), left)
            left -= 1
            hand |= 1 << pack[place]
            pack[place] = pack[left]
        state.hands[seat] = hand
        undealt ^= hand
    state.kitty = undealt


@kernel
def open_auction(state: State) -> None:
    """Clear the table for the cards in `state.hands` and `state.kitty`."""
    state.phase = BID
    state.seat = clockwise(state.rules, state.dealer, 1)
    state.passes = 0
    state.contract = PASS
    state.bidder = NOBODY
    state.trump = NO_TRUMP
    state.discards = 0
    state.leader = state.winning_seat = NOBODY
    state.led_suit = NO_SUIT
    state.winning_card = NO_CARD
    state.trick_size = state.move_count = 0
    for seat in range(SEATS):
        state.played[seat] = state.calls[seat] = state.trick[seat] = 0
        state.voids[seat] = state.shown[seat] = 0
    for side in range(MOST_SIDES):
        state.tricks[side] = state.points[side] = 0
    for move in range(MAX_MOVES):
        state.moves[move] = state.movers[move] = 0


@batch_kernel
def place_deals(states: Array, cards: Array, dealers: Array) -> None:
    """Replace each row's deal by `cards[row]`: a set for each of four seats, then the kitty."""
    for row in range(len(states)):
        state = states[row]
        for seat in range(SEATS):
            state.hands[seat] = cards[row, seat]
        state.kitty = cards[row, SEATS]
        state.dealer = dealers[row]
        open_auction(state)


@kernel
def rewind(state: State) -> None:
    """Take an all-seeing state back to its deal."""
    for seat in range(SEATS):
        state.hands[seat] |= state.played[seat]
    if state.bidder != NOBODY:
        state.hands[state.bidder] = (state.hands[state.bidder] | state.discards) & ~state.kitty
    open_auction(state)


@batch_kernel
def rewind_all(states: Array) -> None:
    for row in range(len(states)):
        rewind(states[row])
