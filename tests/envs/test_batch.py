import random
import types

import numpy as np
import pytest

import env500
from env500 import ACTIONS, BatchEnv, Game, IllegalActionError, NotationError
from tests.helpers import DUPLICATORS, make_deal, play, random_rules, random_scores, steered_moves


def lowest_bid_or_card(step):
    return step.action_mask[:, 1:].argmax(axis=1) + step.action_mask[:, 1:].any(axis=1)


def passes(size):
    return np.zeros(size, np.int64)


def expected_rewards(game, reward):
    """Each seat's pay for the hand just finished, from the `Game` alone."""
    first, second = game.results[-1].points
    win = {None: 0, 0: 1, 1: -1}[game.winner]
    margin = (first - second) / 500
    return {"win": [win, -win], "margin": [margin, -margin], "points": [first, second]}[reward] * 2


@pytest.mark.parametrize("episode", ["match", "hand"])
@pytest.mark.parametrize("reward", ["win", "margin", "points"])
def test_batch_aec_and_game_agree_step_for_step(episode, reward):
    rng = random.Random(episode + reward)
    for _match in range(10):
        seed, rules, scores = rng.getrandbits(64), random_rules(rng), random_scores(rng)
        arguments = {"rules": rules, "episode": episode, "reward": reward, "max_hands": 3}
        arguments["encoding"] = encoding = rng.choice(["roles", "cards"])
        game = Game(rules, seed, scores=scores, max_hands=3 if episode == "match" else 1)
        env, batch = env500.env(**arguments), BatchEnv(1, seed, **arguments)
        env.reset(seed=seed, options={"scores": scores})
        step = batch.reset(options={"scores": scores})
        for _, name in steered_moves(game, seed):
            view, seen = game.view(), env.last()[0]
            assert env.agent_selection == f"player_{step.seat[0]}" == f"player_{game.seat}"
            for key in ("observation", "action_mask"):
                assert seen[key].tobytes() == getattr(step, key).tobytes()
                assert seen[key].tobytes() == getattr(batch.views().encode(encoding), key).tobytes()
            assert batch.views()[0] == view
            assert batch.state().tobytes() == env.state().tobytes()
            assert not (step.terminated | step.truncated).any()

            slots = batch.slots([ACTIONS.index(name)])
            env.step(slots[0])
            step = batch.step(slots)
            ahead = play(game.copy(), name)
            scored = len(ahead.results) > len(game.results)
            expected = expected_rewards(ahead, reward) if scored else [0] * 4
            assert list(env.rewards.values()) == expected
            assert np.array_equal(step.rewards[0], np.float32(expected))

        truncated = episode == "match" and game.winner is None
        assert (step.terminated[0], step.truncated[0]) == (not truncated, truncated)
        assert env.last()[2:4] == (not truncated, truncated)
        finals = [env.observe(player)["observation"] for player in env.agents]
        assert np.array_equal(batch.final_observation(0), finals)
        env.reset()
        assert np.array_equal(step.observation[0], env.last()[0]["observation"])


def test_an_agents_actions_as_slots_play_the_agents_game():
    agent, batch, game = env500.agents.load("rules"), BatchEnv(3, seed=7), Game(seed=7)
    batch.reset()
    for _ in range(30):
        batch.step(batch.slots(agent.act(batch.views())))
        game.play(agent.choose(game.view()))
    assert batch.game(0).history == game.history
    assert game.phase != "bid"
    with pytest.raises(IllegalActionError, match="row 0: PASS is not legal"):
        batch.slots(passes(3))


def test_rows_have_different_deals():
    batch = BatchEnv(50, seed=7)
    batch.reset()
    assert len({batch.game(row).deal for row in range(50)}) == 50


def test_games_do_not_depend_on_batch_size_or_threads():
    sizes_and_threads = [(8193, 2), (8193, 1), (5, 1)]
    batches = [BatchEnv(n, 7, episode="hand", threads=t) for n, t in sizes_and_threads]
    assert [batch._threads for batch in batches] == [2, 1, 1]
    steps = [batch.reset() for batch in batches]
    ended = np.zeros(8193, bool)
    for _ in range(75):
        actions = lowest_bid_or_card(steps[0])
        steps = [batch.step(actions[: len(batch)]) for batch in batches]
        for threaded, single, small in zip(*steps, strict=True):
            assert np.array_equal(threaded, single)
            assert np.array_equal(threaded[:5], small)
        assert batches[0].ended_hands().row.tolist() == np.flatnonzero(steps[0].terminated).tolist()
        ended |= steps[0].terminated
    assert ended.all()


def test_deals_do_not_depend_on_the_actions_of_any_row():
    def second_deals(passing):
        batch = BatchEnv(3, seed=7, episode="hand")
        step, deals = batch.reset(), {}
        while len(deals) < 3:
            step = batch.step(np.where(passing, 0, lowest_bid_or_card(step)))
            for row in np.flatnonzero(step.terminated):
                deals.setdefault(row, batch.game(row).deal)
        return deals

    assert second_deals([True, False, False]) == second_deals([False, True, True])


def test_reset_with_the_seed_repeats_and_without_goes_on():
    batch = BatchEnv(2, seed=7)
    first, second, again = batch.reset(), batch.reset(), batch.reset(seed=7)
    assert np.array_equal(first.observation, again.observation)
    assert not np.array_equal(first.observation, second.observation)


