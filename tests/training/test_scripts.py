"""The one-file learners in `train/`."""

import ast
import importlib
import runpy

import pytest
import torch
import typer

from env500 import Collector, Views
from env500.agents import PolicyAgent, bidding_weights, load, mix, optimist, reweighted
from env500.arena import compare
from env500.training import Budget
from tests.helpers import ROOT, steered_positions


@pytest.fixture(autouse=True)
def _threads_as_they_were():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def script(name):
    return runpy.run_path(str(ROOT / "train" / f"{name}.py"))


def card_play(agent):
    return compare(mix("rules", agent, agent), "rules", deals=500, workers=1).ci95


@pytest.mark.soak
def test_ppos_updates_improve_its_card_play():
    ppo = script("ppo")
    torch.manual_seed(0)
    player = ppo["Player"](32)
    agent, optimiser = PolicyAgent(player.policy), ppo["Muon"](player.play.parameters())
    before = card_play(agent)
    collector = Collector(256, 0, learn="play", trick_reward=22, gae_lambda=0.6)
    for _ in range(20):
        rollout = collector.collect(player.policy)
        names = ("observation", "action_mask", "action", "log_prob", "advantage", "returns")
        data = [torch.from_numpy(getattr(rollout, name)) for name in names]
        ppo["update"](player.play, optimiser, data, "play", 0.1)
    assert card_play(agent)[0] > before[1]


@pytest.mark.parametrize(
    ("name", "out", "agent"),
    [
        ("ppo", "a.onnx", "a.onnx"),
        pytest.param("dmc", "a.onnx", "a.onnx", marks=pytest.mark.soak),
        pytest.param("sb3_play", "a.zip", "a.zip", marks=pytest.mark.soak),
        pytest.param("transformer", "run", "run/agent.onnx", marks=pytest.mark.soak),
    ],
)
def test_a_script_saves_an_agent_and_never_replaces_one(name, out, agent, tmp_path, capsys):
    main = script(name)["main"]
    main(minutes=0.001, out=tmp_path / out, deals=4)
    assert "against rules" in capsys.readouterr().out
    assert compare(load(tmp_path / agent), "rules", deals=4, workers=1).complete
    with pytest.raises((typer.BadParameter, FileExistsError)):
        main(minutes=0.001, out=tmp_path / out, deals=4)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("name", "length", "out", "agent"),
    [
        ("ppo", {"steps": 20_000, "mmd": True}, "a.onnx", "a.onnx"),
        ("dmc", {"steps": 20_000}, "a.onnx", "a.onnx"),
        ("sb3_play", {"steps": 10_000}, "a.zip", "a.zip"),
        ("transformer", {"scale": 0.004}, "run", "run/agent.onnx"),
    ],
)
def test_a_script_repeats_whatever_the_threads(name, length, out, agent, tmp_path):
    views = Views(game.view() for game in steered_positions(2, 50))

    def trained(threads):
        torch.set_num_threads(threads)
        (folder := tmp_path / str(threads)).mkdir()
        script(name)["main"](**length, out=folder / out, deals=2)
        saved = load(folder / agent)
        assert saved.temperature == length.get("mmd", 0)
        return saved.probabilities(views).tolist()

    assert trained(1) == trained(2)


def test_ppo_calls_back_and_learns_only_its_own_seats_against_opponents():
    ppo = script("ppo")

    def first_iteration(**lineups):
        heard = []
        ppo["self_play"](ppo["Player"](8), Budget(1), aids=False, callback=heard.append, **lineups)
        (metrics,) = heard
        assert metrics["done"] == 1
        return metrics["steps"]

    assert 0 < first_iteration(opponents="rules") < 0.7 * first_iteration()


@pytest.mark.parametrize("rate", [0, 0.5])
def test_ppos_magnet_is_uniform_or_follows_the_network(rate):
    ppo = script("ppo")
    network = ppo["Player"](8).bidding
    magnet = ppo["Magnet"](network, ppo["MMD"](to_magnet=500, to_last=250, magnet_rate=rate))
    observation, mask = torch.zeros(1, ppo["ROLES"].size), torch.zeros(1, len(ppo["ROLES"].slots))
    mask[0, :2] = 1
    with torch.no_grad():
        for each, lead in ((magnet.copy, 0.0), (network, 2.0)):
            each.policy.weight.zero_()
            each.policy.bias.zero_()[0] = lead
    magnet.advance(observation, mask)
    passes = torch.tensor([2 * rate, 2.0]).sigmoid()  # the magnet's chance, and the last policy's
    from_certainty = magnet.cost(ppo["log_policy"](1e3 * mask * (mask.cumsum(1) == 1), mask), [0])
    assert from_certainty == pytest.approx(-passes[0].log() - passes[1].log() / 2)


@pytest.mark.parametrize("path", sorted(ROOT.glob("train/*.py")), ids=lambda path: path.stem)
def test_a_script_imports_only_public_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("env500"):
            public = getattr(importlib.import_module(node.module), "__all__", ())
            assert {alias.name for alias in node.names} <= set(public)


def test_reweighting_the_bases_makes_an_optimist():
    bolder = reweighted(dict.fromkeys(["suit_base", "no_trump_base", "misere_base"], 0.8))
    assert compare(bolder, optimist(0.8), deals=50, workers=1).ties == 50
    assert compare(bolder, "rules", deals=50, workers=1).ties < 50


def test_tuning_starts_from_the_weights_for_its_rules():
    start, tuned = bidding_weights("american"), script("tune_rules")["tune"](1, 50, "three")
    assert start != bidding_weights()
    assert tuned == pytest.approx(start, abs=0.06)
