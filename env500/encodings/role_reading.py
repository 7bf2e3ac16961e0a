"""What the features of `"roles"` share: a view's seats by position, and its cards by role."""

import itertools
from typing import NamedTuple

import numpy as np

from env500.encodings.slots import LANE, LAST, RANKS, Roles, all_in, by_role, suits_by_place
from env500.engine.cards import HIGHER, NO_SUIT, NO_TRUMP, SUITS, suit_of
from env500.engine.jit import inline, pasted
from env500.engine.native import count, either
from env500.engine.seats import EMPTY_SEAT, LEFT, ME, RIGHT, SEATS
from env500.engine.state import BID, State
from env500.engine.views import is_exposed

_EACH_SET = 0x1111_1111_1111_1111
_LAST_LANE = ((1 << RANKS) - 1) << (LANE * LAST)

# By the number of players and the viewer: the seat at each position, and for each seat from NOBODY
# up, four bits in which its position's is set.
_POSITIONS = {4: range(SEATS), 3: (ME, LEFT, RIGHT), 2: (ME, LEFT)}
_SEAT_AT = np.full((SEATS + 1, SEATS, SEATS), EMPTY_SEAT, np.uint8)
_POSITION_BITS = np.zeros((SEATS + 1, SEATS), np.int64)
OCCUPIED = np.zeros(SEATS + 1, np.int64)
"""By the number of players: the positions that have one."""
for _players, _positions in _POSITIONS.items():
    for _me, (_steps, _position) in itertools.product(range(_players), enumerate(_positions)):
        _seat = (_me + _steps) % _players
        _SEAT_AT[_players, _me, _position] = _seat
        _POSITION_BITS[_players, _me] |= 1 << (SEATS * (_seat + 1) + _position)
        OCCUPIED[_players] |= 1 << _position


class Reading(NamedTuple):
    state: State
    me: int
    roles: Roles
    unseen: int
    """By role, as are the next two."""
    winners: int
    """Own cards that would take this trick from the one that is winning it."""
    open_hand: int
    shown: int
    """A lane for each position: its voids, and above them what it has shown, as sets of places."""


@inline
def seat_in(state: State, me: int, position: int) -> int:
    return _SEAT_AT[state.rules.players & 7, me & 3, position] & 3  # type: ignore[no-any-return]


@inline
def position_bit(seen: Reading, seat: int) -> int:
    """None is set for NOBODY, or for an empty seat."""
    bits = _POSITION_BITS[seen.state.rules.players & 7, seen.me & 3]
    return int(bits >> (SEATS * (seat + 1))) & 15


@inline
def _shown(view: State, me: int, roles: Roles) -> int:
    shown = 0
    for position in range(SEATS):
        seat = seat_in(view, me, position)
        shown |= (view.voids[seat] | (view.shown[seat] << SUITS)) << (LANE * position)
    return suits_by_place(roles, shown, _EACH_SET)


@inline
def _winning_card(view: State, roles: Roles) -> int:
    """By role. It is of the suit led or a trump, unless it is the joker without trumps."""
    card = either(view.trick_size > 0, view.winning_card, 0) & 63
    suit = suit_of(roles.trump, card)
    rank = RANKS - 1 - count(HIGHER[roles.trump, card] & roles.still_out)
    place = either(suit == roles.trump, LAST, 0)
    return int((view.trick_size > 0) & (suit != NO_SUIT)) << (LANE * place + rank)


@pasted
def read_roles(view: State, me: int, roles: Roles) -> Reading:
    if view.phase == BID:
        return Reading(view, me, roles, 0, 0, 0, 0)
    winning = _winning_card(view, roles)
    unseen = 0
    for place in range(SUITS):
        unseen |= all_in(roles, place) << (LANE * place)
    unseen &= ~(roles.hand | winning)
    in_reach = ((1 << RANKS) - 1) | either(roles.trump == NO_TRUMP, 0, _LAST_LANE)
    winners = roles.hand & -winning & in_reach
    open_hand = 0
    if is_exposed(view) and view.bidder != me:
        open_hand = by_role(roles, view.hands[view.bidder & 3])
    return Reading(view, me, roles, unseen, winners, open_hand, _shown(view, me, roles))
