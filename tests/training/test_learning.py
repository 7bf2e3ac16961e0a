import numpy as np
import pytest
import torch

from env500.agents import load, mix
from env500.agents.players.neural.player import NeuralAgent, decisions
from env500.agents.players.neural.weights import load_weights, save_weights
from env500.arena import compare
from env500.game.view import Views
from env500.training.networks import TorchAgent, logits_of
from env500.training.optimiser import _orthogonal
from env500.training.rollout import play_hands
from tests.support import steered_positions
from tests.training.tiny import ONE_STAGE, SMALL, learner_for


def learner_of(stage):
    return learner_for(f"{SMALL}[[stage]]\n{stage}")


def learn(learner):
    """Run the first stage, and return each iteration's figures."""
    count = learner.recipe.stage[0].iterations
    return [learner.iterate(0, iteration, iteration / count) for iteration in range(count)]


def strength(agent, against="rules"):
    return compare(agent, against, deals=1000, seed=1, workers=1).ci95


def test_ppo_learns_to_bid_against_a_team_that_always_passes():
    learner = learner_of("""
        learn = "bid"
        play = "table"
        opponents = ["always_pass"]
        iterations = 60
        hands = 512
        minibatches = 2
        learning_rate = [0.02, 0.005]
        entropy = [0.3, 0.05]
    """)
    bidder = mix(bid=TorchAgent(learner.policies))
    assert strength(bidder, "always_pass") == (0, 0)  # at first it passes too
    learn(learner)
    assert strength(bidder, "always_pass")[0] > 30


@pytest.mark.parametrize(
    "method",
    [
        'method = "labels"\nbidder = "rules"\niterations = 12\nhands = 64',
        'method = "ppo"\nmust_bid = true\niterations = 25\nhands = 128',
    ],
    ids=["labels", "ppo"],
)
def test_card_play_improves(method):
    learner = learner_of(f'{method}\nlearn = "cards"\nminibatches = 4\nlearning_rate = 0.02')
    player, bidding = TorchAgent(learner.policies), learner.export()["bid"]
    before = strength(mix("rules", player, player))
    learn(learner)
    assert strength(mix("rules", player, player))[0] > before[1] + 20
    np.testing.assert_equal(learner.export()["bid"], bidding)


def test_imitation_comes_to_agree_with_rules():
    learner = learner_of('method = "imitate"\niterations = 12\nhands = 128\nlearning_rate = 0.03')
    first, *_, last = learn(learner)
    assert last["bid/agreement"] > first["bid/agreement"] + 0.1
    assert last["cards/agreement"] > first["cards/agreement"] + 0.1


def rollout_of(stage, opponent=None):
    learner, random = learner_of(f"iterations = 1\nhands = 64\n{stage}"), np.random.default_rng(0)
    agent = TorchAgent(learner.policies, random)
    lineup = [agent, load(opponent) if opponent else agent] * 2
    return play_hands(learner.recipe.stage[0], agent, [lineup], "australian", random, 1)


@pytest.mark.parametrize(("opponent", "seats"), [(None, {0, 1, 2, 3}), ("rules", {0, 2})])
def test_ppo_learns_from_its_own_seats_and_only_where_there_is_a_choice(opponent, seats):
    for columns in rollout_of("", opponent).decisions.values():
        actions = columns["actions"]
        assert set(columns["seat"]) == seats
        assert (actions >= 0).sum(axis=1).min() >= 2
        assert actions[np.arange(len(actions)), columns["chosen"]].min() >= 0


def test_must_bid_leaves_no_hand_thrown_in():
    assert not rollout_of('learn = "cards"').hands["contract"].all()
    assert rollout_of('learn = "cards"\nmust_bid = true').hands["contract"].all()


def test_cards_are_learned_in_varied_contracts_without_learning_the_calls():
    rollout = rollout_of('learn = "cards"')
    assert len(set(rollout.hands["contract"].tolist())) > 10
    assert list(rollout.decisions) == ["cards"]


def test_a_network_that_diverges_is_reported():
    learner = learner_for(ONE_STAGE)
    next(learner.policies["bid"].parameters()).data.fill_(torch.inf)
    with pytest.raises(ValueError, match="the bid network diverged"):
        learn(learner)


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
def test_muon_brings_singular_values_near_one(shape):
    matrix = 100 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    values = torch.linalg.svdvals(_orthogonal(matrix).float())
    assert 0.6 < values.min() <= values.max() < 1.3


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 0.002), (torch.bfloat16, 0.03)])
def test_torch_and_numpy_score_every_choice_alike(dtype, error, tmp_path, monkeypatch):
    monkeypatch.setattr("env500.training.networks.fastest_dtype", lambda _: dtype)
    learner = learner_for(ONE_STAGE.replace("[32]", "[32, 24]"))
    random = torch.Generator().manual_seed(0)
    for parameter in learner.policies.parameters():
        parameter.data.normal_(0, 0.2, generator=random)
    save_weights(learner.export(), tmp_path / "agent.safetensors")
    plain = NeuralAgent("plain", load_weights(tmp_path / "agent.safetensors"))
    views, agent = Views(g.view() for g in steered_positions(2, 300)), TorchAgent(learner.policies)

    for skill, _, encoded in decisions(views._packed, np.empty(len(views), np.int64)):
        expected, legal = plain._scores(skill, encoded), encoded.actions >= 0
        taught = logits_of(learner.policies[skill], *map(torch.from_numpy, encoded))
        for scores in (agent._scores(skill, encoded), taught.detach().numpy()):
            tolerance = error * np.abs(expected[legal]).max()
            np.testing.assert_allclose(scores[legal], expected[legal], atol=tolerance)
            assert scores[~legal].max() < -1000
    assert (agent.act(views) == plain.act(views)).mean() > 0.95
