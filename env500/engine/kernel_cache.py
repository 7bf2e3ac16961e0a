"""Where compiled kernels are kept between runs.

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
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.compiler import compile_result

from env500.engine.compiler import PartLibrary

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (env500[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_PAUSE, _MOST_TRIES = 0.02, 3000  # a minute in all: the lock's holder may have been suspended


class _PartFormat(CompileResultCacheImpl):  # type: ignore[misc]
    """A part is saved as IR, where Numba would save machine code."""

    def reduce(self, part: Any) -> Any:
        part.fndesc.typemap = part.fndesc.calltypes = None  # large, and no longer needed
        bitcode = part.library.serialize_using_bitcode()[2]
        return bitcode, part.fndesc, part.signature, part._find_referenced_environments()

    def rebuild(self, context: Any, saved: Any) -> Any:
        bitcode, description, signature, environments = saved
        return compile_result(
            entry_point=object(),
            library=PartLibrary.of_bitcode(context.codegen(), description.qualname, bitcode),
            fndesc=description,
            signature=signature,
            referenced_envs=environments,
        )


class _PartFiles(FunctionCache):  # type: ignore[misc]
    _impl_class = _PartFormat


class KernelCache(NullCache):  # type: ignore[misc]
    """Looks for its folder only when a kernel is first needed, which keeps imports quick."""

    def __init__(self, function: Callable[..., Any], source: Path, is_part: bool) -> None:
        self._function, self._source, self._is_part = function, source, is_part
        # Hashed now: by the first call, an upgrade may have replaced the files that were imported.
        self._digest = source_digest(source) if source.is_file() else None

    @functools.cached_property
    def _disk(self) -> Any:
        if self._digest is None:
            return NullCache()
        try:
            cache = (_PartFiles if self._is_part else FunctionCache)(self._function)
        except RuntimeError:  # nowhere to write
            return NullCache()
        kind = "part" if self._is_part else "entry"
        name = f"{self._source.stem}.{self._function.__name__}.{kind}"
        cache._cache_file = _CacheFiles(Path(cache.cache_path) / name, self._digest)
        return cache

    def turn(self, signature: Any, context: Any) -> contextlib.AbstractContextManager[None]:
        """Processes that lack a kernel take turns: the first compiles it, and the rest load it."""
        disk = self._disk
        if isinstance(disk, NullCache):
            return contextlib.nullcontext()
        is_saved = disk._cache_file.read(disk._index_key(signature, context.codegen()))
        return contextlib.nullcontext() if is_saved else _locked(disk.cache_path)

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
        variant = repr((*map(str, signature), processor, sys.version, config.BOUNDSCHECK))
        return Path(f"{self._stem}.{hashlib.sha256(variant.encode()).hexdigest()[:12]}.nbc")

    def _heading(self, content: bytes) -> bytes:
        """With a checksum, since damaged machine code would load and then crash."""
        return f"{self._stamp} {zlib.crc32(content)}".encode()

    def read(self, key: Any) -> bytes | None:
        try:
            heading, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return content if heading == self._heading(content) else None

    def load(self, key: Any) -> Any:
        content = self.read(key)
        return None if content is None else pickle.loads(content)

    def save(self, key: Any, compiled: Any) -> None:
        path, content = self._path(key), numba.core.serialize.dumps(compiled)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            partial.write_bytes(self._heading(content) + b"\n" + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Where a folder cannot be locked, as on Windows, each process just compiles for itself.

    Not by `filelock`, whose import adds an audit hook that slows the rest of the process.
    """
    with contextlib.ExitStack() as held:
        with contextlib.suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            for _ in range(_MOST_TRIES):
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a fork may hold a copy
                    break
                time.sleep(_PAUSE)
        yield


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
