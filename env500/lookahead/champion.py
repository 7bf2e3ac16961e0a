"""`champion`: the network, with search to settle its close calls, discards and plays.

The network's estimate of each choice is a prior. Rounds of sampled deals, which the network plays
out at every seat, add evidence until one choice is clearly best or the budget is spent.
"""

from typing import Any, NamedTuple

import numpy as np

from env500.agents.base import Agent
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD
from env500.agents.players.neural.weights import Weights
from env500.engine.chance import draw
from env500.engine.native import Array
from env500.engine.state import PLAY
from env500.game.rules import Rules
from env500.game.view import View, Views
from env500.lookahead.plans import Plan, distinct_plans, usual_plan
from env500.lookahead.samplers import SamplingAgent
from env500.lookahead.trials import MATCH, POINTS, results
from env500.search.beliefs import Effort, population, uniform
from env500.search.models import NOT_ASKED, Model, as_model

_ROUND = 128  # deals
_WORK = 27_000  # moves that are played out for one decision of the default size
_EFFORT = Effort(2, 4)
_SLIP = 0.04
_SETTLED = 1.5  # standard deviations behind the best
_NEGLIGIBLE = 3.0  # points. A plan that could gain no more is not worth another round.
_LOGIT = 500 / LOGITS_PER_REWARD  # points
_MATCH = 1000  # points that winning a match is worth over losing it
_MATCH_SHARE = 0.5  # of what a choice is worth, except at 0-0. The rest is the margin.
_BIG_SWING = 150.0  # points. One is imagined, or a run of ties would look like certainty.
_LEAST_ERROR = 5.0  # points, in the network's estimate of the gap between two plans
_WITHIN_REACH = 28.0  # points behind, by that estimate
_MOST_PLANS = 4
_ENDING = 3  # cards, with which search is so cheap that every play gets it


class _Doubt(NamedTuple):
    """How far the network and the samples are trusted in one phase, as measured in self-play."""

    error: float
    """The network's error in a gap, as a share of how much that gap varies from deal to deal."""
    related: float
    """Deals of one population are related, so their mean varies this many times more."""


_DOUBT = {"bid": _Doubt(0.1, 1.2), "discard": _Doubt(0.13, 1.5), "play": _Doubt(0.17, 3.0)}


class Champion(SamplingAgent):
    stem, default_samples = "champion", 1024
    deals_per_task = 2

    def __init__(self, network: Agent, samples: int | None = None) -> None:
        super().__init__(samples)
        self._network = network

    def act(self, views: Views) -> Array:
        chances = self._network.probabilities(views)
        actions: Array = chances.argmax(axis=1)
        for row, view in enumerate(views):
            if len(view.legal_actions()) > 1:
                plans, priors = self._close_plans(view, chances[row])
                best = plans[self._search(view, plans, priors)] if len(plans) > 1 else plans[0]
                actions[row] = max(best, key=chances[row].__getitem__)
        return actions

    def check_rules(self, rules: Rules) -> None:
        self._network.check_rules(rules)

    def warnings_for(self, rules: Rules) -> list[str]:
        return self._network.warnings_for(rules)

    def _close_plans(self, view: View, chances: Array) -> tuple[list[Plan], Array]:
        """The network's own first, with how many points it thinks that each gains on that one."""
        usual: Plan = (int(chances.argmax()),)
        if view.phase == "discard":
            usual = usual_plan(view, uniform(view.states, 1, view.seed), self._network)
        plans = distinct_plans(view, usual)
        points = _LOGIT * np.log(np.maximum(chances, 1e-300))
        priors = np.array([points[list(plan)].sum() for plan in plans])
        priors = np.minimum(priors - priors[0], 0)
        if view.phase == "play" and len(view.hand) <= _ENDING:
            return plans, np.maximum(priors, -_LEAST_ERROR)
        likeliest = np.argsort(-priors, kind="stable")[:_MOST_PLANS]
        close = likeliest[priors[likeliest] > -_WITHIN_REACH]
        return [plans[index] for index in close.tolist()], priors[close]

    def _search(self, view: View, plans: list[Plan], priors: Array) -> int:
        """Which plan is best."""
        players, scale = view.rules.players, self._samples / self.default_samples
        # The others need not be this network, so its softmax is a safer model than its best move.
        model = _before_the_play(as_model(self._network, view.rules, soft=True))
        share = _MATCH_SHARE if any(view.scores) else 0.0  # as the network was trained
        running, values = np.arange(len(plans)), np.empty((len(plans), 0))
        work = 0
        while True:
            count = min(_ROUND, self._samples - values.shape[1])
            deals = population(view.states, count, draw(view.seed, work), model, _EFFORT, _SLIP)
            found = results(view, deals, [plans[i] for i in running.tolist()], self._network)
            worth = (1 - share) * found[POINTS] + share * _MATCH * found[MATCH]
            values = np.hstack([values, worth])
            work += count * len(running) * len(view.hand) * players

            best, unsettled = _weigh(values, priors[running], _DOUBT[view.phase])
            is_spent = values.shape[1] == self._samples or work >= _WORK * scale
            if is_spent or unsettled.sum() == 1:
                return int(running[best])
            running, values = running[unsettled], values[unsettled]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_networks" in state:  # from when it searched over `neural-1`
            self._network = Weights("neural-1", state["_networks"]).agent(self.name)


def _before_the_play(model: Model) -> Model:
    """Cards played say so much that a small population would settle on a handful of deals."""
    chart = model.chart.copy()
    chart[:, PLAY] = NOT_ASKED
    return Model(chart, model.players)


def _weigh(values: Array, priors: Array, doubt: _Doubt) -> tuple[int, Array]:
    """The best plan by prior and evidence together, and which plans may yet prove to be."""
    deals = values.shape[1]
    gaps = values[:, None] - values[None]
    variance = gaps.var(axis=2)
    noise = (doubt.related * variance + _BIG_SWING**2 / deals) / deals
    error = _LEAST_ERROR**2 + doubt.error**2 * variance
    trust = error / (error + noise)
    gains = trust * gaps.mean(axis=2) + (1 - trust) * (priors[:, None] - priors[None])
    best = int(gains.min(axis=1).argmax())
    might_gain = _SETTLED * np.sqrt(trust[best] * noise[best]) - gains[best]
    return best, (might_gain > _NEGLIGIBLE) | (np.arange(len(values)) == best)
