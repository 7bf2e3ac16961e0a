"""Agents by name."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from env500.agents.base import Agent, FunctionAgent
from env500.agents.chances import checked_temperature, read_temperature
from env500.agents.composite import Partners, Parts, Seats
from env500.agents.outside.onnx_file import load_onnx
from env500.agents.outside.program import ProgramAgent
from env500.agents.outside.script import ScriptAgent
from env500.agents.players.neural.weights import load_weights
from env500.game.view import View
from env500.support.checks import as_path, one_of, shown, suggestion

AgentLike = Agent | str | os.PathLike[str] | Callable[[View], int | str] | tuple[Any, Any]

BUILT_IN: dict[str, Callable[..., Agent]] = {}
"""What makes each of our agents. `builtin.py` fills it, since some are built on this package."""
SAMPLING: set[str] = set()
"""Those that take a number of samples, as in `simulate:200`."""

_PROGRAM = "cmd:"
_FILES = (".py", ".onnx", ".safetensors", ".zip")
_PARTS = ("bid", "discard", "play")
_PART = re.compile(r"(?:^|,)\s*(\w+)\s*=")
_FILE_AT = re.compile(r"(.+)@([\d.]+)")  # the file's own name may have a + or an =


def load(agent: AgentLike, *, temperature: float | None = None) -> Agent:
    """An agent from its name, its file, a function of one view, or a pair of these as partners.

    Args:
        agent: a name is a built-in's; the path of a `.py`, `.onnx`, `.safetensors` or SB3 `.zip`
            file; `cmd:PROGRAM`; parts, as in `bid=X,discard=Y,play=Z`, where a part left out is
            `rules`; partners, `X+Y`; or a network at a temperature, `X@1`.
        temperature: gives a copy whose networks play at this temperature, in place of their own.
            At 0 they make their best moves, and at 1 they draw them as they did in training.
    """
    if temperature is not None:
        return _at_temperature(checked_temperature(temperature), load(agent))
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, os.PathLike):
        return _from_file(as_path("an agent's file", agent))
    if isinstance(agent, tuple) and len(agent) == 2:
        first, second = map(load, agent)
        return Partners(f"{first.name}+{second.name}", first, second)
    if isinstance(agent, type):
        raise TypeError(f"pass an instance of {agent.__name__}, not the class")
    if callable(agent):
        return FunctionAgent(agent)
    if not isinstance(agent, str):
        raise TypeError(f"an agent is a name, a path, an Agent or a function, not {shown(agent)}")
    return _from_name(agent.strip())


def _at_temperature(temperature: float, agent: Agent) -> Agent:
    if (tempered := agent.tempered(temperature)) is agent:
        raise ValueError(
            f"{agent.name} takes no temperature: only an agent that plays straight from a "
            "network does, such as neural, a PolicyAgent or a network's file"
        )
    return tempered


def opened(agent: AgentLike) -> contextlib.AbstractContextManager[Agent]:
    """An agent for the length of a call. One that the caller loaded is left open."""
    return contextlib.nullcontext(agent) if isinstance(agent, Agent) else load(agent)


def _from_name(name: str) -> Agent:
    if name in BUILT_IN:
        return BUILT_IN[name]()
    if name.startswith(_PROGRAM):
        return ProgramAgent(name.removeprefix(_PROGRAM))
    if os.path.isfile(name):  # noqa: PTH113 (Path raises on a name that is too long)
        return _from_file(Path(name))
    if (warm := _FILE_AT.fullmatch(name)) and os.path.isfile(warm[1]):  # noqa: PTH113
        return load(Path(warm[1]), temperature=read_temperature(warm[2]))
    first, plus, second = name.partition("+")
    if plus and _PROGRAM not in first:
        if "+" in second.partition(_PROGRAM)[0]:
            raise ValueError(f"a team has two partners, not more: {shown(name)}")
        return load((first, second))
    if _PART.match(name):
        return _from_parts(name)
    network, at, temperature = name.rpartition("@")
    if at and Path(name).suffix.lower() not in _FILES:
        return load(network, temperature=read_temperature(temperature))
    sampler, colon, samples = name.partition(":")
    if colon and sampler in SAMPLING:
        if not re.fullmatch(r"[1-9][0-9]{0,5}", samples):
            raise ValueError(f"{sampler} takes 1 to 999999 samples, not {shown(samples)}")
        return BUILT_IN[sampler](int(samples))
    if Path(name).suffix:
        return _from_file(as_path("an agent's file", name))
    raise ValueError(
        f"unknown agent {shown(name)}{suggestion(name, BUILT_IN)}, a file, cmd:PROGRAM, "
        "or parts such as bid=cautious,play=rules"
    )


def loader() -> Callable[[AgentLike], Agent]:
    """As `load`, but an agent named twice is loaded once, so its seats are asked in one batch."""
    loaded: dict[object, Agent] = {}

    def load_once(agent: AgentLike) -> Agent:
        key = agent if isinstance(agent, str | os.PathLike) else id(agent)
        if key not in loaded:
            loaded[key] = load(agent)
        return loaded[key]

    return load_once


def mix(
    bid: AgentLike | None = None, discard: AgentLike | None = None, play: AgentLike | None = None
) -> Agent:
    """An agent that bids as one, discards as another and plays its cards as a third.

    A part that is left out is played by `rules`.

    Args:
        bid: makes its calls.
        discard: chooses what it buries from the kitty.
        play: plays its tricks.
    """
    given = bid, discard, play
    members = list(map(loader(), ["rules" if part is None else part for part in given]))
    parts = dict(zip(_PARTS, members, strict=True))
    name = ",".join(f"{part}={a.name}" for part, a in parts.items() if a.name != "rules")
    mixed = Parts(name or "rules", *members)
    mixed.named_phases = tuple(phase for phase, part in enumerate(given) if part is not None)
    return mixed


def by_seat(
    first: AgentLike,
    second: AgentLike,
    third: AgentLike | None = None,
    fourth: AgentLike | None = None,
) -> Agent:
    """A whole table as one agent, so that a `Collector` can record the moves of every seat.

    Args:
        first, second, third, fourth: the agents from seat 0 on. Give one for each player.
    """
    given: list[Any] = [first, second, third, fourth]
    players = 4 if fourth is not None else 3 if third is not None else 2
    members = list(map(loader(), given[:players]))
    return Seats(" ".join(agent.name for agent in members), *members)


def _from_parts(name: str) -> Agent:
    _, *pieces = _PART.split(name)
    parts: dict[str, str] = {}
    for part, agent in zip(pieces[::2], pieces[1::2], strict=True):
        if one_of("part", part, _PARTS) in parts:
            raise ValueError(f"{part} is given twice in {shown(name)}")
        parts[part] = agent.strip()
    return mix(**parts)


def _from_file(path: Path) -> Agent:
    kind = path.suffix.lower()
    if kind not in _FILES:
        raise ValueError(f"{path} is not an agent's file: those end in one of {', '.join(_FILES)}")
    if not os.path.isfile(path):  # noqa: PTH113
        raise FileNotFoundError(f"there is no agent file {path}")
    if kind == ".py":
        return ScriptAgent(path, path.read_bytes())
    if kind == ".onnx":
        return load_onnx(path)
    if kind == ".safetensors":
        return load_weights(path).agent(str(path))
    from env500.agents.outside.sb3_file import load_sb3

    return load_sb3(path)
