"""How the match looks to a seat after a hand: what our bidders and searchers try to raise."""

import math

from env500.engine.cards import HAND_SIZE
from env500.engine.jit import inline, kernel
from env500.engine.scoring import capped, contract_points, trick_points, winning_side
from env500.engine.seats import NOBODY, SEATS, clockwise, side_after, side_of
from env500.engine.state import State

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
    if view.rules.players == SEATS:
        return _of_teams(view, seat, bidder, points, conceded)
    return _of_three(view, seat, bidder, points, conceded)


@inline
def standing_now(state: State, seat: int) -> float:
    """The same, once a hand has been scored."""
    rules, side = state.rules, side_of(state.rules, seat)
    if state.match_winner != NOBODY:
        won = 1.0 if rules.players == SEATS else _WON_AMONG_THREE
        return won if state.match_winner == side else _LOST
    own, left = state.scores[side], state.scores[side_after(rules, seat, 1)]
    if rules.players == SEATS:
        return squash((own - left) / LEAD_SCALE)
    return _among_three(own, left, state.scores[side_after(rules, seat, -1)])


@inline
def standing_with(view: State, seat: int, bidder: int, contract: int, tricks: int) -> float:
    """The same, if `bidder` took `tricks` in `contract`."""
    points = contract_points(view.rules, contract, tricks)
    return standing(view, seat, bidder, points, trick_points(contract, HAND_SIZE - tricks))
