"""Magnetic mirror descent, a recipe's temperature, and the weights of its line-ups."""

import collections
import tomllib

import numpy as np
import pytest
import torch

from env500 import Views
from env500.agents import load
from env500.training import PPO, resume, train
from tests.helpers import steered_positions
from tests.training.tiny import ONE_STAGE, SMALL, learner_for, recipe_file

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")
STAGE = "[[stage]]\niterations = 9\nhands = 16\nminibatches = 1\nhints = false\n"


def iterations(text, count=1):
    """Each as its method is given it."""
    learner, seen = learner_for(text), []
    update = learner._update
    learner._update = lambda *given: seen.append(given[1]) or update(*given)
    for number in range(count):
        learner.iterate(0, number, 0.0)
    return seen


@pytest.mark.parametrize("spread", [0.05, 1.0])
def test_the_loss_is_least_at_mirror_descents_step_whatever_the_spread(spread):
    keys = "ent_coef = 0\nclip_range = 10\nto_magnet = 20\nto_last = 30"
    (iteration,) = iterations(SMALL + STAGE + keys)
    points = torch.tensor([50.0, 0.0, -25.0])
    magnet, last = torch.tensor([0.0, 1.0, 0.5]), torch.zeros(3)  # so each action is a third
    batch = {"action": torch.arange(3), "log_prob": last.log_softmax(0), "bidding": True}
    batch |= {"advantage": points / 500 / spread, "spread": torch.full((3,), spread)}
    batch |= {"magnet_logits": magnet[None], "last_logits": last[None]}
    batch |= {"action_mask": torch.ones(3, 3), "values": last, "returns": last}

    def steepness(logits):
        logits.requires_grad_()
        PPO().loss(batch | {"logits": logits.expand(3, 3)}, iteration)[0].backward()
        return logits.grad.abs().max()

    assert steepness((points + 20 * magnet + 30 * last) / (20 + 30)) < 1e-6
    assert steepness((points + 30 * magnet + 20 * last) / (20 + 30)) > 1e-3


def test_the_magnet_is_uniform_or_follows_the_policy_at_its_rate():
    def logits(rate):
        keys = f"learning_rate = 0.1\nto_magnet = 5\nmagnet_rate = {rate}"
        columns = iterations(SMALL + STAGE + keys, 3)[-1].on_policy()
        legal = columns["action_mask"] != 0
        return columns["magnet_logits"][legal], columns["last_logits"][legal]

    assert not logits(0)[0].any()
    np.testing.assert_array_equal(*logits(1))
    magnet, last = logits(0.1)
    assert magnet.any()
    assert np.abs(magnet - last).max() > 0.1


def test_a_stage_with_a_magnet_may_be_added_to_a_finished_run(tmp_path):
    later = STAGE.replace("= 9", "= 2") + "to_magnet = 5\nmagnet_rate = 0.5"
    whole = train(recipe_file(tmp_path, ONE_STAGE + later), tmp_path / "whole")
    saved = train(recipe_file(tmp_path, ONE_STAGE), tmp_path / "added").with_name("recipe.toml")
    saved.write_text(saved.read_text() + later)
    assert resume(saved.parent).read_bytes() == whole.read_bytes()


@pytest.mark.parametrize("temperature", [0, 0.5])
def test_the_temperature_reaches_the_file_the_measurements_and_the_pool(temperature, tmp_path):
    top = f"temperature = {temperature}\n"
    saved = load(train(tomllib.loads(top + ONE_STAGE), tmp_path))
    (iteration,) = iterations(top + SMALL + STAGE)
    views = Views(game.view() for game in steered_positions(2, 50))
    for agent in (saved, learner_for(top + ONE_STAGE).agent(), iteration.agent("pool")):
        assert agent.temperature == temperature
        assert (agent.strategy(views).max(axis=1) == 1).all() == (temperature == 0)


def test_a_run_keeps_the_temperature_that_it_starts_from(tmp_path):
    first = train(tomllib.loads("temperature = 1\n" + ONE_STAGE), tmp_path / "first")
    going_on = tomllib.loads(ONE_STAGE) | {"start_from": first}
    assert load(train(going_on, tmp_path / "second")).temperature == 1
    assert load(train(going_on | {"temperature": 0}, tmp_path / "third")).temperature == 0


WEIGHTED = """opponents = ["self", "rules", "random"]
opponent_weights = [6, 3, 0]
partners = ["rules"]
"""


def test_lineups_follow_their_weights_and_an_entry_with_none_has_1():
    (iteration,) = iterations(SMALL + STAGE + WEIGHTED)
    drawn = collections.Counter(pair for _ in range(200) for pair in iteration.lineups())
    shares = {("self", "self"): 0.6, ("self", "rules"): 0.3, ("rules", "rules"): 0.1}
    assert {pair: n / drawn.total() for pair, n in drawn.items()} == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize("method", ["ppo", "labels", "improve"])
def test_an_opponent_is_met_only_if_it_has_weight(method, tmp_path):
    asked = set()

    def opponent(name):
        return lambda view: asked.add(name) or view.legal_actions()[0]

    stage = {"method": method, "learn": "play", "must_bid": True, "iterations": 1, "hands": 8}
    stage |= {"opponents": [opponent("idle"), opponent("busy")], "opponent_weights": [0, 2]}
    train(tomllib.loads(SMALL) | {"stage": [stage]}, tmp_path)
    assert asked == {"busy"}
