"""Records from pickles of any release, in today's layout."""

from typing import Any

import numpy as np

from env500.engine.native import Array
from env500.engine.rule_set import RULE_SET, RuleSet, to_numbers

_NEW_NAMES = {"_packed": "states", "_finished": "finished", "_max_hands": "max_hands"}


def current(pickled: Array, dtype: np.dtype[np.void]) -> Array:
    """A fresh copy. Options that it lacks get their defaults, and all else that it lacks is 0."""
    if pickled.dtype == dtype:  # raw bytes copy many times faster than named fields
        return np.frombuffer(bytearray(pickled.tobytes()), dtype)
    records = np.zeros(len(pickled), dtype)
    _copy_fields(pickled, records)
    return records


def _copy_fields(old: Any, new: Any) -> None:
    if new.dtype == RULE_SET:
        new[...] = to_numbers(RuleSet())
    for name in set(old.dtype.names) & set(new.dtype.names):
        if old[name].dtype.names:
            _copy_fields(old[name], new[name])
        else:
            new[name][tuple(map(slice, old[name].shape))] = old[name]


def renamed(attributes: dict[str, Any]) -> dict[str, Any]:
    """A pickled object's attributes, under today's names."""
    return {_NEW_NAMES.get(name, name): value for name, value in attributes.items()}
