"""The sampler's public door."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.engine.state import OVER, STATE
from env500.engine.views import look_to_act
from env500.game.checks import action_array, each, has_method, integer, real, seed_or_random, shown
from env500.game.game import Game
from env500.game.position import Move
from env500.game.view import View, Views, clone, join
from env500.search.beliefs import DEFAULT_SLIP, balanced_half, believed, uniform
from env500.search.evidence import Evidence, Model
from env500.search.sampler import rewind_all
from env500.search.summary import Samples

if TYPE_CHECKING:
    from env500.agents.loading import AgentLike

_MOST_SAMPLES = 1_000_000
_SELDOM, _ENOUGH_TO_TELL = 0.02, 512
_LEAST_SLIP = 1e-300  # shared among the legal moves, a smaller one could round to 0


class Actor(Protocol):
    def act(self, views: Views) -> Array: ...


def sample_games(
    view: View,
    count: int,
    seed: int | None = None,
    model: "AgentLike | None" = None,
    slip: float = DEFAULT_SLIP,
) -> Samples:
    """Equally weighted games at the view's position, on deals that the seat cannot rule out.

    Args:
        view: each game has it as that seat's view, but for its `seed`.
        count: how many.
        seed: by default, the view's own.
        model: any agent. The deals then fit the other seats' calls, discards and plays, as if
            that agent had made them. Without one they are uniform.
        slip: the chance that a seat makes another call than the model's. For cards it is about
            three times as large.
    """
    if not isinstance(view, View):
        raise TypeError(f"sampling starts from a View, as game.view(seat) gives, not {shown(view)}")
    if view._record["phase"] == OVER:
        raise ValueError("there is nothing to sample: the game is over")
    count, slip = integer("count", count, 1, _MOST_SAMPLES), _checked_slip(slip)
    key = seed_or_random(view.seed if seed is None else seed)
    if model is None:
        return Samples._of(view, _games(uniform(view._packed, count, key)), count, ())
    from env500.agents.loading import lent
    from env500.agents.lookahead.models import as_model

    with lent(model) as agent:
        others = as_model(agent, view.rules.players)
        states, worth = believed(view._packed, 2 * count, key, others, slip)
        games = _games(balanced_half(view._packed, states))
        return Samples._of(view, games, min(worth, count), unexplained_moves(view, states, others))


def _games(states: Array) -> list[Game]:
    return [Game._of(clone(states[row : row + 1])) for row in range(len(states))]


def unexplained_moves(view: View, states: Array, model: Model) -> tuple[Move, ...]:
    some = states[:_ENOUGH_TO_TELL]
    agreement = Evidence(view._packed, some, model, DEFAULT_SLIP).agreement(some)
    pairs = zip(view.history, agreement, strict=False)
    return tuple(move for move, share in pairs if move.action and share < _SELDOM)


def _checked_slip(slip: object) -> float:
    if not 0 < (chance := real("slip", slip)) <= 1:
        raise ValueError(f"slip must be above 0 and at most 1, not {shown(slip)}")
    return max(chance, _LEAST_SLIP)


def weigh(games: Iterable[Game], seat: int, agent: Actor, slip: float = 0.1) -> Array:
    """How well each of some samples explains the other seats' moves. The weights add up to 1.

    After a few calls nearly all the weight is on one or two: prefer the `model` of `sample_games`.

    Args:
        games: such as those of `sample_games`.
        seat: whose samples they are. Only the others' calls and plays count, since it did not see
            their discards.
        agent: how the others are taken to play.
        slip: the chance that a seat moves at random instead.
    """
    if not has_method(agent, "act"):
        raise TypeError(f"agent must be an Agent, as env500.agents.load gives, not {shown(agent)}")
    chance = _checked_slip(slip)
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
def _move_all(states: Array, actions: Array) -> None:
    for row in range(len(states)):
        make_move(states[row], actions[row])
