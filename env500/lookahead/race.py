"""The one search: start from an adviser's policy, and leave it as far as the evidence carries.

Plans race on deals that fit what the seat knows. The adviser's chances are a prior, and each round
of deals adds evidence. Advice, the coach, regret and the agents that search differ in `Budget`.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from env500.agents.base import Agent
from env500.agents.players.rules.player import rules_player
from env500.engine.actions import FIRST_BID, MISERE, STRAIN
from env500.engine.native import Array
from env500.game.view import View
from env500.lookahead.plans import Plan
from env500.lookahead.trials import MATCH, POINTS, Estimate, results

MATCH_POINTS = 1000  # what winning a match is worth over losing it
_BIG_SWING = 150.0  # points. One is imagined, or a run of ties would look like certainty.
_NAT = 20.0  # points that an adviser is taken to mean by a nat
_MOST_DOUBT = 28.0  # points. A network is sure of itself where it has never been.
_MOST_SURPRISE, _WITHOUT_CHANCES = 7.0, 3.0  # nats: from a policy, and from a bare move
_LEAST_ERROR = 5.0  # points, in the adviser's estimate of the gap between two plans
_ENDING = 3  # cards, with which playouts are so cheap that the adviser hardly counts
_PLAIN_FAVOURITES, _FAVOURED_AT = 2, 1.5  # standard errors ahead of the adviser's own plan
_FIRST_ROUND, _LONGEST_ROUND = 32, 1024
_STRAIN_OF = np.r_[-1, STRAIN[FIRST_BID:MISERE], -2, -2]  # with the pass and the misères apart


class Budget(NamedTuple):
    dropped_at: float
    """Standard errors behind the best."""
    plans: int | None = None
    """Try only so many of the adviser's likeliest, and what plain playouts favour."""
    moves: float = math.inf
    """The most to play out."""
    negligible: float = 0.0
    """Points. A plan that could gain no more is dropped."""
    fewest: int = 1
    """So many plans stay to the end."""
    anchor: float = 0.0
    """Points that a call pays for each nat of the adviser's surprise, however sure its gain.
    Without it, search favours calls that mislead the model and would mislead nobody else."""


class _Doubt(NamedTuple):
    """How far the adviser and the samples are trusted in one phase, as measured in self-play."""

    error: float
    """The adviser's error in a gap, as a share of how much that gap varies from deal to deal."""
    related: float
    """Deals of one population are related, so their mean varies this many times more."""


_DOUBT = {"bid": _Doubt(0.1, 1.2), "discard": _Doubt(0.13, 1.5), "play": _Doubt(0.17, 3.0)}


def in_rounds(deals: Array) -> Iterator[Array]:
    """Short rounds first, while there are many plans."""
    done = 0
    while done < len(deals):
        size = min(max(done, _FIRST_ROUND), _LONGEST_ROUND)
        yield deals[done : done + size]
        done += size


def surprises(plans: Sequence[Plan], chances: Array) -> Array:
    """For each plan, the nats by which an adviser's chances favour it less than the first."""
    if np.count_nonzero(chances) == 1:
        return _WITHOUT_CHANCES * np.sign(np.arange(len(plans)))
    logs = np.log(np.maximum(chances, 1e-300))
    favour = np.array([logs[list(plan)].sum() for plan in plans])
    found: Array = np.clip(favour[0] - favour, 0, _MOST_SURPRISE)
    return found


