"""How kernels are compiled and cached.

Numba's own cache misses a change to a callee or a constant in another file, and raises when no
folder is writable. This one is keyed on every source that a kernel can see, and degrades to
compiling in memory.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import config
from numba.core.caching import FunctionCache, NullCache
from numba.core.registry import CPUDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (env500[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It cannot allocate, so it counts no references."""
    return _compiled(function)


def inline(function: Function) -> Function:
    """A small kernel that is always merged into its callers."""
    return _compiled(function, forceinline=True)


def pasted(function: Function) -> Function:
    """A kernel whose source is pasted into its callers. No other can return a record in a tuple."""
    return _compiled(function, inline="always")


def batch_kernel(function: Function) -> Function:
    """A kernel that loops over many games, and lets other threads run meanwhile."""
    return _compiled(function, nogil=True)


def fragment(function: Function, name: str) -> Function:
    """Any function, even a lambda, as a part of other kernels, which cache it with themselves."""
    part: Any = _compiled(_renamed(function, name), forceinline=True, no_cpython_wrapper=True)
    part._cache = NullCache()
    return cast(Function, part)


def variant(template: Function, name: str, source: Path | None, **parts: Any) -> Function:
    """A kernel's code with some of its global names replaced.

    It is cached with the sources that `source` imports, so the parts must come from those.
    Without a source it is compiled in each process.
    """
    original: Any = template
    function = _renamed(original.py_func, f"{original.__name__}_{name}", **parts)
    copy = _Kernel(function, targetoptions=original.targetoptions)
    copy._cache = NullCache() if source is None else _LazyCache(function, source)
    return cast(Function, copy)


def _renamed(function: Callable[..., Any], name: str, **parts: Any) -> Any:
    """Machine code is linked by name, so two different functions must never share one."""
    function = getattr(function, "py_func", function)
    names = function.__globals__ | parts if parts else function.__globals__
    copy = FunctionType(function.__code__, names, name, function.__defaults__, function.__closure__)
    copy.__qualname__ = name
    return copy


def unchecked(function: Function, *example: Any) -> Function:
    """A kernel that skips the check of its arguments' types, which costs more than a move.

    Arguments of any other type than the example's would corrupt memory.
    """
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, example))))


def _compiled(function: Function, **options: bool | str) -> Function:
    settings = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, _Kernel(function, targetoptions=settings | options))


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], **arguments: Any) -> None:
        super().__init__(function, **arguments)
        self._cache = _LazyCache(function)

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)  # by name, so another process uses its own cache

    def compile(self, signature: Any) -> Any:
        try:
            return super().compile(signature)
        except AttributeError:
            if not config.DISABLE_JIT:
                raise
        raise ValueError(
            "NUMBA_DISABLE_JIT is set, but env500's kernels use machine operations that have "
            "no Python form: unset it. To debug a kernel, set NUMBA_BOUNDSCHECK=1"
        )

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # One compilation serves every integer width and constant that callers pass.
        widened = [
            types.int64 if isinstance(a, types.Integer) else types.unliteral(a) for a in args
        ]
        return super().get_call_template(widened, kws)


class _LazyCache(NullCache):  # type: ignore[misc]
    """Looks for its folder only when a kernel is first needed, which keeps imports quick."""

    def __init__(self, function: Callable[..., Any], source: Path | None = None) -> None:
        self._function = function
        self._source = source or Path(function.__code__.co_filename)
        # Hashed now: by the first call, an upgrade may have replaced the files that were imported.
        self._digest = source_digest(self._source) if self._source.is_file() else None

    @functools.cached_property
    def _disk(self) -> Any:
        if self._digest is None:
            return NullCache()
        try:
            cache = FunctionCache(self._function)
        except RuntimeError:  # nowhere to write
            return NullCache()
        stem = Path(cache.cache_path) / f"{self._source.stem}.{self._function.__name__}"
        cache._cache_file = _CacheFiles(stem, self._digest)
        return cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = self._disk.load_overload(signature, context)
        if compiled is None:
            _announce(isinstance(self._disk, FunctionCache))
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the next start
            self._disk.save_overload(signature, compiled)


class _CacheFiles:
    """One self-contained file per signature, so processes that compile at once cannot clash."""

    def __init__(self, stem: Path, digest: str) -> None:
        self._stem = stem
        self._stamp = f"{digest} {numba.__version__}"

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        variant = repr((signature, processor, sys.version, config.BOUNDSCHECK))
        return Path(f"{self._stem}.{hashlib.sha256(variant.encode()).hexdigest()[:12]}.nbc")

    def _heading(self, content: bytes) -> bytes:
        """With a checksum, since damaged machine code would load and then crash."""
        return f"{self._stamp} {zlib.crc32(content)}".encode()

    def load(self, key: Any) -> Any:
        try:
            heading, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return pickle.loads(content) if heading == self._heading(content) else None

    def save(self, key: Any, compiled: Any) -> None:
        path, content = self._path(key), numba.core.serialize.dumps(compiled)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            partial.write_bytes(self._heading(content) + b"\n" + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@functools.cache
def source_digest(source: Path) -> str:
    """A hash of a file and of all that it imports from this package, however indirectly."""
    found, pending = set(), [source]
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            pending += _read(path)[1]
    return hashlib.sha256(b"".join(_read(path)[0] for path in sorted(found))).hexdigest()


@functools.cache
def _read(source: Path) -> tuple[bytes, list[Path]]:
    text = source.read_bytes()
    imported = []
    for module, names in _IMPORT.findall(text.decode()):
        base = _ROOT.joinpath(*module.split("."))
        if base.is_dir():
            imported += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
        else:
            imported.append(base.with_suffix(".py"))
    return hashlib.sha256(text).digest(), [path for path in imported if path.is_file()]


@functools.cache
def _announce(cached: bool) -> None:
    if not os.environ.get("ENV500_QUIET"):
        after = "later runs start from the cache" if cached else "set NUMBA_CACHE_DIR to keep them"
        print(f"env500: compiling kernels; {after}", file=sys.stderr, flush=True)
