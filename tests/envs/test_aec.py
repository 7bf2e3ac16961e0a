import copy
import random

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as conformance
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import env500
from env500 import ACTIONS, Game, IllegalActionError, NotationError
from env500.envs.gym import SeatEnv, SeatVectorEnv
from tests.helpers import (
    DUPLICATORS,
    auction_for,
    finished_hand,
    make_deal,
    redeal_unseen,
    steered_moves,
    steered_positions,
)

PLAYERS = [f"player_{seat}" for seat in range(4)]


def started(options=None, **arguments):
    env = env500.env(**arguments)
    env.reset(seed=0, options={"deal": make_deal()} | (options or {}))
    return env


def step(env, moves):
    for move in moves.split():
        env.step(move)
    return env


def slot_of(env, move):
    """For an action's index or name. A slot takes the quick path, and a name the full one."""
    action = ACTIONS.index(move) if isinstance(move, str) else move
    return env500.Views([env.game.view()]).encode(env.encoding).actions[0].tolist().index(action)


def replayed(hand, scores=None, **arguments):
    """An environment that has made the moves of a game in progress or of a result."""
    env = started({"deal": hand.deal, "scores": scores}, **arguments)
    for move in hand.history:
        env.step(slot_of(env, move.action))
    return env


def snapshot(env):
    tables = env.rewards, env._cumulative_rewards, env.terminations, env.truncations, env.infos
    return env.state().tobytes(), env.agent_selection, copy.deepcopy(tables)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("episode", ["match", "hand"])
@pytest.mark.parametrize("rules", ["australian", "club", "american"])
def test_pettingzoo_api_test_passes_without_a_warning(episode, rules):
    conformance.api_test(env500.env(rules, episode), num_cycles=200)


@pytest.mark.parametrize("rules", ["australian", "club", "american"])
def test_pettingzoo_seed_test_passes(rules):
    conformance.seed_test(lambda: env500.env(rules), num_cycles=100)


def test_pettingzoo_render_test_passes():
    conformance.render_test(env500.env)


def test_pettingzoo_state_test_passes():
    parallel = turn_based_aec_to_parallel(env500.env(illegal="forfeit"))
    conformance.state_test(env500.env(illegal="forfeit"), parallel)


def test_the_default_is_version_1_at_every_environment():
    made = env500.env(), env500.BatchEnv(1), env500.Collector(1), SeatEnv(), SeatVectorEnv()
    assert {env.encoding.name for env in made} == {"roles"}
    assert made[0].metadata["name"] == "five_hundred_v1"


def test_pettingzoo_makes_it_by_name():
    env = pettingzoo.make("aec", "env500/FiveHundred-v0", rules="basic")
    env.reset(seed=7)
    assert (env.unwrapped.game.deal, env.unwrapped.game.rules.misere) == (Game(seed=7).deal, False)


def test_reset_without_a_seed_goes_on_to_the_seeds_next_episode():
    def deals(seed):
        env = env500.env()
        return [env.reset(seed=given) or env.game.deal for given in (seed, None, None)]

    assert deals(7) == deals(7)
    assert len({*deals(7), *deals(8)}) == 6


def test_masks_out_of_turn_are_zero():
    for game in steered_positions(seed=7, count=30):
        env = replayed(game, game.scores, rules=game.rules, encoding="cards")
        for seat, player in enumerate(PLAYERS):
            actions = np.flatnonzero(env.observe(player)["action_mask"]).tolist()
            assert actions == (game.legal_actions() if seat == game.seat else [])


def test_redealing_unseen_cards_changes_only_the_all_seeing_state():
    rng = random.Random(8)
    changed = 0
    for game in steered_positions(seed=8, count=40):
        seat = rng.randrange(4)
        one, other = (
            replayed(table, game.scores, rules=game.rules)
            for table in (game, redeal_unseen(game, seat, rng))
        )
        np.testing.assert_equal(one.observe(PLAYERS[seat]), other.observe(PLAYERS[seat]))
        assert one.infos == other.infos
        changed += not np.array_equal(one.state(), other.state())
    assert changed >= 38


def test_every_call_returns_fresh_arrays():
    env = started()
    first, second = env.observe("player_0"), env.last()[0]
    assert not any(np.shares_memory(first[key], second[key]) for key in first)
    assert not np.shares_memory(env.state(), env.state())


