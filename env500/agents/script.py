"""An agent in a user's `.py` file."""

import functools
import hashlib
import sys
import threading
import types
from pathlib import Path
from typing import Any

from env500.agents.base import Agent, FunctionAgent
from env500.engine.native import Array
from env500.game.view import Views


class ScriptAgent(Agent):
    """The file's `agent`, or its `choose(view)`. It travels to workers as source text."""

    def __init__(self, path: Path, source: bytes) -> None:
        self.name, self._path, self._source = str(path), path, source
        self._agent = _agent_in(path, source, threading.get_ident())

    def act(self, views: Views) -> Array:
        return self._agent.act(views)

    def probabilities(self, views: Views) -> Array:
        return self._agent.probabilities(views)

    def close(self) -> None:
        self._agent.close()

    def _deputy(self, seat: int, phase: int) -> Agent:
        deputy = self._agent._deputy(seat, phase)
        return self if deputy is self._agent else deputy

    def __reduce__(self) -> Any:
        return ScriptAgent, (self._path, self._source), {"_name": self._name}


@functools.lru_cache(maxsize=64)
def _agent_in(path: Path, source: bytes, thread: int) -> Agent:
    """Loaded once for each thread, since an agent may hold a program or other state."""
    module = types.ModuleType(f"env500_agent_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # dataclasses look their module up
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # it may import its neighbours, as a script can
    try:
        exec(compile(source, str(path), "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    found = getattr(module, "agent", None) or getattr(module, "choose", None)
    if isinstance(found, Agent):
        return found
    if callable(found) and not isinstance(found, type):
        return FunctionAgent(found)
    raise ValueError(f"{path} must define a function choose(view), or agent = an Agent instance")
