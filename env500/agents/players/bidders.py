"""Bidders that differ from `rules` in method. They all play the cards as `rules` does."""

import numpy as np

from env500.agents.base import Agent, CompiledAgent, turns_of
from env500.agents.chances import one_hot
from env500.agents.players.rules.bidding import bids_in, choose_call, has_top, judgement_for
from env500.agents.players.rules.judgement import Judgement
from env500.agents.players.rules.player import rules_player
from env500.engine.actions import (
    ACTION_COUNT,
    CALLS,
    FIRST_BID,
    HIGHEST_LEVEL,
    LEVEL,
    LOWEST_LEVEL,
    MISERE,
    OPEN_MISERE,
    PASS,
    STRAIN,
    bid_of,
)
from env500.engine.auction import legal_calls, may_call_again
from env500.engine.cards import (
    BY_DEPTH,
    HAND_SIZE,
    JOKER,
    NO_TRUMP,
    STRAINS,
    SUITS,
    holds,
    suit_cards,
    trumps,
)
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, first_bit, last_bit, local_copy
from env500.engine.packs import pack_of
from env500.engine.seats import SEATS, partner_of
from env500.engine.state import State
from env500.engine.values import outranking
from env500.game.holding import unsafe_cards
from env500.game.rules import Rules
from env500.game.view import Views

# Counting a hand by a rule of thumb, as people do. Both counts leave misère alone.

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
def _counted_call(view: State, by_losers: bool) -> int:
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
        actions[row] = _counted_call(views[row], by_losers)


# The Australian convention: a six-bid shows that suit's ace, and 6NT shows the joker.

_SIX_BIDS = ((1 << STRAINS) - 1) << FIRST_BID
_LAST_TO_SIGNAL = 2  # later seats' partners have already spoken


@inline
def _card_shown_by(strain: int) -> int:
    return JOKER if strain == NO_TRUMP else int(BY_DEPTH[NO_TRUMP, strain, 0])


@inline
def _opening_six_bid(view: State, seat: int) -> int:
    """The seat's signal, if it was one of the first two to call and made one."""
    for move in range(min(view.move_count, _LAST_TO_SIGNAL)):
        if view.movers[move] == seat and holds(_SIX_BIDS, view.moves[move]):
            return int(view.moves[move])
    return PASS


@kernel
def _signalling_call(judge: Judgement, view: State) -> int:
    me, partner = view.viewer, partner_of(view.rules, view.viewer)
    if view.rules.players < SEATS:  # there is nobody to signal to
        return choose_call(judge, view)
    if view.move_count < _LAST_TO_SIGNAL:
        natural = choose_call(judge, view)
        if natural != PASS and LEVEL[natural] != LOWEST_LEVEL:
            return natural
        signals = 0
        for strain in range(STRAINS):
            signals |= holds(view.hands[me], _card_shown_by(strain)) << bid_of(6, strain)
        signals &= legal_calls(view)
        if holds(signals, bid_of(LOWEST_LEVEL, NO_TRUMP)):
            return bid_of(LOWEST_LEVEL, NO_TRUMP)
        return first_bit(signals) if signals else PASS

    # Judge as if partner's card were in hand, and neither signal were a suit.
    known, wary = local_copy(view), local_copy(judge)
    known.calls[me] &= ~((1 << _opening_six_bid(view, me)) & _SIX_BIDS)
    signal = _opening_six_bid(view, partner)
    if signal != PASS:
        known.hands[me] |= 1 << _card_shown_by(STRAIN[signal])
        known.calls[partner] &= ~(1 << signal)
        # The card was partly counted already, in what any partner is expected to hold.
        wary.suit_base -= 0.25
        wary.no_trump_base -= 0.4
        if view.contract == signal and STRAIN[signal] != NO_TRUMP:
            wary.partner_spare -= 1.0  # it promised no length
    return choose_call(wary, known)


@batch_kernel
def bid_with_signals(views: Array, actions: Array, judgements: Array) -> None:
    for row in range(len(views)):
        actions[row] = _signalling_call(judgement_for(judgements, views[row].rules), views[row])


# `conventions`: a call's surprise, in nats, is how far it is from what a club player expects.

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
    """In every suit, and the joker."""
    unsafe = int(holds(hand, JOKER))
    for suit in range(SUITS):
        unsafe += unsafe_cards(hand, pack, suit, slack)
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


@inline
def _is_unanswerable(view: State, call: int, usual: int) -> bool:
    """6NT shows the joker. Once partner is out it will be played, so it needs the tricks too."""
    is_alone = not may_call_again(view, partner_of(view.rules, view.viewer))
    return is_alone and call == bid_of(6, NO_TRUMP) and not (usual and STRAIN[usual] == NO_TRUMP)


@batch_kernel
def _weigh_calls(views: Array, usual: Array, weights: Array) -> None:
    for row in range(len(views)):
        legal = legal_calls(views[row])
        for call in range(CALLS):
            if holds(legal, call):
                surprise = _surprise(views[row], call) + _UNLIKE_RULES * (call != usual[row])
                surprise += _MISLEADING * _is_unanswerable(views[row], call, usual[row])
                weights[row, call] = np.exp(-surprise)


class _ForTenCards(Agent):
    def check_rules(self, rules: Rules) -> None:
        if rules.is_small:
            raise ValueError(
                f"{self.name} cannot play these rules: it values hands of ten cards, not of "
                f"{rules.hand_size}. Of the bidders, rules, cautious and aggressive can"
            )


class TenCardBidder(_ForTenCards, CompiledAgent):
    """One of this module's kernels."""


class Conventions(_ForTenCards):
    """Bids only: as `rules` does, but it passes rather than mislead.

    Its probabilities are its use: training holds a bidder near them.
    """

    built_in = True
    deals_per_task = 1024
    draws_moves = False

    def __init__(self) -> None:
        self.name = "conventions"

    def act(self, views: Views) -> Array:
        calls: Array = self.probabilities(views).argmax(axis=1)
        return calls

    def strategy(self, views: Views) -> Array:
        return one_hot(self.act(views))

    def probabilities(self, views: Views) -> Array:
        weights = np.zeros((len(turns_of(views)), ACTION_COUNT))
        _weigh_calls(views.states, rules_player().act(views), weights)
        chances: Array = weights / weights.sum(axis=1, keepdims=True)
        return chances
