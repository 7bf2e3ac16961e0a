"""Child processes that end when their owner does, even if it is killed.

This file is also the warden's script, and so imports nothing of env500.
"""

import contextlib
import io
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from typing import IO, Any, cast

import psutil

_GRACE = 0.5  # seconds for a process to exit by itself
_running: set["Program"] = set()


def families(pids: Iterable[int]) -> list[psutil.Process]:
    """These processes and their descendants, as far as they still exist."""
    members = []
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            members.append(process := psutil.Process(pid))
            members += process.children(recursive=True)
    return members


def kill(processes: Iterable[psutil.Process]) -> None:
    """Kill each, and any process group that it leads."""
    for process in processes:
        _kill_group(process.pid)
        with contextlib.suppress(psutil.Error):
            process.kill()


def _kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _start(arguments: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """In a group of its own, which Ctrl-C does not reach and which gathers what it starts."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(arguments, stdin=subprocess.PIPE, start_new_session=True, **options)


def start_warden(pids: Iterable[int]) -> subprocess.Popen[bytes]:
    """A small process that kills these and their descendants if this one dies. Kill it after."""
    command = [sys.executable, "-P", __file__, *map(str, pids)]
    return _start(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _be_warden(pids: list[int]) -> None:
    watched = families(pids)  # taken now, they cannot be mistaken for later processes
    sys.stdin.read()  # nothing is sent: the pipe closes when the owner dies
    time.sleep(_GRACE)
    kill(families(process.pid for process in watched if process.is_running()))
    for pid in pids:
        _kill_group(pid)


class _Pipe:
    """On Windows, closing a pipe waits for any thread that is using it, perhaps for ever."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self.file, self.in_use = cast(io.BufferedRandom, file), threading.Lock()

    def close_if_idle(self) -> None:
        if self.in_use.acquire(blocking=False):
            self.file.raw.close()  # unlike its buffer, this has nothing to flush
            self.in_use.release()


class Program:
    """One run of a program, on the end of two pipes."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.ended = False
        self._process = _start(arguments, stdout=subprocess.PIPE)
        try:
            self._warden = start_warden([self._process.pid])
        except BaseException:
            with self._process:
                kill(families([self._process.pid]))
            raise
        self._input, self._output = _Pipe(self._process.stdin), _Pipe(self._process.stdout)
        self._lifeline = _Pipe(self._warden.stdin)
        _running.add(self)

    @property
    def status(self) -> int | None:
        return self._process.returncode

    def send(self, lines: Sequence[bytes]) -> None:
        """Several lines go from a thread, or both sides could wait on a full pipe for ever."""
        if len(lines) == 1:
            self._write(lines[0])
        else:
            threading.Thread(target=self._write, args=(b"".join(lines),), daemon=True).start()

    def _write(self, data: bytes) -> None:
        # The reader finds out that it has ended.
        with self._input.in_use, contextlib.suppress(OSError, ValueError):
            self._input.file.write(data)
            self._input.file.flush()
        if self.ended:
            self._input.close_if_idle()

    def read_line(self, longest: int) -> bytes:
        with self._output.in_use:
            return self._output.file.readline(longest)

    def end(self) -> None:
        """Close its input, give it a moment to exit, and kill what is left."""
        self.ended = True
        try:
            self._input.close_if_idle()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE)
        finally:
            if self in _running:
                self._kill()
            for pipe in (self._input, self._output, self._lifeline):
                pipe.close_if_idle()

    def _kill(self) -> None:
        if self._process.poll() is None:
            kill(families([self._process.pid]))
        _kill_group(self._process.pid)
        self._warden.kill()
        self._process.wait()
        self._warden.wait()
        _running.discard(self)

    def disown(self) -> None:
        """In a forked child, whose copies of the pipes would hide the parent's closing them."""
        self.ended = True
        self._process.returncode = self._warden.returncode = 0  # not ours to wait for
        for pipe in (self._input, self._output, self._lifeline):
            pipe.file.raw.close()


def _disown_programs() -> None:
    while _running:
        _running.pop().disown()


def spare_memory() -> int:
    """Bytes that this process may still take, under the machine's size and `ulimit`."""
    process = psutil.Process()
    used = process.memory_info()
    spare = [psutil.virtual_memory().total + psutil.swap_memory().total - used.rss]
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                spare.append(limit - taken)
    return max(0, int(min(spare)))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_programs)

if __name__ == "__main__":
    _be_warden([int(pid) for pid in sys.argv[1:]])
