"""Spreading a batch kernel over the cores.

Plain threads over kernels that release the GIL. Numba's parallel loops would do the same, but
can abort in a process that has forked.
"""

import collections
import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait


def cores() -> int:
    """How many cores this process may use, under its affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="env500")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # the threads stay behind


def in_chunks(work: Callable[[int, int], object], size: int, threads: int, chunk: int) -> None:
    """`work(start, stop)` over `range(size)`. Threads help themselves, so a slow one does less."""
    starts = iter(range(0, size, chunk))

    def take_chunks() -> None:
        try:
            for start in starts:
                work(start, min(start + chunk, size))
        finally:
            collections.deque(starts, maxlen=0)  # after an error or Ctrl-C, the others stop too

    helpers = []
    if threading.main_thread().is_alive():  # when it ends, Python closes every pool
        helpers = [_pool().submit(take_chunks) for _ in range(threads - 1)]
    try:
        take_chunks()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
