"""Bidding: estimate each contract's tricks, and call whatever does most for the match.

A seat's standing is how the match looks to it after a hand.
"""

import math

from env500.agents.players.rules.judgement import Judgement
from env500.agents.players.rules.misere import suit_danger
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
from env500.engine.auction import SIXES, is_inkle, is_winners_call, legal_calls, may_call_again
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
from env500.engine.jit import inline, kernel
from env500.engine.native import Array, count, first_bit, last_bit
from env500.engine.packs import hand_size, pack_of
from env500.engine.rule_set import RuleSet
from env500.engine.scoring import (
    SLAM_VALUE,
    TRICK_VALUE,
    capped,
    contract_points,
    trick_points,
    winning_side,
)
from env500.engine.seats import (
    MOST_SIDES,
    NOBODY,
    SEATS,
    clockwise,
    partner_of,
    side_after,
    side_of,
)
from env500.engine.state import State
from env500.engine.values import value_of

LEAD_SCALE = 600.0  # a lead of this many points is worth about 85% of the match
_SCALE_AMONG_THREE = 400.0  # so that 100 points from level are worth as much as with four
_WON_AMONG_THREE, _LOST = 2.0, -1.0


@inline
def squash(x: float) -> float:
    return x / math.sqrt(1 + x * x)


@inline
def _among_three(own: int, one: int, other: int) -> float:
    rivals = math.exp((one - own) / _SCALE_AMONG_THREE) + math.exp(
        (other - own) / _SCALE_AMONG_THREE
    )
    return _LOST + (_WON_AMONG_THREE - _LOST) / (1 + rivals)


@inline
def _of_teams(view: State, seat: int, bidder: int, points: int, conceded: int) -> float:
    team = side_of(view.rules, bidder)
    ours, theirs = view.scores[team] + points, view.scores[1 - team]
    theirs += capped(view.rules, theirs, conceded)
    decided = winning_side(view.rules, ours, theirs, points > 0)
    for_bidder = float(decided) if decided else squash((ours - theirs) / LEAD_SCALE)
    return for_bidder if side_of(view.rules, seat) == team else -for_bidder


