"""Modules that have moved since a release. Programs and saved files still name their old paths."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_NOW_AT = {
    "env500.agents.builtin": "env500.agents.players.builtin",
    "env500.agents.club": "env500.agents.players.club",
    "env500.agents.field": "env500.agents.players.field",
    "env500.agents.neural": "env500.agents.players.neural",
    "env500.agents.searcher": "env500.agents.players.searcher",
    "env500.agents.program": "env500.agents.outside.program",
    "env500.agents.protocol": "env500.agents.outside.protocol",
    "env500.agents.script": "env500.agents.outside.script",
    "env500.envs.ismcts": "env500.openspiel.ismcts",
    "env500.envs.openspiel": "env500.openspiel.game",
    "env500.envs.outcomes": "env500.outcomes",
    "env500.training.sb3_agent": "env500.training.sb3.agent",
    "env500.training.sb3_env": "env500.envs.sb3",
    "env500.training.sb3_policy": "env500.training.sb3.policy",
}


def _new_path(path: str) -> str | None:
    for old, new in _NOW_AT.items():
        if path == old or path.startswith(f"{old}."):
            return new + path.removeprefix(old)
    return None


class _OldPaths(MetaPathFinder, Loader):
    """Importing an old path gives the very module at the new one, so no class exists twice."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _new_path(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(str(_new_path(module.__name__)))


def keep_old_paths() -> None:
    sys.meta_path.insert(0, _OldPaths())
