"""`champion`: the network, with search to settle its close calls, discards and plays.

The network's estimate of each choice is a prior. Rounds of sampled deals, which the network plays
out at every seat, add evidence until one choice is clearly best or the budget is spent.
"""

import time
from typing import Any, NamedTuple

import numpy as np

from env500.agents.base import Agent, turns_of
from env500.agents.composite import Parts
from env500.agents.lookahead.models import as_model
from env500.agents.lookahead.plans import Plan, distinct_plans, usual_plan
from env500.agents.lookahead.trials import MATCH, POINTS, results
from env500.agents.players.club.player import club_player
from env500.agents.players.neural.player import NeuralAgent
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD
from env500.engine.chance import draw
from env500.engine.native import Array
from env500.game.view import View, Views
from env500.search.beliefs import Effort, population, uniform

DEFAULT_SAMPLES = 1024
MOST_SECONDS = 1.0
"""For one decision of the default size. It starts no round that might end later."""

_ROUND = 128  # deals
_WORK = 27_000  # moves that are played out for one decision of the default size
_EFFORT = Effort(2, 4)
_SLIP = 0.06
_RELATED = 1.6  # deals of one population are related, so their mean varies this many times more
_SETTLED = 1.5  # standard deviations behind the best
_LOGIT = 500 / LOGITS_PER_REWARD  # points
_MATCH = 1000  # points that winning a match is worth over losing it
_MATCH_SHARE = 0.5  # of what a choice is worth. The rest is the margin.
_BIG_SWING = 150.0  # points. One is imagined, or a run of ties would look like certainty.


class _Doubt(NamedTuple):
    """How far the network is trusted in one phase."""

    error: float
    """The standard deviation of its estimate of the gap between two choices, in points."""
    most_plans: int


_DOUBT = {"bid": _Doubt(22, 4), "discard": _Doubt(14, 5), "play": _Doubt(14, 4)}
_WITHIN_REACH = 1.8  # such errors
_ENDING = 3  # cards, with which search is so cheap that every play gets it


class Champion(Agent):
    _built_in = True
    _deals_per_task = 2
    _is_quick = False

    def __init__(self, network: Agent, samples: int = DEFAULT_SAMPLES) -> None:
        self.name = "champion" if samples == DEFAULT_SAMPLES else f"champion:{samples}"
        self._network, self._samples = network, samples

    def act(self, views: Views) -> Array:
        turns_of(views)
        chances = self._network.probabilities(views)
        actions: Array = chances.argmax(axis=1)
        for row, view in enumerate(views):
            if len(view.legal_actions()) > 1:
                plans, priors = self._close_plans(view, chances[row])
                best = plans[self._search(view, plans, priors)] if len(plans) > 1 else plans[0]
                actions[row] = max(best, key=chances[row].__getitem__)
        return actions

    def _require_players(self, players: int) -> None:
        self._network._require_players(players)

    def _close_plans(self, view: View, chances: Array) -> tuple[list[Plan], Array]:
        """The network's own first, with how many points it thinks that each gains on that one."""
        usual: Plan = (int(chances.argmax()),)
        if view.phase == "discard":
            usual = usual_plan(view, uniform(view._packed, 1, view.seed), self._network)
        plans = distinct_plans(view, usual)
        points = _LOGIT * np.log(np.maximum(chances, 1e-300))
        priors = np.array([points[list(plan)].sum() for plan in plans])
        priors = np.minimum(priors - priors[0], 0)
        doubt = _DOUBT[view.phase]
        if view.phase == "play" and len(view.hand) <= _ENDING:
            return plans, np.maximum(priors, -doubt.error)
        likeliest = np.argsort(-priors, kind="stable")[: doubt.most_plans]
        close = likeliest[priors[likeliest] > -_WITHIN_REACH * doubt.error]
        return [plans[index] for index in close.tolist()], priors[close]

    def _search(self, view: View, plans: list[Plan], priors: Array) -> int:
        """Which plan is best."""
        players, scale = view.rules.players, self._samples / DEFAULT_SAMPLES
        # Asking the network about every card of every proposed deal would take the whole budget.
        model = as_model(Parts("model", self._network, club_player(), club_player()), players)
        running, values = np.arange(len(plans)), np.empty((len(plans), 0))
        work, clock = 0, _Clock(MOST_SECONDS * max(1.0, scale))
        while True:
            count = min(_ROUND, self._samples - values.shape[1])
            deals = population(view._packed, count, draw(view.seed, work), model, _EFFORT, _SLIP)
            found = results(view, deals, [plans[i] for i in running.tolist()], self._network)
            worth = (1 - _MATCH_SHARE) * found[POINTS] + _MATCH_SHARE * _MATCH * found[MATCH]
            values = np.hstack([values, worth])
            work += count * len(running) * len(view.hand) * players

            best, unsettled = _weigh(values, priors[running], _DOUBT[view.phase].error)
            is_spent = values.shape[1] == self._samples or work >= _WORK * scale
            if is_spent or unsettled.sum() == 1 or not clock.has_time_for_another():
                return int(running[best])
            running, values = running[unsettled], values[unsettled]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_networks" in state:  # from when it searched over `neural-1`
            self._network = NeuralAgent(self.name, state["_networks"])


def _weigh(values: Array, priors: Array, error: float) -> tuple[int, Array]:
    """The best plan by prior and evidence together, and which plans may yet prove to be."""
    deals = values.shape[1]
    gaps = values[:, None] - values[None]
    noise = (_RELATED * gaps.var(axis=2) + _BIG_SWING**2 / deals) / deals
    trust = error**2 / (error**2 + noise)
    gains = trust * gaps.mean(axis=2) + (1 - trust) * (priors[:, None] - priors[None])
    best = int(gains.min(axis=1).argmax())
    return best, gains[best] <= _SETTLED * np.sqrt(trust[best] * noise[best])


class _Clock:
    """Time for rounds of search. It decides only on a slow or busy machine."""

    def __init__(self, seconds: float) -> None:
        self._last = time.monotonic()
        self._deadline = self._last + seconds

    def has_time_for_another(self) -> bool:
        now = time.monotonic()
        last_round, self._last = now - self._last, now
        return now + 2 * last_round < self._deadline
