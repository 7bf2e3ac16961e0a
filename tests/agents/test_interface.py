import random

import numpy as np
import pytest

from env500 import ACTIONS, BatchEnv, Game, Views
from env500.agents import Agent, AgentError, load, mix
from env500.agents.loading import BUILT_IN, SAMPLING
from tests.helpers import redeal_unseen, steered_positions


class First(Agent):
    def choose(self, view):
        return ACTIONS[view.legal_actions()[0]]


class Last(Agent):
    def act(self, views):
        return len(ACTIONS) - 1 - views.action_mask[:, ::-1].argmax(axis=1)


@pytest.fixture(scope="module")
def games():
    return list(steered_positions(seed=1, count=300))


@pytest.fixture(scope="module")
def twins(games):
    rng = random.Random(0)
    twins = [redeal_unseen(game, game.seat, rng) for game in games]
    assert sum(twin.hands != game.hands for twin, game in zip(twins, games, strict=True)) > 200
    return twins


@pytest.mark.parametrize("name", BUILT_IN)
def test_redealing_unseen_cards_never_changes_a_choice(name, games, twins):
    if name == "ismcts":
        pytest.importorskip("pyspiel")
    if name in SAMPLING:
        name, games, twins = f"{name}:4", games[::10], twins[::10]
    agent = load(name)
    choices = agent.act(Views(game.view() for game in games))
    assert list(choices) == list(agent.act(Views(twin.view() for twin in twins)))
    assert all(c in game.legal_actions() for c, game in zip(choices, games, strict=True))


@pytest.mark.parametrize("agent", [First(), Last(), load("rules"), load("random")], ids=repr)
def test_one_view_and_a_batch_get_the_same_answers(agent, games):
    views = [game.view() for game in games[:60]]
    singly = [agent.choose(view) for view in views]
    indices = [ACTIONS.index(a) if isinstance(a, str) else a for a in singly]
    assert indices == list(agent.act(Views(views)))


@pytest.mark.parametrize("name", ["rules", "neural", "bid=neural", "champion:4"])
def test_probabilities_are_legal_add_up_and_peak_at_the_choice(name, games):
    agent, views = load(name), Views(game.view() for game in games[:50])
    chances = agent.probabilities(views)
    assert (chances * views.action_mask).sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert list(chances.argmax(axis=1)) == list(agent.act(views))
    assert ((chances > 0).sum(axis=1) > 1).any() == ("neural" in name)


def test_random_is_uniform_over_legal_actions():
    batch = BatchEnv(26_000, seed=0)
    batch.reset()
    counts = np.bincount(load("random").act(batch.views()))
    assert len(counts) == 26
    assert np.abs(counts - 1000).max() < 130  # four standard deviations


def test_parts_each_take_their_own_phase(games):
    agent, rules = mix(bid=First(), play=Last()), load("rules")
    experts = {"bid": First(), "discard": rules, "play": Last()}
    assert {game.phase for game in games} == set(experts)
    for game in games:
        view = Views([game.view()])
        assert agent.act(view) == experts[game.phase].act(view)


def test_parts_are_named_as_typed():
    assert load(" bid = random , play=rules").name == "bid=random"


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("rulez", ValueError, "unknown agent 'rulez'.*did you mean 'rules'"),
        ("", ValueError, "unknown agent"),
        ("bidding=rules", ValueError, "unknown part 'bidding'"),
        ("bid=rules,bid=random", ValueError, "bid is given twice"),
        ("bid=nobody", ValueError, "unknown agent 'nobody'"),
        ("absent.zip", FileNotFoundError, "no agent file absent.zip"),
        ("notes.txt", ValueError, "not an agent's file"),
        (7, TypeError, "not 7"),
        (First, TypeError, "an instance of First"),
    ],
)
def test_a_bad_name_is_explained(name, error, message):
    with pytest.raises(error, match=message):
        load(name)


def test_a_view_without_a_turn_is_refused():
    game = Game(seed=0)
    with pytest.raises(ValueError, match="not this seat's turn"):
        load("rules").choose(game.view((game.seat + 1) % 4))
    with pytest.raises(TypeError, match="takes Views"):
        load("rules").act(game.view())


def test_an_agent_must_define_something():
    with pytest.raises(NotImplementedError, match="must define act"):
        Agent().choose(Game(seed=0).view())


def test_a_failing_function_reports_its_view():
    view = Game(seed=0).view()
    with pytest.raises(AgentError, match="ZeroDivisionError") as failure:
        load(lambda view: 1 // 0).act(Views([view]))
    assert failure.value.view == view
