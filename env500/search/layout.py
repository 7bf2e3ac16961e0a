"""The solver's own bitboards: one 16-bit lane for each suit, in order of rank, trumps on top.

Without trumps the joker has a bit outside every suit, and acts as the only trump but for its
lead. A move is a card's bit, or a lane's spare bit for the joker led as that suit.

The cards still in play are packed at the top of each lane, so a bit says how a card ranks among
them. Positions that differ only in which cards have gone are then the same numbers.

The joker's `limits` are 0 unless `strict_joker` binds the joker when the search begins. They are
then STRICT, with the spare bit of each lane that has been led.
"""

import numpy as np

from env500.engine import cards
from env500.engine.actions import PLAYS
from env500.engine.cards import CARDS, NO_TRUMP, STRAINS, SUITS
from env500.engine.jit import inline, kernel
from env500.engine.native import count, first_bit, last_bit

LANE = 16
RANKS = (1 << 13) - 1
TRUMP_LANE = RANKS << (LANE * (SUITS - 1))
JOKER = 15
JOKER_BIT = 1 << JOKER
_JOKER_LEAD = 14
JOKER_LEADS = sum(1 << (LANE * lane + _JOKER_LEAD) for lane in range(SUITS))
STRICT = 1 << 13
ANY_LIMITS = STRICT | JOKER_LEADS
_TOP = 12
_TOPS = sum(1 << (LANE * lane + _TOP) for lane in range(SUITS))
_ALL_RANKS = sum(RANKS << (LANE * lane) for lane in range(SUITS))

MOVE_OF = np.zeros((STRAINS, PLAYS), np.int8)  # by trump strain and the engine's play
for _trump in range(STRAINS):
    _lanes = [(_suit + SUITS - 1 - _trump) % SUITS for _suit in range(SUITS)]
    for _card in range(CARDS):
        _suit, _depth = int(cards.SUIT_OF[_trump, _card]), int(cards.DEPTH[_trump, _card])
        MOVE_OF[_trump, _card] = JOKER if _suit == SUITS else LANE * _lanes[_suit] + _TOP - _depth
    MOVE_OF[_trump, CARDS:] = [LANE * _lane + _JOKER_LEAD for _lane in _lanes]

# A card and all above it in its suit.
_UPWARDS = np.array([(RANKS << (bit & -LANE)) & -(1 << bit) for bit in range(4 * LANE - 1)])
_UPWARDS[JOKER] = JOKER_BIT
_BELOW = np.array([(RANKS << (bit & -LANE)) & ((1 << bit) - 1) for bit in range(4 * LANE - 1)])
_BELOW[JOKER] = 0


@kernel
def relabelled(trump: int, held: int) -> int:
    """An engine set of cards in this layout."""
    bits = 0
    while held:
        bits |= 1 << MOVE_OF[trump, first_bit(held)]
        held &= held - 1
    return bits


@inline
def place_of(move: int, live: int) -> int:
    """Where a move's bit goes when the live cards are packed."""
    return move + count(upwards(move) & ~live)


@kernel
def packed(held: int, live: int) -> int:
    bits = 0
    while held:
        bits |= 1 << place_of(first_bit(held), live)
        held &= held - 1
    return bits


@inline
def without(hand: int, trick: int, size: int) -> int:
    """A hand after a trick of `size` cards, packed again."""
    hand &= ~trick
    for _ in range(size):
        hand += hand & _BELOW[first_bit(trick) & 63]  # doubling moves them up one place
        trick &= trick - 1
    return hand


@inline
def before(cards: int, trick: int, size: int) -> int:
    """Where cards lay before `without` packed them."""
    for _ in range(size):
        card = last_bit(trick)
        cards -= (cards >> 1) & _BELOW[card & 63]
        trick ^= 1 << card
    return cards


@inline
def ruffs_in(trump: int) -> int:
    """The cards that beat every other suit."""
    return JOKER_BIT if trump == NO_TRUMP else TRUMP_LANE


@inline
def lane_of(move: int) -> int:
    return RANKS << (move & -LANE)


@inline
def card_of(move: int) -> int:
    return JOKER if (move & (LANE - 1)) == _JOKER_LEAD else move


@inline
def upwards(card: int) -> int:
    return int(_UPWARDS[card & 63])


@inline
def beating(card: int, ruffs: int) -> int:
    """The cards that take a trick from this one."""
    return (upwards(card) ^ (1 << card)) | (0 if (ruffs >> card) & 1 else ruffs)


@inline
def suits_headed_by(hand: int) -> int:
    """The lanes whose top card it holds, and the joker's bit."""
    return (((hand & _TOPS) >> _TOP) * RANKS) | JOKER_BIT


@inline
def leads(hand: int, limits: int) -> int:
    if hand == JOKER_BIT:
        return JOKER_LEADS
    return (hand ^ JOKER_BIT) | (JOKER_LEADS & ~limits) if hand & JOKER_BIT else hand


@inline
def limits_after(limits: int, lead: int) -> int:
    return limits | (1 << ((lead & -LANE) + _JOKER_LEAD)) if limits else 0


@inline
def equals(move: int, hand: int) -> int:
    """The move, with the hand's cards that touch it."""
    bit = 1 << move
    if not bit & lane_of(move):
        return bit
    below_next_gap = ~(hand + bit)  # the carry clears the run from here up
    downwards = bit - (1 << (last_bit(~hand & (bit - 1)) + 1))
    return (hand & below_next_gap) | downwards


@inline
def ranks_that_won(winner: int, trick: int) -> int:
    """The cards whose order decided a trick: none, if no other card was of the winner's suit."""
    by_rank = (trick & lane_of(winner)) != (1 << winner) and winner != JOKER
    return upwards(winner) if by_rank else 0


@inline
def with_higher(bits: int) -> int:
    """Add every card above the lowest one named in each suit."""
    named = bits & _ALL_RANKS
    higher = JOKER_LEADS - named  # in each lane, the borrow runs down to the lowest named card
    return bits | ((higher | named) & _ALL_RANKS)
