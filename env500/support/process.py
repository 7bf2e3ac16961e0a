"""Child processes that end when their owner does, even if it is killed.

This file is also the warden's script, and so imports nothing of env500.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

import psutil

_GRACE = 0.5  # seconds for a process to exit by itself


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


def _start(arguments: Sequence[str], **options: Any) -> Any:
    """In a group of its own, which Ctrl-C does not reach and which gathers what it starts."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(arguments, stdin=subprocess.PIPE, start_new_session=True, **options)


def start_warden(pids: Iterable[int]) -> Any:
    """A process that kills these and their descendants if this one dies. Kill it after."""
    command = [sys.executable, "-P", __file__, *map(str, pids)]
    return _start(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _be_warden(pids: list[int]) -> None:
    watched = families(pids)  # taken now, they cannot be mistaken for later processes
    sys.stdin.read()  # nothing is sent: the pipe closes when the owner dies
    time.sleep(_GRACE)
    kill(families(process.pid for process in watched if process.is_running()))
    for pid in pids:
        _kill_group(pid)


class Program:
    """One run of a program, on the end of two pipes."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._owner, self._is_ending = os.getpid(), False
        self._writing = threading.Lock()
        self._process = _start(arguments, stdout=subprocess.PIPE)
        self._warden = start_warden([self._process.pid])

    @property
    def ended(self) -> bool:
        """A forked child counts its parent's program as ended, and leaves it alone."""
        return self._is_ending or self._owner != os.getpid()

    @property
    def status(self) -> int | None:
        status: int | None = self._process.returncode
        return status

    def send(self, lines: Sequence[bytes]) -> None:
        """Several lines go from a thread, or both sides could wait on a full pipe for ever."""
        if len(lines) == 1:
            self._write(lines[0])
        else:
            threading.Thread(target=self._write, args=(b"".join(lines),), daemon=True).start()

    def _write(self, data: bytes) -> None:
        # The reader finds out that it has ended.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def read_line(self, longest: int) -> bytes:
        return bytes(self._process.stdout.readline(longest))

    def end(self) -> None:
        """Close its input, give it a moment to exit, and kill what is left."""
        if self._owner != os.getpid() or self._warden.returncode is not None:
            return
        self._is_ending = True
        try:
            if self._writing.acquire(timeout=_GRACE):  # on Windows, closing waits for a write
                self._process.stdin.raw.close()
                self._writing.release()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(_GRACE)
        finally:
            self._kill()

    def _kill(self) -> None:
        if self._process.poll() is None:
            kill(families([self._process.pid]))
        _kill_group(self._process.pid)
        self._warden.kill()
        for child in (self._process, self._warden):
            child.wait()
            child.stdin.raw.close()  # unlike its buffer, this has nothing to flush
        self._process.stdout.raw.close()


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


if __name__ == "__main__":
    _be_warden([int(pid) for pid in sys.argv[1:]])
