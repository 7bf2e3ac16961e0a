"""Where the pieces of a run are worked on, and how each place is stopped and tidied."""

import contextlib
import contextvars
import ctypes
import multiprocessing.resource_tracker
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from numba.core.compiler_lock import global_compiler_lock

from env500.support.process import abandon_programs

Result = TypeVar("Result")

_STOP_SIGNALS = [n for n in signal.Signals if n.name in ("SIGINT", "SIGTERM", "SIGHUP")]

# In seconds. A stopped run has two in all.
_GLANCE = 0.05
_TIME_TO_STOP = 0.25
_TIME_TO_TIDY = 0.75
_TIME_TO_CLOSE = 30.0  # for the agents of a run that has finished
_TIME_TO_BE_KILLED = 3.0

_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # loky would take a loaded network for a leak, and restart the worker with its agents open.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
}


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C, `kill` and a hang-up back until the block ends."""
    held: list[int] = []
    with contextlib.ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if callable(handler := signal.getsignal(number)):
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda caught, _: held.append(caught))
        yield
    if held:
        signal.raise_signal(held[0])


@contextlib.contextmanager
def interruptible(task: Callable[..., Result]) -> Iterator[Callable[..., Result]]:
    """`task`, run by another thread, since a thread hears no Ctrl-C while it is in a kernel.

    Nothing can stop a kernel: the thread is left to finish the one that it is in.
    """
    calls: queue.SimpleQueue[tuple[Any, ...] | None] = queue.SimpleQueue()
    answers: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()

    def serve() -> None:
        with contextlib.suppress(KeyboardInterrupt):
            while (arguments := calls.get()) is not None:
                answer: Future[Result] = Future()
                try:
                    answer.set_result(task(*arguments))
                except BaseException as error:
                    answer.set_exception(error)
                answers.put(answer)

    def call(*arguments: Any) -> Result:
        try:
            calls.put(arguments)
            while True:
                with contextlib.suppress(queue.Empty):  # on Windows, a wait hears no Ctrl-C either
                    answer = answers.get(timeout=_GLANCE)
                    break
        except BaseException:
            stop = ctypes.py_object(KeyboardInterrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), stop)
            raise
        return answer.result()

    thread = threading.Thread(target=contextvars.copy_context().run, args=(serve,), daemon=True)
    thread.start()
    try:
        yield call
    finally:
        calls.put(None)
        thread.join(_TIME_TO_STOP)
        with global_compiler_lock:  # Python must not exit under a thread that is compiling
            pass


class Job(NamedTuple):
    """A run's task, as it travels to workers."""

    run: str
    packed: bytes
    """The task and its `close`, pickled together so that they share their agents."""
    linger: float | None
    """Seconds without work after which a worker closes its copy; None if it will be told."""


class _Copy:
    """The task that one thread keeps. Threads have one each, so they never share a program."""

    def __init__(self) -> None:
        self._run: str | None = None
        self._in_use = threading.Lock()
        self._task: Any = None
        self._close: Callable[[], None] | None = None
        self._timer: threading.Timer | None = None

    def work(self, job: Job, arguments: tuple[Any, ...]) -> Any:
        with self._in_use:
            self._cancel_timer()
            if self._run != job.run:
                self.close()
                self._task, self._close = cloudpickle.loads(job.packed)
                self._run = job.run
            try:
                return self._task(*arguments)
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


_copies: dict[int, _Copy] = {}  # by thread

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_copies.clear)


def work_on(job: Job, *arguments: Any) -> Any:
    """One piece of a job, by this thread's copy of its task."""
    return _copies.setdefault(threading.get_ident(), _Copy()).work(job, arguments)


def close_copies(job: Job) -> None:
    """Close the copies that this process holds. One still at work is closed by its timer."""
    for copy in list(_copies.values()):
        copy.close_if_idle(job.run)


@contextlib.contextmanager
def local_pool(count: int) -> Iterator[Any]:
    """Workers that end with the block, or with this process, and take their programs along."""
    import loky  # unlike multiprocessing, it needs no `if __name__ == "__main__"` in user scripts

    # Nothing is sent down these pipes: closing one is the message.
    run_ends, running = multiprocessing.Pipe(duplex=False)
    patience_ends, patient = multiprocessing.Pipe(duplex=False)
    all_tidy, tidying = multiprocessing.Pipe(duplex=False)
    with contextlib.ExitStack() as tidy:
        for end in (run_ends, patience_ends, all_tidy):
            tidy.enter_context(end)

        def stop() -> None:
            with uninterrupted():
                for end in (running, patient, tidying):
                    end.close()
                wait([all_tidy], _TIME_TO_TIDY)
                pool.shutdown(kill_workers=True)

        with _deaf_children():
            pool = loky.ProcessPoolExecutor(
                count,
                initializer=_start_worker,
                initargs=(run_ends, patience_ends, tidying),
                env=_WORKER_ENVIRONMENT,
            )
            tidy.callback(stop)
            if os.name == "posix":  # starting a tracker unblocks signals, so it comes first
                multiprocessing.resource_tracker.ensure_running()
        with _deaf_children():
            pool.submit(int)  # the first task starts the workers
        yield pool
        running.close()
        tidying.close()
        wait([all_tidy], _TIME_TO_CLOSE)


@contextlib.contextmanager
def _deaf_children() -> Iterator[None]:
    """Processes started here have the stop signals blocked, or one would end them in mid-import."""
    with uninterrupted(), contextlib.ExitStack() as mask:
        if os.name == "posix":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            mask.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _start_worker(run_ends: Connection, patience_ends: Connection, tidying: Connection) -> None:
    for number in _STOP_SIGNALS:  # the parent decides what they mean
        signal.signal(number, lambda *_: None)  # programs would inherit SIG_IGN
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    os.dup2(2, 1)  # an agent's prints must not get into a command's JSON
    sys.stdout = sys.stderr

    def close_agents() -> None:
        for copy in list(_copies.values()):
            copy.close()

    def watch() -> None:
        wait([run_ends])
        closing = threading.Thread(target=close_agents, daemon=True)
        closing.start()
        while closing.is_alive() and not wait([patience_ends], 0):
            closing.join(_GLANCE)
        closing.join(_TIME_TO_STOP)
        abandon_programs()
        tidying.close()
        wait([patience_ends])
        time.sleep(_TIME_TO_BE_KILLED)  # a parent that is alive kills us first
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
