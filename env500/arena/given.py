"""A user's own deals, packed one piece of work at a time."""

import itertools
from collections.abc import Sequence

import numpy as np

from env500.engine.cards import CARDS, HAND_SIZE
from env500.engine.native import Array
from env500.game.checks import shown
from env500.game.deal import Deal
from env500.game.notation import CARD_NAMES


def _codes(names: str) -> Array:
    """Card names run together, as one number each."""
    return np.frombuffer(names.replace("JOKER", "JK").encode(), np.uint16)


_BIT_OF_CODE = np.zeros(2**16, np.int64)
_BIT_OF_CODE[_codes("".join(CARD_NAMES))] = 1 << np.arange(CARDS)
_PILE_STARTS = np.arange(0, CARDS, HAND_SIZE)


class GivenDeals:
    def __init__(self, deals: Sequence[Deal]) -> None:
        self._deals = list(deals)
        for deal in self._deals:
            if not isinstance(deal, Deal):
                raise TypeError(f"expected an env500.Deal, not {shown(deal)}")

    def packed(self, start: int, stop: int) -> tuple[Array, Array]:
        """Card sets, shape (n, 5), and dealers. Card by card, this would cost more than play."""
        deals = self._deals[start:stop]
        piles = itertools.chain.from_iterable((*deal.hands, deal.kitty) for deal in deals)
        bits = _BIT_OF_CODE.take(_codes("".join(map("".join, piles)))).reshape(-1, CARDS)
        dealers = np.array([deal.dealer for deal in deals], np.int64)
        return np.add.reduceat(bits, _PILE_STARTS, axis=1), dealers
