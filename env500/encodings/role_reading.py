"""What the features of `"roles"` share: a view's cards by role, and what its tricks have shown."""

from typing import NamedTuple

import numpy as np

from env500.encodings.suit_roles import Roles, all_by_role, by_role, suits_by_place
from env500.engine.actions import FIRST_CARD, PLAYS
from env500.engine.cards import BEATEN_BY, CARDS, KITTY_SIZE, PACK, STRAINS, SUIT_OF, SUITS
from env500.engine.jit import inline, pasted
from env500.engine.native import either
from env500.engine.play import cards_per_trick
from env500.engine.seats import SEATS, clockwise
from env500.engine.state import BID, State
from env500.engine.views import call_count

_EACH_SEAT = 0x1111
_EACH_GROUP = 0x1111_1111_1111_1111
_SEAT_GROUPS = SEATS * SUITS
VOIDS, LEADS, FIRST_LEAD, FIRST_THROW = range(4)

# By trump strain and action: a bit for the suit that the play counts as. The joker may have none.
_SUIT_BIT = np.zeros((STRAINS, FIRST_CARD + PLAYS), np.int8)
_SUIT_BIT[:, FIRST_CARD : FIRST_CARD + CARDS] = (1 << SUIT_OF) % (1 << SUITS)
_SUIT_BIT[:, FIRST_CARD + CARDS :] = 1 << np.arange(SUITS)


class Reading(NamedTuple):
    state: State
    me: int
    roles: Roles
    hand: int
    """By role, as are the next three."""
    still_out: int
    unseen: int
    winners: int
    """The cards that would take this trick from the one that is winning it."""
    unseen_cards: int
    """As the engine's set."""
    shown: int
    """For each of VOIDS, LEADS, FIRST_LEAD and FIRST_THROW and each seat, a set of places."""


@inline
def _for_seat(view: State, move: int, suit_bit: int) -> int:
    return suit_bit << (SUITS * clockwise(view.movers[move], -view.viewer))


@inline
def _unless_shown(firsts: int, fresh: int) -> int:
    """Add a seat's suit, unless that seat has one already."""
    taken = (firsts | (firsts >> 1) | (firsts >> 2) | (firsts >> 3)) & _EACH_SEAT
    return firsts | (fresh & ~(taken * 0xF))


@inline
def _shown(view: State) -> int:
    voids = 0
    for steps in range(SEATS):
        voids |= int(view.voids[clockwise(view.viewer, steps)]) << (SUITS * steps)
    leads = first_leads = first_throws = 0
    trump, size, end = np.uint64(view.trump), cards_per_trick(view), view.move_count
    for lead in range(call_count(view) + KITTY_SIZE, end, size):
        suit = int(_SUIT_BIT[trump, np.uint64(view.moves[lead])])
        leads |= _for_seat(view, lead, suit)
        first_leads = _unless_shown(first_leads, _for_seat(view, lead, suit))
        thrown = 0
        for later in range(1, SEATS):  # past the trick's end, the lead stands in and shows nothing
            move = either((later < size) & (lead + later < end), lead + later, lead)
            other_suit = int(_SUIT_BIT[trump, np.uint64(view.moves[move])]) & ~suit
            thrown |= _for_seat(view, move, other_suit)
        first_throws = _unless_shown(first_throws, thrown)
    shown = voids << (_SEAT_GROUPS * VOIDS)
    shown |= leads << (_SEAT_GROUPS * LEADS)
    shown |= first_leads << (_SEAT_GROUPS * FIRST_LEAD)
    return shown | (first_throws << (_SEAT_GROUPS * FIRST_THROW))


@inline
def places_shown(seen: Reading, kind: int, steps: int) -> int:
    return (seen.shown >> (_SEAT_GROUPS * kind + SUITS * steps)) & 0xF


@pasted
def read_roles(view: State, me: int, roles: Roles) -> Reading:
    hand, still_out = by_role(roles, view.hands[me]), all_by_role(roles)
    if view.phase == BID:
        return Reading(view, me, roles, hand, still_out, 0, 0, 0, 0)
    unseen_cards = PACK & ~view.hands[me] & ~view.discards
    for seat in range(SEATS):
        unseen_cards &= ~view.played[seat]
    beating = either(view.trick_size > 0, BEATEN_BY[view.trump, view.winning_card], 0)
    unseen, winners = by_role(roles, unseen_cards), by_role(roles, beating)
    shown = suits_by_place(roles, _shown(view), _EACH_GROUP)
    return Reading(view, me, roles, hand, still_out, unseen, winners, unseen_cards, shown)
