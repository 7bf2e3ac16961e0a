"""Reading a recipe's TOML, and checking it in full before any work starts."""

import functools
import os
import re
import tomllib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli_w
from msgspec import inspect, structs

from env500 import Collector, OutcomeTable, Rules, encodings, records
from env500.agents import AgentError, load
from env500.agents.composite import no_partners
from env500.agents.players.neural.weights import SHIPPED, Weights, load_weights
from env500.game.rules import as_rules, rules_text
from env500.game.scenario import as_scenario
from env500.legacy.recipes import respelt, version_1_start
from env500.support.checks import as_path, shown, suggestion
from env500.support.files import check_version
from env500.support.text import read_text
from env500.training import settings
from env500.training.objects import is_given, is_reference
from env500.training.settings import LONGEST_LIST, POOL, SELF, STAGES, OwnStage, Recipe, Stage

_Struct = TypeVar("_Struct", bound=msgspec.Struct)
_LENGTHS = ("iterations", "seconds")
_LARGEST_FILE = 2**20
_QUOTED_OR_HARD_SPACE = re.compile(r"""("(?:\\.?|[^"\\])*+"?|'[^']*'?)|\xa0""")
# In a checkout the recipes are in train/; a wheel carries a copy.
_FOLDERS = (Path(__file__).with_name("recipes"), Path(__file__).parents[2] / "train")


def recipe_text(name: str | os.PathLike[str]) -> str:
    """From a recipe's path, or the name of one of ours."""
    path = as_path("recipe", name)
    folder = next(filter(Path.is_dir, _FOLDERS), _FOLDERS[0])
    ours = {file.stem: file for file in sorted(folder.glob("*.toml"))}
    if os.path.isfile(path):  # noqa: PTH113 (Path raises on a name that is too long)
        return read_text(path, _LARGEST_FILE)
    if name in ours:
        return read_text(ours[str(name)], _LARGEST_FILE)
    if os.path.isdir(name):  # noqa: PTH112
        raise IsADirectoryError(f"{name} is a folder, not a recipe: to go on with a run, resume it")
    raise FileNotFoundError(
        f"there is no recipe {shown(str(name))}{suggestion(name, ours)}, or a file"
    )


def parse_recipe(text: str, source: object = "the recipe", begun: bool = False) -> Recipe:
    """A run that has `begun` may be an earlier release's, and is read as that release read it."""
    try:
        table = read_toml(text)
        table.setdefault("version", 1 if begun else settings.VERSION)
        tables = table.pop("stage", [])
        recipe = _convert(Recipe, respelt(table))
        _check_recipe(recipe, tables)
        if "temperature" not in table and (start := starting_point(recipe)[1]):
            recipe = structs.replace(recipe, temperature=start.temperature)
        stages: list[Stage] = []
        try_agent = functools.cache(_try_agent)
        keys: dict[str, Any] = {}
        for number, own in enumerate(tables, 1):
            try:
                keys = _with_earlier_keys(respelt(own), keys, number)
                stages.append(_read_stage(keys, number, begun or recipe.version == 1))
                _check_stage(stages[-1], recipe.rules, try_agent)
            except ValueError as error:
                raise ValueError(f"stage {number}: {error}") from None
        if recipe.cards:
            _check_cards(recipe, stages)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from None
    return structs.replace(recipe, stage=tuple(stages))


def under_rules(text: str, rules: Rules) -> str:
    """A sound recipe's text for other rules, without the contracts that they lack."""
    table: dict[str, Any] = read_toml(text) | {"rules": rules_text(rules)}
    for stage in table["stage"]:
        stage.pop("rule_sets", None)
        shares = stage.get("contracts", {})
        for kind in [kind for kind in shares if not settings.has_contract(rules, kind)]:
            del shares[kind]
    return tomli_w.dumps(table)


def stating(text: str, **keys: float) -> str:
    """A sound recipe's text with these keys. It keeps its comments unless one has to change."""
    table = read_toml(text)
    if any(table.get(key, value) != value for key, value in keys.items()):
        return tomli_w.dumps(table | keys)
    return tomli_w.dumps({key: value for key, value in keys.items() if key not in table}) + text


def starting_point(recipe: Recipe) -> tuple[str, Weights | None]:
    """The encoding of our networks, and the weights that `start_from` names."""
    name, usual = recipe.start_from, "roles"
    if recipe.version == 1:
        name, usual = version_1_start(name)
    if not name:
        return recipe.encoding or usual, None
    try:
        weights = load_weights(SHIPPED.get(name, Path(name)))
    except (OSError, ValueError) as error:
        names = ", ".join(f'"{shipped}"' for shipped in SHIPPED)
        raise ValueError(f"start_from takes {names} or a weights file: {error}") from None
    if recipe.encoding not in ("", weights.encoding):
        raise ValueError(f"start_from is for {weights.encoding}, not {shown(recipe.encoding)}")
    return weights.encoding, weights


