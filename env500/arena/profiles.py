"""Why an agent wins or loses: its auctions, contracts and sacrifices."""

import dataclasses
from typing import NamedTuple

import numpy as np

from env500.arena.regret import Regret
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
from env500.engine.auction import is_inkle
from env500.engine.cards import holds
from env500.engine.jit import batch_kernel, inline
from env500.engine.native import Array
from env500.engine.packs import calls_of, tricks_needed
from env500.engine.scoring import margin, winning_side
from env500.engine.seats import NOBODY, side_count, side_of
from env500.engine.state import State
from env500.engine.values import value_of
from env500.engine.views import call_count
from env500.game.notation import ACTIONS, STRAIN_NAMES

_A, _B = range(2)

# An agent's counts are one row for each contract, PASS for throw-ins, with these columns.
_COLUMNS = 11
_HANDS, _BID, _MADE, _POINTS, _SHORT, _UNDERBID, _FORGONE, _SET_OVER, _SAVES = range(9)
_COULD_OPEN, _SPOKE = range(9, _COLUMNS)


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
    regret: Regret | None = None
    """With `regret=`: what better calls would have added, knowing only what each seat knew."""


class Openings(NamedTuple):
    """Numbers of an agent's hands."""

    hands: int
    thrown_in: int
    chances: int
    """It had a turn before anyone had bid."""
    bids: int
    """It made any bid."""


def openings(counts: Array) -> Openings:
    total = counts.sum(axis=0).tolist()
    return Openings(total[_HANDS], int(counts[PASS, _HANDS]), total[_COULD_OPEN], total[_SPOKE])


def new_counts(agents: int) -> Array:
    return np.zeros((agents, CALLS, _COLUMNS), np.int64)


def profile(name: str, counts: Array, regret: Regret | None) -> Profile:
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


@inline
def _count_calls(hand: State, forced_calls: int, side_of_a: int, counts: Array) -> None:
    could_open = spoke = 0  # a bit for each side
    is_open = True
    for move in range(call_count(hand)):
        is_bid = hand.moves[move] != PASS
        if move >= forced_calls or hand.hand_number > 0:
            could_open |= int(is_open) << side_of(hand.rules, hand.movers[move])
            spoke |= int(is_bid) << side_of(hand.rules, hand.movers[move])
        is_open &= not is_bid
    for side in range(side_count(hand.rules)):
        line = counts[_A if side == side_of_a else _B, hand.contract]
        line[_COULD_OPEN] += (could_open >> side) & 1
        line[_SPOKE] += (spoke >> side) & 1


@batch_kernel
def count_hands(hands: Array, sides_of_a: Array, forced_calls: int, counts: Array) -> None:
    """Add finished hands to the counts of agents A and B. A scenario's calls are neither's."""
    for row in range(len(hands)):
        hand = hands[row]
        rules, contract = hand.rules, hand.contract
        counts[_A, contract, _HANDS] += 1
        counts[_B, contract, _HANDS] += side_count(rules) - 1
        _count_calls(hand, forced_calls, sides_of_a[row], counts)
        if contract == PASS:
            continue
        side = side_of(rules, hand.bidder)
        line, points = counts[_A if side == sides_of_a[row] else _B, contract], hand.points[side]
        line[_BID] += 1
        line[_MADE] += points > 0
        line[_POINTS] += margin(hand, side)
        if not is_misere(contract):
            spare = hand.tricks[side] - tricks_needed(rules, contract)
            line[_SHORT] += max(0, -spare)
            best = bid_of(min(LEVEL[contract] + spare, HIGHEST_LEVEL), STRAIN[contract])
            if points > 0 and holds(calls_of(rules), best) and value_of(rules, best) > points:
                line[_UNDERBID] += 1
                line[_FORGONE] += value_of(rules, best) - points
        rival, rival_seat = _rivals_bid(hand, side)
        if points < 0 and rival != PASS and not is_inkle(rules, rival):
            line[_SET_OVER] += 1
            theirs = _score_before(hand, side_of(rules, rival_seat)) + value_of(rules, rival)
            line[_SAVES] += winning_side(rules, theirs, _score_before(hand, side), True) > 0
