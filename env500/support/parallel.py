"""Spreading agents' work over processes, or over any `Executor`, with results kept in order."""

import collections
import contextlib
import itertools
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

import cloudpickle

from env500.support.checks import has_method, integer, shown
from env500.support.threads import cores
from env500.support.workers import Job, close_copies, interruptible, local_pool, work_on

Result = TypeVar("Result")
Span = tuple[int, int]

_WORTH_A_POOL = 4.0  # seconds of work left; workers take a second or two to start
_IN_FLIGHT_ON_A_CLUSTER = 256
_LINGER = 1.0  # seconds; an executor has no way to tell each of its workers that a run is over


def spread(
    task: Callable[..., Result],
    span: Span,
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
        known = workers or getattr(executor, "_max_workers", None)
        in_flight = 2 * known if known else _IN_FLIGHT_ON_A_CLUSTER
        job = Job(uuid.uuid4().hex, cloudpickle.dumps((task, close)), _LINGER)
        try:
            yield from _submit_all(executor, job, pieces, in_flight)
        finally:
            close_copies(job)
        return

    count = workers or cores()
    with contextlib.ExitStack() as tidy:
        if close is not None:
            tidy.callback(close)
        here = task if stay_on_thread else tidy.enter_context(interruptible(task))
        if workers is None:  # begin here, in case that is all it takes
            for piece in pieces:
                began = time.monotonic()
                yield here(*piece)
                if (time.monotonic() - began) * (span[1] - piece[1]) / size > _WORTH_A_POOL:
                    break
            else:
                return
        if count == 1 or (packed := _pickled((task, close))) is None:
            yield from itertools.starmap(here, pieces)
            return

    with local_pool(count) as pool:
        yield from _submit_all(pool, Job(uuid.uuid4().hex, packed, None), pieces, 2 * count)


def _pickled(task: object) -> bytes | None:
    try:
        return bytes(cloudpickle.dumps(task))
    except Exception as error:
        warnings.warn(f"using one core, as an agent cannot be pickled: {error}", stacklevel=2)
        return None


def _submit_all(
    pool: Any, job: Job, pieces: Iterator[tuple[Any, ...]], in_flight: int
) -> Iterator[Any]:
    pending: collections.deque[Future[Any]] = collections.deque()
    try:
        for piece in pieces:
            pending.append(pool.submit(work_on, job, *piece))
            if len(pending) >= in_flight:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if not type(pool).__module__.startswith("loky"):  # its shutdown fails on cancelled work
            for future in pending:
                future.cancel()
