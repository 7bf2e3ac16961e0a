"""An agent in a user's `.py` file, with the modules beside it kept apart from others.

Python has one table of modules. So a folder's modules stand in it, and the folder on `sys.path`,
only during a visit: while one of its agents is loading or being asked. Threads may visit different
folders at once, so no other folder is shown while one loads or runs an import statement.
"""

import builtins
import contextlib
import contextvars
import functools
import hashlib
import os
import pkgutil
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from env500.agents.base import Agent, FunctionAgent, Progress
from env500.engine.native import Array
from env500.game.rules import Rules
from env500.game.view import Views

_NEVER_DISPLACED = {*sys.stdlib_module_names, "__main__", "env500"}


class _InFolder(Agent):
    """An agent from a file, asked with the file's neighbours at hand."""

    inner: Agent
    folder: "_Folder"

    @functools.cached_property
    def is_quick(self) -> bool:
        return self.inner.is_quick

    def act(self, views: Views) -> Array:
        with self.folder.visit():
            return self.inner.act(views)

    def act_stepwise(self, views: Views, working_on: Progress) -> Array:
        with self.folder.visit():
            return self.inner.act_stepwise(views, working_on)

    def probabilities(self, views: Views) -> Array:
        with self.folder.visit():
            return self.inner.probabilities(views)

    def strategy(self, views: Views) -> Array:
        with self.folder.visit():
            return self.inner.strategy(views)

    @property
    def draws_moves(self) -> bool:
        return self.inner.draws_moves

    @property
    def states_strategy(self) -> bool:
        return self.inner.states_strategy

    def close(self) -> None:
        with self.folder.visit():
            self.inner.close()

    def warnings_for(self, rules: Rules) -> list[str]:
        return self.inner.warnings_for(rules)

    def check_rules(self, rules: Rules) -> None:
        self.inner.check_rules(rules)


class ScriptAgent(_InFolder):
    """The file's `agent`, or its `choose(view)`. It travels to workers as source text."""

    def __init__(
        self,
        path: Path,
        source: bytes,
        home: Path | None = None,
        met: tuple[Rules, ...] = (),
        played_at: float | None = None,
    ) -> None:
        """A copy is told where its original was found, and which rules that one has met.

        `played_at` is a temperature in place of the file's own.
        """
        self.name, self._path, self._source = str(path), path, source
        self._home = home if home is not None and home.parent.is_dir() else path.resolve()
        self.folder = _folder_at(self._home.parent)
        self.inner = _agent_in(path, self._home, source, threading.get_ident())
        self._played_at = played_at
        if played_at is not None:
            self.inner = self.inner.tempered(played_at)
        self.trained_on, self.temperature = self.inner.trained_on, self.inner.temperature
        self._members: dict[int, Agent] = {}
        self._met: set[Rules] = set()
        for rules in met:
            self.warnings_for(rules)

    def warnings_for(self, rules: Rules) -> list[str]:
        self._met.add(rules)
        return super().warnings_for(rules)

    def tempered(self, temperature: float) -> Agent:
        if self.inner.tempered(temperature) is self.inner:
            return self
        agent = ScriptAgent(self._path, self._source, self._home, tuple(self._met), temperature)
        agent.name = f"{self._path}@{temperature:g}"
        return agent

    def names_part(self, seat: int, phase: int) -> bool:
        return self.inner.names_part(seat, phase)

    def agent_for(self, seat: int, phase: int) -> Agent:
        member = self.inner.agent_for(seat, phase)
        if member is self.inner:
            return self
        if member.built_in:
            return member
        return self._members.setdefault(id(member), _Member(self, seat, phase))

    def __reduce__(self) -> Any:
        arguments = self._path, self._source, self._home, tuple(self._met), self._played_at
        return ScriptAgent, arguments, {"_name": self._name}


class _Member(_InFolder):
    """One part of a file's agent, when that is a mix or a pair."""

    def __init__(self, script: ScriptAgent, seat: int, phase: int) -> None:
        self._place = script, seat, phase
        self.inner, self.folder = script.inner.agent_for(seat, phase), script.folder
        self.name, self.deals_per_task = self.inner.name, self.inner.deals_per_task
        self.temperature = self.inner.temperature

    def __reduce__(self) -> Any:
        return _Member, self._place


def _module_name(identity: bytes) -> str:
    return f"env500_agent_{hashlib.sha256(identity).hexdigest()[:12]}"


@functools.lru_cache(maxsize=64)
def _agent_in(path: Path, home: Path, source: bytes, thread: int) -> Agent:
    """Loaded once for each thread, since an agent may hold a program or other state."""
    module = ModuleType(_module_name(bytes(home) + source))
    module.__file__ = str(home)
    folder = _folder_at(home.parent)
    folder.look_around()
    folder.adopt(module)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    sys.modules[_module_name(source)] = module  # as older pickles know it
    try:
        with _importing(), folder.visit():
            exec(compile(source, str(path), "exec"), module.__dict__)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise ValueError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    found = getattr(module, "agent", None) or getattr(module, "choose", None)
    if isinstance(found, Agent):
        return found
    if callable(found) and not isinstance(found, type):
        return FunctionAgent(found)
    raise ValueError(f"{path} must define a function choose(view), or agent = an Agent instance")


