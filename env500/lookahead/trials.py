"""What plans come to on sampled deals, and how sure that is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from env500.agents.base import Agent
from env500.agents.seating import Seating
from env500.engine.actions import PASS
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.scoring import margin
from env500.engine.seats import side_of
from env500.game.view import View
from env500.lookahead.odds import chances, usual_odds
from env500.lookahead.plans import Plan, try_on_each

GOALS = ("points", "match")
POINTS, MATCH, MADE = range(3)
_BY_CHANCE = 0.1


class Estimate(NamedTuple):
    mean: float
    error: float


def results(view: View, deals: Array, plans: Sequence[Plan], player: Agent) -> Array:
    """By plan and deal, once `player` has finished the hand at every seat: the seat's POINTS of
    margin, its chance in the MATCH, and whether the contract was MADE."""
    rules = view.rules
    hands = try_on_each(deals, plans, Seating.of(player, rules))
    found = np.empty((3, len(hands)))
    _read_all(hands, view.team, found)
    scores, winners = hands["scores"][:, : rules.sides], hands["match_winner"]
    found[MATCH] = chances(usual_odds(rules), scores, winners)[:, view.team]
    return found.reshape(3, len(plans), len(deals))


def standard_errors(values: Array, populations: int, are_related: bool = False) -> float:
    """How many make a 95% interval for the mean of values from these populations in turn.

    After a rare move, whole populations can settle on different readings of it. Each counts as one
    sample where their means differ by more than chance, or where its deals `are_related`.
    """
    from scipy.special import chdtri, stdtrit  # the quantiles of chi-squared and Student's t

    values = values[~np.isnan(values)]
    populations = min(populations, len(values))
    rounds, freedom = len(values) // populations, populations - 1
    means = values[: rounds * populations].reshape(rounds, populations).mean(axis=0)
    excess = rounds * means.var(ddof=1) / max(values.var(ddof=1), 1e-12)
    if not (are_related or excess * freedom > chdtri(freedom, _BY_CHANCE)):
        freedom = len(values) - 1
    return float(stdtrit(freedom, 0.975)) * math.sqrt(max(1.0, excess))


@batch_kernel
def _read_all(hands: Array, side: int, found: Array) -> None:
    for row in range(len(hands)):
        hand = hands[row]
        found[POINTS, row] = margin(hand, side)
        found[MADE, row] = (
            hand.contract != PASS and hand.points[side_of(hand.rules, hand.bidder)] > 0
        )
