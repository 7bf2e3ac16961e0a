"""Recipes: a TOML file of settings and stages, checked in full before any work starts."""

import dataclasses
import os
import re
import tomllib
import warnings
from pathlib import Path
from typing import Any

import tomli_w

from env500 import Collector, OutcomeTable, encodings, records
from env500.agents import AgentError, load
from env500.agents.composite import no_partners
from env500.agents.players.neural.weights import SHIPPED, Weights, load_weights
from env500.engine.seats import SEATS
from env500.game.rules import Rules, as_rules, rules_text
from env500.game.scenario import as_scenario
from env500.support.checks import as_path, shown, suggestion
from env500.support.text import read_text
from env500.training.objects import is_given, is_reference
from env500.training.schema import LONGEST_LIST, checked
from env500.training.stage import (
    FIELD_OF,
    LEARN,
    POOL,
    SELF,
    VERSION,
    Recipe,
    Share,
    Stage,
    has_contract,
    learners_parts,
)

_LARGEST_FILE = 2**20
_QUOTED_OR_HARD_SPACE = re.compile(r"""("(?:\\.?|[^"\\])*+"?|'[^']*'?)|\xa0""")
# In a checkout the recipes are in train/; a wheel carries a copy.
_FOLDERS = (Path(__file__).with_name("recipes"), Path(__file__).parents[2] / "train")

# By built-in method, the keys that it reads and another does not. A user's own may read any.
_READS = {
    "imitate": {"teacher", "records", "soft"},
    "improve": {"opponents", "partners", "candidates", "temperature", "play_share", "match_share"}
    | {"margin_at_zero", "rare_hands", "rare_share", "anchor", "anchor_weight", "ending_tricks"},
    "labels": {"opponents", "partners", "bidder", "teacher", "solver_tricks"},
    "ppo": {"opponents", "partners", "bidder", "entropy", "card_entropy", "clip", "trace"}
    | {"hints", "trick_reward"},
}


def starting_weights(recipe: Recipe) -> Weights | None:
    """The networks that `start_from` names, if any."""
    if not recipe.start_from:
        return None
    name = recipe.start_from
    if (name, recipe.version) == ("neural", 1):  # as it was when that version was written
        name = "neural-1"
    try:
        weights = load_weights(SHIPPED.get(name, Path(name)))
    except (OSError, ValueError) as error:
        names = ", ".join(f'"{shipped}"' for shipped in SHIPPED)
        raise ValueError(f"start_from takes {names} or a weights file: {error}") from None
    if recipe.encoding not in ("", weights.encoding):
        raise ValueError(f"start_from is for {weights.encoding}, not {shown(recipe.encoding)}")
    return weights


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
        _check_whole(recipe)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from None
    return recipe


def under_rules(text: str, source: object, rules: Rules) -> str:
    """The text of the same recipe for other rules, without the contracts that they lack."""
    parse_recipe(text, source)
    table: dict[str, Any] = _read_toml(text) | {"rules": rules_text(rules)}
    for stage in table["stage"]:
        stage.pop("rule_sets", None)
        shares = stage.get("contracts", {})
        for kind in [kind for kind in shares if not has_contract(rules, kind)]:
            del shares[kind]
    return tomli_w.dumps(table)


def _check_whole(recipe: Recipe) -> None:
    as_rules(recipe.rules)
    if not recipe.stage:
        raise ValueError("it needs at least one [[stage]]")
    for key in ("network", "optimiser"):
        if (name := getattr(recipe, key)) and not is_reference(name):
            raise ValueError(f"{key} is an object in a dict, or FILE.py:NAME, not {shown(name)}")
    if recipe.network and recipe.start_from:
        raise ValueError("start_from is for the built-in networks: load your own weights yourself")
    if recipe.encoding and not recipe.network:
        encodings.get(recipe.encoding)
    starting_weights(recipe)
    for number, stage in enumerate(recipe.stage, 1):
        try:
            for rules in stage.rule_sets:
                _check_table(stage.under(as_rules(rules)), rules)
            if not stage.rule_sets:
                _check_table(stage, recipe.rules)
        except ValueError as error:
            raise ValueError(f"stage {number}: {error}") from None


