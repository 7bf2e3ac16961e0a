"""Seating agents at many tables, and asking each for its moves in batches."""

from collections.abc import Iterator, Sequence

import numpy as np

from env500.agents.base import Agent, AgentError
from env500.engine.jit import batch_kernel
from env500.engine.moves import first_illegal
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.engine.state import BID, DISCARD, OVER, PLAY, STATE
from env500.engine.views import look_to_act
from env500.game.checks import action_array
from env500.game.refusals import refusal
from env500.game.view import View, Views, take

PHASES_WITH_MOVES = (BID, DISCARD, PLAY)
VACANT = -1


class SeatFailure(AgentError):
    """An agent's failure, with the rows that it was being asked about."""

    def __init__(self, agent: Agent, cause: str, view: View | None, rows: Array) -> None:
        position = "" if view is None else f"\n{view}"
        super().__init__(f"agent {agent.name} failed: {cause}{position}", view)
        self.agent, self.cause, self.rows = agent, cause, rows


class Seating:
    """Some line-ups of four agents. Each row of a batch plays under one of them."""

    def __init__(self, lineups: Sequence[Sequence[Agent]]) -> None:
        self.agents: list[Agent] = []
        self.chart = np.empty((len(lineups), SEATS, len(PHASES_WITH_MOVES)), np.int64)
        """By line-up, seat and phase: an index into `agents`, or VACANT for the caller's moves."""
        places: dict[int, int] = {}
        for lineup, seat, phase in np.ndindex(self.chart.shape):
            agent = lineups[lineup][seat]._for_phase(phase)
            if id(agent) not in places:
                places[id(agent)] = len(self.agents)
                self.agents.append(agent)
            self.chart[lineup, seat, phase] = places[id(agent)]

    def turns(self, states: Array, lineup_of: Array) -> Iterator[tuple[Array, Array]]:
        """Yield (rows, legal actions) for the caller to apply, until no agent has a move."""
        found = np.empty(len(states), np.int64)
        idle = turn = 0
        while idle < len(self.agents):
            rows = found[: _rows_of(states, self.chart, lineup_of, turn, found)]
            idle = 0 if len(rows) else idle + 1
            if len(rows):
                yield rows, _ask(self.agents[turn], states, rows)
            turn = (turn + 1) % len(self.agents)


def _ask(agent: Agent, states: Array, rows: Array) -> Array:
    packed = np.empty(len(rows), STATE)
    look_to_act(states, rows, packed)
    views = Views._of(packed)
    try:
        actions = action_array(agent.act(views), len(rows))
    except Exception as error:
        raise _failure(agent, error, views, rows) from error
    if (index := first_illegal(packed, actions)) >= 0:
        cause = str(refusal(take(packed, [index]), int(actions[index])))
        raise SeatFailure(agent, cause, views[index], rows[index : index + 1].copy())
    return actions


def _failure(agent: Agent, error: Exception, views: Views, rows: Array) -> SeatFailure:
    if isinstance(error, AgentError) and error.view is not None:
        same = views._packed == error.view._packed
        return SeatFailure(agent, str(error), error.view, rows[same] if same.any() else rows.copy())
    return SeatFailure(agent, f"{type(error).__name__}: {error}", None, rows.copy())


@batch_kernel
def _rows_of(states: Array, chart: Array, lineup_of: Array, agent: int, rows: Array) -> int:
    found = 0
    for row in range(len(states)):
        state = states[row]
        if state.phase != OVER:
            rows[found] = row
            found += chart[lineup_of[row], state.seat, state.phase] == agent
    return found
