"""Bidders that count their hands by a table rule, as people do. Both leave misère alone."""

from env500.agents.players.rules.bidding import bids_in
from env500.agents.players.rules.valuation import has_top
from env500.engine.actions import HIGHEST_LEVEL, LOWEST_LEVEL, PASS, STRAIN, bid_of
from env500.engine.auction import legal_calls
from env500.engine.cards import HAND_SIZE, JOKER, NO_TRUMP, STRAINS, SUITS, holds, suit_cards
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count
from env500.engine.seats import SEATS, partner_of
from env500.engine.state import State
from env500.engine.values import outranking

_HONOURS = 3
_WITHOUT_A_PARTNER = 1  # tricks


@kernel
def _tricks_by_points(hand: int, strain: int, supported: bool) -> int:
    """Ace 4, king 2, queen 1. A trump is 4, with 4 more for the joker, 3 and 2 for the bowers.

    Without trumps the joker is 9 and other honours count half as much again. Six points make
    a trick, on top of three for the kitty and partner. Partner's bid in the strain adds 8 points.
    """
    points = 0
    for suit in range(SUITS):
        if suit == strain:
            points += 4 * count(hand & suit_cards(strain, suit))
            for depth in range(_HONOURS):
                points += (4 - depth) * has_top(hand, strain, suit, depth)
        else:
            for depth in range(_HONOURS):
                points += (4 >> depth) * has_top(hand, strain, suit, depth)
    if strain == NO_TRUMP:
        return 3 + (3 * points // 2 + 7 * holds(hand, JOKER) + 8 * supported - 4) // 6
    return 3 + (points + 8 * supported - 4) // 6


@kernel
def _tricks_by_losers(hand: int, strain: int, supported: bool) -> int:
    """Each of a suit's top three cards that is missing is a loser, if the suit is that long.

    A fifth trump is one loser less, and each trump short of four is one more. The kitty and
    partner cover two losers, or three when partner has bid the suit. It never bids no-trump.
    """
    if strain == NO_TRUMP:
        return 0
    losers = 0
    for suit in range(SUITS):
        length = count(hand & suit_cards(strain, suit))
        for depth in range(min(length, _HONOURS)):
            losers += not has_top(hand, strain, suit, depth)
        if suit == strain:
            losers += max(0, 5 - length - supported)
    return HAND_SIZE - losers + 2 + supported


@inline
def _call(view: State, by_losers: bool) -> int:
    """The highest bid that the count allows. Partner is outbid only in the same strain."""
    hand = view.hands[view.viewer]
    partner = partner_of(view.rules, view.viewer)
    legal = legal_calls(view)
    best = PASS
    for strain in range(STRAINS):
        supported = bids_in(view, partner, strain) != 0
        if by_losers:
            tricks = _tricks_by_losers(hand, strain, supported)
        else:
            tricks = _tricks_by_points(hand, strain, supported)
        if view.rules.players < SEATS:
            tricks -= _WITHOUT_A_PARTNER
        if view.bidder == partner and strain != STRAIN[view.contract]:
            tricks -= 1
        if tricks >= LOWEST_LEVEL:
            bid = bid_of(min(tricks, HIGHEST_LEVEL - 1), strain)
            if holds(legal & outranking(view.rules, best), bid):
                best = bid
    return best


@batch_kernel
def bid_by_count(views: Array, actions: Array, by_losers: bool) -> None:
    for row in range(len(views)):
        actions[row] = _call(views[row], by_losers)
