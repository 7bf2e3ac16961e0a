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
from env500.engine.cards import (
    BY_DEPTH,
    CARDS,
    FACES,
    JOKER,
    NO_CARD,
    NO_SUIT,
    NO_TRUMP,
    STRAINS,
    SUIT_CARDS,
    SUITS,
    suit_cards,
)
from env500.engine.jit import inline
from env500.engine.native import Array, count, either
from env500.engine.packs import pack_of
from env500.engine.seats import SEATS
from env500.engine.state import BID, State
from env500.game.notation import ACTIONS, members


class Slots(NamedTuple):
    """A layout of actions. Its kernels read only what the seat's view keeps."""

    card_names: tuple[str, ...]
    arrange: Callable[[State, int], Any]
    """Of a state and a seat: whatever the next two need, which features may use as well."""
    slots_of: Callable[[State, Any, int], int]
    """A set of plays as a set of card slots."""
    order_of: Callable[[Any], int]
    """All that `play_of` needs of an arrangement, as a byte that is not 0."""
    play_of: Callable[[State, int, int], int]
    """For the seat to act: the play in a card slot, legal or not, or else NO_CARD."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*ACTIONS[:CALLS], *self.card_names)


@inline
def _by_card(state: State, seat: int) -> int:
    return seat


@inline
def _unchanged(state: State, seat: int, plays: int) -> int:
    return plays


@inline
def no_order(arranged: Any) -> int:
    return 1


PLAIN_SLOTS = Slots(ACTIONS[CALLS:], _by_card, _unchanged, no_order, _unchanged)


PLACES = ("first", "second", "third", "last")
RANKS = 13
LANE = 16
LAST = SUITS - 1
_ALL_RANKS = (1 << RANKS) - 1
_JOKER_SLOT = SUITS * RANKS  # without trumps; its four leads follow

# A set by suit has a lane for each suit: its printed cards in order, and above them the bowers and
# the joker, if it is trumps. Cards that are gone leave gaps, which small tables then close up.
_FIRST_HONOUR = 11
_HALF = 7  # of a lane's 14 cards
_LOW_HALF = (1 << _HALF) - 1
_PRINTED = tuple(int(cards) for cards in SUIT_CARDS[NO_TRUMP, :SUITS])
_TO_LANE = tuple(
    LANE * suit + _FIRST_HONOUR - cards.bit_length() for suit, cards in enumerate(_PRINTED)
)
_HONOURS = np.zeros((STRAINS, 4), np.int64)  # from the left bower up, as sets
_HONOURS[:SUITS, :3] = [1 << BY_DEPTH[suit, suit, 2::-1].astype(int) for suit in range(SUITS)]
_CARD_AT = np.full((STRAINS, SUITS * LANE), NO_CARD, np.int8)
for _card, (_suit, _) in enumerate(FACES):
    _CARD_AT[:, _card + _TO_LANE[_suit]] = _card
for _trump in range(SUITS):
    _CARD_AT[_trump, LANE * _trump + _FIRST_HONOUR :][:3] = BY_DEPTH[_trump, _trump, 2::-1]

# By half a lane's cards that are still out: their places from the top, and any subset closed up.
_FROM_THE_TOP = np.zeros((1 << _HALF, 8), np.uint8)
_CLOSED_UP = np.zeros((1 << _HALF, 1 << _HALF), np.uint8)
_SUBSETS = np.arange(1 << _HALF, dtype=np.uint8)
for _out in range(1 << _HALF):
    for _depth, _bit in enumerate(reversed(members(_out))):
        _FROM_THE_TOP[_out, _depth] = _bit
        _CLOSED_UP[_out] |= ((_SUBSETS >> _bit) & 1) << (_HALF - 1 - _depth)


class Roles(NamedTuple):
    """One seat's way of naming the cards at one moment."""

    trump: int
    suits: tuple[int, int, int, int]
    """The suit in each place."""
    sizes: tuple[int, int, int, int]
    """How many cards of each place are still out."""
    hand: int
    """The seat's own, by role."""
    still_out: int
    """As the engine's set: the cards not known to be gone, and the one winning this trick."""


