"""The native vector environment, beside Gymnasium's own over single ones."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

import env500
from tests.helpers import make_deal

ID = "env500/FiveHundred-v0"
SEEDS = [11, 5, 11]


def highest_legal(info):
    return 74 - info["action_mask"][:, ::-1].argmax(axis=1)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "settings", [{"episode": "hand"}, {"learn": "play", "reward": "points", "max_hands": 3}]
)
def test_every_autoreset_mode_goes_as_gymnasiums_own(mode, settings):
    ours = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **settings)
    theirs = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **settings)
    assert ours.metadata["autoreset_mode"] == mode
    (seen, info), (expected, _) = (games.reset(seed=SEEDS) for games in (ours, theirs))
    assert np.array_equal(seen, expected)
    endings = 0
    for _ in range(80):
        actions = highest_legal(info)
        (*step, info), (*expected, their_info) = (games.step(actions) for games in (ours, theirs))
        assert all(map(np.array_equal, step, expected))
        assert np.array_equal(info["action_mask"], their_info["action_mask"])
        assert np.array_equal(ours.action_masks(), info["action_mask"])
        ended = step[2] | step[3]
        endings += ended.sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            with pytest.raises(RuntimeError, match="reset_mask"):
                ours.step(actions)
            seen, info = ours.reset(options={"reset_mask": ended})
            assert np.array_equal(seen, theirs.reset(options={"reset_mask": ended})[0])
    assert endings > 5


def test_a_list_of_seeds_gives_each_game_the_deals_of_a_single_one():
    seen, _ = gymnasium.make_vec(ID, 3).reset(seed=SEEDS)
    assert np.array_equal(seen, [gymnasium.make(ID).reset(seed=seed)[0] for seed in SEEDS])


@pytest.mark.parametrize("arranged", [{}, {"deal": make_deal(dealer=3), "scores": (100, 0)}])
def test_a_reset_mask_leaves_the_other_games_alone(arranged):
    games = gymnasium.make_vec(ID, 3)
    before, _ = games.reset(seed=0)
    after, _ = games.reset(options={"reset_mask": np.array([False, True, False]), **arranged})
    assert (before == after).all(axis=1).tolist() == [True, False, True]
    if arranged:
        assert set(env500.decode_observation(after[1])["hand"]) == set(arranged["deal"].hands[0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": [1, 2]}, "one for each of 3 games, not 2"),
        ({"seed": [1, 2, -3]}, "seed must be from 0"),
        ({"options": {"reset_mask": [0, 1, 2]}}, "reset_mask must be True or False"),
        ({"options": {"reset_mask": np.ones(2, bool)}}, "for each of 3 games"),
    ],
)
def test_a_bad_reset_changes_nothing(arguments, cause):
    games, twin = (gymnasium.make_vec(ID, 3) for _ in range(2))
    games.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        games.reset(**arguments)
    assert np.array_equal(games.reset()[0], twin.reset()[0])


@pytest.mark.parametrize("make", [lambda: gymnasium.make(ID), lambda: gymnasium.make_vec(ID, 2)])
def test_an_assigned_generator_decides_the_deals(make):
    def deals(seed):
        env = make()
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tobytes() for _ in range(2)]

    assert deals(1) == deals(1)
    assert len({*deals(1), *deals(2)}) == 4


def test_observation_wrappers_take_the_default_mode():
    games = gymnasium.make_vec(ID, 2, episode="hand")
    games = wrappers.NormalizeObservation(wrappers.DtypeObservation(games, np.float32))
    _, info = games.reset(seed=0)
    for _ in range(20):
        seen, *_, info = games.step(highest_legal(info))
    assert seen.min() < 0


def test_gymnasium_logs_the_true_returns_in_the_default_mode():
    games = wrappers.RecordEpisodeStatistics(gymnasium.make_vec(ID, 8, episode="hand"))
    assert games.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP  # right before 1.4 too
    _, info = games.reset(seed=0)
    earned, episodes = np.zeros(8), 0
    for _ in range(100):
        _, reward, ended, _, info = games.step(highest_legal(info))
        earned += reward
        if ended.any():
            assert info["episode"]["r"][ended] == pytest.approx(earned[ended])
        episodes += ended.sum()
        earned[ended] = 0
    assert episodes > 20


def test_final_observations_convert_to_torch():
    import torch

    plain, converted = (
        gymnasium.make_vec(ID, 3, autoreset_mode="SameStep", episode="hand") for _ in range(2)
    )
    converted = wrappers.NumpyToTorch(converted)
    _, info = plain.reset(seed=0)
    converted.reset(seed=0)
    while "final_obs" not in info:
        actions = highest_legal(info)
        info, tensors = plain.step(actions)[-1], converted.step(torch.tensor(actions))[-1]
    assert [seen is not None for seen in info["final_obs"]] == info["_final_obs"].tolist()
    row = info["_final_obs"].argmax()
    assert np.array_equal(tensors["final_obs"][row].numpy(), info["final_obs"][row])


@pytest.mark.parametrize(
    "make", [lambda: env500.env(encoding="cards"), env500.env, lambda: gymnasium.make(ID)]
)
def test_an_illegal_step_names_the_cure_for_checkers(make):
    env = make()
    env.reset(seed=0)
    with pytest.raises(env500.IllegalActionError, match='illegal="forfeit"'):
        env.step(env500.ACTIONS.index("SA"))


def test_opponents_may_be_a_list_with_weights():
    def margins(**seats):
        games = gymnasium.make_vec(
            "env500/FiveHundred-v1", 8, episode="hand", learn="bidding", **seats
        )
        games.reset(seed=0)
        return [games.step(np.zeros(8, int))[1].tolist() for _ in range(6)]

    field = ["cautious", "aggressive"]
    assert margins(opponents=field, weights=[0, 3]) == margins(opponents="aggressive")
    assert margins(opponents=field, weights=[3, 0]) != margins(opponents="aggressive")
