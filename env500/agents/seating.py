"""Seating agents at many tables, and asking each for its moves in batches."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from env500.agents.asking import ask
from env500.agents.base import Agent
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.state import BID, DISCARD, OVER, PLAY

PHASES_WITH_MOVES = (BID, DISCARD, PLAY)
VACANT = -1


class Seating:
    """Some line-ups, with an agent for each seat. Each row of a batch plays under one of them."""

    def __init__(self, lineups: Sequence[Sequence[Agent]], time_limit: float | None = None) -> None:
        self._time_limit = time_limit
        self.agents: list[Agent] = []
        players = len(lineups[0])
        for agent in itertools.chain(*lineups):
            agent.check_players(players)
        self.chart = np.empty((len(lineups), players, len(PHASES_WITH_MOVES)), np.int64)
        """By line-up, seat and phase: an index into `agents`, or VACANT for the caller's moves."""
        places: dict[int, int] = {}
        for lineup, seat, phase in np.ndindex(self.chart.shape):
            agent = lineups[lineup][seat].agent_for(seat, phase)
            if id(agent) not in places:
                places[id(agent)] = len(self.agents)
                self.agents.append(agent)
            self.chart[lineup, seat, phase] = places[id(agent)]

    @property
    def deals_per_task(self) -> int:
        return min(agent.deals_per_task for agent in self.agents)

    def close(self) -> None:
        for agent in self.agents:
            agent.close()

    def finish_hands(self, states: Array, lineup_of: Array) -> None:
        """Play every row to the end of its hand."""
        for rows, actions in self.turns(states, lineup_of):
            _move(states, rows, actions)

    def finish_auctions(self, states: Array) -> None:
        """Make every row's calls, under the first line-up."""
        chart = self.chart.copy()
        chart[:, :, DISCARD:] = VACANT
        for rows, actions in self.turns(states, np.zeros(len(states), np.int64), chart):
            _move(states, rows, actions)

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