def _check_table(stage: Stage, rules: str) -> None:
    """Now, rather than when the stage begins."""
    scenario = stage.scenario or None
    has_table = stage.outcome_tables and scenario and stage.method != "improve"
    table = OutcomeTable.compute(1, rules=rules, workers=1) if has_table else None
    Collector(1, rules=rules, contracts=dict(stage.contracts), scenario=scenario, outcomes=table)
    for rare in stage.rare_hands:
        Collector(1, rules=rules, scenario=rare)
    if as_rules(rules).players < SEATS:
        if stage.partners:
            raise no_partners("partners are given")
        for name in filter(None, map(_loadable, {*stage.agents})):
            Collector(1, rules=rules, opponents=name).close()


def _loadable(name: str) -> str | None:
    """What `load` can check of an agent's name."""
    if name in (SELF, POOL) or is_given(name):
        return None
    parts = learners_parts(name).items()
    others = (f"{part}={'rules' if agent in (SELF, POOL) else agent}" for part, agent in parts)
    return ",".join(others) or name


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
    """By field, whichever spelling the table has."""
    types, given = _types(kind), {}
    for key, value in table.items():
        field = FIELD_OF.get(key, key)
        if field in given:
            both = " and ".join(name for name in table if FIELD_OF.get(name, name) == field)
            raise ValueError(f"{both} are two names for one setting: give only one")
        if field in types:
            given[field] = _checked_value(key, types[field], value)
        elif field in _types(Stage):
            raise ValueError(f"{key} belongs under a [[stage]] heading")
        elif field in _types(Recipe):
            raise ValueError(f"{key} is for the whole run: put it above the first [[stage]]")
        else:
            known = [*(name for name in FIELD_OF if FIELD_OF[name] in types), *types]
            raise ValueError(f"unknown key {shown(key)}{suggestion(key, known)}")
    return given


def _checked_value(key: str, kind: Any, value: object) -> Any:
    word = value.lower() if isinstance(value, str) else ""
    if key == "learn":
        if word not in (*LEARN, *LEARN.values()):
            raise ValueError(f"learn cannot be {shown(value)}{suggestion(value, LEARN)}")
        return LEARN.get(word, word)
    if key == "outcome_tables":
        return "table" if checked(key, bool, value) else "cards"
    if key == "contracts":
        if not isinstance(value, dict):
            raise ValueError(f"contracts must be as {{misere = 0.1}}, not {shown(value)}")
        return tuple((name.lower(), checked(name, Share, share)) for name, share in value.items())
    if key == "scenario":
        try:
            return str(as_scenario(value))  # type: ignore[arg-type]
        except TypeError as error:
            raise ValueError(str(error)) from None
    if key in ("method", "bidder") and word in (*_READS, SELF, "rules"):
        return word
    return checked(key, kind, value)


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
        if stage.method not in _READS and not is_reference(stage.method):
            hint = suggestion(stage.method, _READS)
            raise ValueError(f"method cannot be {shown(stage.method)}{hint}, or FILE.py:NAME")
        if stage.method == "labels" and stage.skills != ("cards",):
            raise ValueError('method "labels" needs learn = "play"')
        if stage.outcome_tables and stage.skills != ("bid",):
            raise ValueError('with outcome tables no card is played, so it needs learn = "bidding"')
        if stage.contracts and stage.skills == ("bid",):
            raise ValueError("hands that are put into contracts have no calls to learn from")
        if not stage.opponents:
            raise ValueError(f'opponents must name at least one, such as "{SELF}"')
        _check_names(stage)
    except ValueError as error:
        raise ValueError(f"stage {number}: {error}") from None
    idle = set().union(*_READS.values()) - _READS[stage.method] if stage.method in _READS else ()
    for key in table:
        if FIELD_OF.get(key, key) in idle:
            fault = f'stage {number}: {key} has no effect with method = "{stage.method}"'
            warnings.warn(fault, stacklevel=1)
    if stage.method == "ppo" and stage.bidder != SELF and "bid" in stage.skills:
        warnings.warn(
            f"stage {number}: bidder has no effect while bidding is learned", stacklevel=1
        )
    return stage


def _check_names(stage: Stage) -> None:
    named = {"opponents": stage.opponents, "partners": stage.partners}
    named |= {"bidder": (stage.bidder,), "teacher": (stage.teacher,)}
    for key, names in (named | {"anchor": (stage.anchor,) * bool(stage.anchor)}).items():
        for name in map(_loadable, names):
            try:
                if name is not None:
                    load(name).close()
            except (AgentError, OSError, ValueError) as error:
                raise ValueError(f'{key} takes "{SELF}", "{POOL}" and agents: {error}') from None
    for file in stage.records:
        try:
            next(iter(records.read(file)), None)
        except (OSError, ValueError) as error:
            raise ValueError(f"records takes files of games: {error}") from None
