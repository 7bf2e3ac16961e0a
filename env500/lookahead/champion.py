"""`champion`: the network, with search to settle its close calls, discards and plays."""

from collections.abc import Iterator
from typing import Any

from env500.agents.base import Agent
from env500.agents.players.neural.weights import Weights
from env500.engine.chance import draw
from env500.engine.native import Array
from env500.engine.state import PLAY
from env500.game.rules import Rules
from env500.game.view import View, Views
from env500.lookahead.plans import Plan, distinct_plans, usual_plan
from env500.lookahead.race import Budget, Race, surprises
from env500.lookahead.samplers import SamplingAgent
from env500.search.beliefs import Effort, population
from env500.search.models import NOT_ASKED, as_model

_BUDGET = Budget(dropped_at=1.5, plans=4, moves=27_000, negligible=3.0, anchor=7.0)
_ROUND = 128  # deals
_EFFORT = Effort(2, 4)
_SLIP = 0.04
_MATCH_SHARE = 0.5  # except at 0-0, where the network too was trained for the margin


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
                actions[row] = max(self._best(view, chances[row]), key=chances[row].__getitem__)
        return actions

    def check_rules(self, rules: Rules) -> None:
        self._network.check_rules(rules)

    def warnings_for(self, rules: Rules) -> list[str]:
        return self._network.warnings_for(rules)

    def _best(self, view: View, chances: Array) -> Plan:
        network = self._network
        plans = distinct_plans(view, usual_plan(view, network, chances))
        if len(plans) == 1:
            return plans[0]
        budget = _BUDGET._replace(moves=_BUDGET.moves * self._samples / self.default_samples)
        share = _MATCH_SHARE if any(view.scores) else 0.0
        race = Race(view, plans, surprises(plans, chances), network, share, budget)
        return plans[race.run(self._rounds(view))]

    def _rounds(self, view: View) -> Iterator[Array]:
        # The others need not be this network, so its softmax is a safer model than its best move.
        model = as_model(self._network, view.rules, soft=True)
        # Cards played say so much that a small population would settle on a handful of deals.
        model.chart[:, PLAY] = NOT_ASKED
        for done in range(0, self._samples, _ROUND):
            count = min(_ROUND, self._samples - done)
            yield population(view.states, count, draw(view.seed, done), model, _EFFORT, _SLIP)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_networks" in state:  # from when it searched over `neural-1`
            self._network = Weights("neural-1", state["_networks"]).agent(self.name)
