import tomllib

import numpy as np
import pytest
import torch

from env500 import MatchOdds, Rules
from env500.agents import Agent, load, mix
from env500.agents.players.neural.weights import load_weights, save_weights
from env500.arena import compare
from env500.game.view import Views
from env500.training import PPO, Iteration, Labels
from env500.training.learner import Learner
from env500.training.objects import as_text
from env500.training.optimisers import _orthogonal
from env500.training.ranks import Ranks
from env500.training.recipe import parse_recipe
from tests.helpers import steered_positions
from tests.training.tiny import ONE_STAGE, SMALL, learner_for

each_encoding = pytest.mark.parametrize("encoding", ["roles", "neural-1"])


def learner_of(stage, encoding="roles"):
    return learner_for(f"encoding = '{encoding}'\n{SMALL}[[stage]]\n{stage}")


def learn(learner):
    """Run the first stage, and return each iteration's figures."""
    count = learner.recipe.stage[0].iterations
    return [learner.iterate(0, iteration, iteration / count) for iteration in range(count)]


def strength(agent, against="rules"):
    return compare(agent, against, deals=1000, seed=1, workers=1).ci95


def test_ppo_learns_to_bid_against_a_team_that_always_passes():
    learner = learner_of("""
        learn = "bidding"
        outcome_tables = true
        opponents = ["always_pass"]
        iterations = 60
        hands = 512
        minibatches = 2
        learning_rate = [0.02, 0.005]
        ent_coef = [0.3, 0.05]
    """)
    bidder = mix(bid=learner.agent())
    assert compare(bidder, "always_pass", deals=500, workers=1).ties == 500  # it passes too
    learn(learner)
    assert strength(bidder, "always_pass")[0] > 30


@pytest.mark.parametrize(
    "method",
    [
        'method = "labels"\nbidder = "rules"\niterations = 12\nhands = 64',
        pytest.param(
            'method = "ppo"\nmust_bid = true\ntrick_reward = 30\ngae_lambda = 0.6\n'
            "iterations = 25\nhands = 128",
            marks=pytest.mark.soak,
        ),
    ],
    ids=["labels", "ppo"],
)
@pytest.mark.parametrize("encoding", ["roles", pytest.param("neural-1", marks=pytest.mark.soak)])
def test_card_play_improves(method, encoding):
    learner = learner_of(
        f'{method}\nlearn = "play"\nminibatches = 4\nlearning_rate = 0.02', encoding
    )
    player, bidding = learner.agent(), learner.weights().networks["bid"]
    before = strength(mix("rules", player, player))
    learn(learner)
    assert strength(mix("rules", player, player))[0] > before[1] + 20
    np.testing.assert_equal(learner.weights().networks["bid"], bidding)


def test_imitation_comes_to_agree_with_rules():
    learner = learner_of('method = "imitate"\niterations = 12\nhands = 128\nlearning_rate = 0.03')
    first, *_, last = learn(learner)
    assert last["bid/agreement"] > first["bid/agreement"] + 0.1
    assert last["cards/agreement"] > first["cards/agreement"] + 0.1


def collected(stage, method=PPO):
    """What a method collects, and each row in words."""
    learner, kept = learner_of(f"iterations = 1\nhands = 64\n{stage}"), {}

    class Keeping(method):
        def collect(self, iteration):
            kept.update(super().collect(iteration))
            return kept

    learner._methods = [Keeping()]
    learn(learner)
    return kept, [learner.encoding.decode(row) for row in kept["observation"][::5]]


def test_even_stakes_skips_idle_decisions_and_scales_the_others_by_their_contract():
    stage = 'method = "labels"\nlearn = "play"\nbidder = "rules"\n'
    plain, even = (collected(stage + key, Labels)[0] for key in ("", "even_stakes = true"))
    before, after = (
        np.ma.masked_array(columns["labels"], columns["action_mask"] == 0)
        for columns in (plain, even)
    )
    stakes = before.ptp(axis=1).data
    matters = stakes > 0
    assert 0 < matters.mean() < 1
    np.testing.assert_array_equal(even["observation"], plain["observation"][matters])
    np.testing.assert_array_equal(after.argmax(axis=1), before.argmax(axis=1)[matters])
    scales = after.ptp(axis=1).data / stakes[matters]
    values = (400 / scales**2 - 60) / 2
    assert set(values.round()) <= set(Rules().call_values())
    assert len(set(values.round())) > 1


def test_ppo_learns_only_where_there_is_a_choice():
    columns, _ = collected("opponents = ['rules']")
    masks = columns["action_mask"]
    assert masks.sum(axis=1).min() >= 2
    assert masks[np.arange(len(masks)), columns["action"]].all()


