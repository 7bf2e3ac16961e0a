"""Playing deals twice, with the teams swapped."""

import numpy as np

from env500.agents.base import Agent
from env500.agents.seating import Seating
from env500.engine.chance import match_key
from env500.engine.deal import start_match
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.seats import TEAMS
from env500.engine.state import STATE
from env500.game.rules import Rules

# Environments deal from streams 0 and up, so no agent can have trained on an arena's deals.
_ARENA_STREAM = -1


def play_duplicate(a: Agent, b: Agent, rules: Rules, seed: int, start: int, stop: int) -> Array:
    """The finished hands of deals `start` to `stop`, shape (n, 2): A is team 0, then team 1."""
    states = np.zeros(TEAMS * (stop - start), STATE)
    states["rules"] = rules._pack()
    _deal(states, seed, start)
    seating = Seating([(a, b, a, b), (b, a, b, a)])
    for rows, actions in seating.turns(states, np.arange(len(states)) % TEAMS):
        _move(states, rows, actions)
    return states.reshape(-1, TEAMS)


@batch_kernel
def _deal(states: Array, seed: int, start: int) -> None:
    for row in range(len(states)):
        start_match(states[row], match_key(seed, _ARENA_STREAM, start + row // TEAMS))


@batch_kernel
def _move(states: Array, rows: Array, actions: Array) -> None:
    for index in range(len(rows)):
        make_move(states[rows[index]], actions[index])
