"""Scoring a hand and ending the match."""

from env500.engine.actions import PASS, is_misere
from env500.engine.cards import HAND_SIZE, KITTY_SIZE
from env500.engine.jit import inline, kernel
from env500.engine.packs import hand_size, tricks_needed
from env500.engine.rule_set import RuleSet
from env500.engine.seats import MOST_SIDES, NOBODY, side_after, side_count, side_of
from env500.engine.state import OVER, State
from env500.engine.values import value_of

TARGET = 500
SLAM_VALUE = 250
TRICK_VALUE = 10


@inline
def is_made(rules: RuleSet, contract: int, tricks: int) -> bool:
    if is_misere(contract):
        return tricks == 0
    return tricks >= tricks_needed(rules, contract)


@inline
def contract_points(rules: RuleSet, contract: int, tricks: int) -> int:
    """For the bidder's side, which took `tricks`."""
    value = value_of(rules, contract)
    if not is_made(rules, contract, tricks):
        value = -value
    elif rules.slam and tricks == hand_size(rules):
        value = max(value, SLAM_VALUE)
    return value


@inline
def trick_points(contract: int, tricks: int) -> int:
    """For defenders who took `tricks`, before any cap."""
    return 0 if is_misere(contract) else TRICK_VALUE * tricks


@inline
def capped(rules: RuleSet, score: int, points: int) -> int:
    """Those of some trick points that are really added to a score."""
    if not rules.defenders_cap:
        return points
    return max(0, min(points, rules.defenders_cap - score))


@inline
def winning_side(rules: RuleSet, bidders_score: int, defenders_score: int, made: bool) -> int:
    """After a hand: 1 if the bidder's side has won the match, -1 if a defender has, else 0.

    With three players, `defenders_score` is the higher of the two.
    """
    if bidders_score >= TARGET and (made or not rules.must_bid_to_win):
        return 1
    if defenders_score >= TARGET and not rules.must_bid_to_win:
        return -1
    # Defenders never lose points, so only the bidder's side can go out the back door.
    return -1 if rules.back_door and bidders_score <= -TARGET else 0


@inline
def _first_to_the_target(state: State, left: int, right: int) -> int:
    """Of two lone defenders who both reached it in this hand."""
    left_score = state.scores[left] - state.points[left]
    right_score = state.scores[right] - state.points[right]
    # Whoever takes a trick leads the next, and the last trick's taker is left as the leader.
    players = state.rules.players
    first_lead = state.move_count - HAND_SIZE * players
    if first_lead < KITTY_SIZE:  # an outcome table scored it, and does not know the order
        return left
    for lead in range(first_lead + players, state.move_count + 1, players):
        taker = state.movers[lead] if lead < state.move_count else state.leader
        left_score += TRICK_VALUE * (taker == left)
        right_score += TRICK_VALUE * (taker == right)
        if max(left_score, right_score) >= TARGET:
            break
    return left if left_score >= TARGET else right


@inline
def _leading_defender(state: State) -> int:
    """The defending side that wins the match, if one does."""
    left = side_after(state.rules, state.bidder, 1)
    right = side_after(state.rules, state.bidder, -1)
    both_are_home = min(state.scores[left], state.scores[right]) >= TARGET
    if left != right and both_are_home and not state.rules.must_bid_to_win:
        return _first_to_the_target(state, left, right)
    return left if state.scores[left] >= state.scores[right] else right


@kernel
def score_hand(state: State) -> None:
    state.phase = OVER
    state.seat = NOBODY
    if state.contract == PASS:
        return
    rules = state.rules
    bidders = side_of(rules, state.bidder)
    for side in range(side_count(rules)):
        if side == bidders:
            points = contract_points(rules, state.contract, state.tricks[side])
        else:
            points = trick_points(state.contract, state.tricks[side])
            points = capped(rules, state.scores[side], points)
        state.points[side] = points
        state.scores[side] += points
    defender, made = _leading_defender(state), state.points[bidders] > 0
    decided = winning_side(rules, state.scores[bidders], state.scores[defender], made)
    state.match_winner = NOBODY if decided == 0 else bidders if decided > 0 else defender


@inline
def margin(state: State, side: int) -> int:
    """A finished hand's points for a side, less the other side's or the mean of the other two."""
    own = int(state.points[side])
    others = state.points[0] + state.points[1] + state.points[2] - own
    return int(own - (others // 2 if state.rules.players == MOST_SIDES else others))


@inline
def conceded_to(rules: RuleSet, score: int, contract: int, tricks: int) -> int:
    """A defending side's points if the bidder takes `tricks`. Lone defenders share them evenly."""
    points = trick_points(contract, hand_size(rules) - tricks)
    return capped(rules, score, points // 2 if rules.players == MOST_SIDES else points)


@inline
def margin_from(state: State, side: int, bidder: int, contract: int, tricks: int) -> float:
    """The margin that a side would get on this hand, if `bidder` took `tricks` in `contract`."""
    rules, sides = state.rules, side_count(state.rules)
    own = total = 0
    for each in range(sides):
        if each == side_of(rules, bidder):
            points = contract_points(rules, contract, tricks)
        else:
            points = conceded_to(rules, state.scores[each] - state.points[each], contract, tricks)
        own += points * (each == side)
        total += points
    return own - (total - own) / (sides - 1)


@inline
def zero_sum(state: State, amount: float, is_paid: bool) -> float:
    """One side is paid an amount, and the other sides share the cost."""
    return amount if is_paid else -amount / (side_count(state.rules) - 1)
