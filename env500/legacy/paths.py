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

_CARD_POLICY = dict.fromkeys(("CardPolicy", "_Describer", "_Networks"), "legacy.card_policy")

# By old module: each name that a pickle may hold, as `module` or `module:new_name`.
_MOVED: dict[str, dict[str, str]] = {
    "advice.choices": {"Advice": "lookahead.choices", "Choice": "lookahead.choices"},
    "agents.program": {"ProgramAgent": "agents.outside.program"},
    "agents.script": {"ScriptAgent": "agents.outside.script"},
    "arena.figures": dict.fromkeys(("CurvePoint", "Rating", "Swing"), "arena.results"),
    "envs.ended": {"Hands": "game.hands"},
    "envs.ismcts": {"Ismcts": "openspiel.ismcts"},
    "envs.matches": {"Matches": "legacy.environments:Attributes"},
    "envs.one_game": {"Dealer": "legacy.environments:Attributes"},
    "envs.openspiel": {"FiveHundredGame": "openspiel.game", "FiveHundredState": "openspiel.game"},
    "envs.outcomes": {"OutcomeTable": "lookahead.outcomes"},
    "envs.seat": {"SeatBatch": "legacy.environments:Attributes"},
    "envs.tables": {"Tables": "legacy.environments:Attributes"},
    "outcomes": {"OutcomeTable": "lookahead.outcomes"},
    "rollouts.collector": {"Collector": "envs.collector"},
    "rollouts.match_odds": {"MatchOdds": "lookahead.odds"},
    "rollouts.positions": {"Positions": "lookahead.positions"},
    "rollouts.rollout": {"Rollout": "envs.rollout"},
    "search.summary": {"Beliefs": "search.samples", "Samples": "search.samples"},
    "search.verdicts": {"Verdict": "search.exact"},
    "training.muon": {"Muon": "training.optimisers"},
    "training.sb3.agent": {"PolicyAgent": "agents.outside.sb3_file:SB3Agent"},
    "training.sb3.policy": _CARD_POLICY,
    "training.sb3.scaling": {"Scaling": "agents.outside.sb3_file"},
    "training.sb3_agent": {"PolicyAgent": "legacy.card_policy:FirstSB3Agent"},
    "training.sb3_env": {"SB3VecEnv": "envs.sb3"},
    "training.sb3_policy": _CARD_POLICY,
    "viewer.page": {"Replay": "render.replay"},
}
_PLAYERS = {
    "builtin": {"_choose_at_random": "builtin", "_pass": "builtin"},
    "club.player": {"choose_all": "agents.players.rules.player"},
    "field.conventions": {"Conventions": "agents.players.bidders"},
    "field.counts": {"bid_by_count": "agents.players.bidders"},
    "field.signals": {"bid_with_signals": "agents.players.bidders"},
    "field.simulate": {"Simulator": "lookahead.samplers"},
    "neural.champion": {"Champion": "lookahead.champion"},
    "neural.player": {"NeuralAgent": "legacy.neural_1.networks"},
    "searcher": {"Searcher": "lookahead.samplers"},
}
for _folder in ("agents", "agents.players"):  # of versions 0.1 and 0.2
    _MOVED |= {f"{_folder}.{module}": names for module, names in _PLAYERS.items()}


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
