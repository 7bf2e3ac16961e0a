"""Asking an agent for moves, and finding out exactly where it failed."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from env500.agents.base import Agent, AgentError, checked_chances
from env500.engine.moves import first_illegal
from env500.engine.native import Array
from env500.engine.state import empty_states
from env500.engine.views import look_to_act
from env500.game.notation import action_array
from env500.game.refusals import refusal
from env500.game.view import View, Views, take, views_of
from env500.support.checks import real, shown
from env500.support.stopping import Background, TooSlow

DEFAULT_TIME_LIMIT = 30.0
_PACKAGE = Path(__file__).parents[1]


class SeatFailure(AgentError):
    """An agent's failure in one row of a batch."""

    def __init__(self, agent: str, cause: str, view: View | None, row: int, hung: bool) -> None:
        position = "" if view is None else f"\n{view}"
        super().__init__(f"agent {agent} failed: {cause}{position}", view)
        self.agent, self.cause, self.row, self.hung = agent, cause, row, hung

    def __reduce__(self) -> Any:
        return SeatFailure, (self.agent, self.cause, self.view, self.row, self.hung)


def checked_time_limit(seconds: object) -> float | None:
    if seconds is None:
        return None
    if not (limit := real("time_limit", seconds)) > 0:
        raise ValueError(f"time_limit must be a number of seconds above 0, not {shown(seconds)}")
    return limit


def ask(agent: Agent, states: Array, rows: Array, time_limit: float | None) -> Array:
    """The agent's actions in these rows, each checked to be legal."""
    packed = empty_states(len(rows))
    look_to_act(states, rows, packed)
    views = views_of(packed)
    question = _Question(agent, views, time_limit)
    try:
        actions = question.answer()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        hung = isinstance(error, TooSlow)
        index, *others = question.suspects(hung)
        cause = _cause(error)
        if others:
            cause += f" for a batch of {1 + len(others)}, starting here"
        failure = SeatFailure(agent.name, cause, views[index], int(rows[index]), hung)
        raise failure from (None if hung else error)
    if (index := first_illegal(packed, actions)) >= 0:
        cause = str(refusal(take(packed, [index]), int(actions[index])))
        raise SeatFailure(agent.name, cause, views[index], int(rows[index]), False)
    return actions


def ask_probabilities(agent: Agent, views: Views) -> Array:
    """How much the agent favours each move, checked. Each row sums to 1."""
    return _ask_chances(agent, agent.probabilities, views)


def ask_strategy(agent: Agent, views: Views) -> Array:
    """The chance that the agent makes each move, checked. Each row sums to 1."""
    return _ask_chances(agent, agent.strategy, views)


def _ask_chances(agent: Agent, method: Callable[[Views], Array], views: Views) -> Array:
    try:
        given = method(views)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise AgentError(f"agent {agent.name} failed: {_cause(error)}") from error
    return checked_chances(agent, views, given)


class _Question:
    """One batch put to an agent, and how far the agent has got with it."""

    def __init__(self, agent: Agent, views: Views, time_limit: float | None) -> None:
        self._agent, self._views, self._time_limit = agent, views, time_limit
        self._rows: Sequence[int] | Array = range(len(views))
        self._steps = 0
        self._work: Background[Array] | None = None

    def answer(self) -> Array:
        if self._time_limit is None or self._agent.built_in:
            return self._act()
        work = self._work = Background(self._act)
        try:
            return work.outcome(self._time_limit, lambda: self._steps)
        finally:
            if work.given_up:
                self._agent.close()  # with any program that it is waiting on

    def _act(self) -> Array:
        return action_array(self._agent.act_stepwise(self._views, self._begin), len(self._views))

    def _begin(self, rows: Sequence[int] | Array) -> None:
        if self._work is not None and self._work.given_up:  # the agent has caught its interruption
            raise KeyboardInterrupt
        self._rows = rows
        self._steps += 1

    def suspects(self, hung: bool) -> list[int]:
        """After a failure: of the rows in hand, the first to fail alone, or else all of them."""
        rows = [int(row) for row in self._rows]
        # An agent that takes whole batches may only have been slow, and may still be at work.
        if len(rows) == 1 or (hung and not self._steps):
            return rows
        for row in rows:
            try:
                _Question(self._agent, self._views[row : row + 1], self._time_limit).answer()
            except KeyboardInterrupt:
                raise
            except BaseException:
                return [row]
        return rows


def _cause(error: BaseException) -> str:
    """With where the user's own code raised. Tracebacks do not come back from other processes."""
    if isinstance(error, TooSlow):
        return str(error)
    cause = str(error) if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    lines = [frame.lineno for frame in theirs if frame.filename == theirs[0].filename]
    return f"{cause} ({theirs[0].filename}, line {lines[-1]})" if lines else cause