@pytest.mark.parametrize(
    ("arguments", "scores", "expected"),
    [
        ({}, (400, 0), (1, -1)),
        ({}, (0, 490), (-1, 1)),
        ({}, (0, 0), (0, 0)),
        ({"episode": "hand"}, (0, 0), (0.34, -0.34)),
        ({"reward": "margin"}, (0, 0), (0.34, -0.34)),
        ({"reward": "points"}, (0, 0), (200, 30)),
    ],
)
def test_rewards_for_seven_hearts_made_exactly(arguments, scores, expected):
    env = replayed(finished_hand("7H", 7).results[0], scores, **arguments)
    assert list(env.rewards.values()) == pytest.approx(expected * 2)


def test_last_gives_the_rewards_since_the_agent_last_acted():
    paid = 0
    for seed in range(8):
        env, game = env500.env(reward="points", max_hands=4), Game(seed=seed, max_hands=4)
        env.reset(seed=seed)
        owed = dict.fromkeys(PLAYERS, 0)
        for _, action in steered_moves(game, seed):
            assert env.last()[1] == owed[env.agent_selection]
            owed[env.agent_selection] = 0
            env.step(action)
            owed = {player: owed[player] + env.rewards[player] for player in PLAYERS}
            paid += any(env.rewards.values())
        for player in env.agent_iter():
            assert env.last()[1] == owed.pop(player)
            env.step(None)
        assert owed == {}
    assert paid > 8


def test_misere_partner_is_skipped_not_terminated_and_shares_the_result():
    deal = make_deal("SA", "S5", "", "S6", "D4 D5 D6")
    env = step(started({"deal": deal}, episode="hand"), f"{auction_for('MISERE')} D4 D5 D6 SA S5")
    assert (env.agent_selection, env.agents) == ("player_3", PLAYERS)
    assert not any(env.terminations.values())
    env.step("S6")
    assert all(env.terminations.values())
    assert env.rewards["player_2"] == env.rewards["player_0"] == -0.5


def test_throw_in_ends_a_hand_episode_with_no_reward():
    env = step(started(episode="hand"), "PASS " * 4)
    assert env.last()[1:4] == (0, True, False)
    assert env.game.phase == "over"


def test_endless_throw_ins_truncate_the_match():
    env = step(started(max_hands=3), "PASS " * 11)
    assert not any(env.truncations.values())
    env.step("PASS")
    assert all(env.truncations.values())
    assert not any(env.terminations.values())


def test_match_won_on_its_last_allowed_hand_is_not_truncated():
    env = replayed(finished_hand("10NT", 10).results[0], max_hands=1)
    assert env.last()[2:4] == (True, False)


@pytest.mark.parametrize("episode", ["hand", "match"])
@pytest.mark.parametrize("reward", ["win", "margin", "points"])
def test_forfeit_is_never_better_than_the_worst_legal_play(episode, reward):
    rules = env500.Rules(back_door=reward == "win")
    arguments = {"rules": rules, "episode": episode, "reward": reward, "max_hands": 3}
    forfeited = started(illegal="forfeit", **arguments)
    forfeited.step("MISERE")
    assert all(forfeited.terminations.values())

    env, total = started(**arguments), 0
    while not (env.terminations["player_0"] or env.truncations["player_0"]):
        actions = env.game.legal_actions()
        overbids = env.game.seat % 2 == 0 and ACTIONS.index("10NT") in actions
        env.step("10NT" if overbids else ACTIONS[actions[0]])
        total += env.rewards["player_0"]
    assert forfeited.rewards["player_0"] == forfeited.rewards["player_2"] <= total < 0


def test_forfeit_in_the_auction_does_not_show_the_kitty_to_the_standing_bidder():
    env = step(started(illegal="forfeit"), "7H 6S")
    assert (env.game.phase, env.game.view(0).kitty) == ("over", ())


@pytest.mark.parametrize("duplicate", DUPLICATORS)
def test_copy_in_mid_game_is_independent_and_goes_on_alike(duplicate):
    def go_on(env):
        for _ in range(60):
            env.step(slot_of(env, env.game.legal_actions()[0]))
        later = snapshot(env)
        env.reset()
        return later, snapshot(env)

    env = step(started(reward="points"), "6S PASS PASS PASS")
    before = snapshot(env)
    twins_future = go_on(duplicate(env))
    assert snapshot(env) == before
    assert go_on(env) == twins_future


