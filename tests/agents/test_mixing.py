"""Agents that draw their moves, and the strategy that every agent says it plays."""

import pickle

import numpy as np
import pytest

from env500 import ACTIONS, Game, Views
from env500.agents import Agent, AgentError, PolicyAgent, load, mix
from env500.agents.asking import ask_probabilities, ask_strategy
from env500.agents.loading import BUILT_IN, SAMPLING
from env500.game.view import take, views_of
from tests.helpers import steered_positions


def sloped(observation, action_mask):
    return np.tile(-np.arange(action_mask.shape[1]) / 4, (len(observation), 1))


class Favouring(Agent):
    def probabilities(self, views):
        return views.action_mask * np.arange(1, len(ACTIONS) + 1)


class Mixing(Agent):
    def strategy(self, views):
        return Favouring().probabilities(views)


@pytest.fixture(scope="module")
def views():
    return Views(game.view() for game in steered_positions(seed=1, count=60))


def under_many_seeds(views, row, count):
    copies = take(views.states, np.full(count, row))
    copies["key"] = np.arange(count)
    return views_of(copies)


AGENTS = [
    *sorted(set(BUILT_IN) - SAMPLING),
    *("neural@1", "neural-1@3", "bid=random,play=neural@2", "neural@1+conventions"),
    *(Favouring(), Mixing(), PolicyAgent(sloped, temperature=0.5)),
]


@pytest.mark.parametrize("agent", AGENTS, ids=str)
def test_an_agent_makes_each_move_as_often_as_its_strategy_says(agent, views):
    agent, count = load(agent), 1500
    strategy = ask_strategy(agent, views)
    assert agent.draws_moves == (strategy.max(axis=1) < 1).any()
    for row in range(0, len(views), 4):
        made = np.bincount(agent.act(under_many_seeds(views, row, count)), minlength=len(ACTIONS))
        expected = count * strategy[row]
        assert not made[expected == 0].any()
        assert (np.abs(made - expected) <= 4 * np.sqrt(expected) + 2).all()


@pytest.mark.parametrize("agent", [load("neural@2"), Mixing()], ids=str)
def test_a_draw_depends_on_the_view_and_not_on_the_batch(agent, views):
    moves = agent.act(views).tolist()
    assert agent.act(views[::-1]).tolist() == moves[::-1]
    assert [agent.choose(view) for view in views] == moves
    assert pickle.loads(pickle.dumps(agent)).act(views).tolist() == moves


@pytest.mark.parametrize("temperature", [0.5, 1, 4])
def test_the_logits_are_divided_by_the_temperature(temperature):
    agent = PolicyAgent(sloped, "cards", temperature=temperature)
    views = Views([Game(seed=0).view()])
    odds = views.action_mask * np.exp(-np.arange(len(ACTIONS)) / 4 / temperature)
    np.testing.assert_allclose(agent.strategy(views), odds / odds.sum())
    np.testing.assert_equal(agent.probabilities(views), agent.strategy(views))


def test_a_greedy_network_favours_many_moves_but_plays_one(views):
    greedy = load("neural")
    np.testing.assert_equal(greedy.probabilities(views), load("neural@1").strategy(views))
    np.testing.assert_equal(greedy.strategy(views), np.eye(len(ACTIONS))[greedy.act(views)])
    np.testing.assert_equal(load(greedy, temperature=5e-324).act(views), greedy.act(views))


def test_another_temperature_gives_a_copy(views):
    warm = load("neural@1")
    cold = load(warm, temperature=0)
    assert [(a.name, a.temperature) for a in (warm, cold)] == [("neural@1", 1), ("neural@0", 0)]
    assert cold.act(views).tolist() == load("neural").act(views).tolist()
    whole = load(mix(bid="neural", play="neural"), temperature=2)
    expected = load("bid=neural@2,play=neural@2").strategy(views)
    np.testing.assert_equal(whole.strategy(views), expected)


def test_a_network_in_a_script_takes_a_temperature_to_the_workers(tmp_path, views):
    path = tmp_path / "a+b.py"
    path.write_text("import env500\nagent = env500.agents.load('neural')\n")
    agent = pickle.loads(pickle.dumps(load(f"{path}@1")))
    assert (agent.name, agent.temperature, load(path).temperature) == (f"{path}@1", 1, 0)
    np.testing.assert_equal(agent.strategy(views), load("neural@1").strategy(views))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("neural@-1", "from 0 up, not -1"),
        ("neural@nan", "from 0 up, not nan"),
        ("neural@inf", "finite"),
        ("neural@hot", "must be a number, not 'hot'"),
        ("rules@1", "rules takes no temperature"),
        ("cautious+champion:4@1", "champion:4 takes no temperature"),
    ],
)
def test_a_bad_temperature_is_explained(name, message):
    with pytest.raises(ValueError, match=message):
        load(name)


def with_entry(action, value):
    return lambda mask: np.where(np.array(ACTIONS) == action, value, mask)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (with_entry("6S", -0.5), "not negative, but gives -0.5 to 6S"),
        (with_entry("PASS", np.nan), "not NaN or infinite, but gives nan to PASS"),
        (with_entry("7H", np.inf), "gives inf to 7H"),
        (with_entry("HA", 0.25), "legal moves only, but gives 0.25 to HA"),
        (np.zeros_like, "sum to nothing"),
        (lambda mask: mask * 1e308, "sum to infinity"),
        (lambda mask: mask[0], r"shape \(1, 75\), a row for each view, not \(75,\)"),
        (lambda mask: "PASS", "array of numbers, not 'PASS'"),
    ],
)
def test_bad_probabilities_are_refused_with_the_agent_and_the_cause(answer, cause):
    class Careless(Agent):
        def probabilities(self, views):
            return answer(views.action_mask)

    views = Views([Game(seed=0).view()])
    for agent in (Careless(), mix(bid=Careless())):
        for ask in (ask_strategy, ask_probabilities, type(agent).act):
            with pytest.raises(AgentError, match=f"agent Careless must give .*{cause}"):
                ask(agent, views)