class Race:
    """Plans on the same deals. The first is the adviser's own.

    Args:
        surprise: as `surprises` gives it.
        player: finishes the hand at every seat.
        match_share: of a plan's worth, the share that is the match. The rest is the margin.
        kept: plans that are tried on every deal.
    """

    def __init__(
        self,
        view: View,
        plans: Sequence[Plan],
        surprise: Array,
        player: Agent,
        match_share: float,
        budget: Budget,
        kept: Sequence[int] = (),
    ) -> None:
        self.plans, self.leader = plans, 0
        self.results = np.empty((3, len(plans), 0))
        """As that function gives them, with NaN on the deals that a plan did not reach."""
        self.view, self._player, self._match_share = view, player, match_share
        self._budget, self._kept = budget, np.array(kept, np.int64)
        self._is_ending = view.phase == "play" and len(view.hand) <= _ENDING
        self._priors = -np.minimum(
            _NAT * surprise, _LEAST_ERROR if self._is_ending else _MOST_DOUBT
        )
        self._costs = np.zeros(len(plans))
        if view.bidding:
            self._costs = budget.anchor * _misleading(plans, surprise)

    def run(self, rounds: Iterable[Array]) -> int:
        """Which plan is best. It takes no more rounds of deals than it needs."""
        view, budget = self.view, self._budget
        running, moves = None, 0
        for deals in rounds:
            running = self._starters(deals) if running is None else running
            if len(running) == 1 and not len(self._kept):
                break
            found = np.full((3, len(self.plans), len(deals)), np.nan)
            tried = [self.plans[plan] for plan in running.tolist()]
            found[:, running] = results(view, deals, tried, self._player)
            self.results = np.concatenate([self.results, found], axis=2)
            running = self._survivors(running)
            moves += len(deals) * len(tried) * len(view.hand) * view.players
            if moves >= budget.moves or len(running) == 1 < len(self.plans):
                break
        return self.leader

    def _starters(self, deals: Array) -> Array:
        count, everyone = self._budget.plans, np.arange(len(self.plans))
        if count is None or self._is_ending:
            return everyone
        likeliest = np.argsort(-self._priors, kind="stable")[:count]
        starters = np.union1d(likeliest[self._priors[likeliest] > -_MOST_DOUBT], self._kept)
        if len(starters) == len(everyone):
            return everyone
        # These playouts cost almost nothing, and know nothing of what a network has met.
        plain = self._worth(results(self.view, deals, self.plans, rules_player()))
        gaps = plain - plain[0]
        gains = gaps.mean(axis=1)
        favoured = np.flatnonzero(gains > _FAVOURED_AT * np.sqrt(_noise(gaps)))
        best = favoured[np.argsort(-gains[favoured], kind="stable")[:_PLAIN_FAVOURITES]]
        return np.union1d(starters, best)

    def _worth(self, found: Array) -> Array:
        share = self._match_share
        worth: Array = (1 - share) * found[POINTS] + share * MATCH_POINTS * found[MATCH]
        return worth

    def _weigh(self, plans: Array, deals: int) -> tuple[Array, Array]:
        """Each plan's gain on each, by prior and evidence together, and its standard error."""
        doubt, priors = _DOUBT[self.view.phase], self._priors[plans]
        values = self._worth(self.results[:, plans, :deals]) - self._costs[plans, None]
        gaps = values[:, None] - values[None]
        noise = _noise(gaps, doubt.related)
        error = _LEAST_ERROR**2 + doubt.error**2 * gaps.var(axis=2)
        trust = error / (error + noise)
        gains = trust * gaps.mean(axis=2) + (1 - trust) * (priors[:, None] - priors[None])
        return gains, np.sqrt(trust * noise)

    def _survivors(self, running: Array) -> Array:
        gains, errors = self._weigh(running, self.results.shape[2])
        best = int(gains.min(axis=1).argmax())
        self.leader = int(running[best])
        stays = self._budget.dropped_at * errors[best] - gains[best] > self._budget.negligible
        stays[np.argsort(gains[best], kind="stable")[: self._budget.fewest]] = stays[best] = True
        return np.union1d(running[stays], self._kept)

    def shortfall(self, plan: int) -> float:
        """How far a plan trails the leader in points, by the evidence and what its call pays."""
        both = [self.leader, plan]
        values = self._worth(self.results[:, both, : self.deals_of(plan)])
        leaders, own = values.mean(axis=1) - self._costs[both]
        return float(leaders - own)

    def deals_of(self, plan: int) -> int:
        return int(np.count_nonzero(~np.isnan(self.results[POINTS, plan])))

    def gain(self, plan: int, over: int, measure: int) -> Estimate:
        """By the evidence alone, on the deals that both reached."""
        scale = MATCH_POINTS if measure == MATCH else 1
        gaps = self.results[measure, plan] - self.results[measure, over]
        gaps = gaps[~np.isnan(gaps)]
        return Estimate(float(gaps.mean()), math.sqrt(_noise(scale * gaps)) / scale)

    def value(self, plan: int) -> Estimate:
        """In points: the leader's mean on all its deals, plus the plan's gain on those shared."""
        own, shared = self.results[POINTS, plan], self.deals_of(plan)
        leaders = self.results[POINTS, self.leader]
        gaps = own[:shared] - leaders[:shared]
        spread = _noise(leaders) + gaps.var() / shared
        spread += 2 * np.mean((gaps - gaps.mean()) * leaders[:shared]) / len(leaders)
        error = math.sqrt(max(0, spread) * shared / (shared - 1)) if shared > 1 else math.inf
        return Estimate(float(leaders.mean() + gaps.mean()), error)


def _misleading(calls: Sequence[Plan], surprise: Array) -> Array:
    """Half is the surprise of the strain, since another level in it still tells the truth."""
    strains = np.array([_STRAIN_OF[call] for (call,) in calls])
    in_strain = np.array([surprise[strains == strain].min() for strain in strains])
    nats: Array = (surprise + in_strain) / 2
    return nats


def _noise(values: Array, related: float = 1.0) -> Array:
    """The variance of their mean over the last axis, which is the deals."""
    deals = values.shape[-1]
    noise: Array = (related * values.var(axis=-1) + _BIG_SWING**2 / deals) / deals
    return noise
