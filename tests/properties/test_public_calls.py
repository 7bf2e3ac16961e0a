"""Whatever one argument of a public call is, the call works or says what is wrong."""

import importlib
import inspect
import itertools
import pkgutil
import re
from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import env500
from env500.envs.gym import SeatEnv, SeatVectorEnv
from env500.support.checks import integer, shown
from tests.properties.calls import CALLS, Accepted, stop
from tests.properties.oracle import attempt, examples, is_clear
from tests.properties.values import ODD, bad

# The package returns these, and they only hold what they are given.
HOLDERS = {"Move", "Trick", "Step", "HandResult", "Verdict", "Exploit"}
HOLDERS |= {"Comparison", "Estimate", "ConventionCard", "Departure", "Meanings", "Part"}
HOLDERS |= {"Profile", "Result", "Swing", "Tournament", "Encoded", "Hands", "Rollout", "Iteration"}
HOLDERS |= {"CrossPlay", "Ladder", "Advice.table", "Advice.verdict"}
HOLDERS |= {"Advice", "Advice.__getitem__", "Choice", "Beliefs", "Samples", "Regret", "Sweep"}
# Stable-Baselines3 or Gymnasium calls these, and sets what they take and raise.
THEIRS = {"SeatVectorEnv.close_extras"}
THEIRS |= {f"SB3VecEnv.{name}" for name in ("env_method", "get_attr", "set_attr", "env_is_wrapped")}
# Torch or Numba checks what these take, or only the trainer calls them.
HOOKS = THEIRS | {"Muon", "bar", "count", "one_hot"}
HOOKS |= {f"Iteration.{name}" for name in ("by_seat", "collector", "scheduled")}
METHODS = ("Method", "Imitate", "Labels", "Improve")
HOOKS |= {f"{kind}.{name}" for kind in METHODS for name in ("collect", "loss")}
HOOKS |= {"PPO.loss"}
# These take JAX's arrays, or are Pgx's. tests/jax has their refusals.
HOLDERS |= {"Env", "State"}
HOOKS |= {"Env.init", "Env.step", "Env.observe", "Env.game", "State.save_svg"}
HOOKS |= {"Networks", "Networks.logits", "Networks.act"}
# The package calls these on agents, with what it has already checked.
INTERNAL = {"act_stepwise", "agent_for", "check_rules", "names_part", "warnings_for"}
INTERNAL |= {"tempered"}


@pytest.fixture(autouse=True)
def _no_long_jobs(monkeypatch):
    monkeypatch.setattr(
        "env500.training.trainer.Learner", lambda recipe, *_: SimpleNamespace(recipe=recipe)
    )
    monkeypatch.setattr("env500.training.trainer._Run.finish", stop)
    monkeypatch.setattr("env500.training.seeds.Learner", lambda *_: None)
    monkeypatch.setattr("env500.training.seeds._run_each", stop)
    monkeypatch.setattr("env500.training.modules._Logits", lambda *_, **__: stop())
    monkeypatch.setattr("env500.exact.tree.Tree.worth", stop)
    monkeypatch.setattr("env500.arena.charts.as_uri", lambda _: "")
    for chart in ("overview", "contracts", "narrowed"):
        monkeypatch.setattr(f"env500.arena.charts.{chart}", lambda _: None)


def public_callables():
    """(name, callable) for all in any `__all__`, the environments, and their methods."""
    found = {type(env500.env()), SeatEnv, SeatVectorEnv}
    names = [f"env500.{m.name}" for m in pkgutil.iter_modules(env500.__path__) if m.name[0] != "_"]
    for module in map(importlib.import_module, ["env500", *names]):
        found |= set(filter(callable, (getattr(module, n) for n in getattr(module, "__all__", ()))))
    for thing in found:
        if not inspect.isclass(thing):
            yield thing
        elif not issubclass(thing, BaseException):
            if thing is not type(env500.env()):  # `env500.env` makes it
                yield thing
            for name, method in inspect.getmembers(thing, inspect.isroutine):
                ours = (getattr(method, "__module__", None) or "").startswith("env500")
                is_default = name in getattr(thing, "__dataclass_fields__", ())
                if (
                    ours
                    and not is_default
                    and name not in INTERNAL
                    and (name[0] != "_" or name == "__getitem__")
                ):
                    yield method


def parameters(thing):
    return set(inspect.signature(thing).parameters) - {"self", "settings"}


def test_every_public_callable_is_covered():
    calls = {name: make() for name, make in CALLS.items()}
    wanted = {thing for thing in public_callables() if parameters(thing)}
    assert {thing.__qualname__ for thing in wanted} >= HOLDERS | HOOKS
    missing = []
    for thing in wanted:
        tried = [
            set(good) for name, (_, good) in calls.items() if name.split()[0] == thing.__qualname__
        ]
        if not any(given >= parameters(thing) for given in tried):
            missing.append(thing.__qualname__)
    assert set(missing) == HOLDERS | HOOKS
    assert set(calls["compare"][1]) >= set(env500.arena.running.ArenaOptions.__annotations__)


def test_every_public_callable_documents_its_arguments():
    def undocumented(thing):
        described = (inspect.getdoc(thing) or "").partition("Args:")[2]
        return {name for name in parameters(thing) if not re.search(rf"\b{name}[:,]", described)}

    ours = (thing for thing in public_callables() if thing.__qualname__ not in HOLDERS | THEIRS)
    missing = {thing.__qualname__: undocumented(thing) for thing in ours}
    assert {name: left for name, left in missing.items() if left and "__" not in name} == {}


def test_only_the_packages_own_errors_count_as_clear():
    def error_of(call, *arguments):
        try:
            call(*arguments)
        except Exception as error:
            return error

    assert is_clear(error_of(integer, "seat", 4, 0, 3))
    assert not is_clear(error_of(integer, "seat", 4, None, 3))  # from an operator, in the package
    assert not is_clear(error_of(np.concatenate, []))


def refuses(name, call, good, argument, value):
    if (name, argument) == ("FiveHundredEnv.last", "observe"):
        return value is not True  # not ours to check: Tianshou passes any object for true

    def run():
        try:
            outcome = call(**good | {argument: value})
        except Accepted:
            return
        if isinstance(outcome, Iterator):
            list(itertools.islice(outcome, 3))
        repr(outcome)  # an object made of a bad value often fails only when it is used

    try:
        return attempt(run, also=(IndexError,) * ("__getitem__" in name))[1] is not None
    except Exception as error:
        error.add_note(f"from {name} with {argument}={shown(value)}")
        raise


SLOW = ("ladder", "exploit", "train", "train scaled", "train_seeds", "best_discard")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.soak] * (name in SLOW)) for name in CALLS]
)
def test_odd_values(name):
    call, good = CALLS[name]()
    for argument in good:
        assert not refuses(name, call, good, argument, good[argument])
        assert refuses(name, call, good, argument, object()), f"{argument} takes anything"
        for value in ODD:
            refuses(name, call, good, argument, value)


@pytest.mark.soak
@pytest.mark.parametrize("name", CALLS)
def test_near_misses(name):
    call, good = CALLS[name]()

    @examples(10 + 4 * len(good))
    @given(st.one_of(st.tuples(st.just(key), bad(value)) for key, value in good.items()))
    def check(change):
        refuses(name, call, good, *change)

    check()
