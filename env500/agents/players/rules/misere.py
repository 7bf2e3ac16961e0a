"""Playing misère."""

import numpy as np

from env500.agents.players.rules.counting import still_out, under
from env500.engine.cards import (
    BEATEN_BY,
    CARDS,
    JOKER,
    NO_TRUMP,
    SUITS,
    suit_cards,
)
from env500.engine.jit import inline, kernel
from env500.engine.native import count, first_bit, last_bit
from env500.engine.state import State

# How dangerous a card is, by how many lower cards outlast the holder's own lower ones.
_DANGER = np.array([0.0, 0.15, 0.6, 1.2, 1.8, 2.3, 2.7, 3.0, 3.2, 3.4, 3.5])
_LEAD_DANGER = np.array([0.0, 0.2, 0.9, 1.8, 2.7, 3.5, 4.2, 4.8, 5.3, 5.7, 6.0])


@kernel
def suit_danger(cards: int, out: int) -> float:
    """How likely one suit's cards are to be made to win a trick, as a penalty."""
    danger, rounds = 0.0, 0
    while cards:
        card = first_bit(cards)
        # Each round takes out two of the others' low cards, or finds them in the unplayed hand.
        danger += _DANGER[max(0, count(under(NO_TRUMP, card, out)) - 2 * rounds)]
        cards &= cards - 1
        rounds += 1
    return danger


@kernel
def bidder_play(view: State) -> int:
    hand, out = view.hands[view.viewer], still_out(view)
    if view.trick_size == 0:
        return _safest_loss(hand, out, True)
    following = hand & suit_cards(NO_TRUMP, view.led_suit)
    if not following:
        return _safest_loss(hand, out, False)
    ducks = following & ~BEATEN_BY[NO_TRUMP, view.winning_card]
    return last_bit(ducks) if ducks else first_bit(following)


@inline
def _safest_loss(hand: int, out: int, leading: bool) -> int:
    """The card whose loss leaves the safest hand. A lead must also not win."""
    best, least = CARDS if leading else JOKER, np.inf
    for suit in range(SUITS):
        cards = left = hand & suit_cards(NO_TRUMP, suit)
        before = suit_danger(cards, out)
        while left:
            card = first_bit(left)
            left &= left - 1
            danger = suit_danger(cards ^ (1 << card), out) - before
            if leading:
                danger += _LEAD_DANGER[count(under(NO_TRUMP, card, out))]
            else:
                danger -= 0.01 * count(under(NO_TRUMP, card, out))
            if danger < least:
                best, least = card, danger
    return best
