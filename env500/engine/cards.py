"""The pack and how cards rank. A card is 0 to 42, and a set of cards has one bit for each."""

import numpy as np

from env500.engine.jit import inline
from env500.engine.native import first_bit, last_bit

SPADES, CLUBS, DIAMONDS, HEARTS, NO_TRUMP = range(5)
SUITS = 4
STRAINS = 5
NO_SUIT = 4  # the joker's, without trumps
TEN, JACK, QUEEN, KING, ACE = range(10, 15)

_LOWEST_RANK = (5, 5, 4, 4)
FACES = tuple((suit, rank) for suit in range(SUITS) for rank in range(_LOWEST_RANK[suit], ACE + 1))
JOKER = len(FACES)
CARDS = JOKER + 1
PACK = (1 << CARDS) - 1
JOKER_BIT = 1 << JOKER
HAND_SIZE, KITTY_SIZE = 10, 3  # at most: small games have fewer
NO_CARD = -1


def _suits_low_to_high(trump: int) -> list[list[int]]:
    """The cards of each suit, and last of no suit, when `trump` is trumps."""
    suits = [[card for card, face in enumerate(FACES) if face[0] == suit] for suit in range(SUITS)]
    if trump == NO_TRUMP:
        return [*suits, [JOKER]]
    same_colour = trump ^ 1
    bowers = [FACES.index((same_colour, JACK)), FACES.index((trump, JACK))]
    suits = [[card for card in suit if card not in bowers] for suit in suits]
    suits[trump] += [*bowers, JOKER]
    return [*suits, []]


def _set_of(cards: list[int]) -> int:
    return sum(1 << card for card in set(cards))


# Each table is indexed by the trump strain first.
SUIT_CARDS = np.zeros((STRAINS, SUITS + 1), np.int64)
SUIT_OF = np.zeros((STRAINS, CARDS), np.int8)
DEPTH = np.zeros((STRAINS, CARDS), np.int8)  # how many cards of its suit rank higher
HIGHER = np.zeros((STRAINS, CARDS), np.int64)  # those cards
BEATEN_BY = np.zeros((STRAINS, CARDS), np.int64)  # the cards that take a trick from it
BY_DEPTH = np.full((STRAINS, SUITS + 1, 13), NO_CARD, np.int8)  # each suit from the top down
for _trump in range(STRAINS):
    _suits = _suits_low_to_high(_trump)
    for _suit, _cards in enumerate(_suits):
        SUIT_CARDS[_trump, _suit] = _set_of(_cards)
        BY_DEPTH[_trump, _suit, : len(_cards)] = _cards[::-1]
        for _place, _card in enumerate(_cards):
            _higher = _cards[_place + 1 :]
            _ruffs = [] if _suit == _trump else _suits[_trump]  # without trumps, the joker
            SUIT_OF[_trump, _card] = _suit
            DEPTH[_trump, _card] = len(_higher)
            HIGHER[_trump, _card] = _set_of(_higher)
            BEATEN_BY[_trump, _card] = _set_of(_higher + _ruffs)

_TRUMPS = np.array([SUIT_CARDS[suit, suit] for suit in range(SUITS)] + [0])
_RIGHT_BOWER = np.array([1 << int(BY_DEPTH[suit, suit, 1]) for suit in range(SUITS)] + [0])
_LEFT_BOWER = np.array([1 << int(BY_DEPTH[suit, suit, 2]) for suit in range(SUITS)] + [0])


@inline
def holds(cards: int, card: int) -> bool:
    return ((cards >> card) & 1) == 1


@inline
def suit_cards(trump: int, suit: int) -> int:
    return int(SUIT_CARDS[trump, suit])


@inline
def suit_of(trump: int, card: int) -> int:
    return int(SUIT_OF[trump, card])


@inline
def trumps(trump: int) -> int:
    return int(_TRUMPS[trump])


@inline
def beats(trump: int, card: int, winning_card: int) -> bool:
    return holds(BEATEN_BY[trump, winning_card], card)


@inline
def highest(trump: int, cards: int) -> int:
    """The highest of some cards of one suit."""
    top = cards & (JOKER_BIT | _RIGHT_BOWER[trump])
    return last_bit(top or cards & _LEFT_BOWER[trump] or cards)


@inline
def lowest(trump: int, cards: int) -> int:
    """The lowest of some cards of one suit."""
    plain = cards & ~(JOKER_BIT | _RIGHT_BOWER[trump] | _LEFT_BOWER[trump])
    return first_bit(plain or cards & _LEFT_BOWER[trump] or cards)
