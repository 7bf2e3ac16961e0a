"""`simulate`: the bidder that follows `advise`, on a small budget."""

from env500.agents.base import Agent, turns_of
from env500.agents.lookahead.calls import better_call, quick_deals
from env500.agents.lookahead.trials import MATCH
from env500.agents.players.club.player import club_player
from env500.engine.native import Array
from env500.game.view import Views

DEFAULT_SAMPLES = 256


class Simulator(Agent):
    """Bids only, to win the match. It assumes that everyone else bids and plays as `rules` does."""

    _built_in = True
    _is_quick = False
    _deals_per_task = 16

    def __init__(self, samples: int = DEFAULT_SAMPLES) -> None:
        self.name = "simulate" if samples == DEFAULT_SAMPLES else f"simulate:{samples}"
        self._samples = samples

    def act(self, views: Views) -> Array:
        turns_of(views)
        model = club_player()
        calls = model.act(views)
        for row, view in enumerate(views):
            if len(view.legal_actions()) > 1:
                deals = quick_deals(view, self._samples, view.seed, model)
                calls[row], _ = better_call(view, int(calls[row]), deals, model, MATCH)
        return calls
