"""The agents at a table: which there are, and where they think."""

import contextlib
import faulthandler
import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import BrokenExecutor, Executor, wait
from typing import TypeVar

from env500.agents import Agent, AgentError, load
from env500.agents.loading import BUILT_IN
from env500.game import records
from env500.game.game import Game
from env500.game.notation import ACTIONS
from env500.game.refusals import refusal
from env500.game.rules import Rules
from env500.support.stopping import Background
from env500.support.workers import local_pool
from env500.table.duplicate import play_again
from env500.table.match import name_of

Result = TypeVar("Result")
Job = Callable[[Sequence[Agent]], Result]

_PULSE, _LONGEST_WAIT = 0.25, 10**6  # seconds


def is_built_in(source: str) -> bool:
    """Whether loading it can read no file and run no program, as with `bid=search:8+rules`."""
    names = re.split("[,+]", re.sub(r"\b(bid|discard|play)=|:[0-9]+\b", "", source))
    return all(name in BUILT_IN for name in names)


class Roster:
    """Agents by their sources, which are what `load` takes. Each is loaded once."""

    def __init__(self, sources: Iterable[str] = ()) -> None:
        self._by_source = {source: load(source) for source in dict.fromkeys(sources)}

    def __getitem__(self, source: str) -> Agent:
        if source not in self._by_source:
            self._by_source[source] = load(source)
        return self._by_source[source]

    @property
    def agents(self) -> list[Agent]:
        return list(self._by_source.values())

    def source_of(self, agent: Agent) -> str:
        return list(self._by_source)[self.agents.index(agent)]

    def is_ours(self, agent: Agent) -> bool:
        return agent.built_in or is_built_in(self.source_of(agent))

    def recorded_as(self, name: str) -> Agent | None:
        """A file or program that a record names is never loaded, since it could run any code."""
        known = next((agent for agent in self.agents if name_of(agent) == name), None)
        return known or (self[name] if is_built_in(name) else None)

    def close(self) -> None:
        for agent in self.agents:
            agent.close()


def warm_up(rules: Rules, roster: Roster, agents: Sequence[Agent]) -> None:
    """Load the kernels that a table needs, so that the first real move is as quick as any.

    Users' agents are left alone, since asking them might have effects.
    """
    seated = [a if roster.is_ours(a) and a.is_quick else roster["natural"] for a in agents]
    game = Game(rules, seed=0, max_hands=1)
    refusal(game.states, ACTIONS.index("JOKER"))
    game.play("7H")
    while game.seat is not None:
        game.play(seated[game.seat].choose(game.view()))
    records.dumps(game)
    play_again(game, 0, None, seated)


class Worker:
    """A process for jobs that ask a user's agent, which might crash or never let Python go on.

    It is started when it is first needed, and afresh after any failure.
    """

    def __init__(self, roster: Roster, patience: float | None) -> None:
        """`patience` is how many seconds an agent may keep all of the process's threads waiting."""
        self._roster, self._patience = roster, min(patience or _LONGEST_WAIT, _LONGEST_WAIT)
        self._pool: Executor | None = None
        self._running = contextlib.ExitStack()
        self._in_use = threading.Lock()

    def run(self, job: Job[Result], agents: Sequence[Agent]) -> Result:
        """`job(agents)`, which needs no other process if all the agents are ours."""
        if all(map(self._roster.is_ours, agents)):
            return job(agents)
        sources = [self._roster.source_of(agent) for agent in agents]
        with self._in_use:
            try:
                self._pool = self._pool or self._running.enter_context(local_pool(1))
                answer = self._pool.submit(_run_in_worker, job, sources, self._patience)
                while not wait([answer], _PULSE).done:  # in short waits, so as to be given up on
                    pass
                return answer.result()
            except BaseException as error:
                self._pool = None
                self._running.__exit__(type(error), error, None)  # which kills it at once
                if isinstance(error, BrokenExecutor):
                    cause = f"it crashed, or gave no answer in {self._patience:g} seconds"
                    raise AgentError(f"an agent failed: {cause}") from None
                raise

    def close(self) -> None:
        with self._in_use, self._running:
            if self._pool:
                with contextlib.suppress(BrokenExecutor):
                    wait([self._pool.submit(_close_in_worker)], self._patience)
            self._pool = None


_in_worker = Roster()


def _run_in_worker(job: Job[Result], sources: list[str], patience: float) -> Result:
    agents = [_in_worker[source] for source in sources]
    work = Background(job, agents)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        # This timer is a thread of C, so it ends the process even if no Python can run.
        while not work.done():
            faulthandler.dump_traceback_later(patience + 4 * _PULSE, exit=True, file=nowhere)
            wait([work], _PULSE)
        faulthandler.cancel_dump_traceback_later()
    if (error := work.exception()) is None:
        return work.result()
    is_explained = isinstance(error, AgentError | OSError | ValueError)
    raise AgentError(str(error) if is_explained else f"{type(error).__name__}: {error}")


def _close_in_worker() -> None:
    _in_worker.close()
