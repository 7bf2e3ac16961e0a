"""Environments that were pickled as their own objects, turned into version 1 of the plain data."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from env500 import encodings
from env500.engine.chance import stream_key
from env500.engine.conditions import NO_CONDITIONS
from env500.engine.native import Array
from env500.engine.rule_set import RULE_SET
from env500.engine.state import BID, DISCARD, PLAY
from env500.game.rules import rules_of
from env500.legacy.layouts import current

_LEARNER = -1
_PHASES = (BID, DISCARD, PLAY)
_PUBLIC_OF_AEC = (
    *("render_mode", "possible_agents", "agents", "agent_selection", "state_space"),
    *("observation_spaces", "action_spaces", "rewards", "terminations", "truncations", "infos"),
    *("_cumulative_rewards", "_skip_agent_selection"),
)


class Attributes:
    """Stands for a class that has gone: `Matches`, `Tables`, `SeatBatch` or `Dealer`."""


def upgraded_aec(old: dict[str, Any]) -> dict[str, Any]:
    settings = _settings({name.removeprefix("_"): value for name, value in old.items()})
    players = settings["rules"].players
    others, unpaid = _no_others(players), [0.0] * players
    if (dealer := old.get("_dealer")) is not None:
        dealer = vars(dealer)
        unpaid = dealer["_unpaid"].tolist()
        if dealer["_fixed"] is not None:
            others["agents"] = [dealer["_fixed"]]
            others["chart"][..., [p for p in _PHASES if p not in dealer["_phases"]]] = 0
    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
    metadata |= {"name": "five_hundred_v0", "is_parallelizable": False}
    one = {"game": old["_game"], "seed": old["_seed"], "number": old["_episode"], "unpaid": unpaid}
    return {name: old[name] for name in _PUBLIC_OF_AEC if name in old} | {
        "version": 1,
        "metadata": old.get("metadata", metadata),
        "_one_game": one | {"settings": settings, "others": others},
        "_seat_of": {agent: seat for seat, agent in enumerate(old["possible_agents"])},
        "_is_live": old["_live"],
        "_has_paid": old["_paid"],
    }


def upgraded_games(old: dict[str, Any]) -> dict[str, Any]:
    """A batch, a Gymnasium or SB3 environment, or a collector."""
    new: dict[str, Any] = old | {"version": 1}
    tables = new.pop("_batch", None) or new.pop("_tables", None)
    new["_games"] = _games(vars(new.pop("_matches", None) or tables.matches), tables)
    if "_reused" in old:
        new["_copies"] = old["_reused"] is None
        for name in ("_reused", "_legal", "_forfeits"):
            new.pop(name, None)
    if "single_action_space" in old and "_over" not in old:  # a vector, before it had other modes
        new["_over"] = np.zeros(old["num_envs"], bool)
        same_step = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
        new["metadata"] = same_step | {"autoreset_mode": AutoresetMode.SAME_STEP}
    return new


def _games(matches: dict[str, Any], tables: Attributes | None) -> dict[str, Any]:
    settings = _settings(matches)
    players, size = settings["rules"].players, matches["size"]
    if "episodes" in matches:  # all rows shared one seed
        matches |= {"seeded": True, "started": bool(matches["episodes"][0] >= 0)}
        matches["streams"] = np.zeros(size, [("key", np.int64), ("episode", np.int64)])
        matches["streams"]["key"] = [
            stream_key(matches["setup"]["seed"].item(), row) for row in range(size)
        ]
        matches["streams"]["episode"] = matches["episodes"]
    games = {
        "settings": settings,
        "states": matches["states"],
        "finals": matches["finals"],
        "progress": matches["streams"],
        "flags": (matches["seeded"], matches["started"], matches["started"]),
    }
    if tables is None:
        reports = [_fresh(matches["reports"])] if "reports" in matches else []
        return games | {"unpaid": 0, "others": _no_others(players), "seat": 0, "reports": reports}
    old = vars(tables)
    return games | {
        "unpaid": old["_unpaid"],
        "others": {"agents": old["_seating"].agents, "chart": old["_seating"].chart},
        "seat": old.get("seat", 0),
        "reports": old.get("reports", []),
        "flags": (matches["seeded"], matches["started"], old["_ready"]),
    }


def _fresh(reports: Array) -> Array:
    """A batch kept each game's latest report, marked if it was of the latest step."""
    rows = np.flatnonzero(reports["fresh"])
    fresh: Array = reports[rows]
    fresh["row"] = rows
    return fresh


def _settings(old: dict[str, Any]) -> dict[str, Any]:
    rules = current(np.ascontiguousarray(old["setup"]["rules"]), RULE_SET)
    return {
        "rules": rules_of(rules[0]),
        "encoding": old.get("encoding", encodings.get("cards")),
        "relative_state": old.get("relative_state", False),
        "setup": old["setup"],
        "outcomes": old["outcomes"],
        "conditions": old.get("conditions", NO_CONDITIONS),
    }


def _no_others(players: int) -> dict[str, Any]:
    return {"agents": [], "chart": np.full((1, players, len(_PHASES)), _LEARNER)}