@inline
def lane(cards: int, index: int) -> int:
    return (cards >> (LANE * index)) & ((1 << LANE) - 1)


@inline
def _by_suit(trump: int, cards: int) -> int:
    left, right, joker = _HONOURS[trump, 0], _HONOURS[trump, 1], _HONOURS[trump, 2]
    honours = ((cards & left) != 0) | (((cards & right) != 0) << 1) | (((cards & joker) != 0) << 2)
    lanes = honours << ((LANE * trump + _FIRST_HONOUR) & 63)
    for suit in range(SUITS):
        lanes |= (cards & ~(left | right) & _PRINTED[suit]) << _TO_LANE[suit]
    return int(lanes)


@inline
def _ranked(cards: int, still_out: int) -> int:
    """One lane of a set by suit, with the highest card that is still out at the highest rank."""
    high, low = (still_out >> _HALF) & _LOW_HALF, still_out & _LOW_HALF
    higher = int(_CLOSED_UP[high, (cards >> _HALF) & _LOW_HALF]) << (RANKS - _HALF)
    lower = int(_CLOSED_UP[low, cards & _LOW_HALF]) << (RANKS - _HALF)
    return higher | (lower >> count(high))


@inline
def by_role(roles: Roles, cards: int) -> int:
    """Those of the engine's `cards` that are still out."""
    lanes, still_out = _by_suit(roles.trump, cards), _by_suit(roles.trump, roles.still_out)
    placed = 0
    for place in range(SUITS):
        suit = roles.suits[place]
        placed |= _ranked(lane(lanes, suit), lane(still_out, suit)) << (LANE * place)
    return placed


@inline
def all_in(roles: Roles, place: int) -> int:
    """The ranks of every card of one place that is still out."""
    return _ALL_RANKS ^ (_ALL_RANKS >> roles.sizes[place])


@inline
def from_bottom(roles: Roles, cards: int, place: int) -> int:
    """One place of a set by role, counting up from its lowest card that is still out."""
    return (lane(cards, place) << roles.sizes[place]) >> RANKS


@inline
def suits_by_place(roles: Roles, suits: int, ones: int) -> int:
    """Groups of a bit for each suit, as a bit for each place. `ones` marks each group's start."""
    placed = 0
    for place in range(SUITS):
        placed |= ((suits >> roles.suits[place]) & ones) << place
    return placed


# A suit's claim to an early place. From the lowest bits up, it has the suit, how many of its cards
# are still out, the seat's own by rank, how many those are, and whether it is led or is trumps.
_SIZE_AT, _OWN_AT, _LENGTH_AT, _STANDING_AT = 2, 6, 19, 23
_IN_THE_AUCTION = STRAINS
_STANDINGS = np.ones((STRAINS + 1, SUITS + 1, SUITS), np.int64)  # by trump, suit led and suit
_STANDINGS[:, range(SUITS), range(SUITS)] = 2
_STANDINGS[range(SUITS), :, range(SUITS)] = 0
_STANDINGS[_IN_THE_AUCTION] = SUITS - np.arange(SUITS)
_STANDINGS = (_STANDINGS << _STANDING_AT) | np.arange(SUITS)


@inline
def _claim(standings: Array, hand: int, still_out: int, suit: int) -> int:
    own = _ranked(lane(hand, suit), lane(still_out, suit))
    sizes = (count(own) << _LENGTH_AT) | (count(lane(still_out, suit)) << _SIZE_AT)
    return int(standings[suit] | sizes | (own << _OWN_AT))


@inline
def _ordered(first: int, second: int) -> tuple[int, int]:
    is_in_order = first > second
    return either(is_in_order, first, second), either(is_in_order, second, first)


