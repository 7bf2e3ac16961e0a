"""500, Australia's partnership card game, as a reinforcement-learning environment."""

from importlib.metadata import version as _version

import gymnasium as _gymnasium
import pettingzoo as _pettingzoo

from env500 import agents, arena, encodings, exact, records, search
from env500 import builtin as _builtin  # noqa: F401 (it names the agents)
from env500.encodings.cards import OBSERVATION_SIZE, OBSERVATION_SLICES, decode_observation
from env500.envs.aec import VERSIONS as _VERSIONS
from env500.envs.aec import env
from env500.envs.batch import BatchEnv
from env500.envs.collector import Collector
from env500.envs.games import Step
from env500.envs.rollout import Rollout
from env500.game.deal import Deal
from env500.game.game import Game, HandResult
from env500.game.hands import Hands
from env500.game.holding import Holding
from env500.game.notation import ACTIONS, IllegalActionError, NotationError
from env500.game.position import Move, Trick
from env500.game.rules import Rules
from env500.game.scenario import Scenario
from env500.game.view import View, Views
from env500.legacy.paths import find_old_paths as _find_old_paths
from env500.lookahead.advice import advise
from env500.lookahead.choices import Advice, Choice
from env500.lookahead.odds import MatchOdds
from env500.lookahead.outcomes import OutcomeTable
from env500.lookahead.positions import Positions
from env500.render.replay import replay
from env500.search import solve
from env500.search.typed_position import position

__version__ = _version("env500")
__all__ = [
    "ACTIONS",
    "OBSERVATION_SIZE",
    "OBSERVATION_SLICES",
    "Advice",
    "BatchEnv",
    "Choice",
    "Collector",
    "Deal",
    "Game",
    "HandResult",
    "Hands",
    "Holding",
    "IllegalActionError",
    "MatchOdds",
    "Move",
    "NotationError",
    "OutcomeTable",
    "Positions",
    "Rollout",
    "Rules",
    "Scenario",
    "Step",
    "Trick",
    "View",
    "Views",
    "advise",
    "agents",
    "arena",
    "decode_observation",
    "encodings",
    "env",
    "exact",
    "position",
    "records",
    "replay",
    "search",
    "solve",
]

_find_old_paths()
for _encoding, _version_name in _VERSIONS.items():
    _id = f"env500/FiveHundred-{_version_name}"
    _settings = {"encoding": _encoding}
    _pettingzoo.register("aec", _id, "env500.envs.aec:env", kwargs=_settings)
    _gymnasium.register(
        _id,
        entry_point="env500.envs.gym:SeatEnv",
        vector_entry_point="env500.envs.gym:SeatVectorEnv",
        kwargs=_settings,
    )