def _without_pasting_marks(text: str) -> str:
    """Undo what copying from a page or a chat adds. Lines keep their numbers, and quotes stay."""
    lines = ("" if line.lstrip().startswith("```") else line for line in re.split("\r\n?|\n", text))
    return "\n".join(_QUOTED_OR_HARD_SPACE.sub(lambda m: m[1] or " ", line) for line in lines)


def read_toml(given: str) -> dict[str, Any]:
    text = _without_pasting_marks(given)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))  # quoted, so invisible characters show
        line = ": " + shown(text.split("\n")[int(place[1]) - 1]) if place else ""
        raise ValueError(f"it is not valid TOML: {error}{line}") from None
    # First, since a newer recipe may have keys unknown here.
    check_version("it", table.get("version", settings.VERSION), settings.VERSION)
    return table


def _with_earlier_keys(own: dict[str, Any], before: dict[str, Any], number: int) -> dict[str, Any]:
    if not _value("as_before", bool, own.pop("as_before", False)):
        return own
    if number == 1:
        raise ValueError("as_before needs a stage before it")
    if "method" in own:
        raise ValueError("as_before keeps the method of the stage before: leave method out")
    return {key: value for key, value in before.items() if key not in _LENGTHS} | own


def _read_stage(table: dict[str, Any], number: int, is_old: bool) -> Stage:
    method = _value("method", str, table.get("method", "ppo"))
    if method.lower() in STAGES:
        method = method.lower()
    elif not is_reference(method):
        hint = suggestion(method, STAGES)
        raise ValueError(f"method cannot be {shown(method)}{hint}, or FILE.py:NAME")
    kind: type[Stage] = STAGES.get(method, OwnStage)
    others = set(OwnStage.__struct_fields__) - set(kind.__struct_fields__)
    for key in filter(others.__contains__, table):
        fault = f'{key} has no effect with method = "{method}"'
        if not is_old:
            moved = ", or for the agent's own, put it above the first [[stage]]"
            raise ValueError(f"{fault}: remove it{moved * (key in Recipe.__struct_fields__)}")
        warnings.warn(f"stage {number}: {fault}", stacklevel=1)
        kind = OwnStage
    stage = _convert(kind, table | {"method": method})
    if method == "ppo" and "bidder" in settings.chosen(stage) and stage.learn != "play":
        fault = "bidder has no effect while bidding is learned"
        warnings.warn(f"stage {number}: {fault}", stacklevel=1)
    return stage


def _convert(kind: type[_Struct], table: dict[str, Any]) -> _Struct:
    """Key by key, so that an error can say what that key takes."""
    types = {field.name: field.type for field in structs.fields(kind)}
    for key in table:
        if key in types:
            continue
        if key in OwnStage.__struct_fields__:
            raise ValueError(f"{key} belongs under a [[stage]] heading")
        if key in Recipe.__struct_fields__:
            raise ValueError(f"{key} is for the whole run: put it above the first [[stage]]")
        raise ValueError(f"unknown key {shown(key)}{suggestion(key, types)}")
    return kind(**{key: _value(key, types[key], value) for key, value in table.items()})


def _value(key: str, kind: Any, value: Any) -> Any:
    """A number may be in quotes and a choice in capitals, and one number will do for a pair."""
    if key == "contracts":
        if not isinstance(value, dict):
            raise ValueError(f"contracts must be as {{misere = 0.1}}, not {shown(value)}")
        shares = {name: _value(f"{name}'s share", settings.Share, value[name]) for name in value}
        return tuple((name.lower(), share) for name, share in shares.items())
    if key == "scenario":
        try:
            return str(as_scenario(value))
        except TypeError as error:
            raise ValueError(str(error)) from None
    info, meant = inspect.type_info(kind), value
    if isinstance(info, inspect.TupleType) and not isinstance(value, list):
        meant = [value, value]
    is_word = key == "bidder" and str(value).lower() in (SELF, "rules")
    if isinstance(value, str) and (is_word or isinstance(info, inspect.LiteralType)):
        meant = value.lower()
    try:
        return msgspec.convert(meant, kind, strict=False)
    except msgspec.ValidationError as error:
        why = f": {error}"
        if isinstance(info, inspect.LiteralType):
            why = suggestion(value, [str(choice) for choice in info.values])
        raise ValueError(f"{key} cannot be {shown(value)}{why}") from None


