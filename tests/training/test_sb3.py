import copy
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import env500
from env500.agents import load, mix
from env500.arena import compare
from env500.training import SB3VecEnv
from env500.training.sb3 import selfplay

SMALL = {"games": 128, "rollout": 8, "snapshots": 2, "watch_deals": 20}


def trained(folder, **settings):
    settings = selfplay.Settings(**SMALL | settings)
    model = selfplay.new_model(settings)
    before = selfplay.snapshot(model)
    selfplay.train(model, settings, folder)
    return before, model


def test_sb3_check_env_passes():
    check_env(gymnasium.make("env500/FiveHundred-v0", illegal="forfeit").unwrapped)


def test_the_vec_env_gives_masks_fresh_arrays_and_terminal_observations():
    games = SB3VecEnv(8, seed=0, episode="hand")
    assert is_masking_supported(games)
    previous, endings = games.reset(), 0
    for _ in range(30):
        kept = previous.copy()
        observations, _, done, infos = games.step(get_action_masks(games).argmax(axis=1))
        assert np.array_equal(previous, kept)
        for row in np.flatnonzero(done):
            assert env500.decode_observation(infos[row]["terminal_observation"])["phase"] == "over"
            assert infos[row]["TimeLimit.truncated"] is False
            endings += 1
        previous = observations
    assert endings > 8


def test_copies_of_an_unseeded_vec_env_deal_different_cards():
    def first_deals(games):
        return {copy.deepcopy(games).reset().tobytes() for _ in range(4)}

    assert len(first_deals(SB3VecEnv(2))) == 4
    assert len(first_deals(SB3VecEnv(2, seed=0))) == 1
    started = SB3VecEnv(2)
    started.reset()
    assert len(first_deals(started)) == 1


@pytest.mark.parametrize("dealt", [(), (1,), (0, 1, 2)], ids=["none", "one", "all"])
def test_set_options_takes_a_dict_for_each_game(dealt):
    def first_observations(options):
        games = SB3VecEnv(3, seed=0, partner="always_pass", opponents="always_pass")
        games.set_options(options)
        return games.reset()

    options = [{"scores": (100, -50)}, {}, {"scores": (0, 300)}]
    for row in dealt:
        options[row]["deal"] = env500.Game(seed=row).deal
    together = first_observations(options)
    for row, own in enumerate(options):
        assert np.array_equal(together[row], first_observations(own)[row])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([{}], "one for each of 2 games, not 1"),
        ([{}, 5], "options must be a dict"),
        ([{"scores": 10}, {"scores": 20}], r"scores must be \(team 0, team 1\)"),
    ],
)
def test_a_bad_list_of_options_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SB3VecEnv(2).set_options(options)


def test_self_play_improves_card_play_and_saves_an_agent_and_logs(tmp_path):
    before, model = trained(tmp_path, steps=40_000)
    saved = load(tmp_path / "model.zip")
    assert compare(saved, selfplay.snapshot(model), deals=50).ci95 == (0, 0)
    assert compare(mix("rules", saved, saved), mix("rules", before, before), deals=2000).ci95[0] > 0
    logged = EventAccumulator(str(tmp_path)).Reload().Tags()["scalars"]
    assert {"table/throw_in_rate", "table/make_rate", "table/open_misere"} <= set(logged)
    assert "train/value_loss" in logged


def test_the_same_seed_gives_the_same_weights(tmp_path):
    first, second, other = (
        trained(tmp_path, steps=3000, seed=seed)[1].policy.value_net.weight for seed in (1, 1, 2)
    )
    assert torch.equal(first, second)
    assert not torch.equal(first, other)


def test_the_example_script_trains_an_agent(tmp_path, capsys):
    script = runpy.run_path(str(Path(__file__).parents[2] / "train" / "sb3_selfplay.py"))
    script["main"](tmp_path / "run", steps=2, deals=50)
    assert "points per hand against rules" in capsys.readouterr().out
    game = env500.Game(seed=0)
    assert load(tmp_path / "run" / "model.zip").choose(game.view()) in game.legal_actions()


def test_the_example_script_keeps_its_model_at_ctrl_c_and_never_replaces_it(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    script = runpy.run_path(str(Path(__file__).parents[2] / "train" / "sb3_selfplay.py"))
    monkeypatch.setattr(MaskablePPO, "learn", interrupt)
    with pytest.raises((SystemExit, KeyboardInterrupt)) as stop:
        script["main"](tmp_path / "run", steps=2)
    assert str(tmp_path / "run" / "model.zip") in str(stop.value)
    assert load(tmp_path / "run" / "model.zip")
    with pytest.raises(SystemExit, match="File exists"):
        script["main"](tmp_path / "run", steps=2)


def test_a_broken_or_foreign_model_is_refused(tmp_path):
    MaskablePPO("MlpPolicy", "CartPole-v1").save(tmp_path / "pole.zip")
    with pytest.raises(ValueError, match="trained on another environment"):
        load(tmp_path / "pole.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "pole.zip").read_bytes()[:500])
    with pytest.raises(ValueError, match="not a whole zip"):
        load(tmp_path / "cut.zip")
