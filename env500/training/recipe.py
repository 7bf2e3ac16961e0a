"""Recipes: a TOML file of settings and stages, checked in full before any work starts."""

import dataclasses
import math
import os
import re
import tomllib
import warnings
from pathlib import Path
from typing import Any, TypeVar

from env500.agents import AgentError, load
from env500.agents.neural.player import Layers
from env500.agents.neural.weights import SHIPPED, load_weights
from env500.game.checks import as_path, shown, suggestion
from env500.game.files import read_text
from env500.game.rules import as_rules

VERSION = 1
SELF, POOL = "self", "pool"
_LARGEST_FILE = 2**20
_LONGEST_LIST = 64
# In a clone the recipes are in train/; a wheel carries a copy.
_FOLDERS = (Path(__file__).with_name("recipes"), Path(__file__).parents[2] / "train")

Settings = TypeVar("Settings", "Stage", "Recipe")
Schedule = tuple[float, float]
"""A value at the start of a stage and at its end."""


_METHODS = ("imitate", "labels", "ppo")
_LABELS, _PPO = ("labels",), ("ppo",)


def _key(
    default: Any,
    low: float = 0,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
    methods: tuple[str, ...] = _METHODS,
) -> Any:
    limits = {"range": (low, high), "choices": choices, "methods": methods}
    return dataclasses.field(default=default, metadata=limits)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage:
    """Each iteration plays `hands` hands to the end, then learns from their decisions."""

    method: str = _key("ppo", choices=_METHODS)
    learn: str = _key("both", choices=("bid", "cards", "both"))
    iterations: int = _key(0, 0, 10**9)
    seconds: float = _key(0.0, 0, 10**8)
    hands: int = _key(2048, 8, 10**6)
    minibatches: int = _key(8, 1, 10**4)
    epochs: int = _key(1, 1, 100)
    learning_rate: Schedule = _key((1e-3, 0.0), 0, 1)
    opponents: tuple[str, ...] = _key((SELF,), methods=_LABELS + _PPO)
    partners: tuple[str, ...] = _key((), methods=_LABELS + _PPO)
    bidder: str = _key(SELF, choices=(SELF, "rules"), methods=_LABELS)
    solver_tricks: int = _key(0, 0, 10, methods=_LABELS)
    play: str = _key("cards", choices=("cards", "table"))
    reward: str = _key("margin", choices=("margin", "match"))
    entropy: Schedule = _key((0.05, 0.01), 0, 10, methods=_PPO)
    card_entropy: Schedule = _key((0.01, 0.002), 0, 10, methods=_PPO)
    card_learning_rate: float = _key(1.0, 0, 100)
    clip: float = _key(0.2, 0.001, 10, methods=_PPO)
    trace: float = _key(0.9, 0, 1, methods=_PPO)
    hints: bool = _key(True, methods=_PPO)
    must_bid: bool = _key(False)

    @property
    def skills(self) -> tuple[str, ...]:
        return ("bid", "cards") if self.learn == "both" else (self.learn,)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    version: int = _key(VERSION, 1, VERSION)
    seed: int = _key(0, 0, 2**32 - 1)
    rules: str = _key("australian")
    start_from: str = _key("")
    bid_layers: tuple[int, ...] = _key((256, 256, 256), 1, 8192)
    card_layers: tuple[int, ...] = _key((384, 256, 256), 1, 8192)
    critic_layers: tuple[int, ...] = _key((128, 128), 1, 8192)
    pool: int = _key(4, 1, 64)
    snapshot_every: int = _key(200, 1, 10**9)
    measures: int = _key(5, 1, 10**4)
    measure_deals: int = _key(2000, 2, 10**7)
    stage: tuple[Stage, ...] = _key(())

    def starting_weights(self) -> dict[str, Layers]:
        """The networks that `start_from` names, if any."""
        if not self.start_from:
            return {}
        try:
            return load_weights(SHIPPED if self.start_from == "neural" else Path(self.start_from))
        except (OSError, ValueError) as error:
            raise ValueError(f'start_from takes "neural" or a weights file: {error}') from None


def find_recipe(name: str | os.PathLike[str]) -> Path:
    """A recipe's file, from its path or the name of one of ours."""
    as_path("recipe", name)
    folder = next(filter(Path.is_dir, _FOLDERS), _FOLDERS[0])
    ours = {path.stem: path for path in sorted(folder.glob("*.toml"))}
    if os.path.isfile(name):  # noqa: PTH113 (Path raises on a name that is too long)
        return Path(name)
    if name in ours:
        return ours[str(name)]
    if os.path.isdir(name):  # noqa: PTH112
        raise IsADirectoryError(f"{name} is a folder, not a recipe: to go on with a run, resume it")
    raise FileNotFoundError(
        f"there is no recipe {shown(str(name))}{suggestion(name, ours)}, or a file"
    )


