"""A recipe's Python objects. Its text names them, so that no run folder holds a pickle."""

import dataclasses
import os
import runpy
from collections.abc import Mapping
from typing import Any

import numpy as np
import tomli_w

from env500 import Rules, Scenario
from env500.encodings import Encoding
from env500.support.checks import shown
from env500.training.settings import AGENT_KEYS

Objects = dict[str, Any]
"""By the name that stands for each in the recipe's text."""

_GIVEN = "python:"
_MAY_BE_OBJECTS = {"network", "optimiser", "method", "cards", *AGENT_KEYS}


def is_given(name: str) -> bool:
    return name.startswith(_GIVEN)


def is_reference(name: str) -> bool:
    return is_given(name) or name.rpartition(":")[0].endswith(".py")


def as_text(recipe: Mapping[str, Any]) -> tuple[str, Objects]:
    """A recipe that was given as a dict, as TOML."""
    objects: Objects = {}

    def plain(key: object, value: Any) -> Any:
        if isinstance(value, Rules):
            return plain("rules", dataclasses.asdict(value))
        if key == "rules" and isinstance(value, Mapping):
            return ",".join(f"{name}={option}" for name, option in value.items()) or "australian"
        if isinstance(value, Mapping):
            return {str(name): plain(name, entry) for name, entry in value.items()}
        if isinstance(value, np.ndarray):
            return value.tolist()
        if isinstance(value, list | tuple):
            return [plain(key, entry) for entry in value]
        if isinstance(value, Scenario):
            return str(value)
        if isinstance(value, Encoding):
            return value.name
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, str | int | float | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if key not in _MAY_BE_OBJECTS or value is None:
            raise TypeError(f"the recipe: {key} cannot be {shown(value)}")
        return _name_for(value, objects)

    return tomli_w.dumps(plain(None, recipe)), objects


def _name_for(thing: object, objects: Objects) -> str:
    """The same each time that the same recipe is built."""
    for name, known in objects.items():
        if known is thing:
            return name
    name = _GIVEN + getattr(thing, "__name__", type(thing).__name__)
    name += f"-{len(objects) + 1}" if name in objects else ""
    objects[name] = thing
    return name


def resolve(name: str, objects: Objects) -> Any:
    """An object that was given in a dict, or one named as `FILE.py:NAME`."""
    if name in objects:
        return objects[name]
    if is_given(name):
        raise ValueError(
            f"the recipe was given {name.removeprefix(_GIVEN)} as a Python object, so it can go "
            "on only from Python, with the same dict: env500.training.resume(folder, recipe=...)"
        )
    file, _, attribute = name.rpartition(":")
    if not os.path.isfile(file):  # noqa: PTH113 (Path raises on a name that is too long)
        raise FileNotFoundError(f"the recipe names {shown(name)}, but there is no file {file}")
    try:
        defined = objects[file] = objects.get(file) or runpy.run_path(file)
    except Exception as error:
        raise ValueError(f"{file} failed to load: {type(error).__name__}: {error}") from error
    if attribute not in defined:
        raise ValueError(f"{file} does not define {shown(attribute)}")
    return defined[attribute]
