"""Reading the public names off the package: classes' members, arguments, commands and flags."""

import inspect
import runpy
import signal
import warnings
from unittest import mock

import typer

import env500
from tests.pinned.traces import DOORS, make

Parameter = inspect.Parameter
_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_GATHERING = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
REQUIRED = "required"


def _started(door):
    env = make(door)
    DOORS[door](env).reset(0)
    return env.unwrapped if door in ("seat", "vector") else env


def _played():
    game, agent = env500.Game(seed=0, max_hands=1), env500.agents.load("rules")
    while game.phase != "over":
        game.play(agent.choose(game.view()))
    return game


def _tournament():
    return env500.arena.round_robin(["rules", "aggressive"], deals=20, workers=1)


# Objects show what their classes cannot: attributes that are set as they are made, and the members
# of classes that have no public name.
EXAMPLES = {
    "env500.env()": lambda: _started("aec"),
    "gymnasium.make().unwrapped": lambda: _started("seat"),
    "gymnasium.make_vec()": lambda: _started("vector"),
    "env500.training:SB3VecEnv": lambda: _started("sb3"),
    "env500:BatchEnv": lambda: _started("batch"),
    "env500:Game": _played,
    "env500:View": lambda: _played().view(0),
    "env500:Views": lambda: _started("batch").views(),
    "env500:Deal": lambda: _played().deal,
    "env500:HandResult": lambda: _played().results[0],
    "env500:OutcomeTable": lambda: env500.OutcomeTable.compute(1, workers=1),
    "env500.agents:AgentError": lambda: env500.agents.AgentError("it failed"),
    "env500.arena:ArenaError": lambda: env500.arena.ArenaError("it failed"),
    "env500.arena:Tournament": _tournament,
    "env500.arena:Result": lambda: _tournament().results[0],
    "env500.arena:Profile": lambda: _tournament().profiles[0],
    "Tournament.ratings[]": lambda: _tournament().ratings[0],
    "Result.curve[]": lambda: _tournament().results[0].curve[0],
    "Profile.by_level[]": lambda: next(iter(_tournament().profiles[0].by_level.values())),
}


def arguments(function):
    """By name: the place of each argument, if it has one, and its default."""
    found = {}
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind in _GATHERING or name.startswith("_") or name == "self":
            continue
        default = REQUIRED if parameter.default is parameter.empty else repr(parameter.default)
        if parameter.kind not in _BY_POSITION:
            found[name] = f"keyword {default}"
        else:
            by = "#" if parameter.kind is Parameter.POSITIONAL_ONLY else ""
            found[name] = f"{by}{place} {default}"
    return found


def broken(old, new):
    """The ways in which a call that suited the `old` arguments or flags may not suit the `new`."""
    faults = [
        f"{name} is new, and required"
        for name, now in new.items()
        if name not in old and now.partition(" ")[2] == REQUIRED
    ]
    for name, was in old.items():
        now = new.get(name, "gone ")
        old_place, _, old_default = was.partition(" ")
        new_place, _, new_default = now.partition(" ")
        freed = old_place == f"#{new_place}" or (old_place == "keyword" and new_place.isdigit())
        if not (old_place == new_place or freed) or old_default not in (REQUIRED, new_default):
            faults.append(f"{name} was {was} and is {now}")
    return faults


def declared(kind):
    """A class's attributes, with those that it only annotates."""
    return {*dir(kind), *(name for base in kind.__mro__ for name in inspect.get_annotations(base))}


def commands():
    """By command, then by flag or place: what each argument takes, and its default."""
    # The app has no public name, so it is caught as `python -m env500` starts it.
    with (
        mock.patch.object(typer.Typer, "__call__", autospec=True) as start,
        mock.patch.object(signal, "signal"),
        mock.patch.object(warnings, "formatwarning"),
        mock.patch("sys.exit"),
    ):
        runpy.run_module("env500", run_name="__main__")
    group = typer.main.get_command(start.call_args.args[0])
    context = typer.Context(group)
    return {name: _flags(group.get_command(context, name)) for name in group.list_commands(context)}


def _flags(command):
    found, place = {}, 0
    for parameter in command.params:
        default = REQUIRED if parameter.required else repr(parameter.default)
        if parameter.param_type_name == "argument":
            place += 1
            found[f"argument {place}"] = f"{'many' if parameter.nargs < 0 else 'one'} {default}"
        else:
            kind = "switch" if parameter.is_flag else "value"
            flags = (*parameter.opts, *parameter.secondary_opts)
            found |= dict.fromkeys(flags, f"{kind} {default}")
    return found
