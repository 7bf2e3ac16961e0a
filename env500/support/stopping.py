"""Stopping work: hearing Ctrl-C, holding it back, and giving up on what takes too long."""

import contextlib
import contextvars
import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from numba.core.compiler_lock import global_compiler_lock

Result = TypeVar("Result")

STOP_SIGNALS = [
    number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")
]
_GLANCE = 0.05  # seconds. On Windows, a wait hears no Ctrl-C until it ends
_TIME_TO_STOP = 0.25


class Background(Future[Result]):
    """`work(*arguments)`, begun at once in a thread that Python does not wait for when it exits."""

    def __init__(self, work: Callable[..., Result], *arguments: Any) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()
        self.given_up = False
        context = contextvars.copy_context()
        self._thread = threading.Thread(
            target=context.run, args=(self._run, work, arguments), daemon=True
        )
        self._thread.start()

    def _run(self, work: Callable[..., Result], arguments: tuple[Any, ...]) -> None:
        with contextlib.suppress(KeyboardInterrupt):  # given up on just as it finished
            try:
                result = work(*arguments)
            except BaseException as error:
                self.set_exception(error)
            else:
                self.set_result(result)
        # Given up on while it waited for the compiler, it hears so just after taking the lock.
        while global_compiler_lock.is_locked():
            global_compiler_lock.release()

    def outcome(self, time_limit: float | None = None, step: Callable[[], object] = int) -> Result:
        """Wait for the result. On Ctrl-C, or after `time_limit` seconds, give the work up.

        The clock stops while Numba compiles, and starts afresh whenever `step()` changes.
        """
        try:
            latest, waited = step(), 0.0
            while True:
                began = time.monotonic()
                if wait([self], _GLANCE).done:
                    break
                waited += time.monotonic() - began
                if (current := step()) != latest:
                    latest, waited = current, 0.0
                if time_limit is not None:
                    _wait_for_compiler()
                    if waited > time_limit:
                        raise TooSlow(f"no answer in {time_limit:g} seconds")
        except BaseException:
            self.give_up()
            raise
        if (error := self.exception()) is not None:
            raise error  # `result` would add its own frames to the traceback
        return self.result()

    def give_up(self) -> None:
        """Raise `KeyboardInterrupt` in the work. A kernel or other C code has to return first."""
        self.given_up = True
        if not self.done():
            thread, error = ctypes.c_ulong(self._thread.ident or 0), KeyboardInterrupt
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(error))
            self._thread.join(_TIME_TO_STOP)
            _wait_for_compiler()  # LLVM aborts if Python exits under it


class TooSlow(Exception):
    """Work was given up on at its time limit."""


def _wait_for_compiler() -> None:
    with global_compiler_lock:
        pass


def interruptible(work: Callable[..., Result], *arguments: Any) -> Result:
    """`work(*arguments)` in another thread, since a thread hears no Ctrl-C inside a kernel."""
    return Background(work, *arguments).outcome()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C, `kill` and a hang-up back until the block ends."""
    held: list[int] = []
    with contextlib.ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if callable(handler := signal.getsignal(number)):
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda caught, _: held.append(caught))
        yield
    if held:
        signal.raise_signal(held[0])


def stop_as_on_ctrl_c() -> None:
    """Make `kill` and a hang-up keep results and stop workers, as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Windows has no hang-up, and `nohup` has asked for it to be ignored.
    if not hasattr(signal, "SIGHUP") or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return
    terminals = [output for output in (1, 2) if os.isatty(output)]

    def hang_up(*_: object) -> None:
        signal.signal(signal.SIGHUP, lambda *_: None)  # the shell and the system each send one
        for output in terminals:
            if not os.isatty(output):  # it has gone, and a failed print would stop the saving
                os.dup2(os.open(os.devnull, os.O_WRONLY), output)
        raise KeyboardInterrupt

    signal.signal(signal.SIGHUP, hang_up)
