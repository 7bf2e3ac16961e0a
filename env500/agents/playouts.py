"""Playing hands out with one agent in every seat."""

import numpy as np

from env500.agents.base import Agent, CompiledAgent
from env500.agents.players.club.cardplay import play_out
from env500.agents.players.club.player import choose_all
from env500.agents.seating import Seating
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.state import BID


def plays_as_rules(agent: Agent) -> bool:
    return isinstance(agent, CompiledAgent) and agent._kernel is choose_all


def finish_hands(states: Array, agent: Agent, time_limit: float | None = None) -> None:
    if plays_as_rules(agent):  # a hand at a time is twice as fast as a move at a time
        _play_out_contracts(states)
    if len(states):
        seating = Seating([[agent] * states["rules"]["players"][0]], time_limit)
        seating.finish_hands(states, np.zeros(len(states), np.int64))


@batch_kernel
def _play_out_contracts(states: Array) -> None:
    for row in range(len(states)):
        if states[row].phase != BID:
            play_out(states[row])
