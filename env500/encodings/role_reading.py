"""What the features of `"roles"` share: a view's cards by role, and what its tricks have shown."""

from typing import NamedTuple

import numpy as np

from env500.encodings.slots import Roles, all_by_role, by_role, suits_by_place
from env500.engine.actions import FIRST_CARD, PLAYS
from env500.engine.cards import BEATEN_BY, CARDS, STRAINS, SUIT_OF, SUITS
from env500.engine.jit import inline, pasted
from env500.engine.native import either
from env500.engine.packs import kitty_size, pack_of
from env500.engine.play import cards_per_trick
from env500.engine.seats import SEATS, seat_at
from env500.engine.state import BID, State
from env500.engine.views import call_count

_EACH_SEAT = 0x1111
_EACH_GROUP = 0x1111_1111_1111_1111
_EACH_KIND = 0x0001_0001_0001_0001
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
def _played_as(state: State, move: int) -> tuple[int, int]:
    """A bit for the suit of a play, and that bit in its seat's group."""
    at = np.uint64(move)
    suit = int(_SUIT_BIT[np.uint64(state.trump), np.uint64(state.moves[at])])
    return suit, suit << ((SUITS * state.movers[at]) & 63)


@inline
def _with_trick(state: State, shown: int, lead: int, last: int) -> int:
    """Add what a trick's moves show. A short trick's last move stands in for those it lacks."""
    suit, led = _played_as(state, lead)
    thrown = 0
    for later in range(1, SEATS):
        thrown |= _played_as(state, min(lead + later, last))[1]
    thrown &= ~(suit * _EACH_SEAT)
    fresh = (led << (_SEAT_GROUPS * FIRST_LEAD)) | (thrown << (_SEAT_GROUPS * FIRST_THROW))
    taken = (shown | (shown >> 1) | (shown >> 2) | (shown >> 3)) & _EACH_GROUP
    return shown | (led << (_SEAT_GROUPS * LEADS)) | (fresh & ~(taken * 0xF))


@inline
def _shown(state: State, me: int) -> int:
    shown = 0
    for seat in range(SEATS):
        shown |= int(state.voids[seat]) << (_SEAT_GROUPS * VOIDS + SUITS * seat)
    size, lead = cards_per_trick(state), call_count(state) + kitty_size(state.rules)
    while lead < state.move_count:
        shown = _with_trick(state, shown, lead, min(lead + size, state.move_count) - 1)
        lead += size
    by_position = 0
    for position in range(SEATS):
        groups = (shown >> (SUITS * seat_at(state.rules, me, position))) & (0xF * _EACH_KIND)
        by_position |= groups << (SUITS * position)
    return by_position


@inline
def places_shown(seen: Reading, kind: int, position: int) -> int:
    return (seen.shown >> (_SEAT_GROUPS * kind + SUITS * position)) & 0xF


@inline
def own_discards(state: State, me: int) -> int:
    return either(me == state.bidder, state.discards, 0)


@pasted
def read_roles(view: State, me: int, roles: Roles) -> Reading:
    hand, still_out = by_role(roles, view.hands[me]), all_by_role(roles)
    if view.phase == BID:
        return Reading(view, me, roles, hand, still_out, 0, 0, 0, 0)
    unseen_cards = pack_of(view.rules) & ~view.hands[me] & ~own_discards(view, me)
    for seat in range(SEATS):
        unseen_cards &= ~view.played[seat]
    beating = either(view.trick_size > 0, BEATEN_BY[view.trump, view.winning_card], 0)
    unseen, winners = by_role(roles, unseen_cards), by_role(roles, beating)
    shown = suits_by_place(roles, _shown(view, me), _EACH_GROUP)
    return Reading(view, me, roles, hand, still_out, unseen, winners, unseen_cards, shown)