def recipe_text(name: str | os.PathLike[str]) -> str:
    return read_text(find_recipe(name), _LARGEST_FILE)


def parse_recipe(text: str, source: object = "the recipe") -> Recipe:
    try:
        recipe = _build(Recipe, _read_toml(text))
        as_rules(recipe.rules)
        if not recipe.stage:
            raise ValueError("it needs at least one [[stage]]")
        recipe.starting_weights()
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from None
    return recipe


def _read_toml(text: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))  # quoted, so invisible characters show
        line = ": " + shown(text.split("\n")[int(place[1]) - 1]) if place else ""
        raise ValueError(f"it is not valid TOML: {error}{line}") from None
    version = table.get("version")  # first, since a newer recipe may have keys unknown here
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"it is version {shown(version)}, and this release reads up to {VERSION}: "
            "upgrade env500"
        )
    return table


def _fields(kind: type[Stage | Recipe]) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(kind)}


def _build(kind: type[Settings], table: dict[str, Any]) -> Settings:
    fields = _fields(kind)
    for key in table:
        if key in fields:
            continue
        if key in _fields(Stage):
            raise ValueError(f"{key} belongs under a [[stage]] heading")
        if key in _fields(Recipe):
            raise ValueError(f"{key} is for the whole run: put it above the first [[stage]]")
        raise ValueError(f"unknown key {shown(key)}{suggestion(key, fields)}")
    return kind(**{key: _value(fields[key], value) for key, value in table.items()})


def _value(field: dataclasses.Field[Any], value: Any) -> Any:
    if field.name == "stage":
        if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
            raise ValueError("write each stage under the heading [[stage]]")
        if len(value) > _LONGEST_LIST:
            raise ValueError(f"it may have up to {_LONGEST_LIST} stages, not {len(value)}")
        return tuple(_stage(number, table) for number, table in enumerate(value, 1))
    if field.type == Schedule:
        ends = value if isinstance(value, list) else [value, value]
        if len(ends) != 2:
            raise ValueError(f"{field.name} must be a number or [start, end], not {shown(value)}")
        return tuple(_scalar(field, float, end) for end in ends)
    if field.type in (tuple[int, ...], tuple[str, ...]):
        if not isinstance(value, list) or len(value) > _LONGEST_LIST:
            raise ValueError(
                f"{field.name} must be a list [in brackets] of up to {_LONGEST_LIST}, "
                f"not {shown(value)}"
            )
        return tuple(
            _scalar(field, int if field.type == tuple[int, ...] else str, v) for v in value
        )
    return _scalar(field, field.type, value)


def _scalar(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        wanted = {int: "a whole number", float: "a number", str: "text", bool: "true or false"}
        raise ValueError(f"{field.name} must be {wanted[kind]}, not {shown(value)}")
    (low, high), choices = field.metadata["range"], field.metadata["choices"]
    if kind in (int, float) and not low <= value <= high:
        raise ValueError(f"{field.name} must be from {low:,} to {high:,}, not {shown(value)}")
    if choices and value not in choices:
        raise ValueError(f"{field.name} cannot be {shown(value)}{suggestion(value, choices)}")
    return kind(value)


def _stage(number: int, table: dict[str, Any]) -> Stage:
    try:
        stage = _build(Stage, table)
        if (stage.iterations > 0) == (stage.seconds > 0):
            raise ValueError("give its length as either iterations or seconds, above 0")
        if stage.method == "labels" and stage.learn != "cards":
            raise ValueError('method "labels" needs learn = "cards"')
        if stage.play == "table" and stage.learn != "bid":
            raise ValueError('with play = "table" no card is played, so it needs learn = "bid"')
        if not stage.opponents:
            raise ValueError(f'opponents must name at least one, such as "{SELF}"')
        for key in ("opponents", "partners"):
            for name in getattr(stage, key):
                _check_player(key, name)
    except ValueError as error:
        raise ValueError(f"stage {number}: {error}") from None
    for key in table:
        if stage.method not in _fields(Stage)[key].metadata["methods"]:
            idle = f'stage {number}: {key} has no effect with method = "{stage.method}"'
            warnings.warn(idle, stacklevel=1)
    return stage


def _check_player(key: str, name: str) -> None:
    if name not in (SELF, POOL):
        try:
            load(name).close()
        except (AgentError, OSError, ValueError) as error:
            raise ValueError(f'{key} takes "{SELF}", "{POOL}" and agents: {error}') from None