@kernel
def _of_three(view: State, seat: int, bidder: int, points: int, conceded: int) -> float:
    rules = view.rules
    left, right = clockwise(rules, bidder, 1), clockwise(rules, bidder, -1)
    bidders = view.scores[bidder] + points
    lefts = view.scores[left] + capped(rules, view.scores[left], conceded // 2)
    rights = view.scores[right] + capped(rules, view.scores[right], conceded // 2)
    decided = winning_side(rules, bidders, max(lefts, rights), points > 0)
    if decided:
        winner = bidder if decided > 0 else left if lefts >= rights else right
        return _WON_AMONG_THREE if winner == seat else _LOST
    if seat == bidder:
        return _among_three(bidders, lefts, rights)
    return _among_three(
        lefts if seat == left else rights, bidders, rights if seat == left else lefts
    )


@inline
def standing(view: State, seat: int, bidder: int, points: int, conceded: int) -> float:
    """If `bidder` scored `points`, and gave up `conceded` in tricks. It is 0 in a level match.

    Two lone defenders are taken to share their tricks evenly.
    """
    if view.rules.players != MOST_SIDES:
        return _of_teams(view, seat, bidder, points, conceded)
    return _of_three(view, seat, bidder, points, conceded)


@inline
def standing_now(state: State, seat: int) -> float:
    """The same, once a hand has been scored."""
    rules, side = state.rules, side_of(state.rules, seat)
    if state.match_winner != NOBODY:
        won = 1.0 if rules.players != MOST_SIDES else _WON_AMONG_THREE
        return won if state.match_winner == side else _LOST
    own, left = state.scores[side], state.scores[side_after(rules, seat, 1)]
    if rules.players != MOST_SIDES:
        return squash((own - left) / LEAD_SCALE)
    return _among_three(own, left, state.scores[side_after(rules, seat, -1)])


@inline
def standing_with(view: State, seat: int, bidder: int, contract: int, tricks: int) -> float:
    """The same, if `bidder` took `tricks` in `contract`."""
    points = contract_points(view.rules, contract, tricks)
    conceded = trick_points(contract, hand_size(view.rules) - tricks)
    return standing(view, seat, bidder, points, conceded)


_RUFFING_LENGTH = 4
_JOKER_AND_BOWERS = 3


@inline
def has_top(hand: int, trump: int, suit: int, depth: int) -> bool:
    """Whether the hand holds the suit's highest card (depth 0), its second, and so on."""
    return holds(hand, BY_DEPTH[trump, suit, depth])


@kernel
def hand_tricks(judge: Judgement, hand: int, strain: int) -> float:
    """The tricks that the hand's side should take, if it wins the auction in this strain."""
    return (
        _no_trump_tricks(judge, hand) if strain == NO_TRUMP else _suit_tricks(judge, hand, strain)
    )


@inline
def _suit_tricks(judge: Judgement, hand: int, trump: int) -> float:
    length = count(hand & trumps(trump))
    tricks = judge.suit_base + judge.trump * length
    tricks += judge.joker * has_top(hand, trump, trump, 0)
    tricks += judge.right_bower * has_top(hand, trump, trump, 1)
    tricks += judge.left_bower * has_top(hand, trump, trump, 2)
    tricks += judge.trump_ace * has_top(hand, trump, trump, 3)
    tricks += judge.trump_king * has_top(hand, trump, trump, 4)
    tops = 0
    for depth in range(_JOKER_AND_BOWERS):
        tops += has_top(hand, trump, trump, depth)
    tricks += judge.solid_trumps * max(0, tops - 1)
    for suit in range(SUITS):
        if suit != trump:
            cards = count(hand & suit_cards(trump, suit))
            ace, king = has_top(hand, trump, suit, 0), has_top(hand, trump, suit, 1)
            tricks += judge.side_ace * ace + judge.side_king * (king & (cards > 1))
            tricks += judge.touching_honour * (king & (ace | has_top(hand, trump, suit, 2)))
            tricks += judge.side_length * max(0, cards - 2)
            tricks += judge.void * ((cards == 0) & (length >= _RUFFING_LENGTH))
    return tricks


@inline
def _no_trump_tricks(judge: Judgement, hand: int) -> float:
    tricks = judge.no_trump_base + judge.no_trump_joker * holds(hand, JOKER)
    for suit in range(SUITS):
        cards = count(hand & suit_cards(NO_TRUMP, suit))
        ace = has_top(hand, NO_TRUMP, suit, 0)
        king = has_top(hand, NO_TRUMP, suit, 1) & (cards > 1)
        queen = has_top(hand, NO_TRUMP, suit, 2) & (cards > 2)
        tricks += judge.no_trump_ace * ace + judge.no_trump_king * king
        tricks += judge.no_trump_queen * queen + judge.no_trump_touching * (king & (ace | queen))
        tricks += judge.no_trump_length * max(0, cards - 3) * (ace + king + queen) / 2
        tricks += judge.unstopped_suit * (not (ace | king | queen))
    return tricks


@kernel
def misere_safety(judge: Judgement, hand: int, pack: int) -> float:
    """Above zero when misère is more likely to be made than not."""
    danger = 0.0
    for suit in range(SUITS):
        danger += suit_danger(hand & suit_cards(NO_TRUMP, suit), pack & ~hand)
    return (
        judge.misere_base - judge.misere_danger * danger - judge.misere_joker * holds(hand, JOKER)
    )


_HUNDRED = 100 / LEAD_SCALE
_FURTHEST_SACRIFICE = 2.0  # in tricks
_TYPICAL_TRICKS = 7
_WITHOUT_SIXES = 0.2  # the share of a pass's prospects that is left. It was fitted in the arena.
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


@inline
def _may_yet_contract(view: State, seat: int) -> bool:
    """With nothing above an inkle bid so far. Its bidder needs a call that is sure to come."""
    if seat == view.bidder:
        return view.rules.winner_may_raise
    return may_call_again(view, seat)


@inline
def _no_contract_worth(judge: Judgement, view: State) -> float:
    """With inkles: the worth of leaving it to the others to bid seven, or the hand is thrown in."""
    rules, me = view.rules, view.viewer
    prospects = judge.wait_for_partner * _may_yet_contract(view, partner_of(rules, me))
    for steps in (1, -1):
        prospects += judge.leave_to_opponent * _may_yet_contract(view, clockwise(rules, me, steps))
    return standing(view, me, me, 0, 0) + _HUNDRED * _WITHOUT_SIXES * prospects


@inline
def _own_tricks(judge: Judgement, view: State, strain: int) -> float:
    return hand_tricks(judge, view.hands[view.viewer], strain) + _heard(judge, view, strain)


@inline
def _own_misere_worth(judge: Judgement, view: State, bid: int) -> float:
    safety = misere_safety(judge, view.hands[view.viewer], pack_of(view.rules))
    return _misere_worth(view, view.viewer, bid, safety - judge.open_misere * (bid == OPEN_MISERE))


@inline
def _own_contract_worth(judge: Judgement, view: State) -> float:
    bid = view.contract
    if is_misere(bid):
        return _own_misere_worth(judge, view, bid)
    return _contract_worth(judge, view, view.viewer, bid, _own_tricks(judge, view, STRAIN[bid]))


@kernel
def choose_call(judge: Judgement, view: State) -> int:
    rules, legal = view.rules, legal_calls(view)
    to_beat = (
        _own_contract_worth(judge, view) if is_winners_call(view) else _pass_worth(judge, view)
    )
    call = _best_call(judge, view, legal, to_beat)
    if not (rules.inkles and (view.contract == PASS or is_inkle(rules, view.contract))):
        return call
    # A six shows what it always does, but a hand that is worth a contract cannot stop at one.
    for_a_contract = _best_call(judge, view, legal & ~SIXES, _no_contract_worth(judge, view))
    can_wait = for_a_contract == PASS or rules.winner_may_raise
    return call if is_inkle(rules, call) and can_wait else for_a_contract


@kernel
def _best_call(judge: Judgement, view: State, legal: int, pass_worth: float) -> int:
    me = view.viewer
    # A high bid takes up room only while there are others to be shut out.
    shuts_out = _opponents_in(view) > 0 if view.rules.one_round else view.passes < 2
    best, best_worth = PASS, pass_worth
    for strain in range(STRAINS):
        tricks = _own_tricks(judge, view, strain)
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
            worth = _own_misere_worth(judge, view, bid)
            if worth > best_worth:
                best, best_worth = bid, worth
    return best
