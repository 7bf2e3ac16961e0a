"""OpenSpiel's information set Monte Carlo tree search, as an agent.

The search is OpenSpiel's Python bot, unchanged: its C++ bot cannot ask a Python game to resample.
What the bot leaves to its caller, dealing the unseen cards and random rollouts, is compiled.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from env500.agents.base import Agent, turns_of
from env500.engine.chance import draw
from env500.engine.jit import kernel
from env500.engine.moves import make_move, random_action
from env500.engine.native import Array, local_copy
from env500.engine.scoring import TARGET, margin
from env500.engine.seats import side_of
from env500.engine.state import OVER, one_state
from env500.game.rules import Rules
from env500.game.view import View, Views
from env500.search.sampler import count_ways, new_ways, sample
from env500.support.checks import integer, require_extra, shown

DEFAULT_SIMULATIONS = 100
DEFAULT_UCT_C = 0.5
DEFAULT_ROLLOUTS = 16
_SIMULATIONS_PER_TASK = 400  # for each move of a deal; about a second's work


@kernel
def _count_ways(views: Array, ways: Array) -> None:
    count_ways(views[0], ways)


@kernel
def _sample(views: Array, ways: Array, number: int, states: Array) -> None:
    sample(views[0], ways, draw(views[0].key, number), states[0])


@kernel
def _roll_out(states: Array, rollouts: int, returns: Array) -> None:
    """Add each seat's mean return when all move at random. Each sampled deal has its own key."""
    for rollout in range(rollouts):
        state = local_copy(states[0])
        key = draw(state.key, -1 - rollout)  # the sampler draws from 0 upwards
        while state.phase != OVER:
            make_move(state, random_action(state, draw(key, state.move_count)))
        for seat in range(len(returns)):
            returns[seat] += margin(state, side_of(state.rules, seat)) / rollouts / TARGET


class _RandomRollouts:
    """What OpenSpiel's `RandomRolloutEvaluator` computes, without Python in the loop."""

    def __init__(self, rollouts: int) -> None:
        self._rollouts = rollouts

    def evaluate(self, state: Any) -> list[float]:
        returns = np.zeros(state._seats)
        _roll_out(state._hand, self._rollouts, returns)
        values: list[float] = returns.tolist()
        return values

    def prior(self, state: Any) -> list[tuple[int, float]]:
        actions = state.legal_actions()
        return list(zip(actions, itertools.repeat(1 / len(actions))))


@functools.cache
def _game(rules: Rules, dealer: int) -> Any:
    from env500.openspiel.game import FiveHundredGame

    return FiveHundredGame(vars(rules) | {"dealer": dealer})


def _worlds(game: Any, view: View) -> Iterator[Any]:
    """Endless states that fit a view. They lack OpenSpiel's `history()`, which no search reads."""
    from env500.openspiel.game import FiveHundredState

    ways = new_ways()
    _count_ways(view.states, ways)
    for number in itertools.count():
        packed = one_state()
        _sample(view.states, ways, number, packed)
        yield FiveHundredState(game, packed)


class Ismcts(Agent):
    """Plays for the hand's margin, whatever the match score. Needs the `openspiel` extra.

    Args:
        simulations: for each move, each on a fresh deal of the unseen cards.
        uct_c: the exploration constant, for returns of points over 500.
        rollouts: random playouts averaged at each new leaf.
    """

    built_in = True
    is_quick = False

    def __init__(
        self,
        simulations: int | None = None,
        uct_c: float = DEFAULT_UCT_C,
        rollouts: int = DEFAULT_ROLLOUTS,
    ) -> None:
        require_extra("the ismcts agent", "openspiel", "pyspiel")
        effort = DEFAULT_SIMULATIONS if simulations is None else simulations
        self.simulations = integer("simulations", effort, 2, 10**6)  # the first only adds the root
        if isinstance(uct_c, bool) or not (isinstance(uct_c, int | float) and 0 <= uct_c < np.inf):
            raise ValueError(f"uct_c must be a number from 0 up, not {shown(uct_c)}")
        self.uct_c = uct_c
        self.rollouts = integer("rollouts", rollouts, 1, 10**6)
        self.name = "ismcts" if simulations is None else f"ismcts:{simulations}"
        self.deals_per_task = max(1, _SIMULATIONS_PER_TASK // self.simulations)

    def act(self, views: Views) -> Array:
        turns_of(views)
        return np.array([self._search(view) for view in views], np.int64)

    def _search(self, view: View) -> int:
        from open_spiel.python.algorithms.ismcts import ISMCTSBot

        if len(actions := view.legal_actions()) == 1:
            return actions[0]
        game = _game(view.rules, view.dealer)
        worlds = _worlds(game, view)
        bot = ISMCTSBot(
            game,
            _RandomRollouts(self.rollouts),
            self.uct_c,
            self.simulations,
            random_state=np.random.RandomState(view.seed),
        )
        bot.set_resampler(lambda _state, _player: next(worlds))
        return int(bot.step(next(worlds)))
