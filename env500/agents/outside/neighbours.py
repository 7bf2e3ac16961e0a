"""The modules beside a `.py` agent, kept apart from those of the same names elsewhere.

Python has one table of modules. So a folder's modules stand in it, and the folder on `sys.path`,
only during a visit: while one of its agents is loading or being asked. Threads may visit different
folders at once, so each import statement in the folder's code also makes a visit of its own, during
which no other folder is shown.
"""

import builtins
import contextlib
import functools
import os
import pkgutil
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

_NEVER_DISPLACED = {*sys.stdlib_module_names, "__main__", "env500"}


class _Visit(NamedTuple):
    folder: "Folder"
    thread: int
    importing: bool


_visits: list[_Visit] = []
_visits_changed = threading.Condition()
_shown: "Folder | None" = None
_neighbours: set[str] = set()  # the top-level names that any folder has or offers


class Folder:
    """A folder's own modules and search path."""

    def __init__(self, root: Path) -> None:
        self.builtins = vars(builtins) | {"__import__": self._import}
        """The `__builtins__` of the folder's code."""
        self._root = str(root)
        self._paths = [self._root]
        self._offered: set[str] = set()
        self._names: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType] = {}
        self._outer_paths: list[str] = []

    def look_around(self) -> None:
        self._offered = {found.name for found in pkgutil.iter_modules(self._paths)}
        self._offered -= _NEVER_DISPLACED
        _neighbours.update(self._offered)

    @contextlib.contextmanager
    def visit(self, importing: bool = False) -> Iterator[None]:
        visit = _Visit(self, threading.get_ident(), importing)
        with _visits_changed:
            if importing:
                _visits_changed.wait_for(lambda: _may_import(visit))
            _visits.append(visit)
        try:
            _show_latest()
            yield
        finally:
            with _visits_changed:
                del _visits[max(place for place, other in enumerate(_visits) if other is visit)]
                _show_latest()
                _visits_changed.notify_all()

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if not level and top in sys.modules and top not in _neighbours:
            return builtins.__import__(name, globals, locals, fromlist, level)
        with self.visit(importing=True):
            return builtins.__import__(name, globals, locals, fromlist, level)

    def _show(self) -> None:
        rivals = {name for name in self._offered if self._is_rival(name)}
        rivals |= {name for name in self._names if name in sys.modules}
        displaced = [name for name in list(sys.modules) if _top(name) in rivals] if rivals else []
        self._displaced = {name: sys.modules.pop(name) for name in displaced}
        sys.modules.update(self._modules)
        self._outer_paths = sys.path.copy()
        sys.path[:0] = self._paths

    def _hide(self) -> None:
        self._modules = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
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

    def find(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """The module, if it is one of the folder's own."""
        if path is not None and _top(name) not in self._names:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or (path is None and not self._holds(spec)):
            return None
        self._names.add(name)
        _neighbours.add(_top(name))
        if type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path, self)
        return spec

    def _holds(self, spec: ModuleSpec) -> bool:
        own = {os.path.realpath(path) for path in self._own_paths()}
        if spec.origin is not None:
            return _home(spec.origin) in own
        # A package without `__init__.py` may have parts in several places.
        parts = list(spec.submodule_search_locations or ())
        return _home(parts[0]) in own and not any(map(_is_installed, parts[1:]))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, folder: Folder) -> None:
        super().__init__(name, path)
        self._builtins = folder.builtins

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        folder = _shown
        return None if folder is None else folder.find(name, path)


@functools.cache
def folder_at(root: Path) -> Folder:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    return Folder(root)


def _top(name: str) -> str:
    return name.partition(".")[0]


@functools.lru_cache(maxsize=1024)
def _home(file: str) -> str:
    """The entry of `sys.path` under which a top-level module's file was found."""
    path = Path(file)
    return os.path.realpath(path.parents[path.name.startswith("__init__.")])


def _is_installed(path: object) -> bool:
    return "site-packages" in str(path) or "dist-packages" in str(path)


def _may_import(visit: _Visit) -> bool:
    importers = {other.thread for other in _visits if other.importing} - {visit.thread}
    latest = {other.thread: other.folder for other in _visits}
    return all(latest[thread] is visit.folder for thread in importers)


def _show_latest() -> None:
    """Show the folder of the latest visit, giving way to any thread that is importing."""
    global _shown
    with _visits_changed:
        importers = {visit.thread for visit in _visits if visit.importing}
        first_in_line = [visit for visit in _visits if visit.thread in importers] or _visits
        wanted = first_in_line[-1].folder if first_in_line else None
        if wanted is not _shown:
            if _shown is not None:
                _shown._hide()
            _shown = wanted
            if wanted is not None:
                wanted._show()


def _forget_other_threads() -> None:
    global _visits_changed
    _visits_changed = threading.Condition()
    _visits[:] = [visit for visit in _visits if visit.thread == threading.get_ident()]
    _show_latest()


if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _visits_changed.acquire(),
        after_in_parent=lambda: _visits_changed.release(),
        after_in_child=_forget_other_threads,
    )
