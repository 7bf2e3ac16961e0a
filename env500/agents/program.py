"""An agent in any language: a program that answers JSON lines on its standard streams."""

import contextlib
import dataclasses
import json
import os
import shlex
import shutil
import signal
import subprocess
import threading
import weakref
from typing import Any

from env500.agents.base import Agent, AgentError, one_view
from env500.game.checks import shown
from env500.game.notation import ACTIONS
from env500.game.view import View

PROTOCOL_VERSION = 1
_LONGEST_REPLY = 65_536
_GRACE = 0.5  # seconds for a program to exit by itself
_VIEW_FIELDS = (
    *("seat", "phase", "dealer", "scores", "hand", "kitty", "discards", "open_hand"),
    *("contract", "bidder", "trump", "led_suit", "tricks_won", "voids", "seed"),
)
_running: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()


def request(view: View, number: int) -> dict[str, Any]:
    """Everything needed for one decision."""
    described = {field: getattr(view, field) for field in _VIEW_FIELDS}
    for field in ("history", "trick"):
        described[field] = [move._asdict() for move in getattr(view, field)]
    return {
        "protocol": PROTOCOL_VERSION,
        "id": number,
        "rules": dataclasses.asdict(view.rules),
        "view": described,
        "legal": [ACTIONS[action] for action in view.legal_actions()],
    }


def read_reply(line: bytes, number: int) -> str:
    """The action in the reply to request `number`."""
    wanted = f'expected one line such as {{"id": {number}, "action": "PASS"}}'
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict) or not isinstance(reply.get("action"), str):
        printed = shown(line.decode(errors="replace").strip())
        raise ValueError(f"it printed {printed}; {wanted} (use stderr for logs)")
    if reply.get("id") != number or reply["id"] is True:
        raise ValueError(f"it answered with id {shown(reply.get('id'))}; {wanted}")
    return str(reply["action"])


class ProgramAgent(Agent):
    """Runs `command` without a shell, when first asked and again after each `close`."""

    def __init__(self, command: str) -> None:
        self.name, self._command = f"cmd:{command}", command
        try:
            self._arguments = shlex.split(command, posix=os.name == "posix")
        except ValueError as error:
            raise ValueError(f"cannot read the command {shown(command)}: {error}") from None
        if not self._arguments:
            raise ValueError("cmd: needs a program, as in cmd:./my_bot")
        if shutil.which(self._arguments[0]) is None:
            raise FileNotFoundError(f"{self._arguments[0]} is not a program that can be run")
        self._process: subprocess.Popen[bytes] | None = None
        self._requests = 0

    def choose(self, view: View) -> str:
        one_view(view)
        process = self._process or self._start()
        assert process.stdin is not None
        assert process.stdout is not None
        self._requests += 1
        message = json.dumps(request(view, self._requests)).encode() + b"\n"
        with contextlib.suppress(OSError):  # a program that has exited is reported below
            process.stdin.write(message)
            process.stdin.flush()
        line = process.stdout.readline(_LONGEST_REPLY)
        try:
            if line:
                return read_reply(line, self._requests)
        except ValueError as error:
            self.close()
            raise AgentError(str(error), view) from None
        self.close()
        raise AgentError(f"it exited without answering (status {process.returncode})", view)

    def _start(self) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        # A session of its own lets `close` end whatever the program starts in turn.
        with _starting:
            process = subprocess.Popen(
                self._arguments, stdin=pipe, stdout=pipe, start_new_session=True
            )
            _running.add(process)
        self._end = weakref.finalize(self, _end, process)  # also when Python exits
        self._process, self._requests = process, 0
        return process

    def close(self) -> None:
        if self._process is not None:
            self._process = None
            self._end()

    def __reduce__(self) -> Any:
        return ProgramAgent, (self._command,), {"_name": self._name}


def abandon_programs() -> None:
    """In a process that is about to be killed: end every program, and let none start again."""
    _starting.acquire()
    for process in list(_running):
        _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def _end(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            process.stdin.raw.close()  # type: ignore[attr-defined]  # never waits for a writer
            process.wait(_GRACE)
    finally:
        _kill(process)
        _running.discard(process)
        process.wait()
        process.stdout.raw.close()  # type: ignore[attr-defined]
