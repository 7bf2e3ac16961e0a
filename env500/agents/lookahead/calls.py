"""A quick look at whether some other call would do better than a given one."""

from env500.agents.base import Agent
from env500.agents.lookahead.models import as_model
from env500.agents.lookahead.plans import plans_for
from env500.agents.lookahead.trials import Race
from env500.engine.native import Array
from env500.game.view import View, join
from env500.search.beliefs import Effort, populations

_EFFORT = Effort(4, 8)
_DROPPED_AT = 1.5  # standard errors behind the leader
_DOUBT = 0.7  # standard errors that a call must gain, since the best of many is flattered


def quick_deals(view: View, count: int, key: int, model: Agent) -> Array:
    return join(populations(view._packed, count, key, as_model(model, view.rules.players), _EFFORT))


def better_call(view: View, usual: int, deals: Array, model: Agent, goal: int) -> tuple[int, float]:
    """The call to make and its gain on these deals. It is `usual` unless another clearly leads."""
    plans = plans_for(view)
    kept = plans.index((usual,))
    race = Race(view, deals, plans, model, goal, _DROPPED_AT, fewest=1, kept=[kept])
    gain = race.gain(race.leader, kept)
    return (plans[race.leader][0], gain.mean) if gain.mean > _DOUBT * gain.error else (usual, 0.0)
