"""`simulate` bids, and `search` plays, by trying each move on sampled deals.

Both take the other seats to be `rules`, and make its move unless another does better.
"""

import numpy as np

from env500.agents.base import Agent
from env500.agents.players.rules.bidding import standing_now, standing_with
from env500.agents.players.rules.player import rules_player
from env500.agents.seating import Seating
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.game.view import View, Views, join
from env500.lookahead.plans import Plan, distinct_plans, plans_for, try_on_each, with_solver
from env500.lookahead.race import Budget, Race, in_rounds
from env500.lookahead.trials import MATCH
from env500.search.beliefs import Effort, populations
from env500.search.models import as_model
from env500.search.solver import solve_each

_CALL_EFFORT, _CARD_EFFORT = Effort(4, 8), Effort(6, 16)
_BUDGET = Budget(dropped_at=1.5)
_TRUST_IN_RULES = 1.0  # nats, since the best of many calls is flattered
_PLAYOUTS_PER_SOLVE = 4  # playouts are far cheaper, so they get more deals
_DISCARD_PLAYOUTS = 8
_SLIP = 0.2  # the others need not play their cards as `rules` does
_RULES = rules_player()


class SamplingAgent(Agent):
    """One of ours that samples deals for each move. `samples` says how many."""

    built_in = True
    is_quick = False
    stem: str
    default_samples: int

    def __init__(self, samples: int | None = None) -> None:
        self._samples = samples or self.default_samples
        is_default = self._samples == self.default_samples
        self.name = self.stem if is_default else f"{self.stem}:{samples}"


class _RulesImproved(SamplingAgent):
    def act(self, views: Views) -> Array:
        actions = _RULES.act(views)
        for row, view in enumerate(views):
            if len(view.legal_actions()) > 1:
                actions[row] = self._best(view, int(actions[row]))
        return actions

    def _best(self, view: View, usual: int) -> int:
        raise NotImplementedError


class Simulator(_RulesImproved):
    """Bids only, to win the match."""

    stem, default_samples = "simulate", 256
    deals_per_task = 16

    def _best(self, view: View, usual: int) -> int:
        deals = quick_deals(view, self._samples, view.seed, _RULES)
        call, _ = better_call(view, usual, deals, _RULES, MATCH, _TRUST_IN_RULES)
        return call


def quick_deals(view: View, count: int, key: int, agent: Agent) -> Array:
    model = as_model(agent, view.rules)
    return join(populations(view.states, count, key, model, _CALL_EFFORT))


def better_call(
    view: View, usual: int, deals: Array, model: Agent, goal: int, trust: float = 0
) -> tuple[int, float]:
    """The call to make, and its gain on these deals over the `usual` one.

    Args:
        trust: the nats by which `usual` is favoured before any evidence.
    """
    plans = distinct_plans(view, (usual,))
    surprise = trust * np.sign(np.arange(len(plans)))
    race = Race(view, plans, surprise, model, goal == MATCH, _BUDGET, kept=[0])
    best = race.run(in_rounds(deals))
    return plans[best][0], race.gain(best, 0, goal).mean


class Searcher(_RulesImproved):
    """Discards and plays only. A play is valued both by playouts and by the solver."""

    stem, default_samples = "search", 64
    deals_per_task = 4

    def _best(self, view: View, usual: int) -> int:
        plans = plans_for(view)
        if view.phase == "discard":
            values = _standings(view, plans, _DISCARD_PLAYOUTS * self._samples, 0)
        else:
            values = _standings(view, plans, _PLAYOUTS_PER_SOLVE * self._samples, self._samples)
        is_usual = np.array([usual in plan for plan in plans])
        best = (values + 1e-9 * is_usual).argmax()
        return usual if is_usual[best] else plans[best][0]


def _standings(view: View, plans: list[Plan], playouts: int, solves: int) -> Array:
    """How each plan leaves the match, on so many sampled deals. The first few are also solved."""
    model, seating = as_model(_RULES, view.rules), Seating.of(_RULES, view.rules)
    plays = np.array([plan[0] for plan in plans])
    played, solved = np.zeros((2, len(plans)))
    unsolved = solves
    for deals in populations(view.states, playouts, view.seed, model, _CARD_EFFORT, _SLIP):
        _add_played(try_on_each(deals, plans, seating), view.seat, played)
        _add_solved(view.states, solve_each(deals[:unsolved]), plays, solved)
        unsolved = max(0, unsolved - len(deals))
    return with_solver(played / playouts, solved / solves) if solves else played / playouts


@batch_kernel
def _add_played(hands: Array, seat: int, totals: Array) -> None:
    deals = len(hands) // len(totals)
    for row in range(len(hands)):
        totals[row // deals] += standing_now(hands[row], seat)


@batch_kernel
def _add_solved(views: Array, tricks: Array, plays: Array, totals: Array) -> None:
    view = views[0]
    for row in range(len(tricks)):
        for index in range(len(plays)):
            taken = tricks[row, plays[index]]
            totals[index] += standing_with(view, view.viewer, view.bidder, view.contract, taken)
