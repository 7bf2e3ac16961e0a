import numpy as np
import pytest

import env500
from env500.records import dumps, loads, to_arrays
from tests.helpers import play, play_out


def played_in_env(seed, reward):
    """A match, and for each move (observation, mask, action, seat, reward to come)."""
    env, agent = env500.env(reward=reward), env500.agents.load("rules")
    env.reset(seed=seed, options={"scores": (200, -100)})
    game, rows, rewards = env.unwrapped.game, [], []
    while game.phase != "over":
        seen, action = env.observe(env.agent_selection), agent.choose(game.view())
        slot = env500.Views([game.view()]).encode().actions[0].tolist().index(action)
        rows.append((seen["observation"], seen["action_mask"], slot, game.seat))
        env.step(slot)
        rewards.append([env.rewards[f"player_{seat}"] for seat in range(4)])
    to_come = np.cumsum(rewards[::-1], axis=0)[::-1]
    return game, [(*row, to_come[step, row[-1]]) for step, row in enumerate(rows)]


@pytest.mark.parametrize("reward", ["win", "margin", "points"])
def test_the_arrays_are_what_the_environment_gave(reward):
    games, rows = zip(*(played_in_env(seed, reward) for seed in range(3)), strict=True)
    arrays = to_arrays((loads(dumps(game)) for game in games), reward, "match")
    columns = zip(*(row for match in rows for row in match), strict=True)
    names = ("observations", "masks", "actions", "seats", "returns")
    for name, column in zip(names, columns, strict=True):
        assert np.allclose(arrays[name], column), name
    assert np.bincount(arrays["episodes"]).tolist() == [len(match) for match in rows]
    assert arrays["complete"].all()


def test_returns_stop_at_the_hand_and_unfinished_episodes_are_marked():
    game = play(play_out(play(env500.Game(seed=1), "7H")), "PASS PASS")
    hand = game.results[0]
    arrays, margin = to_arrays(game), (hand.points[0] - hand.points[1]) / 500
    expected = [margin * (-1) ** move.seat for move in hand.history]
    assert margin
    assert arrays["returns"] == pytest.approx([*expected, 0, 0])
    assert arrays["complete"].tolist() == [True] * len(expected) + [False] * 2
    assert arrays["episodes"].tolist() == [0] * len(expected) + [1] * 2
    assert to_arrays(hand)["returns"] == pytest.approx(expected)
    assert not to_arrays(game, "win")["complete"].any()


def test_no_games_give_no_rows():
    assert to_arrays([])["observations"].shape == (0, env500.encodings.get("roles").size)
