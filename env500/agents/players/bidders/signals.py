"""The Australian convention: a six-bid shows that suit's ace, and 6NT shows the joker."""

from env500.agents.players.rules.bidding import choose_call, judgement_for
from env500.agents.players.rules.judgement import Judgement
from env500.engine.actions import FIRST_BID, LEVEL, LOWEST_LEVEL, PASS, STRAIN, bid_of
from env500.engine.auction import legal_calls
from env500.engine.cards import BY_DEPTH, JOKER, NO_TRUMP, STRAINS, holds
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, first_bit, local_copy
from env500.engine.seats import SEATS, partner_of
from env500.engine.state import State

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
def _call(judge: Judgement, view: State) -> int:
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
        actions[row] = _call(judgement_for(judgements, views[row].rules), views[row])
