"""Spreading agents' work over processes, or over any `Executor`, with results kept in order."""

import collections
import contextlib
import multiprocessing.resource_tracker
import os
import signal
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from numba.core.event import install_timer

from env500.support.checks import has_method, integer, shown
from env500.support.process import families, kill, start_warden
from env500.support.stopping import STOP_SIGNALS, interruptible, uninterrupted
from env500.support.threads import cores

Result = TypeVar("Result")

_IN_FLIGHT_ON_AN_EXECUTOR = 256  # whose size is not known
# In seconds.
_WORTH_A_POOL = 4.0  # of work left; workers take a second or two to start
_LINGER = 1.0  # an executor has no way to tell each of its workers that a run is over
_TIME_TO_CLOSE = 30.0  # for the agents of a run that has finished
_TIME_TO_CLOSE_IF_STOPPED = 0.75

_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # loky would take a loaded network for a leak, and restart the worker with its agents open.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
}


def spread(
    task: Callable[..., Result],
    span: tuple[int, int],
    size: int,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    close: Callable[[], None] | None = None,
    inputs: Callable[[int, int], object] | None = None,
    stay_on_thread: bool = False,
) -> Generator[Result, None, None]:
    """`task(start, stop)` for each piece of `span`, in order.

    The pieces depend on `size` alone, so results do not depend on who computes them. Only a few
    are in flight at once, so memory does not grow with the span. Close the generator to stop.

    Args:
        close: releases what the task holds. Each worker keeps one copy of the task for the whole
            run, and calls its copy of `close` at the end.
        inputs: gives what only one piece needs, which becomes the task's third argument.
        stay_on_thread: work in this process is done by the calling thread, so Ctrl-C has to
            wait for a kernel to return.
    """
    if workers is not None:
        integer("workers", workers, 1, 4096)
    if executor is not None and not has_method(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {shown(executor)}")
    spans = ((start, min(start + size, span[1])) for start in range(*span, size))
    pieces: Iterator[tuple[Any, ...]] = (
        piece if inputs is None else (*piece, inputs(*piece)) for piece in spans
    )
    if executor is not None:
        in_flight = 2 * workers if workers else _IN_FLIGHT_ON_AN_EXECUTOR
        job = _Job(uuid.uuid4().hex, cloudpickle.dumps((task, close)), _LINGER)
        try:
            yield from _submit_all(executor, job, pieces, in_flight)
        finally:
            for copy in list(_copies.values()):  # one still at work is closed by its timer
                copy.close_if_idle(job.run)
        return

    def here(piece: tuple[Any, ...]) -> Result:
        return task(*piece) if stay_on_thread else interruptible(task, *piece)

    try:
        if workers is None:  # begin here, in case that is all it takes
            for piece in pieces:
                began = time.monotonic()
                compiling: list[float] = []  # or loading kernels, which later pieces are spared
                with install_timer("numba:compiler_lock", compiling.append):
                    result = here(piece)
                yield result
                seconds = time.monotonic() - began - sum(compiling)
                if seconds * (span[1] - piece[1]) / size > _WORTH_A_POOL:
                    break
            else:
                return
        count = workers or cores()
        if count == 1 or (packed := _pickled((task, close))) is None:
            yield from map(here, pieces)
            return
    finally:
        if close is not None:
            close()
    with local_pool(count) as pool:
        yield from _submit_all(pool, _Job(uuid.uuid4().hex, packed, None), pieces, 2 * count)


def _pickled(task: object) -> bytes | None:
    try:
        return bytes(cloudpickle.dumps(task))
    except Exception as error:
        warnings.warn(f"using one core, as an agent cannot be pickled: {error}", stacklevel=2)
        return None


class _Job(NamedTuple):
    """A run's task, as it travels to workers."""

    run: str
    packed: bytes
    """The task and its `close`, pickled together so that they share their agents."""
    linger: float | None
    """Seconds without work after which a worker closes its copy; None if it will be told."""


def _submit_all(
    pool: Executor, job: _Job, pieces: Iterator[tuple[Any, ...]], in_flight: int
) -> Iterator[Any]:
    pending: collections.deque[Future[Any]] = collections.deque()
    try:
        for piece in pieces:
            pending.append(pool.submit(_work_on, job, piece))
            if len(pending) >= in_flight:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if job.linger is not None:  # our own pool is killed, which fails on cancelled work
            for future in pending:
                future.cancel()


class _Copy:
    """The task that one thread keeps. Threads have one each, so they never share a program."""

    def __init__(self) -> None:
        self._run: str | None = None
        self._in_use = threading.Lock()
        self._task: Any = None
        self._close: Callable[[], None] | None = None
        self._timer: threading.Timer | None = None

    def work(self, job: _Job, piece: tuple[Any, ...]) -> Any:
        with self._in_use:
            self._cancel_timer()
            if self._run != job.run:
                self.close()
                self._task, self._close = cloudpickle.loads(job.packed)
                self._run = job.run
            try:
                return self._task(*piece)
            finally:
                if job.linger is not None:
                    self._timer = threading.Timer(job.linger, self.close_if_idle, [job.run])
                    self._timer.daemon = False  # a process that is ending waits for it
                    self._timer.start()

    def close_if_idle(self, run: str) -> None:
        if self._in_use.acquire(blocking=False):
            try:
                if self._run == run:
                    self.close()
            finally:
                self._in_use.release()

    def close(self) -> None:
        self._cancel_timer()
        close = self._close
        self._run = self._task = self._close = None
        if close is not None:
            close()

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()


_copies: dict[tuple[int, int], _Copy] = {}  # by process, since one may be forked, and by thread


def _work_on(job: _Job, piece: tuple[Any, ...]) -> Any:
    return _copies.setdefault((os.getpid(), threading.get_ident()), _Copy()).work(job, piece)


@contextlib.contextmanager
def local_pool(count: int) -> Iterator[Executor]:
    """Workers that end with the block, or with this process, and take their programs along."""
    import loky  # unlike multiprocessing, it needs no `if __name__ == "__main__"` in user scripts

    # Nothing is sent down these pipes: closing one is the message.
    run_over, running = multiprocessing.Pipe(duplex=False)
    all_closed, closing = multiprocessing.Pipe(duplex=False)

    def close_agents(seconds: float) -> None:
        running.close()
        closing.close()
        wait([all_closed], seconds)

    def stop() -> None:
        with uninterrupted(), warden:
            close_agents(_TIME_TO_CLOSE_IF_STOPPED)
            started = families(workers)
            pool.shutdown(kill_workers=True)
            kill(started)  # loky leaves the rest of a program's group
            warden.kill()

    with run_over, all_closed, contextlib.ExitStack() as tidy:
        with _stop_signals_blocked():
            pool = loky.ProcessPoolExecutor(
                count,
                initializer=_start_worker,
                initargs=(run_over, closing),
                env=_WORKER_ENVIRONMENT,
            )
            if os.name == "posix":  # starting a tracker unblocks signals, so it comes first
                multiprocessing.resource_tracker.ensure_running()
        with _stop_signals_blocked():
            pool.submit(int)  # the first task starts the workers
            workers = list(pool._processes)  # loky has no public list of them
            warden = start_warden(workers)
            tidy.callback(stop)
        yield pool
        close_agents(_TIME_TO_CLOSE)


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """Processes started here inherit the block, or Ctrl-C would end them in mid-import."""
    with uninterrupted(), contextlib.ExitStack() as mask:
        if os.name == "posix":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            mask.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _start_worker(run_over: Connection, closing: Connection) -> None:
    for number in STOP_SIGNALS:  # the parent decides what they mean
        signal.signal(number, lambda *_: None)  # programs would inherit SIG_IGN
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    os.dup2(2, 1)  # an agent's prints must not get into a command's JSON
    sys.stdout = sys.stderr

    def close_agents_at_the_end() -> None:
        wait([run_over])
        with closing:
            for copy in list(_copies.values()):
                copy.close()

    threading.Thread(target=close_agents_at_the_end, daemon=True).start()
