"""Asking an agent for moves, and finding out exactly where it failed."""

import ctypes
import threading
import time
import traceback
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from env500.agents.base import Agent, AgentError
from env500.engine.actions import ACTION_COUNT
from env500.engine.moves import first_illegal
from env500.engine.native import Array
from env500.engine.state import empty_states
from env500.engine.views import look_to_act
from env500.game.notation import action_array
from env500.game.refusals import refusal
from env500.game.view import View, Views, take, views_of
from env500.support.checks import real, shown

DEFAULT_TIME_LIMIT = 30.0
_PACKAGE = Path(__file__).parents[1]
_GLANCE = 0.05  # seconds between looks at a working agent

batches_in_flight: weakref.WeakKeyDictionary[Views, list[int]] = weakref.WeakKeyDictionary()
"""The rows that a program was last sent together."""


class SeatFailure(AgentError):
    """An agent's failure in one row of a batch."""

    def __init__(self, agent: str, cause: str, view: View | None, row: int, hung: bool) -> None:
        position = "" if view is None else f"\n{view}"
        super().__init__(f"agent {agent} failed: {cause}{position}", view)
        self.agent, self.cause, self.row, self.hung = agent, cause, row, hung

    def __reduce__(self) -> Any:
        return SeatFailure, (self.agent, self.cause, self.view, self.row, self.hung)


class _Hung(Exception):
    pass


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
    try:
        actions = _act(agent, views, time_limit)
    except _Hung:
        index, suspects = _hung_on(agent, views, time_limit)
        whole_batch = f" for a batch of {suspects}, starting here" if suspects > 1 else ""
        cause = f"no answer in {time_limit:g} seconds{whole_batch}"
        raise SeatFailure(agent.name, cause, views[index], int(rows[index]), True) from None
    except (Exception, SystemExit) as error:
        index = _culprit(agent, views, time_limit)
        cause = str(error) if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
        cause += _source_line(error)
        raise SeatFailure(agent.name, cause, views[index], int(rows[index]), False) from error
    if (index := first_illegal(packed, actions)) >= 0:
        cause = str(refusal(take(packed, [index]), int(actions[index])))
        raise SeatFailure(agent.name, cause, views[index], int(rows[index]), False)
    return actions


def ask_probabilities(agent: Agent, views: Views) -> Array:
    """The agent's probabilities, checked to be some."""
    try:
        chances = np.asarray(agent.probabilities(views), float)
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, AgentError) else f"{type(error).__name__}: {error}"
        raise AgentError(f"agent {agent.name} failed: {cause}") from error
    shape = len(views), ACTION_COUNT
    if chances.shape != shape or not ((chances >= 0) & (chances < 1.001)).all():
        raise AgentError(f"agent {agent.name} must give probabilities from 0 to 1, shape {shape}")
    return chances


def _source_line(error: BaseException) -> str:
    """Where the user's own code raised. Tracebacks do not come back from other processes."""
    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    lines = [frame.lineno for frame in theirs if frame.filename == theirs[0].filename]
    return f" ({theirs[0].filename}, line {lines[-1]})" if lines else ""


def _culprit(agent: Agent, views: Views, time_limit: float | None) -> int:
    """The view that a batch failed on: the first to fail alone, else the first of all."""
    if views._asking is not None:
        return views._asking
    return _first_to_fail(agent, views, range(len(views)), time_limit) or 0


def _hung_on(agent: Agent, views: Views, time_limit: float | None) -> tuple[int, int]:
    """The first view that an agent may have hung on, and how many there are."""
    if (first := views._asking) is None:
        return 0, len(views)
    # A program may hold replies back until its batch ends, so the fault may lie further on.
    unanswered = [row for row in batches_in_flight.get(views, ()) if row >= first]
    if len(unanswered) <= 1:
        return first, 1
    culprit = _first_to_fail(agent, views, unanswered, time_limit)
    return (first, len(unanswered)) if culprit is None else (culprit, 1)


def _first_to_fail(
    agent: Agent, views: Views, rows: Iterable[int], time_limit: float | None
) -> int | None:
    for row in rows:
        try:
            _act(agent, views[row : row + 1], time_limit)
        except (Exception, SystemExit):
            return row
    return None


def _act(agent: Agent, views: Views, time_limit: float | None) -> Array:
    if time_limit is None or agent.built_in:
        return action_array(agent.act(views), len(views))
    return action_array(_act_in_time(agent, views, time_limit), len(views))


def _act_in_time(agent: Agent, views: Views, seconds: float) -> Any:
    """Let the agent work in a thread, since signals reach only a main thread, and only on Unix."""
    outcome: dict[str, Any] = {}

    def work() -> None:
        try:
            outcome["actions"] = agent.act(views)
        except BaseException as error:
            outcome["error"] = error

    thread = threading.Thread(target=work, name=f"agent {agent.name}", daemon=True)
    try:
        thread.start()
        asking, since = views._asking, time.monotonic()
        while thread.is_alive():
            if views._asking != asking:
                asking, since = views._asking, time.monotonic()
            elif time.monotonic() - since > seconds:
                raise _Hung
            thread.join(_GLANCE)
    except BaseException:  # too slow, or Ctrl-C: stop the thread and any program that it waits on
        stop = ctypes.py_object(KeyboardInterrupt)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), stop)
        agent.close()
        raise
    if "error" in outcome:
        raise outcome["error"]
    return outcome["actions"]
