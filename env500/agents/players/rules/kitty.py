"""Choosing the discards."""

import numpy as np

from env500.agents.players.rules.counting import masters_over, still_out
from env500.agents.players.rules.misere import suit_danger
from env500.engine.actions import is_misere
from env500.engine.cards import JOKER, KITTY_SIZE, SUITS, highest, holds, lowest, suit_cards, trumps
from env500.engine.jit import inline, kernel
from env500.engine.native import count, local_array
from env500.engine.state import State

_WIDTH = KITTY_SIZE + 1
_CELLS = SUITS * _WIDTH
_IMPOSSIBLE = -1000.0
_TRUMP_WORTH = 2.0

# A side card's chance of a trick, by the higher cards out and by the holder's own cards above it.
_WINS = np.array(
    [
        [1.00, 0.97, 0.95, 0.95, 0.95],
        [0.50, 0.65, 0.78, 0.85, 0.92],
        [0.32, 0.45, 0.62, 0.78, 0.90],
        [0.24, 0.33, 0.50, 0.72, 0.88],
        [0.20, 0.27, 0.42, 0.68, 0.86],
    ]
)
_VOID_WORTH = 0.25
_LAST = len(_WINS) - 1


@inline
def _suit_worth(view: State, suit: int, cards: int, out: int) -> float:
    trump = view.trump
    if is_misere(view.contract):
        return -suit_danger(cards, out)
    if suit == trump:
        return _TRUMP_WORTH * count(cards)
    if not cards:
        return _VOID_WORTH if view.hands[view.viewer] & trumps(trump) else 0.0
    worth = 0.0
    for place in range(count(cards)):
        card = highest(trump, cards)
        missing = masters_over(trump, card, out)
        worth += _WINS[min(missing, _LAST), min(place, _LAST)] - 0.002 * missing
        cards ^= 1 << card
    return worth


@inline
def _least_wanted(view: State, cards: int) -> int:
    return highest(view.trump, cards) if is_misere(view.contract) else lowest(view.trump, cards)


@kernel
def choose_discard(view: State) -> int:
    """Try every way to share the remaining discards among the suits, and begin on the best."""
    hand, out = view.hands[view.viewer], still_out(view)
    if is_misere(view.contract) and holds(hand, JOKER):
        return JOKER

    worth = local_array(_CELLS, np.float64)  # of each suit, after losing 0 to 3 cards
    for suit in range(SUITS):
        cards = hand & suit_cards(view.trump, suit)
        for lost in range(_WIDTH):
            worth[suit * _WIDTH + lost] = _IMPOSSIBLE
        for lost in range(min(count(cards), KITTY_SIZE) + 1):
            worth[suit * _WIDTH + lost] = _suit_worth(view, suit, cards, out)
            if cards:
                cards ^= 1 << _least_wanted(view, cards)

    wanted = KITTY_SIZE - count(view.discards)
    best_suit, best = 0, -np.inf
    for first in range(wanted + 1):
        for second in range(wanted + 1 - first):
            for third in range(wanted + 1 - first - second):
                fourth = wanted - first - second - third
                total = worth[first] + worth[_WIDTH + second]
                total += worth[2 * _WIDTH + third] + worth[3 * _WIDTH + fourth]
                if total > best:
                    best, best_suit = total, 0 if first else 1 if second else 2 if third else 3
    return _least_wanted(view, hand & suit_cards(view.trump, best_suit))
