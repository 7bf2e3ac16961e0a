"""Checks on what callers pass, with errors that say what would do."""

import difflib
import importlib.util
import math
import os
import reprlib
import secrets
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

_LONGEST_PATH = 4096
_INTEGERS, _IMPOSTORS = (int, np.integer), (bool, np.timedelta64)


class _Short(reprlib.Repr):
    def repr_int(self, value: int, level: int) -> str:
        # Python refuses to print the largest, wherever in a value they sit.
        return "a huge number" if value.bit_length() > 256 else super().repr_int(value, level)


_SHORT = _Short()
_SHORT.maxstring = _SHORT.maxother = 80


def shown(value: object) -> str:
    """A caller's value, short enough for a message."""
    return _SHORT.repr(value.item() if isinstance(value, np.generic) else value)


def is_integer(value: object) -> TypeGuard[int | np.integer[Any]]:
    """Python counts a flag as an integer, and NumPy a span of time."""
    return isinstance(value, _INTEGERS) and not isinstance(value, _IMPOSTORS)


def integer(name: str, value: object, low: int, high: int) -> int:
    if not is_integer(value):
        raise TypeError(f"{name} must be an integer, not {shown(value)}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {shown(value)}")
    return int(value)


def real(name: str, value: object) -> float:
    """Any real number. NaN and the infinities are left to the caller's check of its range."""
    if not (is_integer(value) or isinstance(value, float | np.floating)):
        raise TypeError(f"{name} must be a number, not {shown(value)}")
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def function_or_none(name: str, value: object) -> None:
    if value is not None and (isinstance(value, type) or not callable(value)):
        raise TypeError(f"{name} must be a function or None, not {shown(value)}")


def has_method(value: object, name: str) -> bool:
    """A class passed in place of its instance has the method too, but cannot be asked."""
    return not isinstance(value, type) and callable(getattr(value, name, None))


def each(value: Any, wanted: str) -> Iterator[Any]:
    """The items of anything but text. `wanted` starts the message, as in "expected games"."""
    try:
        if not isinstance(value, str | bytes):
            return iter(value)  # type: ignore[no-any-return]
    except TypeError:
        pass
    raise TypeError(f"{wanted}, not {shown(value)}")


def as_path(name: str, value: object) -> Path:
    """A path that the operating system can be asked about."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str):
        raise TypeError(f"{name} must be text or a Path, not {shown(value)}")
    try:
        usable = 0 < len(os.fsencode(text)) <= _LONGEST_PATH and "\0" not in text
    except UnicodeEncodeError:
        usable = False
    if not usable:
        raise ValueError(f"{name} cannot be {shown(text)}: no file can have that name")
    return Path(text)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {shown(value)}{suggestion(value, choices)}")
    return value


def suggestion(value: object, choices: Collection[str]) -> str:
    near = (
        difflib.get_close_matches(value[:80].lower(), choices, 1) if isinstance(value, str) else []
    )
    guess = f" (did you mean {near[0]!r}?)" if near else ""
    return f"{guess}: choose from {', '.join(choices)}"


def seed_or_random(seed: object) -> int:
    """A seed as the signed word that kernels take."""
    value = secrets.randbits(63) if seed is None else integer("seed", seed, 0, 2**64 - 1)
    return value - 2**64 if value >= 2**63 else value


def require_extra(purpose: str, extra: str, *modules: str) -> None:
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise ModuleNotFoundError(
            f"{purpose} needs {', '.join(missing)}. Install the {extra} extra: "
            # pip reads the extras of the copy that is installed, wherever that came from.
            f'python -m pip install "env500[{extra}]"'
        )
