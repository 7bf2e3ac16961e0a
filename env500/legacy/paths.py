"""Where the classes and functions that stored pickles name are today.

A pickle imports each by its path. A module that has gone is made up when it is asked for, and
holds only those names.
"""

import functools
import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# By old module: each name that a pickle may hold, as `module` or `module:new_name`.
_MOVED: dict[str, dict[str, str]] = {
    "advice.choices": {"Advice": "lookahead.choices", "Choice": "lookahead.choices"},
    "agents.builtin": {"_choose_at_random": "builtin", "_pass": "builtin"},
    "agents.club.player": {"choose_all": "agents.players.rules.player"},
    "agents.field.conventions": {"Conventions": "agents.players.bidders.conventions"},
    "agents.field.counts": {"bid_by_count": "agents.players.bidders.counts"},
    "agents.field.signals": {"bid_with_signals": "agents.players.bidders.signals"},
    "agents.field.simulate": {"Simulator": "lookahead.simulator"},
    "agents.neural.champion": {"Champion": "lookahead.champion"},
    "agents.neural.player": {"NeuralAgent": "agents.players.neural.player"},
    "agents.program": {"ProgramAgent": "agents.outside.program"},
    "agents.script": {"ScriptAgent": "agents.outside.script"},
    "agents.searcher": {"Searcher": "lookahead.searcher"},
    "envs.ended": {"Hands": "game.hands"},
    "envs.matches": {"Matches": "legacy.environments:Attributes"},
    "envs.one_game": {"Dealer": "legacy.environments:Attributes"},
    "envs.seat": {"SeatBatch": "legacy.environments:Attributes"},
    "envs.tables": {"Tables": "legacy.environments:Attributes"},
    "outcomes": {"OutcomeTable": "lookahead.outcomes"},
    "rollouts.collector": {"Collector": "envs.collector"},
    "rollouts.match_odds": {"MatchOdds": "lookahead.odds"},
    "rollouts.positions": {"Positions": "lookahead.positions"},
    "rollouts.rollout": {"Rollout": "envs.rollout"},
    "viewer.page": {"Replay": "render.replay"},
    "training.sb3.agent": {"PolicyAgent": "agents.outside.sb3_file"},
    "agents.players.builtin": {"_choose_at_random": "builtin", "_pass": "builtin"},
    "agents.players.club.player": {"choose_all": "agents.players.rules.player"},
    "agents.players.field.conventions": {"Conventions": "agents.players.bidders.conventions"},
    "agents.players.field.counts": {"bid_by_count": "agents.players.bidders.counts"},
    "agents.players.field.signals": {"bid_with_signals": "agents.players.bidders.signals"},
    "agents.players.field.simulate": {"Simulator": "lookahead.simulator"},
    "agents.players.neural.champion": {"Champion": "lookahead.champion"},
    "agents.players.searcher": {"Searcher": "lookahead.searcher"},
    "envs.ismcts": {"Ismcts": "openspiel.ismcts"},
    "envs.openspiel": {"FiveHundredGame": "openspiel.game", "FiveHundredState": "openspiel.game"},
    "envs.outcomes": {"OutcomeTable": "lookahead.outcomes"},
    "training.sb3_agent": {"PolicyAgent": "agents.outside.sb3_file"},
    "training.sb3_env": {"SB3VecEnv": "envs.sb3"},
    "training.sb3_policy": {"CardPolicy": "training.sb3.policy"},
}


def _moved(module: str, name: str) -> Any:
    place = _MOVED.get(module.removeprefix("env500."), {}).get(name)
    if place is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    path, _, new_name = place.partition(":")
    return getattr(importlib.import_module(f"env500.{path}"), new_name or name)


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        is_old = any(f"env500.{path}.".startswith(f"{name}.") for path in _MOVED)
        return ModuleSpec(name, self, is_package=True) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_moved, module.__name__)


def find_old_paths() -> None:
    """Let `pickle.load` find what has moved, from a module that has gone or one that stays."""
    finder = _OldModules()
    sys.meta_path.append(finder)
    for path in _MOVED:
        if module := sys.modules.get(f"env500.{path}"):
            finder.exec_module(module)
