"""The sampler's public door."""

from env500.agents.loading import AgentLike, opened
from env500.engine.native import Array
from env500.engine.state import OVER
from env500.game.game import Game, game_of
from env500.game.position import Move
from env500.game.view import View, clone
from env500.search.beliefs import DEFAULT_SLIP, balanced_half, sample_deals, uniform
from env500.search.evidence import Evidence, Model
from env500.search.models import as_model
from env500.search.summary import Samples
from env500.support.checks import integer, real, seed_or_random, shown

_MOST_SAMPLES = 1_000_000
_SELDOM, _ENOUGH_TO_TELL = 0.02, 512
_LEAST_SLIP = 1e-300  # shared among the legal moves, a smaller one could round to 0


def sample_games(
    view: View,
    count: int,
    seed: int | None = None,
    model: AgentLike | None = None,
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
    if view.state["phase"] == OVER:
        raise ValueError("there is nothing to sample: the game is over")
    count, slip = integer("count", count, 1, _MOST_SAMPLES), _checked_slip(slip)
    key = seed_or_random(view.seed if seed is None else seed)
    if model is None:
        return Samples._of(view, _games(uniform(view.states, count, key)), count, ())

    with opened(model) as agent:
        others = as_model(agent, view.rules.players)
        states, worth = sample_deals(view.states, 2 * count, key, others, slip)
        games = _games(balanced_half(view.states, states))
        return Samples._of(view, games, min(worth, count), unexplained_moves(view, states, others))


def _games(states: Array) -> list[Game]:
    return [game_of(clone(states[row : row + 1])) for row in range(len(states))]


def unexplained_moves(view: View, states: Array, model: Model) -> tuple[Move, ...]:
    some = states[:_ENOUGH_TO_TELL]
    agreement = Evidence(view.states, some, model, DEFAULT_SLIP).agreement(some)
    pairs = zip(view.history, agreement, strict=False)
    return tuple(move for move, share in pairs if move.action and share < _SELDOM)


def _checked_slip(slip: object) -> float:
    if not 0 < (chance := real("slip", slip)) <= 1:
        raise ValueError(f"slip must be above 0 and at most 1, not {shown(slip)}")
    return max(chance, _LEAST_SLIP)