def test_illegal_action_raises_and_changes_nothing():
    env = replayed(finished_hand("7H", 7).results[0], reward="points")
    before = snapshot(env)
    with pytest.raises(IllegalActionError, match="MISERE is not legal"):
        env.step(np.int64(ACTIONS.index("MISERE")))
    assert snapshot(env) == before


@pytest.mark.parametrize("illegal", ["raise", "forfeit"])
@pytest.mark.parametrize("action", [85, -1, np.int64(2**40), 1.0, True, None, [0], np.zeros(2)])
def test_what_is_no_action_raises_and_changes_nothing(action, illegal):
    env = started(illegal=illegal)
    before = snapshot(env)
    with pytest.raises((NotationError, TypeError), match="slot"):
        env.step(action)
    assert snapshot(env) == before


@pytest.mark.parametrize(
    "arguments",
    [{"seed": -1}, {"options": 3}, {"options": {"deal": 3}}, {"options": {"scores": (5, 0)}}],
)
def test_bad_reset_leaves_the_episode_and_the_seed_as_they_were(arguments):
    env, twin = step(started(), "7H"), step(started(), "7H")
    with pytest.raises((ValueError, TypeError)):
        env.reset(**({"seed": 9} | arguments))
    assert snapshot(env) == snapshot(twin)
    assert (env.reset(), snapshot(env)) == (twin.reset(), snapshot(twin))


@pytest.mark.parametrize("name", ["rules", "episode", "reward", "illegal", "render_mode"])
def test_unknown_setting_is_named_with_the_choices(name):
    with pytest.raises(ValueError, match=f"unknown {name}.* 'other'.*choose from"):
        env500.env(**{name: "other"})


def test_a_misspelt_option_is_pointed_out_and_a_librarys_own_is_not(recwarn):
    env = env500.env()
    env.reset(options={"options": 1})
    assert not recwarn
    with pytest.warns(UserWarning, match="'score' is ignored: did you mean 'scores'"):
        env.reset(options={"score": (480, 0)})


def test_unknown_agent_is_refused():
    with pytest.raises(ValueError, match="unknown agent 'player_4'"):
        started().observe("player_4")


def test_use_before_reset_or_after_the_end_says_to_reset():
    env = env500.env(episode="hand")
    for call in (env.last, env.state, lambda: env.step(0), lambda: env.observe("player_0")):
        with pytest.raises(RuntimeError, match="call reset"):
            call()
    env.reset()
    for action in [0] * 4 + [None] * 4:
        env.step(action)
    with pytest.raises(RuntimeError, match="the episode is over"):
        env.step(0)


def test_ansi_returns_the_table_and_human_prints_it(capsys):
    text = step(started(render_mode="ansi"), "7H").render()
    assert "0:7H" in text
    assert capsys.readouterr().out == ""
    step(started(render_mode="human"), "7H")
    assert text in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["roles", "cards"])
def test_a_seat_observes_exactly_what_its_view_does(encoding):
    """The encoder reads the whole state, so this is what keeps hidden cards out."""
    env = started(episode="hand", encoding=encoding)
    for bid in ("7H", "7NT", "OPEN_MISERE"):
        env.reset()
        step(env, f"7S {bid} PASS PASS PASS")
        while not env.terminations["player_0"]:
            for seat, agent in enumerate(env.agents):
                seen, view = (
                    env.observe(agent),
                    env500.Views([env.game.view(seat)]).encode(encoding),
                )
                assert np.array_equal(seen["observation"], view.observation[0])
                assert np.array_equal(seen["action_mask"], view.action_mask[0])
            env.step(slot_of(env, env.game.legal_actions()[0]))


def test_last_and_agent_iter_take_what_pettingzoo_does():
    env = started()
    assert env.last(env)[0] is not None  # Tianshou passes itself
    assert env.last(0)[0] is None
    assert len(list(env.agent_iter(3.0))) == 3
    assert next(env.agent_iter(float("inf"))) == env.agent_selection


def test_a_wrapper_may_truncate_the_episode():
    env = step(started(), "6S")
    env.truncations = dict.fromkeys(env.agents, True)
    for _ in range(4):
        env.step(None)
    assert env.agents == []
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(0)
