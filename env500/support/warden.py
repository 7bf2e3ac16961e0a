"""Ends a `cmd:` program whose owner has died, since a killed process cannot tidy up after itself.

It runs as a script beside each program, and so imports nothing of env500.
"""

import contextlib
import os
import signal
import sys
import time

import psutil

GRACE = 0.5  # seconds for a program to exit by itself


def kill_family(program: psutil.Process) -> None:
    """Kill a program, its descendants and, where there is one, its process group."""
    family = [program]
    with contextlib.suppress(psutil.Error):
        family += program.children(recursive=True)
    kill_group(program.pid)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()


def kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _watch(pid: int) -> None:
    try:
        program = psutil.Process(pid)  # taken now, it cannot be mistaken for a later process
    except psutil.NoSuchProcess:
        kill_group(pid)
        return
    sys.stdin.read()  # nothing is sent: the pipe closes when the owner dies
    time.sleep(GRACE)
    kill_family(program)


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
