"""`champion`: the network, with search to settle its close plays.

The network's own estimate of each card is averaged with what the solver and playouts find, on
deals that are sampled as `search` samples them.
"""

import functools

import numpy as np

from env500.agents.base import Agent
from env500.agents.players.neural.player import Encoded, NeuralAgent
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD, Layers
from env500.agents.players.searcher import values_of
from env500.engine.native import Array
from env500.engine.state import BID
from env500.game.view import Views

DEFAULT_SAMPLES = 96
_CLOSE, _MOST_CANDIDATES = 2.0, 4  # logits behind the best that are still worth a look
_SAMPLES_PER_SOLVE = 4
_NETWORK_SHARE = 0.35


class Champion(NeuralAgent):
    _deals_per_task = 4
    _is_quick = False

    def __init__(self, networks: dict[str, Layers], samples: int = DEFAULT_SAMPLES) -> None:
        super().__init__(
            "champion" if samples == DEFAULT_SAMPLES else f"champion:{samples}", networks
        )
        self._samples = samples

    @functools.cached_property
    def _bidder(self) -> Agent:
        return NeuralAgent(self.name, self._networks)

    def _deputy(self, seat: int, phase: int) -> Agent:
        return self._bidder if phase == BID else self

    def probabilities(self, views: Views) -> Array:
        return Agent.probabilities(self, views)  # its choice, since search may overrule the network

    def _pick(self, skill: str, views: Views, rows: Array, encoded: Encoded) -> Array:
        scores = self._scores(skill, encoded)
        chosen: Array = scores.argmax(axis=1)
        for index, row in enumerate(rows.tolist()):
            view = views[row]
            ranked = np.argsort(-scores[index], kind="stable")[:_MOST_CANDIDATES]
            close = ranked[scores[index, ranked] > scores[index, ranked[0]] - _CLOSE]
            if view.phase == "play" and len(close) > 1:
                plays = encoded.actions[index, close, None].astype(np.int64)
                solves = max(1, self._samples // _SAMPLES_PER_SOLVE)
                found = values_of(view, plays, self._samples, solves)
                prior = _NETWORK_SHARE * scores[index, close] / LOGITS_PER_REWARD
                chosen[index] = close[((1 - _NETWORK_SHARE) * found + prior).argmax()]
        return chosen
