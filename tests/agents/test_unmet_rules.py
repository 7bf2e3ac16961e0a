"""`neural-1` says so, once, when it plays under rules that it was not trained under."""

import pickle
import warnings

import gymnasium
import pytest

from env500 import Game, Views
from env500.agents import load
from env500.agents.players.neural.weights import SHIPPED
from env500.arena import compare

UNMET = {"discard_tricks": 3, "slam": False}


def warnings_from(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    return [str(warning.message) for warning in caught if "never met" in str(warning.message)]


@pytest.mark.parametrize("name", ["neural-1", "bid=neural-1", "rules+neural-1"])
def test_it_warns_once_and_names_the_options(name):
    (message,) = warnings_from(lambda: compare(name, "rules", deals=2, rules=UNMET))
    assert "slam=no, discard_tricks=3" in message
    assert message.startswith("neural-1")


@pytest.mark.parametrize(("name", "rules"), [("neural-1", "australian"), ("rules", UNMET)])
def test_nothing_is_said_without_cause(name, rules):
    assert not warnings_from(lambda: compare(name, "rules", deals=2, rules=rules))


def test_the_warning_changes_no_move_and_each_set_of_rules_gets_one():
    views = Views(Game(rules, seed).view() for rules in (UNMET, "basic") for seed in range(20))
    agent, moves = load("neural-1"), []
    assert len(warnings_from(lambda: moves.extend(list(agent.act(views)) for _ in range(2)))) == 2
    assert moves == [list(load(SHIPPED["neural-1"]).act(views))] * 2


def test_it_warns_once_inside_an_environment():
    def play():
        games = gymnasium.make_vec("env500/FiveHundred-v1", 4, opponents="neural-1", rules=UNMET)
        _, info = games.reset(seed=0)
        for _ in range(5):
            *_, info = games.step(info["action_mask"].argmax(axis=1))

    assert len(warnings_from(play)) == 1


def test_a_copy_does_not_repeat_the_warning():
    agent, view = load("neural-1"), Game(UNMET, seed=0).view()
    assert warnings_from(lambda: agent.choose(view))
    assert not warnings_from(lambda: pickle.loads(pickle.dumps(agent)).choose(view))


@pytest.mark.soak
def test_a_run_warns_once_however_many_workers_play(tmp_path, capfd):
    wrapper = tmp_path / "mine.py"
    wrapper.write_text("import env500\nagent = env500.agents.load('neural-1')")
    settings = {"deals": 260, "rules": UNMET, "workers": 2}
    assert len(warnings_from(lambda: compare(wrapper, "bid=neural-1", **settings))) == 1
    assert "never met" not in capfd.readouterr().err
