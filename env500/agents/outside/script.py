"""An agent in a user's `.py` file."""

import functools
import hashlib
import sys
import threading
import types
from pathlib import Path
from typing import Any

from env500.agents.base import Agent, FunctionAgent
from env500.agents.outside.neighbours import Folder, folder_at
from env500.engine.native import Array
from env500.game.rules import Rules
from env500.game.view import Views


class _AtHome(Agent):
    """An agent from a file, asked with the file's neighbours at hand."""

    _agent: Agent
    _folder: Folder

    @functools.cached_property
    def is_quick(self) -> bool:
        return self._agent.is_quick

    def act(self, views: Views) -> Array:
        with self._folder.visit():
            return self._agent.act(views)

    def probabilities(self, views: Views) -> Array:
        with self._folder.visit():
            return self._agent.probabilities(views)

    def close(self) -> None:
        with self._folder.visit():
            self._agent.close()

    def warnings_for(self, rules: Rules) -> list[str]:
        return self._agent.warnings_for(rules)

    def check_players(self, players: int) -> None:
        self._agent.check_players(players)


class ScriptAgent(_AtHome):
    """The file's `agent`, or its `choose(view)`. It travels to workers as source text."""

    def __init__(
        self, path: Path, source: bytes, home: Path | None = None, met: tuple[Rules, ...] = ()
    ) -> None:
        """A copy is told where its original was found, and which rules that one has met."""
        self.name, self._path, self._source = str(path), path, source
        self._home = home if home is not None and home.parent.is_dir() else path.resolve()
        self._folder = folder_at(self._home.parent)
        self._agent = _agent_in(path, self._home, source, threading.get_ident())
        self._members: dict[int, Agent] = {}
        self._met: set[Rules] = set()
        for rules in met:
            self.warnings_for(rules)

    def warnings_for(self, rules: Rules) -> list[str]:
        self._met.add(rules)
        return super().warnings_for(rules)

    def agent_for(self, seat: int, phase: int) -> Agent:
        deputy = self._agent.agent_for(seat, phase)
        if deputy is self._agent:
            return self
        if deputy.built_in:
            return deputy
        return self._members.setdefault(id(deputy), _Member(self, seat, phase))

    def __reduce__(self) -> Any:
        arguments = self._path, self._source, self._home, tuple(self._met)
        return ScriptAgent, arguments, {"_name": self._name}


class _Member(_AtHome):
    """One part of a file's agent, when that is a mix or a pair."""

    def __init__(self, script: ScriptAgent, seat: int, phase: int) -> None:
        self._place = script, seat, phase
        self._agent, self._folder = script._agent.agent_for(seat, phase), script._folder
        self.name, self.deals_per_task = self._agent.name, self._agent.deals_per_task

    def __reduce__(self) -> Any:
        return _Member, self._place


def _module_name(identity: bytes) -> str:
    return f"env500_agent_{hashlib.sha256(identity).hexdigest()[:12]}"


@functools.lru_cache(maxsize=64)
def _agent_in(path: Path, home: Path, source: bytes, thread: int) -> Agent:
    """Loaded once for each thread, since an agent may hold a program or other state."""
    module = types.ModuleType(_module_name(bytes(home) + source))
    module.__file__ = str(home)
    folder = folder_at(home.parent)
    folder.look_around()
    vars(module)["__builtins__"] = folder.builtins
    sys.modules[module.__name__] = module  # dataclasses look their module up
    sys.modules[_module_name(source)] = module  # as older pickles know it
    try:
        with folder.visit(importing=True):
            exec(compile(source, str(path), "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    found = getattr(module, "agent", None) or getattr(module, "choose", None)
    if isinstance(found, Agent):
        return found
    if callable(found) and not isinstance(found, type):
        return FunctionAgent(found)
    raise ValueError(f"{path} must define a function choose(view), or agent = an Agent instance")
