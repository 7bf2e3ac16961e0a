"""Recipes: a TOML file of settings and stages, checked in full before any work starts."""

import dataclasses
import os
import re
import tomllib
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

from env500.agents import AgentError, load
from env500.agents.neural.player import Layers
from env500.agents.neural.weights import SHIPPED, load_weights
from env500.game.checks import as_path, shown, suggestion
from env500.game.files import read_text
from env500.game.rules import as_rules
from env500.training.schema import LONGEST_LIST, SHORT, between, checked

VERSION = 1
SELF, POOL = "self", "pool"
_LARGEST_FILE = 2**20
_QUOTED_OR_HARD_SPACE = re.compile(r"""("(?:\\.?|[^"\\])*+"?|'[^']*'?)|\xa0""")
# In a checkout the recipes are in train/; a wheel carries a copy.
_FOLDERS = (Path(__file__).with_name("recipes"), Path(__file__).parents[2] / "train")

Schedule = tuple[float, float]
"""A value at the start of a stage and at its end."""

_Share = Annotated[float, between(0, 1)]
_Bonus = Annotated[float, between(0, 10)]
_Names = Annotated[tuple[str, ...], SHORT]
_Widths = Annotated[tuple[Annotated[int, between(1, 8192)], ...], SHORT]

# The keys that only some methods read.
_READ_BY = {
    **dict.fromkeys(("opponents", "partners"), ("labels", "ppo")),
    **dict.fromkeys(("bidder", "solver_tricks"), ("labels",)),
    **dict.fromkeys(("entropy", "card_entropy", "clip", "trace", "hints"), ("ppo",)),
}


# A checkpoint holds a digest of these fields, so their names, order and defaults are fixed.
@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage:
    """Each iteration plays `hands` hands to the end, then learns from their decisions."""

    method: Literal["imitate", "labels", "ppo"] = "ppo"
    learn: Literal["bid", "cards", "both"] = "both"
    iterations: Annotated[int, between(0, 10**9)] = 0
    seconds: Annotated[float, between(0, 10**8)] = 0.0
    hands: Annotated[int, between(8, 10**6)] = 2048
    minibatches: Annotated[int, between(1, 10**4)] = 8
    epochs: Annotated[int, between(1, 100)] = 1
    learning_rate: tuple[_Share, _Share] = (1e-3, 0.0)
    opponents: _Names = (SELF,)
    partners: _Names = ()
    bidder: Literal["self", "rules"] = "self"
    solver_tricks: Annotated[int, between(0, 10)] = 0
    play: Literal["cards", "table"] = "cards"
    reward: Literal["margin", "match"] = "margin"
    entropy: tuple[_Bonus, _Bonus] = (0.05, 0.01)
    card_entropy: tuple[_Bonus, _Bonus] = (0.01, 0.002)
    card_learning_rate: Annotated[float, between(0, 100)] = 1.0
    clip: Annotated[float, between(0.001, 10)] = 0.2
    trace: _Share = 0.9
    hints: bool = True
    must_bid: bool = False

    @property
    def skills(self) -> tuple[str, ...]:
        return ("bid", "cards") if self.learn == "both" else (self.learn,)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    version: Annotated[int, between(1, VERSION)] = VERSION
    seed: Annotated[int, between(0, 2**32 - 1)] = 0
    rules: str = "australian"
    start_from: str = ""
    bid_layers: _Widths = (256, 256, 256)
    card_layers: _Widths = (384, 256, 256)
    critic_layers: _Widths = (128, 128)
    pool: Annotated[int, between(1, 64)] = 4
    snapshot_every: Annotated[int, between(1, 10**9)] = 200
    measures: Annotated[int, between(1, 10**4)] = 5
    measure_deals: Annotated[int, between(2, 10**7)] = 2000
    stage: tuple[Stage, ...] = ()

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
        table = _read_toml(text)
        stages = table.pop("stage", [])
        recipe = Recipe(**_checked_keys(Recipe, table), stage=_stages(stages))
        as_rules(recipe.rules)
        if not recipe.stage:
            raise ValueError("it needs at least one [[stage]]")
        recipe.starting_weights()
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from None
    return recipe


def _without_pasting_marks(text: str) -> str:
    """Undo what copying from a page or a chat adds. Lines keep their numbers, and quotes stay."""
    lines = ("" if line.lstrip().startswith("```") else line for line in re.split("\r\n?|\n", text))
    return "\n".join(_QUOTED_OR_HARD_SPACE.sub(lambda m: m[1] or " ", line) for line in lines)


def _read_toml(given: str) -> dict[str, Any]:
    text = _without_pasting_marks(given)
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


def _types(kind: type[Stage | Recipe]) -> dict[str, Any]:
    return {field.name: field.type for field in dataclasses.fields(kind)}


def _checked_keys(kind: type[Stage | Recipe], table: dict[str, Any]) -> dict[str, Any]:
    types = _types(kind)
    for key in table:
        if key in types:
            continue
        if key in _types(Stage):
            raise ValueError(f"{key} belongs under a [[stage]] heading")
        if key in _types(Recipe):
            raise ValueError(f"{key} is for the whole run: put it above the first [[stage]]")
        raise ValueError(f"unknown key {shown(key)}{suggestion(key, types)}")
    return {key: checked(key, types[key], value) for key, value in table.items()}


def _stages(tables: object) -> tuple[Stage, ...]:
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise ValueError("write each stage under the heading [[stage]]")
    if len(tables) > LONGEST_LIST:
        raise ValueError(f"it may have up to {LONGEST_LIST} stages, not {len(tables)}")
    return tuple(_stage(number, table) for number, table in enumerate(tables, 1))


def _stage(number: int, table: dict[str, Any]) -> Stage:
    try:
        stage = Stage(**_checked_keys(Stage, table))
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
        if key in _READ_BY and stage.method not in _READ_BY[key]:
            idle = f'stage {number}: {key} has no effect with method = "{stage.method}"'
            warnings.warn(idle, stacklevel=1)
    return stage


def _check_player(key: str, name: str) -> None:
    if name not in (SELF, POOL):
        try:
            load(name).close()
        except (AgentError, OSError, ValueError) as error:
            raise ValueError(f'{key} takes "{SELF}", "{POOL}" and agents: {error}') from None
