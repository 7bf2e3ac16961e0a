import numpy as np
import pytest
import torch

from env500 import Collector
from env500.agents import load, mix
from env500.training import Advantage
from env500.training.advantage import gains_by_turn
from env500.training.networks import on_threads
from env500.training.recipe import parse_recipe
from tests.training.test_methods import learn, learner_of, strength
from tests.training.tiny import SMALL, learner_for

ADVANTAGE = 'method = "advantage"\n'


def collected(stage):
    learner, seen = learner_of(f"{ADVANTAGE}iterations = 1\nhands = 64\n{stage}"), []
    learner._update = lambda method, iteration, columns: seen.append(columns) or {}
    learn(learner)
    return {name: column.numpy() for name, column in seen[0].items()}


@pytest.mark.parametrize("rules", ["australian", "american", "tiny"])
def test_gains_are_those_worked_out_one_decision_at_a_time(rules):
    rollout = Collector(6, seed=0, rules=rules).collect(load("rules"))
    random, sides = np.random.default_rng(0), rollout.positions.rules.sides
    values, explored = random.normal(size=len(rollout)), random.random(len(rollout)) < 0.2

    def worth(row):
        """Of the move that was made, to the side that made it."""
        is_linked = (rollout.game == rollout.game[row]) & (np.arange(len(rollout)) > row)
        later = np.flatnonzero(is_linked & ((rollout.seat == rollout.seat[row]) | (sides == 2)))
        if not len(later):
            return rollout.margin[row]
        after = later[0]
        sign = 1 if (rollout.seat[after] - rollout.seat[row]) % sides == 0 else -1
        trust = 0 if explored[after] else 0.7
        return sign * (trust * worth(after) + (1 - trust) * values[after])

    expected = [worth(row) - values[row] for row in range(len(rollout))]
    found = gains_by_turn(rollout, values, rollout.margin, explored, 0.7)
    assert found == pytest.approx(expected, abs=1e-5)


def test_the_loss_is_least_when_a_logit_counts_twenty_points():
    learner, seen = learner_of(f"{ADVANTAGE}iterations = 1\nhands = 8\ntemperature = 40"), []
    learner._update = lambda method, iteration, columns: seen.append(iteration) or {}
    learn(learner)
    points = torch.tensor([30.0, -10.0, -50.0])
    gains = points - (points / 40).softmax(0) @ points
    batch = {"action": torch.arange(3), "advantage": gains / 500, "bidding": True}
    batch |= dict.fromkeys(["weight", "values", "returns"], torch.ones(3))
    batch["explored"] = torch.zeros(3, dtype=bool)

    def loss(logits):
        return Advantage().loss(batch | {"logits": logits.expand(3, 3)}, seen[0])[0].item()

    assert loss(points / 20 + 3) == pytest.approx(0, abs=1e-9)
    assert loss(points / 10) > 1e-3


def test_only_calls_are_explored():
    columns = collected("explore_share = 1")
    assert list(columns["explored"]) == list(columns["action_mask"][:, :28].any(axis=1))


def test_the_bidder_makes_every_call_in_its_share():
    assert not collected('bidder = "rules"\nbidder_share = 1')["action_mask"][:, :28].any()


def test_only_the_seat_with_the_rare_hand_learns_from_it():
    weights = collected('rare_hands = ["lengths 0=H7+"]\nrare_share = 0.9')["weight"]
    assert 0.6 < np.mean(weights == 0) < 0.85


def test_threads_do_not_change_what_is_collected(monkeypatch):
    monkeypatch.setattr(Advantage, "hands_per_thread", 16)
    stage = 'opponents = ["self", "signals"]\nanchor = "conventions"\nreward = "match"'
    with on_threads(1):
        alone = collected(stage)
    with on_threads(2):
        shared = collected(stage)
    assert all(np.array_equal(alone[name], shared[name]) for name in alone)


def test_a_bidders_share_needs_a_bidder():
    with pytest.raises(ValueError, match="bidder_share needs a bidder"):
        parse_recipe(f"[[stage]]\n{ADVANTAGE}iterations = 1\nbidder_share = 0.5")


def test_scaled_logits_go_to_a_file_and_back_unchanged():
    stage = f"[[stage]]\n{ADVANTAGE}iterations = 1"
    plain, scaled = (
        learner_for(f"{SMALL}start_from = 'neural-2'\nplay_logit_scale = {scale}\n{stage}")
        for scale in (1, 0.25)
    )
    seen = torch.from_numpy(Collector(2, seed=0).collect(load("rules")).observation)
    assert torch.allclose(plain.policies["cards"](seen)[0], scaled.policies["cards"](seen)[0])
    last_layers = (learner.weights().networks["cards"][-1][0] for learner in (plain, scaled))
    assert np.allclose(*last_layers)


def test_it_learns_to_bid_against_a_team_that_always_passes():
    learner = learner_for(f"""{SMALL}cards = "rules"
        [[stage]]
        {ADVANTAGE}
        learn = "bidding"
        opponents = ["always_pass"]
        iterations = 60
        hands = 512
        minibatches = 2
        learning_rate = [0.02, 0.005]
    """)
    learn(learner)
    assert strength(mix(bid=learner.agent()), "always_pass")[0] > 10
