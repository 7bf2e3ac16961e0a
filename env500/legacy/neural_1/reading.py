"""What the features of `"neural-1"` share, and its slots."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from env500.encodings.slots import Slots
from env500.encodings.suit_roles import Roles, arrange, by_role
from env500.engine.actions import FIRST_CARD, card_of, is_misere
from env500.engine.bits import bar
from env500.engine.cards import (
    BEATEN_BY,
    HAND_SIZE,
    HIGHER,
    KITTY_SIZE,
    PACK,
    beats,
    suit_cards,
    suit_of,
)
from env500.engine.chance import nth_bit
from env500.engine.jit import inline, kernel, pasted
from env500.engine.moves import legal_set
from env500.engine.native import count, local_array
from env500.engine.play import cards_per_trick, suit_led_by
from env500.engine.seats import FOUR, SEATS, clockwise
from env500.engine.state import State
from env500.engine.views import call_count, is_exposed

MOST_PLAYS = HAND_SIZE + KITTY_SIZE
SEAT_BITS = 8
Rows = tuple[tuple[str, int, str, Callable[[Any, int], Any]], ...]
"""Features that repeat for each suit or seat: a name, a width, a meaning and the bits."""


class Shown(NamedTuple):
    """What the tricks have shown of each seat, clockwise from the viewer."""

    led: int
    """SEAT_BITS for each seat: the suits that it has led."""
    thrown: int
    """Likewise, those that it has played without following."""
    passed_over: tuple[int, int, int, int]
    """The cards that it would have preferred to one that it played, and so seems not to hold."""


class Reading(NamedTuple):
    state: State
    me: int
    roles: Roles
    hand: int
    """By role."""
    others: int
    """The engine's set of the cards still out that are not the seat's, with the trick's winner."""
    shown: Shown


@kernel
def _shown(view: State) -> Shown:
    passed_over = local_array(SEATS, np.int64)
    for steps in range(SEATS):
        passed_over[steps] = 0
    trump = view.trump
    size = cards_per_trick(view)
    first = call_count(view) + KITTY_SIZE
    led = thrown = suit = winning = 0
    for move in range(first, view.move_count):
        steps = clockwise(FOUR, view.movers[move], -view.viewer)
        play = view.moves[move] - FIRST_CARD
        card = card_of(play)
        if (move - first) % size == 0:
            suit, winning = suit_led_by(trump, play), card
            led |= 1 << (SEAT_BITS * steps + suit)
            continue
        own_suit = suit_of(trump, card)
        thrown |= int(own_suit != suit) << (SEAT_BITS * steps + own_suit)
        if beats(trump, card, winning):
            winning = card
        elif is_misere(view.contract):  # it would have played its highest loser
            passed_over[steps] |= HIGHER[trump, card] & ~BEATEN_BY[trump, winning]
        else:
            passed_over[steps] |= suit_cards(trump, own_suit) & ~HIGHER[trump, card]
    if is_exposed(view):
        passed_over[clockwise(FOUR, view.bidder, -view.viewer)] = ~view.hands[view.bidder]
    return Shown(led, thrown, (passed_over[0], passed_over[1], passed_over[2], passed_over[3]))


@inline
def _others(view: State, me: int) -> int:
    still_out = PACK & ~view.discards
    for seat in range(SEATS):
        still_out &= ~view.played[seat]
    winning = int(view.trick_size > 0) << max(0, view.winning_card)
    return int((still_out | winning) & ~view.hands[me])


@pasted
def read_view(view: State, me: int, roles: Roles) -> Reading:
    hand = by_role(roles, view.hands[me])
    return Reading(view, me, roles, hand, _others(view, me), _shown(view))


@inline
def _slots_of(state: State, roles: Roles, plays: int) -> int:
    return bar(count(plays))


@inline
def _play_of(state: State, roles: Roles, slot: int) -> int:
    return nth_bit(legal_set(state)[1], slot)


# A card slot is a place in the list of legal plays.
NTH_LEGAL = Slots(tuple(f"legal:{n}" for n in range(MOST_PLAYS)), arrange, _slots_of, _play_of)
