"""Bidding: estimate each contract's tricks, and call whatever does most for the match."""

from env500.agents.players.rules.judgement import Judgement
from env500.agents.players.rules.standing import LEAD_SCALE, squash, standing
from env500.agents.players.rules.valuation import hand_tricks, misere_safety
from env500.engine.actions import (
    HIGHEST_LEVEL,
    LEVEL,
    LOWEST_LEVEL,
    MISERE,
    OPEN_MISERE,
    PASS,
    STRAIN,
    bid_of,
    is_misere,
)
from env500.engine.auction import legal_calls, may_call_again
from env500.engine.cards import HAND_SIZE, NO_TRUMP, STRAINS, holds, pack_of
from env500.engine.jit import inline, kernel
from env500.engine.native import Array, first_bit, last_bit
from env500.engine.rule_set import RuleSet
from env500.engine.scoring import SLAM_VALUE, TRICK_VALUE
from env500.engine.seats import SEATS, clockwise, partner_of
from env500.engine.state import State
from env500.engine.values import value_of

_HUNDRED = 100 / LEAD_SCALE
_FURTHEST_SACRIFICE = 2.0  # in tricks
_TYPICAL_TRICKS = 7
_SIX_SPADES_TO_TEN_SPADES = sum(1 << (1 + STRAINS * step) for step in range(5))
_TRICK_BIDS = (1 << MISERE) - 2


@inline
def _chance(safety: float) -> float:
    """A cheap stand-in for the normal distribution function."""
    return 0.5 + 0.5 * squash(safety * (0.8 + 0.2 * abs(safety)))


@inline
def judgement_for(judgements: Array, rules: RuleSet) -> Judgement:
    """From `Judgement.packed`. An agent that an earlier release pickled has only the first."""
    row = 2 if rules.players < SEATS else int(rules.one_round)
    judge: Judgement = judgements[min(row, len(judgements) - 1)]
    return judge


@kernel
def _contract_worth(judge: Judgement, view: State, bidder: int, bid: int, tricks: float) -> float:
    """The seat's expected standing, if `bidder` plays `bid` and is expected to take `tricks`."""
    spread = judge.no_trump_spread if STRAIN[bid] == NO_TRUMP else judge.suit_spread
    spread = max(spread + judge.spread_per_trick * (tricks - _TYPICAL_TRICKS), 0.3)
    needed, value = LEVEL[bid] - view.rules.discard_tricks, value_of(view.rules, bid)
    me = view.viewer
    made = _chance((tricks - needed + 0.5) / spread)
    slam = _chance((tricks - HAND_SIZE + 0.5) / spread) if view.rules.slam else 0.0
    lost_if_made = HAND_SIZE - min(HAND_SIZE, max(needed, int(tricks + 0.5)))
    lost_if_set = HAND_SIZE - min(needed - 1, int(tricks))
    return (
        slam * standing(view, me, bidder, max(value, SLAM_VALUE), 0)
        + (made - slam) * standing(view, me, bidder, value, TRICK_VALUE * lost_if_made)
        + (1 - made) * standing(view, me, bidder, -value, TRICK_VALUE * lost_if_set)
    )


@inline
def _misere_worth(view: State, bidder: int, bid: int, safety: float) -> float:
    made, value, me = _chance(safety), value_of(view.rules, bid), view.viewer
    if_made = standing(view, me, bidder, value, 0)
    return made * if_made + (1 - made) * standing(view, me, bidder, -value, 0)


@inline
def bids_in(view: State, seat: int, strain: int) -> int:
    return int(view.calls[seat] & (_SIX_SPADES_TO_TEN_SPADES << strain))


