"""`conventions`: how far each call is from what a club player expects of a partner.

Its probabilities are its use: training holds a bidder near them. A call's surprise is in nats.
"""

import numpy as np

from env500.agents.base import Agent, turns_of
from env500.agents.players.rules.player import rules_player
from env500.engine.actions import ACTION_COUNT, CALLS, MISERE, OPEN_MISERE, PASS, STRAIN, bid_of
from env500.engine.auction import legal_calls
from env500.engine.cards import BY_DEPTH, JOKER, NO_TRUMP, SUITS, holds, pack_of, trumps
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, last_bit
from env500.engine.seats import partner_of
from env500.engine.state import State
from env500.game.view import Views

_STRETCH, _ODD, _MISLEADING = 2.0, 7.0, 20.0
_UNLIKE_RULES = 0.25
_TOP_TRUMPS = 3  # the joker and the bowers


@inline
def _suit_surprise(hand: int, suit: int, is_partners: bool) -> float:
    """A suit bid shows four trumps with a bower, or five. A raise shows a bower, or length."""
    has_top = False
    for depth in range(_TOP_TRUMPS):
        has_top |= holds(hand, BY_DEPTH[suit, suit, depth])
    length = count(hand & trumps(suit))
    if is_partners:
        return 0.0 if has_top or length >= 3 else _STRETCH
    if length < 3:
        return _MISLEADING
    shortfall = 5 - length - has_top
    return 0.0 if shortfall <= 0 else _STRETCH if shortfall == 1 else _ODD


@inline
def _no_trump_surprise(hand: int, call: int, partners_bid: int) -> float:
    if partners_bid != PASS:
        return 0.0 if STRAIN[partners_bid] == NO_TRUMP else _ODD
    if holds(hand, JOKER):
        return 0.0
    return _MISLEADING if call == bid_of(6, NO_TRUMP) else _STRETCH


@kernel
def _unsafe_cards(hand: int, pack: int, slack: int) -> int:
    """Those that may have to take a trick, for want of lower ones to duck with."""
    unsafe = int(holds(hand, JOKER))
    for suit in range(SUITS):
        ours = theirs = 0
        for card in BY_DEPTH[NO_TRUMP, suit, ::-1]:
            if card < 0 or not holds(pack, card):
                continue
            if not holds(hand, card):
                theirs += 1
            elif theirs > 2 * ours + slack:
                unsafe += 1
            else:
                ours += 1
    return unsafe


@kernel
def _surprise(view: State, call: int) -> float:
    hand = view.hands[view.viewer]
    if call == PASS:
        return 0.0
    if call == OPEN_MISERE:  # the defenders will find any card that is not quite safe
        unsafe = _unsafe_cards(hand, pack_of(view.rules), 0)
        return 0.0 if unsafe < 2 else _STRETCH if unsafe == 2 else _MISLEADING
    if call == MISERE:
        return _STRETCH * max(0, _unsafe_cards(hand, pack_of(view.rules), 1) - 3)
    partners_bid = last_bit(view.calls[partner_of(view.rules, view.viewer)] | (1 << PASS))
    if STRAIN[call] == NO_TRUMP:
        return _no_trump_surprise(hand, call, partners_bid)
    return _suit_surprise(hand, STRAIN[call], STRAIN[partners_bid] == STRAIN[call])


@batch_kernel
def _weigh_calls(views: Array, usual: Array, weights: Array) -> None:
    for row in range(len(views)):
        legal = legal_calls(views[row])
        for call in range(CALLS):
            if holds(legal, call):
                surprise = _surprise(views[row], call) + _UNLIKE_RULES * (call != usual[row])
                weights[row, call] = np.exp(-surprise)


class Conventions(Agent):
    """Bids only: as `rules` does, but it passes rather than mislead."""

    built_in = True
    deals_per_task = 1024

    def __init__(self) -> None:
        self.name = "conventions"

    def act(self, views: Views) -> Array:
        calls: Array = self.probabilities(views).argmax(axis=1)
        return calls

    def probabilities(self, views: Views) -> Array:
        weights = np.zeros((len(turns_of(views)), ACTION_COUNT))
        _weigh_calls(views.states, rules_player().act(views), weights)
        chances: Array = weights / weights.sum(axis=1, keepdims=True)
        return chances
