"""A user's own deals, packed one piece of work at a time."""

import itertools
from collections.abc import Sequence

import numpy as np

from env500.engine.cards import CARDS, HAND_SIZE
from env500.engine.native import Array
from env500.engine.seats import EMPTY_SEAT, SEATS
from env500.game.deal import Deal, check_deals
from env500.game.notation import CARD_NAMES


def _codes(names: str) -> Array:
    """Card names run together, as one number each."""
    return np.frombuffer(names.replace("JOKER", "JK").encode(), np.uint16)


_BIT_OF_CODE = np.zeros(2**16, np.int64)
_BIT_OF_CODE[_codes("".join(CARD_NAMES))] = 1 << np.arange(CARDS)


class GivenDeals:
    def __init__(self, deals: Sequence[Deal], players: int) -> None:
        self._deals, self._players = list(deals), players
        check_deals(self._deals, players)

    def packed(self, start: int, stop: int) -> tuple[Array, Array]:
        """Card sets, shape (n, 5), and dealers. Card by card, this would cost more than play."""
        deals = self._deals[start:stop]
        piles = itertools.chain.from_iterable((*deal.hands, deal.kitty) for deal in deals)
        bits = _BIT_OF_CODE.take(_codes("".join(map("".join, piles)))).reshape(len(deals), -1)
        dealers = np.array([deal.dealer for deal in deals], np.int64)
        sets = np.add.reduceat(bits, np.arange(0, bits.shape[1], HAND_SIZE), axis=1)
        return sets if self._players == SEATS else np.insert(sets, EMPTY_SEAT, 0, axis=1), dealers