@inline
def _still_out(state: State, seat: int) -> int:
    gone = either(seat == state.bidder, state.discards, 0)
    for player in range(SEATS):
        gone |= state.played[player]
    winning = int(state.trick_size > 0) << (state.winning_card & 63)
    return (pack_of(state.rules) & ~gone) | winning


@inline
def arrange(state: State, seat: int) -> Roles:
    trump = state.trump & 7  # known not to be negative, it is a quicker index
    still_out = _still_out(state, seat)
    own, out = _by_suit(trump, state.hands[seat & 3]), _by_suit(trump, still_out)
    standings = _STANDINGS[either(state.phase == BID, _IN_THE_AUCTION, trump), state.led_suit & 7]
    # A sorting network, since the processor could not predict a sort's branches.
    a, b = _ordered(_claim(standings, own, out, 0), _claim(standings, own, out, 1))
    c, d = _ordered(_claim(standings, own, out, 2), _claim(standings, own, out, 3))
    a, c = _ordered(a, c)
    b, d = _ordered(b, d)
    b, c = _ordered(b, c)

    suits = a & 3, b & 3, c & 3, d & 3
    sizes = (a >> _SIZE_AT) & 15, (b >> _SIZE_AT) & 15, (c >> _SIZE_AT) & 15, (d >> _SIZE_AT) & 15
    claims, hand = (a, b, c, d), 0
    for place in range(SUITS):
        hand |= ((claims[place] >> _OWN_AT) & _ALL_RANKS) << (LANE * place)
    return Roles(trump, suits, sizes, hand, still_out)


@inline
def _slots_of(state: State, roles: Roles, plays: int) -> int:
    """The joker aside, legal plays are the whole hand, or else its cards of the suit led.

    Where a misère forces the joker the hand has none of that suit, so this still holds.
    """
    suitless = suit_cards(roles.trump, NO_SUIT)
    is_free = (state.hands[state.seat & 3] & ~suitless & ~plays) == 0
    led = either(state.led_suit == roles.trump, _ALL_RANKS << (LANE * LAST), _ALL_RANKS)
    cards = either(plays == 0, 0, either(is_free, roles.hand, roles.hand & led))
    slots = int((plays & suitless) != 0) << _JOKER_SLOT
    for place in range(SUITS):
        slots |= lane(cards, place) << (RANKS * place)
    return slots | (suits_by_place(roles, plays >> CARDS, 1) << (_JOKER_SLOT + 1))


@inline
def _order_of(roles: Roles) -> int:
    first, second, third, last = roles.suits
    return first | (second << 2) | (third << 4) | (last << 6)


@inline
def _play_of(state: State, order: int, slot: int) -> int:
    trump = state.trump & 7
    if slot == _JOKER_SLOT:
        return JOKER if trump == NO_TRUMP else NO_CARD
    if slot > _JOKER_SLOT:
        return CARDS + ((order >> (2 * (slot - _JOKER_SLOT - 1))) & 3)
    place, rank = divmod(slot & 63, RANKS)
    suit, depth = (order >> (2 * place)) & 3, RANKS - 1 - rank
    still_out = lane(_by_suit(trump, _still_out(state, state.seat)), suit)
    high, low = (still_out >> _HALF) & _LOW_HALF, still_out & _LOW_HALF
    in_high = _HALF + _FROM_THE_TOP[high, depth & 7]
    in_low = _FROM_THE_TOP[low, (depth - count(high)) & 7]
    card = _CARD_AT[trump, LANE * suit + either(depth < count(high), in_high, in_low)]
    return either(depth < count(still_out), card, NO_CARD)


_NAMES = (
    *(f"{place}:{rank}" for place in PLACES for rank in range(RANKS)),
    "JOKER",
    *(f"JOKER:{place}" for place in PLACES),
)
ROLE_SLOTS = Slots(_NAMES, arrange, _slots_of, _order_of, _play_of)
