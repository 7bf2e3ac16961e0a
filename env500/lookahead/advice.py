"""What each move in a position is worth, on deals that fit what the seat has seen."""

import functools

import numpy as np

from env500.agents.asking import ask_probabilities
from env500.agents.base import Agent, warn_of_unmet_rules
from env500.agents.loading import AgentLike, load, opened
from env500.engine.actions import PASS
from env500.engine.auction import is_inkle
from env500.engine.native import Array
from env500.game.game import game_of
from env500.game.notation import ACTIONS
from env500.game.rules import Rules
from env500.game.view import View, Views, clone
from env500.lookahead.choices import Advice, Choice
from env500.lookahead.plans import Plan, plans_for, usual_plan
from env500.lookahead.race import Budget, Race, in_rounds, surprises
from env500.lookahead.trials import (
    GOALS,
    MADE,
    MATCH,
    POINTS,
    Estimate,
    results,
    standard_errors,
)
from env500.search.beliefs import Effort, sample_deals
from env500.search.models import as_model
from env500.search.samples import beliefs_of, unexplained_moves
from env500.support.checks import integer, one_of, seed_or_random, shown

Interval = tuple[float, float]
DEFAULT_SAMPLES = 1024
FEWEST_SAMPLES, MOST_SAMPLES = 32, 100_000
_FEWEST_SHOWN, _MOST_SHOWN = 3, 8
_BUDGET = Budget(dropped_at=3.0, fewest=_FEWEST_SHOWN, anchor=10.0)
_EFFORT = Effort(5, 16, fewest_populations=8, smallest_population=32)
_SLIP = 0.05  # people are less like any model than agents are
_WITHIN_REACH = 40.0  # points of shortfall, with which a choice is still sensible
_DEALS_FOR_MAKING = 256


def advise(
    view: View,
    model: AgentLike | None = None,
    seed: int | None = None,
    samples: int = DEFAULT_SAMPLES,
    goal: str = "points",
    adviser: AgentLike | None = None,
) -> Advice:
    """The sensible calls, discards or cards, each with what it is worth.

    The adviser's own choice comes first, unless another is clearly better.

    Args:
        view: of the seat to act, from `env500.position` or `game.view()`.
        model: how every seat is taken to have played so far, and to finish the hand. By
            default it is the adviser.
        seed: decides the deals. By default it is the view's own.
        samples: the most deals to try a choice on. Four times as many halve the intervals.
        goal: `"points"` on this hand, or the chance of winning the `"match"`.
        adviser: whose policy the search starts from: `natural`, or in a small game `rules`.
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
    adviser = usual_adviser(view.rules) if adviser is None else adviser
    with opened(adviser) as own, opened(own if model is None else model) as agent:
        warn_of_unmet_rules([own, agent], view.rules)
        return advice_on(view, own, agent, key, count, goal)


@functools.cache
def usual_adviser(rules: Rules) -> Agent:
    return load("rules" if rules.is_small else "natural")


def advice_on(
    view: View,
    adviser: Agent,
    model: Agent,
    key: int,
    count: int,
    goal: str,
    made: Plan | None = None,
) -> Advice:
    """A plan that was `made` is tried on every deal, and is always among the choices."""
    measure = GOALS.index(goal)
    others = as_model(model, view.rules, soft=True)
    deals, worth = sample_deals(view.states, count, key, others, _EFFORT, _SLIP)
    (chances,) = ask_probabilities(adviser, Views([view]))
    usual = usual_plan(view, adviser, chances)
    plans = list(dict.fromkeys([usual, made or usual, *plans_for(view)]))
    kept = [0, plans.index(made or usual)]
    race = Race(view, plans, surprises(plans, chances), model, measure == MATCH, _BUDGET, kept)
    race.run(in_rounds(deals))
    if _behind(race, 0, measure)[1][0] <= 0:
        race.leader = 0
    shortfalls = [race.shortfall(plan) for plan in range(len(plans))]
    order = sorted(range(len(plans)), key=lambda plan: (plan != race.leader, shortfalls[plan]))
    sensible = [
        plan
        for place, plan in enumerate(order)
        if place < _FEWEST_SHOWN
        or plan in kept
        or (place < _MOST_SHOWN and shortfalls[plan] < _WITHIN_REACH)
    ]
    choices = {}
    for plan in order:
        tried = deals[: _DEALS_FOR_MAKING if plan in sensible else FEWEST_SAMPLES]
        make_chance = _make_chance(view, tried, race, plan, model)
        choices[plan] = _choice(race, plan, make_chance, measure)
    return Advice(
        choices=tuple(choices[plan] for plan in sensible),
        rejected=tuple(choices[plan] for plan in order if plan not in sensible),
        goal=goal,
        model=model.name,
        effective_size=worth,
        unexplained=unexplained_moves(view, deals, others),
        beliefs=beliefs_of(view, deals),
        rules=view.rules,
        adviser=adviser.name,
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


def _interval(race: Race, estimate: Estimate, values: Array) -> Interval:
    populations = _EFFORT.populations_in(len(values))
    reach = standard_errors(values, populations, race.view.phase == "play") * estimate.error
    return estimate.mean - reach, estimate.mean + reach


def _behind(race: Race, plan: int, goal: int) -> tuple[float, Interval]:
    if plan == race.leader:
        return 0.0, (0.0, 0.0)
    behind = race.gain(race.leader, plan, goal)
    gaps = race.results[goal, race.leader] - race.results[goal, plan]
    return behind.mean, _interval(race, behind, gaps)


def _choice(race: Race, plan: int, made: float, goal: int) -> Choice:
    points = race.value(plan)
    behind, behind_ci95 = _behind(race, plan, goal)
    win_chance = race.results[MATCH, race.leader].mean() + race.gain(plan, race.leader, MATCH).mean
    moves = tuple(ACTIONS[action] for action in race.plans[plan])
    return Choice(
        action=moves[0],
        moves=moves,
        points=points.mean,
        ci95=_interval(race, points, race.results[POINTS, plan]),
        make_chance=made,
        win_chance=float(np.clip(win_chance, 0, 1)),
        behind=behind,
        behind_ci95=behind_ci95,
        deals=race.deals_of(plan),
    )
