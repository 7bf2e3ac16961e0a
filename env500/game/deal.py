"""The cards of one hand, as dealt."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from env500.engine.cards import CARDS, HAND_SIZE, KITTY_SIZE
from env500.engine.deal import place_deals
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.game.checks import NotationError, each, integer, shown
from env500.game.notation import CARD_NAMES, card_names, read_card

_PLACES = (*(f"seat {seat}" for seat in range(SEATS)), "the kitty")
_SIZES = (HAND_SIZE,) * SEATS + (KITTY_SIZE,)
_MOST_ITEMS = 1000


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Deal:
    """Four hands of ten, a kitty of three and the dealer.

    Args:
        hands: seat by seat. Each is a list of cards, or one string of them separated by spaces or
            commas.
        kitty: likewise.
        dealer: a seat. The next one calls first.
    """

    hands: tuple[tuple[str, ...], ...]
    kitty: tuple[str, ...]
    dealer: int

    def __init__(
        self, hands: Iterable[Iterable[str]], kitty: Iterable[str], dealer: int = SEATS - 1
    ) -> None:
        given = [*_few(hands, f"hands must be a list of {SEATS} hands"), kitty]
        if len(given) != len(_PLACES):
            raise ValueError(f"a deal has {SEATS} hands, not {len(given) - 1}")
        piles = [_read_pile(place, pile) for place, pile in zip(_PLACES, given, strict=True)]
        _check_pack(piles)
        sets = [sum(1 << card for card in pile) for pile in piles]
        self._fill(sets, integer("dealer", dealer, 0, SEATS - 1))

    def _fill(self, sets: Sequence[int], dealer: int) -> None:
        object.__setattr__(self, "hands", tuple(card_names(cards) for cards in sets[:SEATS]))
        object.__setattr__(self, "kitty", card_names(sets[SEATS]))
        object.__setattr__(self, "dealer", dealer)

    @classmethod
    def _from_sets(cls, sets: Sequence[int], dealer: int) -> Self:
        deal = cls.__new__(cls)
        deal._fill(sets, int(dealer))
        return deal

    def _sets(self) -> list[int]:
        piles = (*self.hands, self.kitty)
        return [sum(1 << CARD_NAMES.index(card) for card in pile) for pile in piles]

    def _repr_svg_(self) -> str:
        from env500.render import svg, table

        return svg.svg(table.deal_picture(self))

    def __repr__(self) -> str:
        hands = [" ".join(hand) for hand in self.hands]
        return f"Deal(hands={hands}, kitty={' '.join(self.kitty)!r}, dealer={self.dealer})"


def _few(items: object, wanted: str) -> list[object]:
    """Stops early, since an iterator may have no end."""
    few = list(itertools.islice(each(items, wanted), _MOST_ITEMS + 1))
    if len(few) > _MOST_ITEMS:
        raise ValueError(f"{wanted}, not over {_MOST_ITEMS:,} items")
    return few


def _read_pile(place: str, pile: object) -> list[int]:
    if isinstance(pile, str):
        pile = re.findall(r"[^\s,]+", pile)
    cards = _few(pile, f"{place} must be a list of cards")
    try:
        return [read_card(card) for card in cards]
    except (NotationError, TypeError) as error:
        raise type(error)(f"{place}: {error}") from None


def _check_pack(piles: list[list[int]]) -> None:
    holders = collections.defaultdict(list)
    faults = []
    for place, size, pile in zip(_PLACES, _SIZES, piles, strict=True):
        if len(pile) != size:
            faults.append(f"{place} has {len(pile)} cards, not {size}")
        for card in pile:
            holders[card].append(place)
    for card, places in holders.items():
        if len(places) > 1:
            faults.append(f"{CARD_NAMES[card]} is doubled ({' and '.join(places[:4])})")
    if missing := [CARD_NAMES[card] for card in range(CARDS) if card not in holders]:
        faults.append(f"{', '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing")
    if faults:
        raise ValueError(f"not a deal: {'; '.join(faults)}")


def dealt(record: np.void) -> Deal:
    """The deal behind an all-seeing state."""
    hands = record["hands"] | record["played"]
    if record["bidder"] >= 0:
        hands[record["bidder"]] = (hands[record["bidder"]] | record["discards"]) & ~record["kitty"]
    return Deal._from_sets([*hands, record["kitty"]], record["dealer"])


def pack_deals(deals: Sequence[Any]) -> tuple[Array, Array]:
    """Card sets, shape (n, 5), and dealers."""
    for deal in deals:
        if not isinstance(deal, Deal):
            raise TypeError(f"expected an env500.Deal, not {shown(deal)}")
    cards = np.array([deal._sets() for deal in deals], np.int64).reshape(-1, SEATS + 1)
    return cards, np.array([deal.dealer for deal in deals], np.int64)


def put_deals(states: Array, deals: Sequence[Deal]) -> None:
    place_deals(states, *pack_deals(deals))
