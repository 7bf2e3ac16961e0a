"""How an encoding numbers its actions: the 28 calls, and then the cards, by name or by role.

By role, the suits take four places: the suit led, the seat's other suits from the longest down,
and trumps last. In the auction they are spades, clubs, diamonds and hearts, since calls name them.
Within its suit a card has a rank among those still out, of which the highest is always rank 12.
A set of cards by role is four lanes of 16 bits, one for each place.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from env500.engine.actions import CALLS
from env500.engine.cards import BY_DEPTH, CARDS, JOKER, JOKER_BIT, NO_CARD, NO_TRUMP, STRAINS, SUITS
from env500.engine.chance import nth_bit
from env500.engine.jit import inline
from env500.engine.native import count, either, gather, scatter
from env500.engine.packs import pack_of
from env500.engine.seats import SEATS
from env500.engine.state import BID, State
from env500.game.notation import ACTIONS


class Slots(NamedTuple):
    """A layout of actions. Its kernels read only what the seat's view keeps."""

    card_names: tuple[str, ...]
    arrange: Callable[[State, int], Any]
    """Of a state and a seat: whatever the next two need, which features may use as well."""
    slots_of: Callable[[State, Any, int], int]
    """A set of plays as a set of card slots."""
    play_of: Callable[[State, Any, int], int]
    """The play in a card slot that is legal."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*ACTIONS[:CALLS], *self.card_names)


@inline
def _by_card(state: State, seat: int) -> int:
    return seat


@inline
def _unchanged(state: State, seat: int, plays: int) -> int:
    return plays


PLAIN_SLOTS = Slots(ACTIONS[CALLS:], _by_card, _unchanged, _unchanged)


PLACES = ("first", "second", "third", "last")
RANKS = 13
_LANE = 16
_ALL_RANKS = (1 << RANKS) - 1
_EVERY_LANE = sum(_ALL_RANKS << (_LANE * lane) for lane in range(SUITS))
_JOKER_SLOT = SUITS * RANKS  # without trumps; its four leads follow
_HONOURS = 3  # the joker and the bowers, which are out of order in the engine's sets

# By trump strain: how to move the engine's cards into a lane for each suit, in order of rank.
_CARD_AT = np.full((STRAINS, SUITS * _LANE), NO_CARD, np.int8)
_PLAIN_CARDS = np.zeros(STRAINS, np.int64)
_PLAIN_BITS = np.zeros(STRAINS, np.int64)
_HONOUR_CARDS = np.zeros(STRAINS, np.int64)
_HONOUR_BITS = np.zeros((STRAINS, 1 << _HONOURS), np.int64)
for _trump in range(STRAINS):
    _bit_of: dict[int, int] = {}
    for _suit in range(SUITS):
        _upwards = [int(card) for card in BY_DEPTH[_trump, _suit, ::-1] if card != NO_CARD]
        _bit_of |= {card: _LANE * _suit + rank for rank, card in enumerate(_upwards)}
    _honours = [] if _trump == NO_TRUMP else sorted(BY_DEPTH[_trump, _trump, :_HONOURS].tolist())
    for _card, _bit in _bit_of.items():
        _CARD_AT[_trump, _bit] = _card
        if _card in _honours:
            _HONOUR_CARDS[_trump] |= 1 << _card
            _HONOUR_BITS[_trump] |= (
                (np.arange(1 << _HONOURS) >> _honours.index(_card)) & 1
            ) << _bit
        else:
            _PLAIN_CARDS[_trump] |= 1 << _card
            _PLAIN_BITS[_trump] |= 1 << _bit


class Roles(NamedTuple):
    """One seat's way of naming the cards at one moment."""

    trump: int
    suits: tuple[int, int, int, int]
    """The suit in each place."""
    still_out: int
    """By suit: the cards not known to be gone, and the one winning this trick."""
    packed: int
    """By suit: as many bits as that, at the top of each lane."""


@inline
def lane(cards: int, index: int) -> int:
    return (cards >> (_LANE * index)) & _ALL_RANKS


@inline
def _by_suit(trump: int, cards: int) -> int:
    plain = scatter(gather(cards, _PLAIN_CARDS[trump]), _PLAIN_BITS[trump])
    return plain | int(_HONOUR_BITS[trump, np.uint64(gather(cards, _HONOUR_CARDS[trump]))])


