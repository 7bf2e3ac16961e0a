"""The cards of one hand, as dealt."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from env500.engine.cards import HAND_SIZE
from env500.engine.native import Array
from env500.engine.rule_set import OPTIONS
from env500.engine.seats import SEATS, TEAMS
from env500.game.notation import CARD_NAMES, card_names, members
from env500.game.rules import SIZES_OF_GAME, Rules, pack_for
from env500.game.typed import items, read_card_list, read_cards
from env500.support.checks import integer, shown

_KITTY = "the kitty"


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Deal:
    """A hand for each seat and a kitty, which together are a whole pack; and the dealer.

    The number of hands and their length say which pack that is.

    Args:
        hands: seat by seat. Each is a list of cards, or text such as `"SA SK H5"` or `"♠ A K ♥ 5"`.
        kitty: likewise.
        dealer: a seat, by default the last. The next one calls first.
    """

    hands: tuple[tuple[str, ...], ...]
    kitty: tuple[str, ...]
    dealer: int

    def __init__(
        self, hands: Iterable[Iterable[str]], kitty: Iterable[str], dealer: int | None = None
    ) -> None:
        given = items("hands", hands)
        if len(given) not in OPTIONS["players"]:
            raise ValueError(f"a deal has 2, 3 or 4 hands, not {len(given)}")
        places = {f"seat {seat}": hand for seat, hand in enumerate(given)} | {_KITTY: kitty}
        piles = {place: read_card_list(place, pile) for place, pile in places.items()}
        rules = _nearest_rules(len(given), sum(map(len, piles.values())))
        if len(given) == TEAMS and len(piles["seat 0"]) == HAND_SIZE:
            raise ValueError(f"a deal of the full pack has 3 or 4 hands, not {len(given)}")
        if faults := "; ".join(_faults(piles, rules)):
            raise ValueError(f"not a deal: {faults}")
        last = len(given) - 1
        dealer = last if dealer is None else integer("dealer", dealer, 0, last)
        sets = [sum(1 << card for card in pile) for pile in piles.values()]
        vars(self).update(vars(deal_of(sets, dealer)))

    def card_sets(self) -> list[int]:
        """For each of four seats, then the kitty."""
        piles = (*self.hands, *[()] * (SEATS - len(self.hands)), self.kitty)
        return [sum(1 << CARD_NAMES.index(card) for card in pile) for pile in piles]

    def _repr_svg_(self) -> str:
        from env500.render import drawing, layout

        return drawing.svg(layout.deal_picture(self))

    def __repr__(self) -> str:
        hands = [" ".join(hand) for hand in self.hands]
        return f"Deal(hands={hands}, kitty={' '.join(self.kitty)!r}, dealer={self.dealer})"


def _nearest_rules(players: int, cards: int) -> Rules:
    """Those whose pack is nearest in size, so that a slip is told as one."""
    seated = (rules for rules in SIZES_OF_GAME if rules.players == players)
    return min(seated, key=lambda rules: abs(pack_for(rules).cards.bit_count() - cards))


def rules_to_play(deal: Deal) -> Rules:
    """The default rules, but for the deal's pack and players."""
    return _nearest_rules(len(deal.hands), sum(map(len, (*deal.hands, deal.kitty))))


def pack_fault(cards: int, rules: Rules) -> str | None:
    """What is wrong, if any of these cards is not in the pack."""
    pack = pack_for(rules).cards
    if not (strays := ", ".join(CARD_NAMES[card] for card in members(cards & ~pack))):
        return None
    if rules.is_small:
        listing = " ".join(card_names(pack))
        return f"the tiny pack for {rules.players} is {listing}, with no {strays}"
    return f"three players use only the cards from the seven up, so not {strays}"


def read_pile(what: str, cards: object, size: int, rules: Rules) -> int:
    """A hand or a kitty, as a set of cards."""
    pile = read_cards(what, cards)
    if fault := pack_fault(pile, rules):
        raise ValueError(fault)
    if pile.bit_count() != size:
        listing = ", ".join(card_names(pile)) or "none"
        raise ValueError(f"{what} has {pile.bit_count()} cards, not {size} as dealt ({listing})")
    return pile


def _faults(piles: dict[str, list[int]], rules: Rules) -> Iterator[str]:
    holders = collections.defaultdict(list)
    for place, pile in piles.items():
        size = rules.kitty_size if place == _KITTY else rules.hand_size
        if len(pile) != size:
            yield f"{place} has {len(pile)} cards, not {size}"
        for card in pile:
            holders[card].append(place)
    if fault := pack_fault(sum(1 << card for card in holders), rules):
        yield f"it has {rules.players} hands, and {fault}"
    for card, places in holders.items():
        if len(places) > 1:
            yield f"{CARD_NAMES[card]} is doubled ({' and '.join(places[:4])})"
    pack = members(pack_for(rules).cards)
    if missing := [CARD_NAMES[card] for card in pack if card not in holders]:
        yield f"{', '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing"


def deal_of(sets: Sequence[int], dealer: int) -> Deal:
    """The reverse of `Deal.card_sets`, unchecked."""
    deal = Deal.__new__(Deal)
    hands = tuple(card_names(cards) for cards in sets[:-1] if cards)
    vars(deal).update(hands=hands, kitty=card_names(sets[-1]), dealer=int(dealer))
    return deal


def dealt(record: np.void) -> Deal:
    """The deal behind an all-seeing state."""
    hands = record["hands"] | record["played"]
    if record["bidder"] >= 0:
        hands[record["bidder"]] = (hands[record["bidder"]] | record["discards"]) & ~record["kitty"]
    return deal_of([*hands, record["kitty"]], record["dealer"])


def check_deals(deals: Sequence[Any], rules: Rules) -> None:
    players, size = rules.players, rules.hand_size
    for number, deal in enumerate(deals):
        if not isinstance(deal, Deal):
            raise TypeError(f"expected an env500.Deal, not {shown(deal)}")
        if len(deal.hands) != players:
            fault = f"{len(deal.hands)} hands, but the rules are for {players} players"
        elif len(deal.hands[0]) != size:
            fault = f"hands of {len(deal.hands[0])} cards, but these rules deal {size}"
        else:
            continue
        raise ValueError(f"{f'deal {number}' if len(deals) > 1 else 'the deal'} has {fault}")


def pack_deals(deals: Sequence[Any], rules: Rules) -> tuple[Array, Array]:
    """Card sets, shape (n, 5), and dealers."""
    check_deals(deals, rules)
    cards = np.array([deal.card_sets() for deal in deals], np.int64).reshape(-1, SEATS + 1)
    return cards, np.array([deal.dealer for deal in deals], np.int64)