def test_deals_and_scores_may_be_fixed_for_all_rows_or_for_each():
    deals, scores = [make_deal(seed=0), make_deal(seed=1, dealer=0)], [(10, 20), (30, 40)]
    batch = BatchEnv(2)
    batch.reset(options={"deal": deals, "scores": scores})
    assert [(g.deal, g.scores) for g in map(batch.game, (0, 1))] == [
        *zip(deals, scores, strict=True)
    ]
    batch.reset(options={"deal": deals[1], "scores": scores[0]})
    assert [(g.deal, g.scores) for g in map(batch.game, (0, 1))] == [(deals[1], scores[0])] * 2


def test_arrays_are_fresh_unless_copy_is_off():
    for fresh in (True, False):
        batch = BatchEnv(2, copy=fresh)
        pairs = zip(batch.reset(), batch.step(passes(2)), strict=True)
        assert all(np.shares_memory(*pair) != fresh for pair in pairs)


def test_forfeit_ends_only_the_offending_row_and_pays_as_the_aec_env_does():
    arguments = {"illegal": "forfeit", "reward": "margin"}
    batch, env = BatchEnv(2, seed=7, **arguments), env500.env(**arguments)
    batch.reset()
    env.reset(seed=7)
    step = batch.step([ACTIONS.index("MISERE"), 0])
    env.step("MISERE")
    assert step.terminated.tolist() == [True, False]
    np.testing.assert_allclose(step.rewards, [list(env.rewards.values()), [0] * 4])
    assert (batch.game(0).history, len(batch.ended_hands())) == ((), 0)


@pytest.mark.parametrize("duplicate", DUPLICATORS)
def test_copy_in_mid_game_is_independent_and_goes_on_alike(duplicate):
    batch = BatchEnv(2, seed=7, episode="hand")
    batch.reset()
    batch.step(passes(2))
    twin = duplicate(batch)
    np.testing.assert_equal(*([b.step(passes(2)) for _ in range(5)] for b in (twin, batch)))


@pytest.mark.parametrize(
    ("actions", "error", "cause"),
    [
        ([0, 0, 26], IllegalActionError, "row 2: MISERE is not legal"),
        ([0, 85, 0], NotationError, "row 1: 85 is not a slot"),
        ([0, -1, 0], NotationError, "row 1: -1 is not a slot"),
        ([0, 2**32, 0], NotationError, "row 1: 4294967296 is not a slot"),
        ([0, 2**70, 0], NotationError, "row 1: .* is not an action"),
        (np.array([0, 2**64 - 1, 0], np.uint64), NotationError, "row 1: 18446744073709551615 is"),
        ([0, 1.5, 0], TypeError, "row 1: an action must be an integer"),
        ([0, None, 0], TypeError, "row 1: an action must be an integer"),
        ([0, True, 0], TypeError, "row 1: an action must be an integer"),
        (np.zeros(3), TypeError, "row 0: an action must be an integer"),
        (np.zeros(3, bool), TypeError, "row 0: an action must be an integer"),
        ([0, 0], ValueError, r"expected 3 actions.*\(2,\)"),
        (np.zeros((3, 1), int), ValueError, r"expected 3 actions.*\(3, 1\)"),
        ([0, [0], 0], ValueError, "ragged"),
        (0, ValueError, "expected 3 actions"),
    ],
)
def test_bad_actions_name_the_row_and_change_no_game(actions, error, cause):
    batch = BatchEnv(3, seed=7)
    batch.reset()
    before = batch.state()
    with pytest.raises(error, match=cause):
        batch.step(actions)
    assert np.array_equal(batch.state(), before)


def test_action_out_of_range_is_an_error_even_where_illegal_ones_forfeit():
    batch = BatchEnv(2, illegal="forfeit")
    batch.reset()
    with pytest.raises(NotationError, match="row 1"):
        batch.step([26, 85])


@pytest.mark.parametrize(
    "actions",
    [np.ones(2, np.uint8), np.array([1, 9, 1, 9])[::2], np.ones(2, ">i8"), np.broadcast_to(1, 2)],
)
def test_any_integer_array_will_do(actions):
    batch = BatchEnv(2)
    batch.reset()
    batch.step(actions)
    assert batch.game(1).contract == "6S"


@pytest.mark.parametrize(
    "options", [{"deal": [make_deal()]}, {"deal": "SA"}, {"scores": [(0, 0), (500, 0)]}, 3]
)
def test_bad_reset_changes_no_game(options):
    batch = BatchEnv(2, seed=7)
    batch.reset()
    before = batch.state()
    with pytest.raises((ValueError, TypeError)):
        batch.reset(seed=8, options=options)
    assert np.array_equal(batch.state(), before)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"num_games": 0}, "number of games"),
        ({"num_games": 2.0}, "number of games"),
        ({"threads": 0}, "threads"),
        ({"reward": "score"}, "unknown reward 'score'"),
        ({"rules": "kiwi"}, "unknown rules preset 'kiwi'"),
    ],
)
def test_bad_argument_is_refused_with_its_cause(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        BatchEnv(**({"num_games": 2} | arguments))


def test_use_before_reset_says_to_reset():
    batch = BatchEnv(2)
    for call in (batch.views, batch.state, lambda: batch.game(0), lambda: batch.step(passes(2))):
        with pytest.raises(RuntimeError, match="call reset"):
            call()


def test_final_observation_needs_an_ended_episode():
    batch = BatchEnv(2)
    batch.reset()
    with pytest.raises(ValueError, match="no episode has ended in row 1"):
        batch.final_observation(1)


def test_a_batch_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: types.SimpleNamespace(total=8e9))
    with pytest.raises(ValueError, match=r"5,000,000 games need about 12.6 GB .* has 8.0 GB"):
        BatchEnv(5_000_000)
