"""Counting cards: what a seat can work out from its view."""

from env500.engine.cards import HIGHER, highest, holds, lowest, pack_of, suit_cards, suit_of
from env500.engine.jit import inline
from env500.engine.native import count
from env500.engine.seats import EMPTY_SEAT, SEATS, clockwise, partner_of
from env500.engine.state import State


@inline
def still_out(view: State) -> int:
    """The cards that are not the seat's own and that it has not seen go."""
    gone = view.hands[view.viewer] | view.discards
    for seat in range(SEATS):
        gone |= view.played[seat]
    return int(pack_of(view.rules) & ~gone)


@inline
def ally(view: State) -> int:
    """The seat that plays with this one in this hand. A lone bidder's is the empty seat."""
    if view.rules.players == SEATS or view.viewer == view.bidder:
        return partner_of(view.rules, view.viewer)
    return int((0 + 1 + 2) - view.viewer - view.bidder)


@inline
def opponent(view: State, steps: int) -> int:
    """The seat to the left (1) or the right (-1). The empty seat stands in for an ally."""
    seat = clockwise(view.rules, view.viewer, steps)
    return EMPTY_SEAT if view.rules.players < SEATS and seat == ally(view) else seat


@inline
def may_hold(view: State, seat: int, suit: int, out: int) -> int:
    """The cards of a suit that another seat could still have."""
    has_none = holds(view.voids[seat], suit) | (seat >= view.rules.players)
    return 0 if has_none else out & suit_cards(view.trump, suit)


@inline
def above(trump: int, card: int, cards: int) -> int:
    """Those of `cards` in the same suit and higher."""
    return int(cards & HIGHER[trump, card])


@inline
def under(trump: int, card: int, cards: int) -> int:
    """Those of `cards` in the same suit and lower."""
    return int(
        cards & suit_cards(trump, suit_of(trump, card)) & ~HIGHER[trump, card] & ~(1 << card)
    )


@inline
def masters_over(trump: int, card: int, out: int) -> int:
    """How many cards must fall before this one is the highest of its suit."""
    return count(above(trump, card, out))


@inline
def cheapest_top(trump: int, cards: int, out: int) -> int:
    """The lowest of one suit's cards that does the same work as the highest."""
    blockers = under(trump, highest(trump, cards), out)
    return lowest(trump, above(trump, highest(trump, blockers), cards) if blockers else cards)
