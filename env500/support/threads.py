"""Spreading a batch kernel over the cores.

Plain threads over kernels that release the GIL. Numba's parallel loops would do the same, but
can abort in a process that has forked.
"""

import collections
import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")


def cores() -> int:
    """How many cores this process may use, under its affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="env500")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # the threads stay behind


def _begin(work: Callable[[int, int], Result], start: int, stop: int) -> Future[Result]:
    try:
        return _pool().submit(work, start, stop)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    # Python closes every pool when the main thread ends, though other threads may go on.
    done: Future[Result] = Future()
    done.set_result(work(start, stop))
    return done


def in_parts(work: Callable[[int, int], Result], size: int, parts: int) -> list[Result]:
    """`work(start, stop)` over equal parts of `range(size)`, all at once."""
    if parts <= 1:
        return [work(0, size)]
    edges = [size * part // parts for part in range(parts + 1)]
    others = [_begin(work, edges[part], edges[part + 1]) for part in range(1, parts)]
    try:
        first = work(edges[0], edges[1])
    finally:
        wait(others)
    return [first, *(future.result() for future in others)]


def in_chunks(work: Callable[[int, int], None], size: int, threads: int, chunk: int) -> None:
    """`work(start, stop)` over `range(size)`. Threads help themselves, so a slow one does less."""
    starts = iter(range(0, size, chunk))

    def take_chunks(*_: int) -> None:
        try:
            for start in starts:
                work(start, min(start + chunk, size))
        finally:
            collections.deque(starts, maxlen=0)  # after an error or Ctrl-C, the others stop too

    in_parts(take_chunks, threads, threads)
