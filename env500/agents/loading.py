"""Agents by name."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from env500.agents.base import Agent, FunctionAgent, Parts
from env500.agents.builtin import BUILT_IN
from env500.game.checks import one_of, shown, suggestion
from env500.game.view import View

AgentLike = Agent | str | os.PathLike[str] | Callable[[View], int | str]

_PARTS = ("bid", "discard", "play")
_PART = re.compile(r"(?:^|,)\s*(\w+)\s*=")


def load(agent: AgentLike) -> Agent:
    """An agent from its name, its file, or a function of one view.

    A name is a built-in's, the path of an SB3 `.zip`, or parts: `bid=X,discard=Y,play=Z`,
    where a part left out is `rules`.
    """
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, os.PathLike):
        return _from_file(Path(agent))
    if isinstance(agent, type):
        raise TypeError(f"pass an instance of {agent.__name__}, not the class")
    if callable(agent):
        return FunctionAgent(agent)
    if not isinstance(agent, str):
        raise TypeError(f"an agent is a name, a path, an Agent or a function, not {shown(agent)}")
    name = agent.strip()
    if name in BUILT_IN:
        return BUILT_IN[name]()
    if _PART.match(name) and not os.path.isfile(name):  # noqa: PTH113 (Path raises on long names)
        return _from_parts(name)
    if Path(name).suffix:
        return _from_file(Path(name))
    raise ValueError(
        f"unknown agent {shown(name)}{suggestion(name, BUILT_IN)}, a file, or parts such as "
        "bid=random,play=rules"
    )


def mix(bid: AgentLike = "rules", discard: AgentLike = "rules", play: AgentLike = "rules") -> Agent:
    """An agent that bids as one, discards as another and plays its cards as a third."""
    given = dict(zip(_PARTS, (bid, discard, play), strict=True))
    loaded: dict[object, Agent] = {}  # an agent named twice is loaded once
    parts = {}
    for part, agent in given.items():
        key = agent if isinstance(agent, str | os.PathLike) else id(agent)
        parts[part] = loaded[key] = loaded[key] if key in loaded else load(agent)
    name = ",".join(f"{part}={a.name}" for part, a in parts.items() if a.name != "rules")
    return Parts(name or "rules", **parts)


def _from_parts(name: str) -> Agent:
    _, *pieces = _PART.split(name)
    parts: dict[str, str] = {}
    for part, agent in zip(pieces[::2], pieces[1::2], strict=True):
        if one_of("part", part, _PARTS) in parts:
            raise ValueError(f"{part} is given twice in {shown(name)}")
        parts[part] = agent.strip()
    return mix(**parts)


def _from_file(path: Path) -> Agent:
    if path.suffix.lower() != ".zip":
        raise ValueError(f"{path} is not an agent's file: those end in .zip")
    if not path.is_file():
        raise FileNotFoundError(f"there is no agent file {path}")
    from env500.training.sb3_agent import load_sb3

    return load_sb3(path)
