"""The 75 actions: 28 calls, then the cards, then the joker led as each suit."""

import numpy as np

from env500.engine.cards import CARDS, JOKER, NO_TRUMP, STRAINS, SUITS
from env500.engine.jit import inline

LOWEST_LEVEL, HIGHEST_LEVEL = 6, 10

PASS = 0
FIRST_BID = 1
MISERE = FIRST_BID + (HIGHEST_LEVEL - LOWEST_LEVEL + 1) * STRAINS
OPEN_MISERE = MISERE + 1
CALLS = OPEN_MISERE + 1
FIRST_CARD = CALLS
FIRST_JOKER_LEAD = FIRST_CARD + CARDS
ACTION_COUNT = FIRST_JOKER_LEAD + SUITS

# A play is an action less FIRST_CARD: a card, or CARDS + the suit named for the joker.
PLAYS = CARDS + SUITS
JOKER_LEADS = ((1 << SUITS) - 1) << CARDS

_BIDS = [(n, strain) for n in range(LOWEST_LEVEL, HIGHEST_LEVEL + 1) for strain in range(STRAINS)]
LEVEL = np.array([0, *(level for level, _ in _BIDS), 0, 0])
STRAIN = np.array([NO_TRUMP, *(strain for _, strain in _BIDS), NO_TRUMP, NO_TRUMP])


@inline
def bid_of(level: int, strain: int) -> int:
    return FIRST_BID + (level - LOWEST_LEVEL) * STRAINS + strain


@inline
def is_misere(bid: int) -> bool:
    return bid >= MISERE


@inline
def card_of(play: int) -> int:
    return min(play, JOKER)
