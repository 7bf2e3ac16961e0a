"""Scoring a hand and ending the match."""

from env500.engine.actions import LEVEL, PASS, VALUE, is_misere
from env500.engine.cards import HAND_SIZE
from env500.engine.jit import inline, kernel
from env500.engine.seats import NOBODY, team_of
from env500.engine.state import OVER, RuleSet, State

TARGET = 500
SLAM_VALUE = 250
TRICK_VALUE = 10


@inline
def is_made(rules: RuleSet, contract: int, tricks: int) -> bool:
    if is_misere(contract):
        return tricks == 0
    return bool(tricks + rules.discard_tricks >= LEVEL[contract])


@inline
def hand_points(rules: RuleSet, contract: int, tricks: int) -> tuple[int, int]:
    """Points for the bidding team, which took `tricks`, and for the defenders."""
    value = int(VALUE[contract])
    if not is_made(rules, contract, tricks):
        value = -value
    elif rules.slam and tricks == HAND_SIZE:
        value = max(value, SLAM_VALUE)
    return value, 0 if is_misere(contract) else TRICK_VALUE * (HAND_SIZE - tricks)


@inline
def winning_side(rules: RuleSet, bidders_score: int, defenders_score: int, made: bool) -> int:
    """After a hand: 1 if the bidding team has won the match, -1 if the defenders have, else 0."""
    if bidders_score >= TARGET and (made or not rules.must_bid_to_win):
        return 1
    if defenders_score >= TARGET and not rules.must_bid_to_win:
        return -1
    # Defenders never lose points, so only the bidding team can go out the back door.
    return -1 if rules.back_door and bidders_score <= -TARGET else 0


@kernel
def score_hand(state: State) -> None:
    state.phase = OVER
    state.seat = NOBODY
    if state.contract == PASS:
        return
    bidders = team_of(state.bidder)
    defenders = 1 - bidders
    ours, theirs = hand_points(state.rules, state.contract, state.tricks[bidders])
    state.points[bidders] = ours
    state.points[defenders] = theirs
    state.scores[bidders] += ours
    state.scores[defenders] += theirs
    side = winning_side(state.rules, state.scores[bidders], state.scores[defenders], ours > 0)
    state.match_winner = NOBODY if side == 0 else bidders if side > 0 else defenders


@inline
def margin(state: State, team: int) -> int:
    """A finished hand's points for `team`, less the other team's."""
    return int(state.points[team] - state.points[1 - team])
