"""A program on the end of two pipes. It belongs to the process that starts it, and dies with it."""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import cast

_WINDOWS_WORD = re.compile(r"""'([^']*)'(?!\S)|((?:"[^"]*"|[^\s"])+)|(")""")
_running: set["Process"] = set()
_starting = threading.RLock()


def split_command(command: str) -> list[str]:
    """A command's words, without their quotes."""
    if os.name == "posix":
        return shlex.split(command)
    # On Windows `\` is no escape. `shlex` then either keeps the quotes or trips on O'Brien.
    words = _WINDOWS_WORD.findall(command)
    if any(unclosed for _, _, unclosed in words):
        raise ValueError("No closing quotation")
    return [single or double.replace('"', "") for single, double, _ in words]


class Process:
    """One run of a program."""

    def __init__(self, arguments: Sequence[str]) -> None:
        from env500.support import warden

        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self.ended = False
        # A session of its own gathers whatever the program starts in turn, and one for the
        # warden spares it the signal that kills this process's group.
        with _starting:
            self._program = subprocess.Popen(
                arguments, stdin=pipe, stdout=pipe, start_new_session=True
            )
            try:
                self._warden = subprocess.Popen(
                    [sys.executable, "-P", warden.__file__, str(self._program.pid)],
                    stdin=pipe,
                    stdout=nowhere,
                    stderr=nowhere,
                    start_new_session=True,
                )
            except BaseException:
                with self._program:
                    self._kill()
                raise
            self._input = cast(io.BufferedWriter, self._program.stdin)
            self._output = cast(io.BufferedReader, self._program.stdout)
            self._lifeline = cast(io.BufferedWriter, self._warden.stdin)
            _running.add(self)

    @property
    def status(self) -> int | None:
        return self._program.returncode

    def send(self, lines: Sequence[bytes]) -> None:
        """Several lines go from a thread, or both sides could wait on a full pipe for ever."""
        if len(lines) == 1:
            self._write(lines[0])
        else:
            threading.Thread(target=self._write, args=(b"".join(lines),), daemon=True).start()

    def _write(self, data: bytes) -> None:
        with contextlib.suppress(OSError, ValueError):  # the reader finds out that it has ended
            self._input.write(data)
            self._input.flush()

    def read_line(self, longest: int) -> bytes:
        return self._output.readline(longest)

    def end(self) -> None:
        if self in _running:
            _end_all([self])

    def _kill(self) -> None:
        import psutil

        from env500.support import warden

        if self._program.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                warden.kill_family(psutil.Process(self._program.pid))
        warden.kill_group(self._program.pid)

    def _clear_away(self) -> None:
        self._kill()
        self._warden.kill()
        self._program.wait()
        self._warden.wait()
        self._close_pipes()
        _running.discard(self)

    def _close_pipes(self) -> None:
        for pipe in (self._input, self._output, self._lifeline):
            pipe.raw.close()  # unlike its buffer, this never waits for another thread

    def _disown(self) -> None:
        self.ended = True
        self._close_pipes()
        self._program.returncode = self._warden.returncode = 0  # not ours to wait for


def _end_all(processes: Sequence[Process]) -> None:
    """Close their input, give them a moment to exit, and kill what is left."""
    from env500.support.warden import GRACE

    deadline = time.monotonic() + GRACE
    try:
        for process in processes:
            process.ended = True
            process._input.raw.close()
        for process in processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process._program.wait(max(0.0, deadline - time.monotonic()))
    finally:
        for process in processes:
            process._clear_away()


def abandon_programs() -> None:
    """In a process that is about to be killed: end every program, and let none start again."""
    _starting.acquire()
    if _running:
        _end_all(list(_running))


def _leave_programs_to_the_parent() -> None:
    global _starting
    _starting = threading.RLock()
    while _running:
        _running.pop()._disown()


if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _starting.acquire(),
        after_in_parent=lambda: _starting.release(),
        after_in_child=_leave_programs_to_the_parent,
    )
