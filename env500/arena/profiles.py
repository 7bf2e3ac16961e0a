"""Why an agent wins or loses: its auctions, contracts and mistakes."""

import dataclasses
from typing import NamedTuple

import numpy as np

from env500.arena.regret import Regret
from env500.arena.schedule import Played
from env500.engine.actions import (
    CALLS,
    HIGHEST_LEVEL,
    LEVEL,
    LOWEST_LEVEL,
    MISERE,
    PASS,
    STRAIN,
    bid_of,
    is_misere,
)
from env500.engine.auction import legal_calls
from env500.engine.cards import holds
from env500.engine.contracts import column_of
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, local_copy
from env500.engine.scoring import margin, margin_from, winning_side
from env500.engine.seats import NOBODY, side_count, side_of
from env500.engine.state import State
from env500.engine.values import value_of
from env500.engine.views import call_count
from env500.game.notation import ACTIONS, STRAIN_NAMES

MISTAKES = ("bid too high", "bid too low", "wrong strain or seat", "should pass", "should bid")
_TOO_HIGH, _TOO_LOW, _WRONG_STRAIN, _SHOULD_PASS, _SHOULD_BID = range(len(MISTAKES))
_A, _B = range(2)

# An agent's counts are one row for each contract, PASS for throw-ins, with these columns.
_HANDS, _BID, _MADE, _POINTS, _SHORT, _UNDERBID, _FORGONE, _SET_OVER, _SAVES = range(9)
_FIRST_MISTAKE = _SAVES + 1
_COLUMNS = _FIRST_MISTAKE + len(MISTAKES)


class Contracts(NamedTuple):
    """Some of an agent's contracts."""

    hands: int
    make_rate: float
    points: float
    """Its mean margin on those hands."""


@dataclasses.dataclass(frozen=True)
class Profile:
    """How one agent bid. Rates are per hand and side, unless they say otherwise."""

    name: str
    hands: int
    throw_in_rate: float
    auction_rate: float
    """How often it won the auction."""
    make_rate: float
    """Per contract."""
    by_contract: dict[str, Contracts]
    by_level: dict[str, Contracts]
    by_strain: dict[str, Contracts]
    """With a line for `MISERE` and another for `OPEN_MISERE`."""
    tricks_short: float
    """Overbidding: the mean shortfall of its set contracts, misères aside."""
    underbid_rate: float
    """Per contract: made, where a higher level would have been made and scored more."""
    underbid_points: float
    """What that cost, per hand."""
    sacrifice_rate: float
    """It outbid the opponents and went down."""
    match_saving_rate: float
    """The same, where the opponents' bid was worth the match."""
    left_on_table: dict[str, float] | None
    """With outcome tables: points per hand that its best bid in hindsight would have added."""
    regret: Regret | None = None
    """With `regret=`: what better calls would have added, knowing only what each seat knew."""


def new_counts(agents: int) -> Array:
    return np.zeros((agents, CALLS, _COLUMNS), np.int64)


def add_counts(counts: Array, played: Played) -> None:
    """Add hands to the counts of agents A and B."""
    _count(played.hands, played.side, counts)
    if played.outcomes is not None:
        _count_mistakes(played.hands, played.side, played.outcomes, counts)


def profile(name: str, counts: Array, judged: bool, regret: Regret | None) -> Profile:
    total = counts.sum(axis=0).tolist()
    hands, contracts = total[_HANDS], total[_BID]

    def lines(groups: dict[str, Array]) -> dict[str, Contracts]:
        sums = {label: counts[rows].sum(axis=0).tolist() for label, rows in groups.items()}
        return {
            label: Contracts(row[_BID], row[_MADE] / row[_BID], row[_POINTS] / row[_BID])
            for label, row in sums.items()
            if row[_BID]
        }

    for_tricks = LEVEL > 0
    each = dict(zip(ACTIONS, np.eye(CALLS, dtype=bool), strict=False))
    strains = {name: for_tricks & (strain == STRAIN) for strain, name in enumerate(STRAIN_NAMES)}
    set_contracts = int((counts[for_tricks, _BID] - counts[for_tricks, _MADE]).sum())
    mistakes = {kind: total[_FIRST_MISTAKE + i] / hands for i, kind in enumerate(MISTAKES)}
    return Profile(
        name=name,
        hands=hands,
        throw_in_rate=int(counts[PASS, _HANDS]) / hands,
        auction_rate=contracts / hands,
        make_rate=total[_MADE] / max(1, contracts),
        by_contract=lines(each),
        by_level=lines(
            {str(n): np.equal(LEVEL, n) for n in range(LOWEST_LEVEL, HIGHEST_LEVEL + 1)}
        ),
        by_strain=lines(strains | {name: each[name] for name in ACTIONS[MISERE:CALLS]}),
        tricks_short=total[_SHORT] / max(1, set_contracts),
        underbid_rate=total[_UNDERBID] / max(1, contracts),
        underbid_points=total[_FORGONE] / hands,
        sacrifice_rate=total[_SET_OVER] / hands,
        match_saving_rate=total[_SAVES] / hands,
        left_on_table=mistakes if judged else None,
        regret=regret,
    )


