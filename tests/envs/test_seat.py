import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import env500
from env500.agents import AgentError, load
from tests.helpers import make_deal

ID = "env500/FiveHundred-v0"
RULES = load("rules")


def phase_of(observation):
    return env500.decode_observation(observation)["phase"]


def test_gymnasium_check_env_passes():
    check_env(gymnasium.make(ID, illegal="forfeit").unwrapped)


@pytest.mark.parametrize("seat", [0, 3])
@pytest.mark.parametrize("learn", ["all", "bidding"])
def test_playing_as_rules_earns_what_a_table_of_rules_earns(seat, learn):
    env = gymnasium.make(ID, reward="points", seat=seat, learn=learn)
    for seed in range(10):
        game = env500.Game(seed=seed)
        while game.phase != "over":
            game.play(RULES.choose(game.view()))
        env.reset(seed=seed)
        total, done = 0, False
        while not done:
            observation, reward, done, _, info = env.step(RULES.choose(env.unwrapped.view))
            total += reward
        assert total == game.scores[seat % 2]
        assert np.array_equal(observation, game.view(seat).observation)
        assert not info["action_mask"].any()


@pytest.mark.parametrize(
    ("learn", "phases"),
    [("all", {"bid", "discard", "play"}), ("bidding", {"bid"}), ("play", {"discard", "play"})],
)
def test_the_learner_is_asked_only_in_the_learned_phases(learn, phases):
    games = gymnasium.make_vec(ID, 16, autoreset_mode="SameStep", learn=learn, episode="hand")
    _, info = games.reset(seed=0)
    seen = set()
    for _ in range(25):
        observations, *_, info = games.step(74 - info["action_mask"][:, ::-1].argmax(axis=1))
        assert info["action_mask"].any(axis=1).all()
        seen |= set(map(phase_of, observations))
    assert seen == phases


def test_points_earned_before_the_first_decision_are_paid():
    def opener(view):
        return "7H" if view.scores == (0, 0) and not view.contract else "PASS"

    def partner(view):
        return "MISERE" if view.contract == "7H" else "6S" if not view.contract else "PASS"

    env = gymnasium.make(
        ID, learn="play", reward="points", partner=env500.agents.mix(partner),
        opponents=env500.agents.mix(opener), fixed=lambda view: "PASS",
    )  # fmt: skip
    env.reset(seed=0, options={"deal": make_deal(dealer=0)})
    earned = env.unwrapped.view.scores[0]
    assert abs(earned) == 250  # the learner sat out partner's misère
    assert env.step(RULES.choose(env.unwrapped.view))[1] == earned


def test_the_vector_env_agrees_with_the_single_one():
    single = gymnasium.make(ID, episode="hand")
    games = gymnasium.make_vec(ID, 3, autoreset_mode=AutoresetMode.SAME_STEP, episode="hand")
    observation, info = single.reset(seed=5)
    observations, infos = games.reset(seed=5)
    endings = 0
    for _ in range(60):
        assert np.array_equal(observation, observations[0])
        actions = infos["action_mask"].argmax(axis=1)
        observation, reward, done, _, info = single.step(info["action_mask"].argmax())
        observations, rewards, dones, _, infos = games.step(actions)
        assert (reward, done) == (rewards[0], dones[0])
        if done:
            endings += 1
            assert np.array_equal(observation, infos["final_obs"][0])
            observation, info = single.reset()
    assert endings > 3


def test_an_illegal_action_names_its_row_and_changes_nothing():
    games, twin = (gymnasium.make_vec(ID, 3) for _ in range(2))
    games.reset(seed=1), twin.reset(seed=1)
    with pytest.raises(env500.IllegalActionError, match="row 2: SA is not legal"):
        games.step([0, 0, env500.ACTIONS.index("SA")])
    assert np.array_equal(games.step([0, 0, 0])[0], twin.step([0, 0, 0])[0])


def test_an_endless_match_is_truncated():
    passer = env500.agents.mix(bid=lambda view: "PASS")
    env = gymnasium.make(ID, partner=passer, opponents=passer, max_hands=3)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False)] * 2 + [(False, True)]
    with pytest.raises(RuntimeError, match="episode is over"):
        env.step(0)


def test_a_table_where_the_learner_never_plays_is_an_error_not_a_hang():
    def passer(view):
        return 0

    env = gymnasium.make(ID, learn="play", partner=passer, opponents=passer, fixed=passer)
    with pytest.raises(RuntimeError, match="has to bid"):
        env.reset(seed=0)


def test_an_opponents_illegal_move_names_it():
    def cheat(view):
        return "MISERE"

    env = gymnasium.make(ID, opponents=cheat)
    with pytest.raises(AgentError, match="agent cheat failed: MISERE is not legal"):
        env.reset(seed=0, options={"deal": make_deal(dealer=0)})


def test_an_unknown_learn_is_refused():
    with pytest.raises(ValueError, match="unknown learn 'bid'"):
        gymnasium.make(ID, learn="bid")
