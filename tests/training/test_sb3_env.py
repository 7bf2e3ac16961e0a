import copy

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env

import env500
from env500.training import SB3VecEnv


def test_sb3_check_env_passes():
    check_env(gymnasium.make("env500/FiveHundred-v1", illegal="forfeit").unwrapped)


def test_the_vec_env_gives_masks_fresh_arrays_and_terminal_observations():
    games = SB3VecEnv(8, seed=0, episode="hand")
    assert is_masking_supported(games)
    previous, endings = games.reset(), 0
    for _ in range(30):
        kept = previous.copy()
        observations, _, done, infos = games.step(get_action_masks(games).argmax(axis=1))
        assert np.array_equal(previous, kept)
        for row in np.flatnonzero(done):
            assert games.encoding.decode(infos[row]["terminal_observation"])["phase"] == "over"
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
