"""The sampler's public door."""

import math
from collections.abc import Iterable
from typing import Protocol

import numpy as np

from env500.engine.chance import draw
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.engine.state import OVER, STATE
from env500.engine.views import look_to_act
from env500.game.checks import action_array, each, has_method, integer, real, seed_or_random, shown
from env500.game.game import Game
from env500.game.view import View, Views, clone, join
from env500.search.sampler import count_ways, new_ways, rewind_all, sample

_MOST_SAMPLES = 1_000_000
_LEAST_SLIP = 1e-300  # shared among the legal moves, a smaller one could round to 0


class Actor(Protocol):
    def act(self, views: Views) -> Array: ...


def sample_games(view: View, count: int, seed: int | None = None) -> list[Game]:
    """Games at the view's position, uniform over all the deals that the seat cannot rule out.

    Args:
        view: each game has it as that seat's view, but for its `seed`.
        count: how many.
        seed: by default, the view's own.
    """
    if not isinstance(view, View):
        raise TypeError(f"sampling starts from a View, as game.view(seat) gives, not {shown(view)}")
    if view._record["phase"] == OVER:
        raise ValueError("there is nothing to sample: the game is over")
    states = np.empty(integer("count", count, 1, _MOST_SAMPLES), STATE)
    _sample_all(
        view._packed, new_ways(), seed_or_random(view.seed if seed is None else seed), states
    )
    return [Game._of(clone(states[row : row + 1])) for row in range(len(states))]


def weigh(games: Iterable[Game], seat: int, agent: Actor, slip: float = 0.1) -> Array:
    """How well each of some samples explains the other seats' moves. The weights add up to 1.

    Args:
        games: such as those of `sample_games`.
        seat: whose samples they are. Only the others' calls and plays count, since it did not see
            their discards.
        agent: how the others are taken to play.
        slip: the chance that a seat moves at random instead.
    """
    if not has_method(agent, "act"):
        raise TypeError(f"agent must be an Agent, as env500.agents.load gives, not {shown(agent)}")
    if not 0 < (chance := real("slip", slip)) <= 1:
        raise ValueError(f"slip must be above 0 and at most 1, not {shown(slip)}")
    chance = max(chance, _LEAST_SLIP)
    seat = integer("seat", seat, 0, SEATS - 1)
    given = games
    games = []
    for game in each(given, "weigh takes a list of games"):
        if not isinstance(game, Game):
            raise TypeError(f"weigh takes games, as sample_games gives, not {shown(game)}")
        games.append(game)
    views = Views(game.view(seat) for game in games)
    if not len(views) or len({(v.history, v.dealer, v.rules) for v in views}) > 1:
        raise ValueError("the games must be samples of one position, as sample_games gives")
    states = join(game._packed for game in games)
    replays, rows = clone(states), np.arange(len(states))
    rewind_all(replays)
    log_weights = np.zeros(len(states))
    for number, move in enumerate(views[0].history):
        made = states["moves"][:, number].astype(np.int64)
        if move.seat != seat and move.action is not None:
            seen = np.empty(len(states), STATE)
            look_to_act(replays, rows, seen)
            asked = Views._of(seen)
            agreed = action_array(agent.act(asked), len(seen)) == made
            log_weights += np.log((1 - chance) * agreed + chance / asked.action_mask.sum(axis=1))
        _move_all(replays, made)
    weights: Array = np.exp(log_weights - log_weights.max())
    return weights / math.fsum(weights)


@batch_kernel
def _sample_all(views: Array, ways: Array, seed: int, states: Array) -> None:
    count_ways(views[0], ways)
    for row in range(len(states)):
        sample(views[0], ways, draw(draw(seed, 0), row), states[row])


@batch_kernel
def _move_all(states: Array, actions: Array) -> None:
    for row in range(len(states)):
        make_move(states[row], actions[row])
