"""Models that users train themselves, as agents."""

import copy
import json
import pickle
import zipfile

import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from env500 import Game, Views
from env500.agents import load
from env500.training import SB3VecEnv

STEPS = 64


def model_on(games):
    settings = {"n_steps": 8, "batch_size": STEPS, "n_epochs": 1, "seed": 0}
    return MaskablePPO("MlpPolicy", games, **settings)


def plain_games():
    return SB3VecEnv(8, seed=0, episode="hand")


@pytest.fixture(scope="module")
def views():
    return Views([Game(seed=seed).view() for seed in range(100)])


@pytest.fixture(scope="module")
def normalised():
    return model_on(VecNormalize(plain_games(), clip_obs=2)).learn(STEPS)


def own_moves(model, views):
    encoded = views.encode("roles")
    seen, wrapper = encoded.observation, model.get_vec_normalize_env()
    seen = seen if wrapper is None else wrapper.normalize_obs(seen)
    slots, _ = model.predict(seen, action_masks=encoded.action_mask, deterministic=True)
    return encoded.actions[range(len(slots)), slots].tolist()


@pytest.mark.parametrize("name", ["vec_normalize.pkl", "vecnormalize.pkl", "m/vecnormalize.pkl"])
def test_a_model_trained_under_vec_normalize_plays_as_it_predicts(
    name, normalised, views, tmp_path
):
    (tmp_path / "m").mkdir()
    normalised.save(tmp_path / "m.zip")
    normalised.get_vec_normalize_env().save(tmp_path / name)
    agent = copy.deepcopy(pickle.loads(pickle.dumps(load(tmp_path / "m.zip"))))  # as workers do
    assert agent.act(views).tolist() == own_moves(normalised, views)
    assert agent.probabilities(views).argmax(axis=1).tolist() == own_moves(normalised, views)


def test_a_checkpoint_takes_its_own_statistics_before_the_folders(views, tmp_path):
    games = VecNormalize(plain_games())
    games.save(tmp_path / "vec_normalize.pkl")
    callback = CheckpointCallback(8, str(tmp_path), "my_model", save_vecnormalize=True)
    model = model_on(games)
    model.train = lambda: None  # so that the weights stay those of the checkpoint
    model.learn(STEPS, callback)
    agent = load(tmp_path / f"my_model_{STEPS}_steps.zip")
    assert agent.act(views).tolist() == own_moves(model, views)


def test_missing_or_wrong_statistics_are_refused(normalised, tmp_path):
    normalised.save(path := tmp_path / "m.zip")
    with pytest.raises(ValueError, match=r"trained under VecNormalize.*vec_normalize\.pkl"):
        load(path)
    statistics = tmp_path / "vec_normalize.pkl"
    for content, message in {
        b"": "does not load as VecNormalize's",
        pickle.dumps([1]): "holds a list",
        pickle.dumps(VecNormalize(make_vec_env("CartPole-v1"))): "of another environment",
    }.items():
        statistics.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load(path)
    (tmp_path / "vecnormalize.pkl").touch()
    with pytest.raises(ValueError, match="could each be for"):
        load(path)


@pytest.mark.parametrize("wrap", [lambda games: games, lambda g: VecNormalize(g, norm_obs=False)])
def test_a_model_that_saw_plain_observations_takes_no_statistics(wrap, normalised, views, tmp_path):
    model = model_on(wrap(plain_games())).learn(STEPS)
    model.save(tmp_path / "m.zip")
    normalised.get_vec_normalize_env().save(tmp_path / "vec_normalize.pkl")
    assert load(tmp_path / "m.zip").act(views).tolist() == own_moves(model, views)


def test_a_model_that_saw_observations_altered_some_other_way_gets_a_warning(normalised, tmp_path):
    normalised.save(tmp_path / "m.zip", exclude=["_last_original_obs"])
    with pytest.warns(UserWarning, match="trained on altered observations"):
        load(tmp_path / "m.zip")


@pytest.mark.parametrize(
    ("stamp", "message"),
    [
        ({"version": 2}, "is version 2 of its format.*upgrade env500"),
        ({"version": 1, "encoding": "runes"}, "reads the encoding 'runes'"),
        ([], "is damaged"),
    ],
)
def test_a_zip_of_another_version_or_encoding_is_refused(stamp, message, tmp_path):
    model_on(plain_games()).save(tmp_path / "m.zip")
    with zipfile.ZipFile(tmp_path / "m.zip", "a") as archive:
        archive.writestr("env500.json", json.dumps(stamp))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "m.zip")


def test_a_broken_or_foreign_model_is_refused(tmp_path):
    MaskablePPO("MlpPolicy", "CartPole-v1").save(tmp_path / "pole.zip")
    with pytest.raises(ValueError, match="trained on another environment"):
        load(tmp_path / "pole.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "pole.zip").read_bytes()[:500])
    with pytest.raises(ValueError, match="not a whole zip"):
        load(tmp_path / "cut.zip")
