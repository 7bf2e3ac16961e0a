"""`simulate`: a quick look at whether some other call would do better than the usual one."""

from env500.agents.base import Agent, turns_of
from env500.agents.players.rules.player import rules_player
from env500.engine.native import Array
from env500.game.view import View, Views, join
from env500.lookahead.plans import plans_for
from env500.lookahead.trials import MATCH, Race
from env500.search.beliefs import Effort, populations
from env500.search.models import as_model

_EFFORT = Effort(4, 8)
_DROPPED_AT = 1.5  # standard errors behind the leader
_DOUBT = 0.7  # standard errors that a call must gain, since the best of many is flattered


def quick_deals(view: View, count: int, key: int, model: Agent) -> Array:
    return join(populations(view.states, count, key, as_model(model, view.rules.players), _EFFORT))


def better_call(view: View, usual: int, deals: Array, model: Agent, goal: int) -> tuple[int, float]:
    """The call to make and its gain on these deals. It is `usual` unless another clearly leads."""
    plans = plans_for(view)
    kept = plans.index((usual,))
    race = Race(view, deals, plans, model, goal, _DROPPED_AT, fewest=1, kept=[kept])
    gain = race.gain(race.leader, kept)
    return (plans[race.leader][0], gain.mean) if gain.mean > _DOUBT * gain.error else (usual, 0.0)


DEFAULT_SAMPLES = 256


class Simulator(Agent):
    """Bids only, to win the match. It assumes that everyone else bids and plays as `rules` does."""

    built_in = True
    is_quick = False
    deals_per_task = 16

    def __init__(self, samples: int = DEFAULT_SAMPLES) -> None:
        self.name = "simulate" if samples == DEFAULT_SAMPLES else f"simulate:{samples}"
        self._samples = samples

    def act(self, views: Views) -> Array:
        turns_of(views)
        model = rules_player()
        calls = model.act(views)
        for row, view in enumerate(views):
            if len(view.legal_actions()) > 1:
                deals = quick_deals(view, self._samples, view.seed, model)
                calls[row], _ = better_call(view, int(calls[row]), deals, model, MATCH)
        return calls