@inline
def _heard(judge: Judgement, view: State, strain: int) -> float:
    """The tricks that the calls so far add to a contract of one's own."""
    me, partner = view.viewer, partner_of(view.rules, view.viewer)
    tricks = 0.0
    same, any_bid = bids_in(view, partner, strain), view.calls[partner] & _TRICK_BIDS
    if same:
        tricks = judge.partner_same
        tricks += judge.partner_same_per_level * (LEVEL[first_bit(same)] - LOWEST_LEVEL)
        tricks += judge.rebid * (bids_in(view, me, strain) != 0)
    elif any_bid:
        tricks = judge.partner_suit_for_no_trump if strain == NO_TRUMP else judge.partner_other
        if bids_in(view, partner, NO_TRUMP):
            tricks = judge.partner_no_trump
        tricks += judge.partner_other_per_level * (LEVEL[last_bit(any_bid)] - LOWEST_LEVEL)
    elif view.calls[partner]:
        tricks = judge.partner_passed
    for opponent in (clockwise(view.rules, me, 1), clockwise(view.rules, me, -1)):
        if bids_in(view, opponent, strain):
            tricks += judge.opponent_same
        elif view.calls[opponent] & _TRICK_BIDS:
            tricks += judge.opponent_other
        elif view.calls[opponent]:
            tricks += judge.opponent_passed
    return tricks


@inline
def _opponents_in(view: State) -> int:
    left = may_call_again(view, clockwise(view.rules, view.viewer, 1))
    return int(left) + int(may_call_again(view, clockwise(view.rules, view.viewer, -1)))


@inline
def _pass_worth(judge: Judgement, view: State) -> float:
    me = view.viewer
    bid = view.contract
    bidder = view.bidder
    partner = partner_of(view.rules, me)
    partner_is_in = may_call_again(view, partner)
    if bid == PASS:
        prospects = judge.wait_for_partner * partner_is_in
        prospects += judge.leave_to_opponent * _opponents_in(view)
        return standing(view, me, me, 0, 0) + _HUNDRED * prospects

    ours = bidder == partner
    if is_misere(bid):
        worth = _misere_worth(view, bidder, bid, judge.others_misere)
    else:
        strength = hand_tricks(judge, view.hands[me], STRAIN[bid]) - judge.average_hand
        height = LEVEL[bid] - LOWEST_LEVEL
        if ours:
            spare = judge.partner_spare + judge.partner_spare_per_level * height
            spare += judge.support * strength
        else:
            spare = judge.opponent_spare + judge.opponent_spare_per_level * height
            spare -= judge.defence * strength
        tricks = LEVEL[bid] - view.rules.discard_tricks + spare
        worth = _contract_worth(judge, view, bidder, bid, tricks)
    return worth if ours else _HUNDRED * judge.partner_may_compete * partner_is_in + worth


@kernel
def choose_call(judge: Judgement, view: State) -> int:
    legal = legal_calls(view)
    hand = view.hands[view.viewer]
    me = view.viewer
    # A high bid takes up room only while there are others to be shut out.
    shuts_out = _opponents_in(view) > 0 if view.rules.one_round else view.passes < 2
    best, best_worth = PASS, _pass_worth(judge, view)
    for strain in range(STRAINS):
        tricks = hand_tricks(judge, hand, strain) + _heard(judge, view, strain)
        reach = min(HIGHEST_LEVEL, int(tricks + view.rules.discard_tricks + _FURTHEST_SACRIFICE))
        for level in range(LOWEST_LEVEL, reach + 1):
            bid = bid_of(level, strain)
            if holds(legal, bid):
                worth = _contract_worth(judge, view, me, bid, tricks)
                worth += _HUNDRED * judge.pre_empt * (level - LOWEST_LEVEL) * shuts_out
                if worth > best_worth:
                    best, best_worth = bid, worth
    for bid in (MISERE, OPEN_MISERE):
        if holds(legal, bid):
            safety = misere_safety(judge, hand, pack_of(view.rules))
            safety -= judge.open_misere * (bid == OPEN_MISERE)
            worth = _misere_worth(view, me, bid, safety)
            if worth > best_worth:
                best, best_worth = bid, worth
    return best
