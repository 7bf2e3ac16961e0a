"""Dealing the unseen cards afresh, uniformly among the deals that fit a view.

The ways to finish a deal are counted for every amount of room left in the three other hands and
the face-down pile. Each card then goes to a place in proportion to the ways that remain, so no
deal is ever rejected.
"""

import numpy as np

from env500.engine.actions import FIRST_CARD
from env500.engine.cards import CARDS, HAND_SIZE, JOKER, KITTY_SIZE, holds, suit_of
from env500.engine.chance import below, draw, fraction, nth_bit
from env500.engine.jit import inline, kernel
from env500.engine.native import Array, count, first_bit, local_array, overwrite
from env500.engine.packs import hand_size, kitty_size, pack_of
from env500.engine.play import must_throw_joker
from env500.engine.seats import NOBODY, SEATS, seat_at
from env500.engine.state import State
from env500.engine.views import call_count, discard_count, took_kitty

# Places 0 to 2 are the seats to the viewer's left, opposite and right. The pile is the kitty
# during the auction, and afterwards another seat's discards.
_PILE = SEATS - 1
_PLACES = SEATS
_LARGEST_HAND = HAND_SIZE + KITTY_SIZE


def new_ways() -> Array:
    """Working space for `count_ways`."""
    return np.empty((_LARGEST_HAND + 1,) * _PILE + (KITTY_SIZE + 1,))


@inline
def unseen_cards(view: State) -> int:
    seen = view.discards
    for seat in range(SEATS):
        seen |= view.hands[seat] | view.played[seat]
    return int(pack_of(view.rules) & ~seen)


@inline
def kitty_is_taken(view: State) -> bool:
    return view.bidder != NOBODY and took_kitty(view, view.bidder)


@inline
def _seat_at(view: State, place: int) -> int:
    return seat_at(view.rules, view.viewer, place + 1)


@kernel
def _room(view: State, place: int) -> int:
    """How many unseen cards lie in a place."""
    if place == _PILE:
        if not kitty_is_taken(view):
            return kitty_size(view.rules)
        return 0 if view.viewer == view.bidder else discard_count(view)
    seat = _seat_at(view, place)
    if seat >= view.rules.players:
        return 0
    size = hand_size(view.rules) - count(view.played[seat]) - count(view.hands[seat])
    return size + kitty_size(view.rules) - discard_count(view) if took_kitty(view, seat) else size


@inline
def may_hold(view: State, seat: int, card: int) -> bool:
    """Whether an unplayed card could be in a hand, given the suits that it failed to follow."""
    if card == JOKER and must_throw_joker(view):
        return bool(view.voids[seat] == 0)
    return not holds(view.voids[seat], suit_of(view.trump, card))


@inline
def _fits(view: State, place: int, card: int) -> bool:
    return may_hold(view, _seat_at(view, place), card)


@kernel
def count_ways(view: State, ways: Array) -> None:
    """Fill `ways[a, b, c, d]`: the ways to fill that much room with the lowest unseen cards."""
    cards = local_array(CARDS, np.int8)
    unseen = unseen_cards(view)
    for index in range(count(unseen)):
        cards[index] = first_bit(unseen)
        unseen &= unseen - 1
    for a in range(_room(view, 0) + 1):
        for b in range(_room(view, 1) + 1):
            for c in range(_room(view, 2) + 1):
                for d in range(_room(view, _PILE) + 1):
                    if a + b + c + d == 0:
                        ways[0, 0, 0, 0] = 1.0
                        continue
                    card = cards[a + b + c + d - 1]
                    total = ways[a, b, c, d - 1] if d else 0.0
                    total += ways[a - 1, b, c, d] if a and _fits(view, 0, card) else 0.0
                    total += ways[a, b - 1, c, d] if b and _fits(view, 1, card) else 0.0
                    total += ways[a, b, c - 1, d] if c and _fits(view, 2, card) else 0.0
                    ways[a, b, c, d] = total


def has_deals(views: Array) -> bool:
    """Whether any deal fits one view."""
    return _all_ways(views, new_ways()) > 0


@kernel
def _all_ways(views: Array, ways: Array) -> float:
    view = views[0]
    count_ways(view, ways)
    return float(ways[_room(view, 0), _room(view, 1), _room(view, 2), _room(view, _PILE)])


@kernel
def sample(view: State, ways: Array, key: int, state: State) -> None:
    """Fill `state` with an all-seeing state that fits `view`, whose ways have been counted."""
    overwrite(state, view)
    state.viewer = NOBODY
    state.key = key
    room = local_array(_PLACES, np.int64)
    for place in range(_PLACES):
        room[place] = _room(view, place)
    unseen, pile = unseen_cards(view), 0
    for card in range(CARDS - 1, -1, -1):
        if not holds(unseen, card):
            continue
        target = fraction(draw(key, card))
        target *= ways[room[0], room[1], room[2], room[_PILE]]
        chosen = _PILE
        for place in range(_PLACES):
            if room[place] and (place == _PILE or _fits(view, place, card)):
                room[place] -= 1
                remaining = ways[room[0], room[1], room[2], room[_PILE]]
                room[place] += 1
                if remaining > 0:
                    chosen = place
                    target -= remaining
                    if target < 0:
                        break
        room[chosen] -= 1
        if chosen == _PILE:
            pile |= 1 << card
        else:
            state.hands[_seat_at(view, chosen)] |= 1 << card
    _place_pile(view, pile, key, state)


@inline
def _place_pile(view: State, pile: int, key: int, state: State) -> None:
    bidder = view.bidder
    if not kitty_is_taken(view):
        state.kitty = pile
    elif bidder != view.viewer:
        state.discards = pile
        held = state.hands[bidder] | state.played[bidder] | pile
        for index in range(kitty_size(view.rules)):
            state.kitty |= 1 << any_of(held & ~state.kitty, draw(key, CARDS + index))
        for index in range(count(pile)):
            card = any_of(pile, draw(key, CARDS + KITTY_SIZE + index))
            state.moves[call_count(view) + index] = FIRST_CARD + card
            pile ^= 1 << card


@inline
def any_of(cards: int, bits: int) -> int:
    return nth_bit(cards, below(bits, count(cards)))
