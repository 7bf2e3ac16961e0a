"""Seating agents, asking each for its moves in batches, and playing hands out."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from env500.agents.asking import ask
from env500.agents.base import Agent
from env500.agents.players.rules.player import play_out, plays_as_rules
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.state import BID, DISCARD, OVER, PLAY
from env500.game.rules import Rules

PHASES_WITH_MOVES = (BID, DISCARD, PLAY)
VACANT = -1


class Seating:
    """Some line-ups, with an agent for each seat. Each row of a batch plays under one of them."""

    def __init__(
        self, lineups: Sequence[Sequence[Agent]], rules: Rules, time_limit: float | None = None
    ) -> None:
        self._time_limit = time_limit
        self.agents: list[Agent] = []
        for agent in itertools.chain(*lineups):
            agent.check_rules(rules)
        self.chart = np.empty((len(lineups), rules.players, len(PHASES_WITH_MOVES)), np.int64)
        """By line-up, seat and phase: an index into `agents`, or VACANT for the caller's moves."""
        places: dict[int, int] = {}
        for lineup, seat, phase in np.ndindex(self.chart.shape):
            agent = lineups[lineup][seat].agent_for(seat, phase)
            if id(agent) not in places:
                places[id(agent)] = len(self.agents)
                self.agents.append(agent)
            self.chart[lineup, seat, phase] = places[id(agent)]

    @classmethod
    def of(cls, agent: Agent, rules: Rules, time_limit: float | None = None) -> Self:
        """One agent at every seat."""
        return cls([[agent] * rules.players], rules, time_limit)

    @property
    def deals_per_task(self) -> int:
        return min(agent.deals_per_task for agent in self.agents)

    def close(self) -> None:
        for agent in self.agents:
            agent.close()

    def turns(
        self, states: Array, lineup_of: Array, chart: Array | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield (rows, legal actions) for the caller to apply, until no agent has a move."""
        found = np.empty(len(states), np.int64)
        chart = self.chart if chart is None else chart
        idle = turn = 0
        while idle < len(self.agents):
            rows = found[: _rows_of(states, chart, lineup_of, turn, found)]
            idle = 0 if len(rows) else idle + 1
            if len(rows):
                yield rows, ask(self.agents[turn], states, rows, self._time_limit)
            turn = (turn + 1) % len(self.agents)


def finish(
    states: Array, seating: Seating, lineup_of: Array | None = None, until: int = OVER
) -> None:
    """Play every row to the end of its hand, or `until` an earlier phase, in place.

    Args:
        lineup_of: each row's line-up. By default it is the first.
    """
    if lineup_of is None:
        lineup_of = np.zeros(len(states), np.int64)
    # `rules` can play a whole hand in one kernel, which is twice as fast as a move at a time.
    card_players = (seating.agents[index] for index in seating.chart[:, :, DISCARD:].flat)
    in_one_kernel = until == OVER and all(map(plays_as_rules, card_players))
    chart = seating.chart.copy()
    chart[:, :, DISCARD if in_one_kernel else until :] = VACANT
    for rows, actions in seating.turns(states, lineup_of, chart):
        _move(states, rows, actions)
    if in_one_kernel:
        _play_out_all(states)


@batch_kernel
def _rows_of(states: Array, chart: Array, lineup_of: Array, agent: int, rows: Array) -> int:
    found = 0
    for row in range(len(states)):
        state = states[row]
        if state.phase != OVER:
            rows[found] = row
            found += chart[lineup_of[row], state.seat, state.phase] == agent
    return found


@batch_kernel
def _move(states: Array, rows: Array, actions: Array) -> None:
    for index in range(len(rows)):
        make_move(states[rows[index]], actions[index])


@batch_kernel
def _play_out_all(states: Array) -> None:
    for row in range(len(states)):
        play_out(states[row])
