"""What each move in a position is worth, on deals that fit what the seat has seen."""

import math

import numpy as np

from env500.agents.base import Agent, warn_of_unmet_rules
from env500.agents.loading import AgentLike, opened
from env500.engine.actions import PASS
from env500.engine.auction import is_inkle
from env500.engine.native import Array
from env500.game.game import game_of
from env500.game.notation import ACTIONS
from env500.game.view import View, clone
from env500.lookahead.choices import Advice, Choice
from env500.lookahead.plans import Plan, plans_for, usual_plan
from env500.lookahead.trials import (
    GOALS,
    MADE,
    MATCH,
    POINTS,
    Estimate,
    Race,
    results,
    standard_errors,
)
from env500.search.beliefs import DEFAULT_SLIP, populations_in, sample_deals
from env500.search.models import as_model
from env500.search.samples import beliefs_of, unexplained_moves
from env500.support.checks import integer, one_of, seed_or_random, shown

DEFAULT_SAMPLES = 8192
FEWEST_SAMPLES, MOST_SAMPLES = 32, 100_000
_DROPPED_AT = 3.5  # standard errors behind the leader
_WITHIN_REACH = (80.0, 0.08)  # by goal: how far behind a choice may be, and still be sensible
_FEWEST_SHOWN, _MOST_SHOWN = 3, 8
_DEALS_FOR_MAKING = 1024
_NORMAL = 1.96  # standard errors in a 95% interval


def advise(
    view: View,
    model: AgentLike = "rules",
    seed: int | None = None,
    samples: int = DEFAULT_SAMPLES,
    goal: str = "points",
) -> Advice:
    """The sensible calls, discards or cards, best first, each with what it is worth.

    Args:
        view: of the seat to act, from `env500.position` or `game.view()`.
        model: how every seat is taken to have played so far, and to finish the hand.
        seed: decides the deals. By default it is the view's own.
        samples: the most deals to try a choice on. Four times as many halve the intervals.
        goal: `"points"` on this hand, or the chance of winning the `"match"`.
    """
    if not isinstance(view, View):
        raise TypeError(f"advice starts from a View, as env500.position gives, not {shown(view)}")
    if view.to_act is None:
        raise ValueError("there is nothing to advise: the game is over")
    if view.to_act != view.seat:
        raise ValueError(f"it is the turn of seat {view.to_act}, not of seat {view.seat}")
    one_of("goal", goal, GOALS)
    count = integer("samples", samples, FEWEST_SAMPLES, MOST_SAMPLES)
    key = seed_or_random(view.seed if seed is None else seed)
    with opened(model) as agent:
        warn_of_unmet_rules([agent], view.rules)
        return advice_on(view, agent, key, count, goal)


def advice_on(
    view: View, agent: Agent, key: int, count: int, goal: str, made: Plan | None = None
) -> Advice:
    """A plan that was `made` is tried on every deal, and is always among the choices."""
    measure = GOALS.index(goal)
    others = as_model(agent, view.rules)
    deals, worth = sample_deals(view.states, count, key, others, DEFAULT_SLIP)
    usual = usual_plan(view, deals, agent)
    plans = list(dict.fromkeys([usual, made or usual, *plans_for(view)]))
    kept = [plans.index(made)] if made else []
    race = Race(view, deals, plans, agent, measure, _DROPPED_AT, _FEWEST_SHOWN, kept)
    gains = [race.gain(plan, race.leader).mean for plan in range(len(plans))]
    order = sorted(range(len(plans)), key=lambda plan: (plan != race.leader, -gains[plan]))
    sensible = [
        plan
        for place, plan in enumerate(order)
        if place < _FEWEST_SHOWN
        or plans[plan] in (usual, made)
        or (place < _MOST_SHOWN and -gains[plan] < _WITHIN_REACH[measure])
    ]
    choices = {}
    for plan in order:
        tried = deals[: _DEALS_FOR_MAKING if plan in sensible else race.deals_of(plan)]
        make_chance = _make_chance(view, tried, race, plan, agent)
        choices[plan] = _choice(race, plan, make_chance, measure, math.sqrt(count / worth))
    return Advice(
        choices=tuple(choices[plan] for plan in sensible),
        rejected=tuple(choices[plan] for plan in order if plan not in sensible),
        goal=goal,
        model=agent.name,
        effective_size=worth,
        unexplained=unexplained_moves(view, deals, others),
        beliefs=beliefs_of(view, deals),
        rules=view.rules,
    )


def _make_chance(view: View, deals: Array, race: Race, plan: int, agent: Agent) -> float:
    moves = race.plans[plan]
    if view.phase != "bid" or moves == (PASS,) or is_inkle(view.rules.record(), moves[0]):
        return float(np.nanmean(race.results[MADE, plan]))
    game = game_of(clone(deals[:1]))
    game.play(moves[0])
    while game.phase == "bid":
        game.play(PASS)
        moves += (PASS,)
    return float(results(view, deals, [moves], agent)[MADE].mean())


def _choice(race: Race, plan: int, made: float, goal: int, widening: float) -> Choice:
    populations = populations_in(race.results.shape[-1])

    def interval(estimate: Estimate, values: Array) -> tuple[float, float]:
        reach = max(standard_errors(values, populations), _NORMAL * widening) * estimate.error
        return estimate.mean - reach, estimate.mean + reach

    points = race.value(plan, POINTS)
    behind = Estimate(0.0, 0.0) if plan == race.leader else race.gain(race.leader, plan)
    gaps = race.results[goal, race.leader] - race.results[goal, plan]
    moves = tuple(ACTIONS[action] for action in race.plans[plan])
    return Choice(
        action=moves[0],
        moves=moves,
        points=points.mean,
        ci95=interval(points, race.results[POINTS, plan]),
        make_chance=made,
        win_chance=min(1.0, max(0.0, race.value(plan, MATCH).mean)),
        behind=behind.mean,
        behind_ci95=interval(behind, gaps),
        deals=race.deals_of(plan),
    )
