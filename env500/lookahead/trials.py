"""Trying plans on the same sampled deals, with the deals spent on those that are close."""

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
_BIG_SWING = (300.0, 0.3)  # by goal. One is imagined, or a run of ties would look like certainty.
_FIRST_ROUND, _LONGEST_ROUND = 32, 1024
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


class Race:
    """Plans are dropped once they trail the leader by `errors` standard errors.

    `results` is as that function gives them, with NaN on the deals that a plan did not reach.
    """

    def __init__(
        self,
        view: View,
        deals: Array,
        plans: Sequence[Plan],
        player: Agent,
        goal: int,
        errors: float,
        fewest: int,
        kept: Sequence[int] = (),
    ) -> None:
        self.plans, self._goal = plans, goal
        self.results = np.full((3, len(plans), len(deals)), np.nan)
        running, done = np.arange(len(plans)), 0
        while done < len(deals):
            stop = min(len(deals), done + min(max(done, _FIRST_ROUND), _LONGEST_ROUND))
            tried = [plans[index] for index in running.tolist()]
            self.results[:, running, done:stop] = results(view, deals[done:stop], tried, player)
            done = stop
            values = self.results[goal, running, :done]
            order = np.argsort(-values.mean(axis=1), kind="stable")
            self.leader = int(running[order[0]])
            gaps = values[order[0]] - values[order]
            stays = gaps.mean(axis=1) <= errors * _errors(gaps, _BIG_SWING[goal])
            stays[:fewest] = True
            running = np.union1d(running[order[stays]], kept).astype(np.int64)
            if len(running) == 1 and len(plans) > 1:
                break

    def deals_of(self, plan: int) -> int:
        return int(np.count_nonzero(~np.isnan(self.results[POINTS, plan])))

    def gain(self, plan: int, over: int) -> Estimate:
        """On the deals that both reached."""
        gaps = self.results[self._goal, plan] - self.results[self._goal, over]
        gaps = gaps[None, ~np.isnan(gaps)]
        return Estimate(float(gaps.mean()), float(_errors(gaps, _BIG_SWING[self._goal])[0]))

    def value(self, plan: int, measure: int) -> Estimate:
        """The leader's mean on all its deals, plus the plan's gain on those that they share."""
        own, shared = self.results[measure, plan], self.deals_of(plan)
        leaders = self.results[measure, self.leader, : self.deals_of(self.leader)]
        gaps = own[:shared] - leaders[:shared]
        spread = (leaders.var() + _BIG_SWING[measure] ** 2 / len(leaders)) / len(leaders)
        spread += gaps.var() / shared
        spread += 2 * np.mean((gaps - gaps.mean()) * leaders[:shared]) / len(leaders)
        error = math.sqrt(max(0, spread) * shared / (shared - 1)) if shared > 1 else math.inf
        return Estimate(float(leaders.mean() + gaps.mean()), error)


def standard_errors(values: Array, populations: int) -> float:
    """How many make a 95% interval for the mean of values from these populations in turn.

    After a rare move, whole populations can settle on different readings of it. Where their means
    differ by more than chance, each counts as one sample.
    """
    from scipy.special import chdtri, stdtrit  # the quantiles of chi-squared and Student's t

    values = values[~np.isnan(values)]
    populations = min(populations, len(values))
    rounds, freedom = len(values) // populations, populations - 1
    means = values[: rounds * populations].reshape(rounds, populations).mean(axis=0)
    excess = rounds * means.var(ddof=1) / max(values.var(ddof=1), 1e-12)
    if excess * freedom > chdtri(freedom, _BY_CHANCE):
        return float(stdtrit(freedom, 0.975)) * math.sqrt(excess)
    return float(stdtrit(len(values) - 1, 0.975)) * math.sqrt(max(1.0, excess))


def _errors(gaps: Array, swing: float) -> Array:
    deals = gaps.shape[1]
    errors: Array = np.sqrt((gaps.var(axis=1) + swing**2 / deals) / deals)
    return errors


@batch_kernel
def _read_all(hands: Array, side: int, found: Array) -> None:
    for row in range(len(hands)):
        hand = hands[row]
        found[POINTS, row] = margin(hand, side)
        found[MADE, row] = (
            hand.contract != PASS and hand.points[side_of(hand.rules, hand.bidder)] > 0
        )
