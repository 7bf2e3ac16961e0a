"""Checks on what callers pass, with errors that say what would do."""

import difflib
import importlib.util
import reprlib
import secrets
from collections.abc import Collection

import numpy as np

from env500.engine.native import Array

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80


class NotationError(ValueError):
    """Text or a number that names no card or action."""


class IllegalActionError(ValueError):
    """A real action that the rules do not allow at this point."""


def shown(value: object) -> str:
    """A caller's value, short enough for a message."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    return _SHORT.repr(value.item() if isinstance(value, np.generic) else value)


def integer(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {shown(value)}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {shown(value)}")
    return int(value)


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


def action_array(actions: object, length: int) -> Array:
    """`length` integers as kernels take them. Their range and legality are checked there."""
    try:
        array = np.asarray(actions)
    except ValueError:
        raise ValueError(f"expected {length} actions, not a ragged sequence") from None
    if array.shape != (length,):
        raise ValueError(f"expected {length} actions, shape ({length},), not shape {array.shape}")
    # NumPy reads True among integers as 1, and wraps the largest unsigned ones when it casts.
    listed = actions if isinstance(actions, list | tuple) else None
    hides_a_flag = listed is not None and not {bool, np.bool_}.isdisjoint(map(type, listed))
    if array.dtype.kind not in "iu" or array.dtype == np.uint64 or hides_a_flag:
        for row, action in enumerate(listed or array.tolist()):
            if type(action) is not int and not isinstance(action, np.integer):
                raise TypeError(f"row {row}: an action must be an integer, not {shown(action)}")
            if abs(int(action)) >= 2**63:
                raise NotationError(f"row {row}: {shown(action)} is not an action")
    if array.dtype == np.int64 and array.flags.carray:
        return array
    return np.array(array, np.int64)


def require_extra(purpose: str, extra: str, *modules: str) -> None:
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise ModuleNotFoundError(
            f"{purpose} needs {', '.join(missing)}. Install the {extra} extra: "
            f'pip install ".[{extra}]" in a clone of env500'
        )
