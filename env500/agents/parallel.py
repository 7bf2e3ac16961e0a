"""Spreading agents' work over processes, or over any `Executor`, with results kept in order."""

import collections
import contextlib
import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import cloudpickle

from env500.agents.program import abandon_programs
from env500.engine.threads import cores
from env500.game.checks import has_method, integer, shown

Result = TypeVar("Result")
Span = tuple[int, int]

_WORTH_A_POOL = 4.0  # seconds of work left; workers take a second or two to start
_IN_FLIGHT_ON_A_CLUSTER = 256
_TIME_TO_TIDY = 1.0


def spread(
    task: Callable[[int, int], Result],
    span: Span,
    size: int,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Generator[Result, None, None]:
    """`task(start, stop)` for each piece of `span`, in order.

    The pieces depend on `size` alone, so results do not depend on who computes them. Only a few
    are in flight at once, so memory does not grow with the span. Close the generator to stop.
    """
    if workers is not None:
        integer("workers", workers, 1, 4096)
    if executor is not None and not has_method(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {shown(executor)}")
    pieces = ((start, min(start + size, span[1])) for start in range(*span, size))
    if executor is not None:
        known = workers or getattr(executor, "_max_workers", None)
        in_flight = 2 * known if known else _IN_FLIGHT_ON_A_CLUSTER
        yield from _submit_all(executor, cloudpickle.dumps(task), pieces, in_flight)
        return

    if workers is None:  # begin here, in case that is all it takes
        for start, stop in pieces:
            began = time.monotonic()
            yield task(start, stop)
            if (time.monotonic() - began) * (span[1] - stop) / size > _WORTH_A_POOL:
                break
        else:
            return
    count = workers or cores()
    if count == 1 or (packed := _pickled(task)) is None:
        yield from itertools.starmap(task, pieces)
        return

    with _local_pool(count) as pool:
        yield from _submit_all(pool, packed, pieces, 2 * count)


@contextlib.contextmanager
def _local_pool(count: int) -> Iterator[Any]:
    """Workers that end with the block, or with this process, and take their programs along."""
    import loky  # unlike multiprocessing, it needs no `if __name__ == "__main__"` in user scripts

    # Nothing is sent down these pipes: closing one is the message.
    lifeline, holding_on = multiprocessing.Pipe(duplex=False)
    all_tidy, tidying = multiprocessing.Pipe(duplex=False)
    single_threaded = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    pool = loky.ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(lifeline, tidying), env=single_threaded
    )
    with lifeline, all_tidy:
        try:
            yield pool
        finally:
            holding_on.close()
            tidying.close()
            try:
                wait([all_tidy], _TIME_TO_TIDY)
            finally:
                pool.shutdown(kill_workers=True)


def _pickled(task: object) -> bytes | None:
    try:
        return bytes(cloudpickle.dumps(task))
    except Exception as error:
        warnings.warn(f"using one core, as an agent cannot be pickled: {error}", stacklevel=2)
        return None


def _submit_all(pool: Any, packed: bytes, pieces: Iterator[Span], in_flight: int) -> Iterator[Any]:
    pending: collections.deque[Future[Any]] = collections.deque()
    try:
        for piece in pieces:
            pending.append(pool.submit(_run, packed, *piece))
            if len(pending) >= in_flight:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if not type(pool).__module__.startswith("loky"):  # its shutdown fails on cancelled work
            for future in pending:
                future.cancel()


def _run(packed: bytes, start: int, stop: int) -> Any:
    # Unpickled afresh each time, so that threads never share an agent's program.
    return cloudpickle.loads(packed)(start, stop)


def _start_worker(lifeline: Connection, tidying: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    os.dup2(2, 1)  # an agent's prints must not get into a command's JSON
    sys.stdout = sys.stderr

    def watch() -> None:
        wait([lifeline])
        abandon_programs()
        tidying.close()
        time.sleep(3 * _TIME_TO_TIDY)  # a parent that is alive kills us first
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
