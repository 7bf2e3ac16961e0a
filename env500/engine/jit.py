"""The decorators that make kernels. Each is compiled on first use, and cached."""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from env500.engine.compiler import EntryCompiler, PartCompiler
from env500.engine.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_ARRAY_TYPES: dict[tuple[Any, ...], Any] = {}
_SETTINGS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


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
    options = _SETTINGS | {"forceinline": True}
    return cast(Function, _Kernel(_renamed(function, name), options, source=None))


def variant(template: Function, name: str, source: Path | None, **parts: Any) -> Function:
    """A kernel's code with some of its global names replaced.

    It is cached with the sources that `source` imports, so the parts must come from those.
    Without a source it is compiled in each process.
    """
    original: Any = template
    function = _renamed(original.py_func, f"{original.__name__}_{name}", **parts)
    return cast(Function, _Kernel(function, original.targetoptions, source))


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
    return cast(Function, dispatcher.compile(tuple(map(_type_of, example))))


def _type_of(value: Any) -> Any:
    """As `numba.typeof`, which spends milliseconds on each array of records."""
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([_type_of(part) for part in value], type(value))
    if not isinstance(value, np.ndarray):
        return numba.typeof(value)
    flags = value.flags
    kind = value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    if kind not in _ARRAY_TYPES:
        _ARRAY_TYPES[kind] = numba.typeof(value)
    return _ARRAY_TYPES[kind]


def _compiled(function: Function, **options: bool | str) -> Function:
    source = Path(function.__code__.co_filename)
    return cast(Function, _Kernel(function, _SETTINGS | options, source))


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it. It is cached with the sources that `source` imports, if any."""

    def __init__(self, function: Any, options: dict[str, Any], source: Path | None) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=EntryCompiler)
        self._source = source
        if source is not None:
            self._cache = KernelCache(function, source, is_part=False)

    @functools.cached_property
    def _part(self) -> Any:
        part = _Part(self.py_func, targetoptions=self.targetoptions, pipeline_class=PartCompiler)
        if self._source is not None:
            part._cache = KernelCache(self.py_func, self._source, is_part=True)
        return part

    @property
    def _numba_type_(self) -> Any:
        return self._part._type

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)  # by name, so another process uses its own cache

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, _collector_paused(), self._turn(signature):
            try:
                return super().compile(signature)
            except AttributeError:
                if not config.DISABLE_JIT:
                    raise
        raise ValueError(
            "NUMBA_DISABLE_JIT is set, but env500's kernels use machine operations that have "
            "no Python form: unset it. To debug a kernel, set NUMBA_BOUNDSCHECK=1"
        )

    def _turn(self, signature: Any) -> Any:
        if signature in self.overloads or not isinstance(self._cache, KernelCache):
            return contextlib.nullcontext()
        return self._cache.turn(signature, self.targetctx)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes millions of objects, and few are garbage until it is done."""
    with contextlib.ExitStack() as paused:
        if gc.isenabled():
            paused.callback(gc.enable)
            gc.disable()
        yield


class _Part(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it."""

    def add_overload(self, compiled: Any) -> None:
        self.overloads[compiled.signature.args] = compiled

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # One compilation serves every integer width and constant that callers pass.
        widened = [
            types.int64 if isinstance(a, types.Integer) else types.unliteral(a) for a in args
        ]
        return super().get_call_template(widened, kws)
