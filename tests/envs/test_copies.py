"""Libraries make many environments by copying one."""

import copy
import pickle
import re
import threading

import gymnasium
import numpy as np
import pytest
import supersuit
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import env500

ID = "env500/FiveHundred-v1"


def aec_cards(env, seed=None):
    env.reset(seed=seed)
    return env.state().tobytes()


def gymnasium_cards(env, seed=None):
    return env.reset(seed=seed)[0].tobytes()


def batch_cards(env, seed=None):
    return env.reset(seed=seed).observation.tobytes()


ENVIRONMENTS = {
    "aec": (env500.env, aec_cards),
    "batch": (lambda: env500.BatchEnv(2), batch_cards),
    "gymnasium": (lambda: gymnasium.make(ID), gymnasium_cards),
    "vector": (lambda: gymnasium.make_vec(ID, 2), gymnasium_cards),
}
COPIES = {"deepcopy": copy.deepcopy, "pickle": lambda env: pickle.loads(pickle.dumps(env))}


@pytest.mark.parametrize("kind", ENVIRONMENTS)
@pytest.mark.parametrize("copied", COPIES.values(), ids=COPIES)
def test_copies_differ_until_the_first_reset_and_agree_after_it(kind, copied):
    make, cards = ENVIRONMENTS[kind]
    env = make()
    assert len({cards(copied(env)) for _ in range(4)}) == 4
    cards(env)
    assert len({cards(copied(env)) for _ in range(4)}) == 1


@pytest.mark.parametrize("kind", ENVIRONMENTS)
def test_a_pickle_names_no_class_behind_an_environment(kind):
    make, cards = ENVIRONMENTS[kind]
    env = make()
    cards(env)
    modules = set(re.findall(rb"env500\.envs\.(\w+)", pickle.dumps(env)))
    assert len(modules) == 1
    assert modules <= {b"aec", b"batch", b"gym"}


@pytest.mark.parametrize("env", [env500.env, lambda: env500.BatchEnv(2)])
def test_a_pickle_from_a_later_release_says_to_upgrade(env):
    with pytest.raises(ValueError, match=r"version 3 of its format.*upgrade env500"):
        env().__setstate__(env().__getstate__() | {"version": 3})


def test_copies_of_a_seeded_batch_deal_alike():
    batch = env500.BatchEnv(2, seed=3)
    assert batch_cards(copy.deepcopy(batch)) == batch_cards(batch)


def test_supersuit_deals_eight_different_games_and_repeats_them_for_a_seed():
    def games(seed):
        parallel = turn_based_aec_to_parallel(env500.env())
        eight = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(parallel), 8)
        return [game.tobytes() for game in eight.reset(seed=seed)[0]["observation"].reshape(8, -1)]

    assert len(set(games(None))) == len(set(games(5))) == 8
    assert games(5) == games(5)


def test_two_threads_take_turns_at_one_batch():
    """A pass is legal at every turn of a table that only passes, in whichever order they step."""
    size, steps = 20_000, 40
    shared, alone = (env500.BatchEnv(size, seed=1, threads=1, max_hands=7) for _ in range(2))
    shared.reset(), alone.reset()
    passes = np.zeros(size, np.int64)

    def play(batch, times):
        for _ in range(times):
            batch.step(passes)

    threads = [threading.Thread(target=play, args=(shared, steps)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    play(alone, 2 * steps)
    assert np.array_equal(shared.state(), alone.state())