def test_cards_are_learned_in_the_contracts_asked_for():
    _, rows = collected("learn = 'play'\nbidder = 'always_pass'\ncontracts = {open_misere = 0.5}")
    assert {row["kind"] for row in rows} == {"OPEN_MISERE"}


def test_a_trick_reward_pays_the_cards_and_never_the_calls():
    plain, paid = (collected(f"gae_lambda = 1\ntrick_reward = {n}")[0] for n in (0, 30))
    calls = plain["action_mask"][:, :28].any(axis=1)
    np.testing.assert_allclose(paid["returns"][calls], plain["returns"][calls], atol=1e-5)
    assert np.abs(paid["returns"] - plain["returns"])[~calls].mean() > 0.03


def test_the_match_reward_is_the_change_in_the_odds(monkeypatch):
    monkeypatch.setattr(MatchOdds, "gains", lambda _, hands: np.tile([3, -3], (len(hands), 1)))
    columns, rows = collected("reward = 'match'\ngae_lambda = 1\nopponents = ['rules']")
    assert columns["returns"] == pytest.approx(3, abs=1e-4)
    assert len({row["score"]["us"] for row in rows}) > 10


@pytest.mark.parametrize("method", ["ppo", "improve"])
def test_other_seats_play_their_own_cards_while_bidding_is_learned(method, monkeypatch):
    rules, phases, collector = load("rules"), set(), Iteration.collector

    class Watched(Agent):
        name = "watched"

        def act(self, views):
            phases.update(view.phase for view in views)
            return rules.act(views)

    def collect_and_stop(*arguments, **settings):
        collector(*arguments, **settings).collect(rules)
        raise InterruptedError

    stage = f"method = '{method}'\nlearn = 'bidding'\nopponents = ['rules']"
    learner = learner_of(f"{stage}\niterations = 1\nhands = 8")
    monkeypatch.setattr("env500.training.learner.load", lambda _: Watched())
    monkeypatch.setattr(Iteration, "collector", collect_and_stop)
    with pytest.raises(InterruptedError):
        learn(learner)
    assert "play" in phases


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


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 0.01), (torch.bfloat16, 0.08)])
@each_encoding
def test_torch_and_numpy_score_every_choice_alike(dtype, error, encoding, tmp_path, monkeypatch):
    monkeypatch.setattr("env500.training.networks.fastest_dtype", lambda _: dtype)
    learner = learner_for(f"encoding = '{encoding}'\n" + ONE_STAGE.replace("[32]", "[32, 24]"))
    random = torch.Generator().manual_seed(0)
    for parameter in learner.policies.parameters():
        parameter.data.normal_(0, 0.2, generator=random)
    save_weights(learner.weights(), tmp_path / "agent.safetensors")
    weights = load_weights(tmp_path / "agent.safetensors")
    views, plain = Views(g.view() for g in steered_positions(2, 300)), weights.agent("plain")
    expected = plain.probabilities(views)
    np.testing.assert_allclose(learner.agent().probabilities(views), expected, atol=error)
    assert (learner.agent().act(views) == plain.act(views)).mean() > 0.95

    for skill, layers in weights.networks.items():  # as `start_from` does
        learner.policies[skill].adopt(layers)
    np.testing.assert_allclose(learner.agent().probabilities(views), expected, atol=error)


@pytest.mark.parametrize("method", ["ppo", "improve"])
@pytest.mark.parametrize("tables", [False, True])
def test_a_recipes_card_player_plays_every_seats_cards_while_bidding_is_learned(method, tables):
    seats = set()

    def cards(view):
        seats.add(view.seat)
        return view.legal_actions()[0]

    stage = {"method": method, "learn": "bidding", "opponents": ["rules"], "outcome_tables": tables}
    stages = [stage | {"iterations": 1, "hands": 8}, {"iterations": 1, "hands": 8}]
    text, objects = as_text(tomllib.loads(SMALL) | {"cards": cards, "stage": stages})
    learner = Learner(parse_recipe(text), Ranks(), objects)
    learner.iterate(1, 0, 0.0)
    assert not seats
    learner.iterate(0, 0, 0.0)
    assert seats == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("cards", "learn", "cause"),
    [("neural", "all", "has no effect until"), ("nueral", "bidding", "did you mean 'neural'")],
)
def test_a_card_player_that_cannot_serve_is_refused(cards, learn, cause):
    with pytest.raises(ValueError, match=cause):
        parse_recipe(f'cards = "{cards}"\n[[stage]]\nlearn = "{learn}"\niterations = 1')