def _check_recipe(recipe: Recipe, stages: object) -> None:
    as_rules(recipe.rules)
    if not (isinstance(stages, list) and all(isinstance(stage, dict) for stage in stages)):
        raise ValueError("write each stage under the heading [[stage]]")
    if not stages:
        raise ValueError("it needs at least one [[stage]]")
    if len(stages) > LONGEST_LIST:
        raise ValueError(f"it may have up to {LONGEST_LIST} stages, not {len(stages)}")
    for key in ("network", "optimiser"):
        if (name := getattr(recipe, key)) and not is_reference(name):
            raise ValueError(f"{key} is an object in a dict, or FILE.py:NAME, not {shown(name)}")
    if recipe.network and recipe.start_from:
        raise ValueError("start_from is for the built-in networks: load your own weights yourself")
    if recipe.encoding and not recipe.network:
        encodings.get(recipe.encoding)
    starting_point(recipe)


def _check_stage(stage: Stage, rules: str, try_agent: Callable[[str, Rules], None]) -> None:
    """Now, rather than when the stage begins."""
    given = settings.chosen(stage)
    if (stage.iterations > 0) == (stage.seconds > 0):
        raise ValueError("give its length as either iterations or seconds, above 0")
    if stage.method == "labels" and stage.learn != "play":
        raise ValueError('method "labels" needs learn = "play"')
    if "outcome_tables" in given and stage.learn != "bidding":
        raise ValueError('with outcome tables no card is played, so it needs learn = "bidding"')
    if stage.contracts and stage.learn == "bidding":
        raise ValueError("hands that are put into contracts have no calls to learn from")
    if given.get("opponents") == ():
        raise ValueError(f'opponents must name at least one, such as "{SELF}"')
    if "magnet_rate" in given and "to_magnet" not in given:
        raise ValueError("magnet_rate has no effect until to_magnet is above 0")
    for file in given.get("records", ()):
        try:
            next(iter(records.read(file)), None)
        except (OSError, ValueError) as error:
            raise ValueError(f"records takes files of games: {error}") from None
    for each in map(as_rules, stage.rule_sets or [rules]):
        share = stage.under(each) if stage.rule_sets else stage
        _check_dealing(share, each)
        if isinstance(share, settings.LeagueStage):
            _check_weights(share)
        for key, name in share.agents:
            try:
                try_agent(_loadable(name), each)
            except (AgentError, OSError, ValueError) as error:
                raise ValueError(f'{key} takes "{SELF}", "{POOL}" and agents: {error}') from None


def _check_cards(recipe: Recipe, stages: list[Stage]) -> None:
    bidding = [stage for stage in stages if stage.learn == "bidding"]
    if not bidding:
        raise ValueError('cards has no effect until a stage has learn = "bidding"')
    for rules in {name for stage in bidding for name in stage.rule_sets} | {recipe.rules}:
        try:
            _try_agent("rules" if is_given(recipe.cards) else recipe.cards, as_rules(rules))
        except (AgentError, OSError, ValueError) as error:
            raise ValueError(f"cards takes an agent: {error}") from None


def _check_weights(stage: settings.LeagueStage) -> None:
    sides = {
        "opponent": (stage.opponents, stage.opponent_weights),
        "partner": (stage.partners, stage.partner_weights),
    }
    for side, (names, weights) in sides.items():
        if weights and len(weights) != len(names):
            raise ValueError(
                f"{side}_weights needs a number for each of the {len(names)} {side}s, "
                f"not {len(weights)}"
            )
    if stage.weights and not any(stage.weights):
        raise ValueError("the weights of opponents and partners add up to 0: one must be above 0")


def _try_agent(name: str, rules: Rules) -> None:
    with load(name) as agent:
        agent.check_rules(rules)


def _check_dealing(stage: Stage, rules: Rules) -> None:
    given, scenario = settings.chosen(stage), stage.scenario or None
    has_table = "outcome_tables" in given and scenario and stage.method != "improve"
    table = OutcomeTable.compute(1, rules=rules, workers=1) if has_table else None
    Collector(1, rules=rules, contracts=dict(stage.contracts), scenario=scenario, outcomes=table)
    for rare in given.get("rare_hands", ()):
        _try_scenario(rare, rules)
    if rules.players < 4 and "partners" in given:
        raise no_partners("partners are given")


@functools.lru_cache  # it is slow, and stages repeat their scenarios
def _try_scenario(scenario: str, rules: Rules) -> None:
    Collector(1, rules=rules, scenario=scenario)


def _loadable(name: str) -> str:
    """An agent's name, with `rules` standing in for what only the run can supply."""
    if name in (SELF, POOL) or is_given(name):
        return "rules"
    parts = settings.learners_parts(name).items()
    return ",".join(f"{part}={_loadable(agent)}" for part, agent in parts) or name