_import_lock, _visits_lock = threading.Lock(), threading.RLock()
_is_importing = contextvars.ContextVar("is_importing", default=False)
_importing_visits: dict[object, "_Folder"] = {}
_other_visits: dict[object, "_Folder"] = {}


def _shown() -> "_Folder | None":
    visits = list((_other_visits | _importing_visits).values())
    return visits[-1] if visits else None


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """One thread at a time, and with it any thread that it starts to time an agent."""
    with contextlib.nullcontext() if _is_importing.get() else _import_lock:
        before = _is_importing.set(True)
        try:
            yield
        finally:
            _is_importing.reset(before)


@contextlib.contextmanager
def _changing_visits() -> Iterator[None]:
    with _visits_lock:
        before = _shown()
        yield
        if (after := _shown()) is not before:
            if before:
                before.hide()
            if after:
                after.show()


class _Folder:
    """A folder's own modules and search path. It stands in `sys.meta_path` to find them."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._paths = [self._root]
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._offered: set[str] = set()
        self._imported: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType] = {}
        self._outer_paths: list[str] = []

    def adopt(self, module: ModuleType) -> None:
        """Make the import statements of a module that is about to run visit this folder."""
        vars(module)["__builtins__"] = self._builtins

    def look_around(self) -> None:
        self._offered = {found.name for found in pkgutil.iter_modules(self._paths)}
        self._offered -= _NEVER_DISPLACED

    def _import(self, *arguments: Any, **keywords: Any) -> ModuleType:
        with _importing(), self.visit():
            return builtins.__import__(*arguments, **keywords)

    @contextlib.contextmanager
    def visit(self) -> Iterator[None]:
        visits = _importing_visits if _is_importing.get() else _other_visits
        ticket = object()
        try:
            with _changing_visits():
                visits[ticket] = self
            yield
        finally:
            with _changing_visits():
                visits.pop(ticket, None)

    def show(self) -> None:
        rivals = set(filter(self._is_rival, self._offered)) | (sys.modules.keys() & self._imported)
        displaced = [name for name in list(sys.modules) if _top(name) in rivals] if rivals else []
        self._displaced = {name: sys.modules.pop(name) for name in displaced}
        sys.modules.update(self._modules)
        self._outer_paths = sys.path.copy()
        sys.path[:0] = self._paths

    def hide(self) -> None:
        loaded = sys.modules.keys() & self._imported
        self._modules = {name: sys.modules.pop(name) for name in loaded}
        sys.modules.update(self._displaced)
        self._paths = self._own_paths()
        sys.path[:] = self._outer_paths + [
            path for path in sys.path if path not in self._outer_paths and path not in self._paths
        ]

    def _is_rival(self, name: str) -> bool:
        """Whether the user has already imported this name from some other folder."""
        file = getattr(sys.modules.get(name), "__file__", None)
        return file is not None and not _is_installed(file) and _home(file) not in self._paths

    def _own_paths(self) -> list[str]:
        """The folder, and whatever its code has put on `sys.path`."""
        added = [
            path
            for path in sys.path
            if path in self._paths or not (path in self._outer_paths or _is_installed(path))
        ]
        return list(dict.fromkeys([*added, self._root]))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        if _shown() is not self or (path is not None and _top(name) not in self._imported):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or (path is None and not self._holds(spec)):
            return None
        self._imported.add(name)
        if type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path, self)
        return spec

    def _holds(self, spec: ModuleSpec) -> bool:
        # A package without `__init__.py` has no origin, and may have parts in several places.
        first, *others = [spec.origin] if spec.origin else spec.submodule_search_locations or []
        is_here = _home(first) in map(os.path.realpath, self._own_paths())
        return is_here and not any(map(_is_installed, others))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, folder: _Folder) -> None:
        super().__init__(name, path)
        self._folder = folder

    def exec_module(self, module: ModuleType) -> None:
        self._folder.adopt(module)
        super().exec_module(module)


@functools.cache
def _folder_at(root: Path) -> _Folder:
    folder = _Folder(root)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), folder)
    return folder


def _top(name: str) -> str:
    return name.partition(".")[0]


@functools.lru_cache(maxsize=1024)
def _home(file: str) -> str:
    """The entry of `sys.path` under which a top-level module's file was found."""
    path = Path(file)
    return os.path.realpath(path.parents[path.name.startswith("__init__.")])


def _is_installed(path: object) -> bool:
    return "site-packages" in str(path) or "dist-packages" in str(path)
