"""What a call says about a seat that does not follow the model, but means its bids."""

import math

from env500.agents.players.rules.bidding import hand_tricks
from env500.agents.players.rules.judgement import Judgement
from env500.engine.actions import (
    HIGHEST_LEVEL,
    LOWEST_LEVEL,
    MISERE,
    OPEN_MISERE,
    PASS,
    bid_of,
)
from env500.engine.auction import legal_calls
from env500.engine.cards import JOKER, STRAINS, SUITS, holds
from env500.engine.jit import inline, kernel
from env500.engine.native import count
from env500.engine.packs import is_small, pack_of
from env500.engine.seats import partner_of
from env500.engine.state import State
from env500.game.holding import unsafe_cards

_HOPE, _SUPPORT = 0.5, 1.5  # tricks that anyone adds to a count, and for partner's strain
_SPREAD = 0.35  # tricks. A bid is e times less likely for each such step that it overreaches.
_UNSAFE_FOR_MISERE, _UNSAFE_FOR_OPEN = 4.0, 2.0  # cards
_UNSAFE_IN_A_TRICK = 2.0


@inline
def _willingness(spare_tricks: float) -> float:
    return 1 / (1 + math.exp(-spare_tricks / _SPREAD))


@kernel
def chance_if_meant(judge: Judgement, view: State, call: int) -> float:
    """The seat chooses evenly among a pass and the bids that its cards are worth."""
    rules, hand, legal = view.rules, view.hands[view.viewer], legal_calls(view)
    if is_small(rules):
        return 1 / count(legal)
    own, total = 1.0 * (call == PASS), 1.0
    partners = view.calls[partner_of(rules, view.viewer)]
    for strain in range(STRAINS):
        tricks = hand_tricks(judge, hand, strain) + _HOPE + rules.discard_tricks
        is_supported = False
        for level in range(LOWEST_LEVEL, HIGHEST_LEVEL + 1):
            bid = bid_of(level, strain)
            is_supported |= holds(partners, bid)
            if holds(legal, bid):
                weight = _willingness(tricks + _SUPPORT * is_supported - level)
                own, total = own + weight * (bid == call), total + weight
    unsafe = 2 * int(holds(hand, JOKER))
    for suit in range(SUITS):
        unsafe += unsafe_cards(hand, pack_of(rules), suit, 1)
    for bid in range(MISERE, OPEN_MISERE + 1):
        if holds(legal, bid):
            allowed = _UNSAFE_FOR_MISERE if bid == MISERE else _UNSAFE_FOR_OPEN
            weight = _willingness((allowed - unsafe) / _UNSAFE_IN_A_TRICK)
            own, total = own + weight * (bid == call), total + weight
    return own / total
