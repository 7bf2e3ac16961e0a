"""An agent in any language: a program that answers JSON lines on its standard streams."""

import functools
import json
import shutil
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from env500.agents.asking import batches_in_flight
from env500.agents.base import Agent, AgentError, many_views, one_view
from env500.agents.outside.protocol import (
    LONGEST_REPLY,
    OPTIONS_FIELD,
    Options,
    Requests,
    checked_reply,
)
from env500.engine.native import Array
from env500.engine.state import BID
from env500.game.notation import NotationError, read_action
from env500.game.view import View, Views
from env500.support.checks import shown
from env500.support.process import Process, abandon_programs, split_command

__all__ = ["ProgramAgent", "abandon_programs", "read_reply", "request"]

_action_named = functools.lru_cache(maxsize=256)(read_action)


def request(view: View, number: int) -> Any:
    """One request, as a program reads it."""
    return json.loads(Requests(Views([view])).line(0, number))


def read_reply(line: bytes, number: int) -> str:
    """The action in the reply to request `number`."""
    return str(checked_reply(line, number)["action"])


class _Exited(Exception):
    pass


class _Conversation:
    """One run of a program, with what it has asked for so far."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.process = Process(arguments)
        weakref.finalize(self, self.process.end)  # also when Python exits
        self.options = Options()
        self._asked_for: object = {}
        self._answered = 0

    def ask(self, requests: Requests, rows: Sequence[int], views: Views) -> list[str]:
        """The answers to one batch. On failure, `views._asking` is the first row without one."""
        batching = self.options.batch is not None
        views._asking = rows[0]
        lines = [
            requests.line(row, self._answered + place, len(rows) - place if batching else None)
            for place, row in enumerate(rows, 1)
        ]
        answers = []
        try:
            self.process.send(lines)
            for row in rows:
                views._asking = row
                answers.append(self._read_answer(last=row == rows[-1]))
        except BaseException:
            self.process.end()  # or its late replies would be taken for the next batch's
            raise
        return answers

    def _read_answer(self, last: bool) -> str:
        line = self.process.read_line(LONGEST_REPLY)
        if self.process.ended:
            raise ValueError("it was closed while it was being asked")
        cut_short = not line.endswith(b"\n") and len(line) < LONGEST_REPLY
        if not line or (cut_short and not last):
            raise _Exited
        self._answered += 1
        reply = checked_reply(line, self._answered)
        if (asked_for := reply.get(OPTIONS_FIELD, self._asked_for)) != self._asked_for:
            self.options, self._asked_for = Options.read(asked_for), asked_for
        return str(reply["action"])


class ProgramAgent(Agent):
    """Runs `command` without a shell, from when it is first asked until `close`.

    A copy of the agent, or the agent in a forked process, runs a program of its own.
    """

    is_quick = False

    def __init__(self, command: str) -> None:
        self.name, self._command = f"cmd:{command}", command
        try:
            self._arguments = split_command(command)
        except ValueError as error:
            raise ValueError(f"cannot read the command {shown(command)}: {error}") from None
        if not self._arguments:
            raise ValueError("cmd: needs a program, as in cmd:./my_bot")
        if shutil.which(self._arguments[0]) is None:
            raise FileNotFoundError(f"{self._arguments[0]} is not a program that can be run")
        self._latest: _Conversation | None = None

    def choose(self, view: View) -> str:
        ((_, answer),) = self._answers(Views([one_view(view)]))
        return answer

    def act(self, views: Views) -> Array:
        bidding = (many_views(views).states["phase"] == BID).tolist()
        actions = np.empty(len(views), np.int64)
        for row, answer in self._answers(views):
            try:
                actions[row] = _action_named(answer, bidding[row])
            except NotationError as error:
                views._asking = row
                raise AgentError(f"NotationError: {error}", views[row]) from error
        return actions

    def _answers(self, views: Views) -> Iterator[tuple[int, str]]:
        """Each row with its answer, a batch at a time."""
        if not len(views):
            return
        requests, conversation = Requests(views), self._conversation(views, 0)
        batch: list[int] = []
        for row in range(len(views)):
            options = conversation.options
            if options.skip_forced and (forced := requests.forced_move(row)):
                yield row, forced
            else:
                batch.append(row)
            if batch and (len(batch) == (options.batch or 1) or row == len(views) - 1):
                yield from zip(batch, self._ask(conversation, requests, batch, views), strict=True)
                batch = []

    def _ask(
        self, conversation: _Conversation, requests: Requests, rows: list[int], views: Views
    ) -> list[str]:
        batches_in_flight[views] = rows
        try:
            return conversation.ask(requests, rows, views)
        except ValueError as error:
            raise AgentError(str(error), views[views._asking or 0]) from None
        except _Exited:
            cause = f"it exited without answering (status {conversation.process.status})"
        first = views._asking or 0
        if len(unanswered := rows[rows.index(first) :]) > 1:
            # Replies that it had not flushed died with it, so the fault may lie further on.
            for row in unanswered:
                self._ask(self._conversation(views, row), requests, [row], views)
            views._asking = first
            cause += f" in a batch of {len(unanswered)}, starting here"
        raise AgentError(cause, views[first])

    def _conversation(self, views: Views, row: int) -> _Conversation:
        if self._latest is None or self._latest.process.ended:
            views._asking = row
            try:
                self._latest = _Conversation(self._arguments)
            except OSError as error:
                raise AgentError(f"it could not be started: {error}", views[row]) from None
        return self._latest

    def close(self) -> None:
        if self._latest is not None:
            self._latest.process.end()

    def __reduce__(self) -> Any:
        return ProgramAgent, (self._command,), {"_name": self._name}