@inline
def _in_places(roles: Roles, by_suit: int) -> int:
    placed = 0
    for place in range(SUITS):
        placed |= lane(by_suit, roles.suits[place]) << (_LANE * place)
    return placed


@inline
def by_role(roles: Roles, cards: int) -> int:
    """Those of the engine's `cards` that are still out."""
    ranked = scatter(gather(_by_suit(roles.trump, cards), roles.still_out), roles.packed)
    return _in_places(roles, ranked)


@inline
def all_by_role(roles: Roles) -> int:
    """Every card that is still out."""
    return _in_places(roles, roles.packed)


@inline
def from_bottom(roles: Roles, cards: int, place: int) -> int:
    """One place of a set by role, counting up from its lowest card that is still out."""
    return lane(cards, place) >> (RANKS - count(lane(roles.packed, roles.suits[place])))


@inline
def suits_by_place(roles: Roles, suits: int, ones: int) -> int:
    """Groups of a bit for each suit, as a bit for each place. `ones` marks each group's start."""
    placed = 0
    for place in range(SUITS):
        placed |= ((suits >> roles.suits[place]) & ones) << place
    return placed


@inline
def _claim(state: State, hand: int, packed: int, suit: int) -> int:
    """The greater a suit's claim, the earlier its place. The suit is in the lowest two bits."""
    own = lane(hand, suit)
    claim = int(suit == state.led_suit)
    claim = (claim << 4) | count(own)
    claim = (claim << RANKS) | own
    claim = (claim << RANKS) | lane(packed, suit)
    claim = either(suit == state.trump, 0, claim + 1)
    return (either(state.phase == BID, SUITS - suit, claim) << 2) | suit


@inline
def _ordered(first: int, second: int) -> tuple[int, int]:
    return max(first, second), min(first, second)


@inline
def arrange(state: State, seat: int) -> Roles:
    trump = int(state.trump)
    gone = either(seat == state.bidder, state.discards, 0)
    for player in range(SEATS):
        gone |= state.played[player]
    winning = int(state.trick_size > 0) << (state.winning_card & 63)
    still_out = _by_suit(trump, (pack_of(state.rules) & ~gone) | winning)
    packed = 0
    for suit in range(SUITS):
        at_the_top = _ALL_RANKS ^ (_ALL_RANKS >> count(lane(still_out, suit)))
        packed |= at_the_top << (_LANE * suit)

    hand = scatter(gather(_by_suit(trump, state.hands[seat]), still_out), packed)
    # A sorting network, since the processor could not predict a sort's branches.
    a, b = _ordered(_claim(state, hand, packed, 0), _claim(state, hand, packed, 1))
    c, d = _ordered(_claim(state, hand, packed, 2), _claim(state, hand, packed, 3))
    a, c = _ordered(a, c)
    b, d = _ordered(b, d)
    b, c = _ordered(b, c)
    return Roles(trump, (a & 3, b & 3, c & 3, d & 3), still_out, packed)


@inline
def _slots_of(state: State, roles: Roles, plays: int) -> int:
    in_suits = gather(by_role(roles, plays), _EVERY_LANE)
    joker = int((roles.trump == NO_TRUMP) & ((plays & JOKER_BIT) != 0))
    joker_leads = suits_by_place(roles, plays >> CARDS, 1)
    return in_suits | (joker << _JOKER_SLOT) | (joker_leads << (_JOKER_SLOT + 1))


@inline
def _play_of(state: State, roles: Roles, slot: int) -> int:
    if slot >= _JOKER_SLOT:
        return JOKER if slot == _JOKER_SLOT else CARDS + roles.suits[slot - _JOKER_SLOT - 1]
    place, rank = divmod(slot, RANKS)
    lower = count(roles.packed & ((1 << (_LANE * roles.suits[place] + rank)) - 1))
    return int(_CARD_AT[roles.trump, nth_bit(roles.still_out, lower)])


_NAMES = (
    *(f"{place}:{rank}" for place in PLACES for rank in range(RANKS)),
    "JOKER",
    *(f"JOKER:{place}" for place in PLACES),
)
ROLE_SLOTS = Slots(_NAMES, arrange, _slots_of, _play_of)