@inline
def _rivals_bid(hand: State, side: int) -> tuple[int, int]:
    """The highest bid of any other side, and its seat."""
    for move in range(call_count(hand) - 1, -1, -1):
        if side_of(hand.rules, hand.movers[move]) != side and hand.moves[move] != PASS:
            return int(hand.moves[move]), int(hand.movers[move])
    return PASS, NOBODY


@inline
def _score_before(hand: State, side: int) -> int:
    return int(hand.scores[side] - hand.points[side])


@batch_kernel
def _count(hands: Array, sides_of_a: Array, counts: Array) -> None:
    for row in range(len(hands)):
        hand = hands[row]
        rules, contract = hand.rules, hand.contract
        counts[_A, contract, _HANDS] += 1
        counts[_B, contract, _HANDS] += side_count(rules) - 1
        if contract == PASS:
            continue
        side = side_of(rules, hand.bidder)
        line, points = counts[_A if side == sides_of_a[row] else _B, contract], hand.points[side]
        line[_BID] += 1
        line[_MADE] += points > 0
        line[_POINTS] += margin(hand, side)
        if not is_misere(contract):
            reached = min(hand.tricks[side] + rules.discard_tricks, HIGHEST_LEVEL)
            line[_SHORT] += max(0, LEVEL[contract] - reached)
            if points > 0 and value_of(rules, bid_of(reached, STRAIN[contract])) > points:
                line[_UNDERBID] += 1
                line[_FORGONE] += value_of(rules, bid_of(reached, STRAIN[contract])) - points
        rival, rival_seat = _rivals_bid(hand, side)
        if points < 0 and rival != PASS:
            line[_SET_OVER] += 1
            theirs = _score_before(hand, side_of(rules, rival_seat)) + value_of(rules, rival)
            line[_SAVES] += winning_side(rules, theirs, _score_before(hand, side), True) > 0


@inline
def _table_margin(hand: State, outcomes: Array, bid: int, seat: int, side: int) -> int:
    if bid == PASS:
        return 0
    return round(margin_from(hand, side, seat, bid, outcomes[seat, column_of(bid)]))


@kernel
def _add_mistakes(hand: State, outcomes: Array, side: int, costs: Array) -> None:
    """Share out what a side's best bid would have added, given the opponents' highest.

    The contract is put right step by step: its level, then bidding at all, then strain and seat.
    """
    actual = _table_margin(hand, outcomes, hand.contract, hand.bidder, side)
    rival, rival_seat = _rivals_bid(hand, side)
    auction = local_copy(hand)
    auction.contract = rival
    best = actual
    best_level = actual
    level_fault = _TOO_HIGH
    for bid in range(PASS + 1, CALLS):
        if not holds(legal_calls(auction), bid):
            continue
        for seat in range(side, hand.rules.players, side_count(hand.rules)):
            result = _table_margin(hand, outcomes, bid, seat, side)
            best = max(best, result)
            only_the_level = seat == hand.bidder and column_of(bid) == column_of(hand.contract)
            if only_the_level and result > best_level:
                best_level, level_fault = result, _TOO_HIGH if bid < hand.contract else _TOO_LOW
    if hand.contract == PASS or side_of(hand.rules, hand.bidder) != side:
        costs[_SHOULD_BID] += best - actual
        return
    or_passing = max(best_level, _table_margin(hand, outcomes, rival, rival_seat, side))
    costs[level_fault] += best_level - actual
    costs[_SHOULD_PASS] += or_passing - best_level
    costs[_WRONG_STRAIN] += max(0, best - or_passing)


@batch_kernel
def _count_mistakes(hands: Array, sides_of_a: Array, outcomes: Array, counts: Array) -> None:
    for row in range(len(hands)):
        for side in range(side_count(hands[row].rules)):
            costs = counts[
                _A if side == sides_of_a[row] else _B, hands[row].contract, _FIRST_MISTAKE:
            ]
            _add_mistakes(hands[row], outcomes[row], side, costs)
