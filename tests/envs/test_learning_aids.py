"""Version 1, and the arguments that make 500 learnable, in every environment."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import env500
from env500 import ACTIONS, BatchEnv, IllegalActionError, records
from env500.agents import load
from env500.training import SB3VecEnv
from tests.helpers import DUPLICATORS

V1 = "env500/FiveHundred-v1"
ROLES = env500.encodings.get("roles")
RARE = {"misere": 0.2, "open_misere": 0.1, "no_trump": 0.15, "ten": 0.05}
AIDS = [
    {},
    {"learn": "play", "fixed": "aggressive"},
    {"learn": "bidding"},
    {"must_bid": True, "trick_reward": 20, "skip_forced": True},
    {"contracts": RARE, "trick_reward": 5, "relative_state": True},
]
each_aid = pytest.mark.parametrize("aids", AIDS, ids=lambda aids: " ".join(aids) or "none")


def slots_of(agent, batch):
    return batch.slots(agent.act(batch.views()))


def steps_of(batch, count, agent="rules"):
    agent = load(agent)
    batch.reset()
    for _ in range(count):
        yield batch.step(slots_of(agent, batch))


@each_aid
@pytest.mark.filterwarnings("ignore:Observation", "ignore:Action mask numpy array is all zeros")
def test_version_1_passes_pettingzoos_checks(aids):
    api_test(pettingzoo.make("aec", V1, episode="hand", **aids), 200)
    seed_test(lambda: env500.env(episode="hand", **aids))


@each_aid
def test_version_1_passes_gymnasiums_checks(aids):
    env = gymnasium.make(V1, episode="hand", illegal="forfeit", **aids).unwrapped
    assert (env.observation_space, env.action_space) == (
        ROLES.observation_space,
        ROLES.action_space,
    )
    check_env(env, skip_render_check=True)


@each_aid
@pytest.mark.parametrize("episode", ["hand", "match"])
def test_the_aec_and_batch_environments_agree_step_for_step(aids, episode):
    settings = {"episode": episode, "reward": "margin", "max_hands": 3} | aids
    env, batch, rng = env500.env(**settings), BatchEnv(1, **settings), np.random.default_rng(1)
    env.reset(seed=4)
    step, endings = batch.reset(seed=4), 0
    for _ in range(400):
        seen = env.last()[0]
        np.testing.assert_equal(
            (seen["observation"], seen["action_mask"]), (step[0][0], step[1][0])
        )
        np.testing.assert_equal(env.state(), batch.state()[0])
        legal = np.flatnonzero(seen["action_mask"])
        slot = legal[rng.integers(min(4, len(legal)))]
        env.step(slot)
        step = batch.step([slot])
        assert list(env.rewards.values()) == pytest.approx(step.rewards[0].tolist(), abs=1e-5)
        assert any(env.last()[2:4]) == step.terminated[0] | step.truncated[0]
        if any(env.last()[2:4]):
            endings += 1
            env.reset()
    assert endings


@each_aid
def test_the_one_seat_environments_agree_step_for_step(aids):
    games = gymnasium.make_vec(V1, 3, autoreset_mode="SameStep", episode="hand", **aids)
    sb3 = SB3VecEnv(3, 5, episode="hand", **aids)
    observation, _ = games.reset(seed=5)
    np.testing.assert_equal(sb3.reset(), observation)
    hands = 0
    for _ in range(40):
        slots = sb3.action_masks().argmax(axis=1)
        np.testing.assert_equal(sb3.step(slots)[:2], games.step(slots)[:2])
        np.testing.assert_equal(vars(sb3.ended_hands()), vars(games.unwrapped.ended_hands()))
        hands += len(sb3.ended_hands())
    assert hands


@pytest.mark.parametrize("duplicate", DUPLICATORS)
def test_a_copy_goes_on_the_same(duplicate):
    batch = BatchEnv(4, 0, learn="play", trick_reward=9, contracts=RARE)
    list(steps_of(batch, 5))
    copy, rules = duplicate(batch), load("rules")
    for _ in range(50):
        np.testing.assert_equal(*(tuple(b.step(slots_of(rules, b))) for b in (batch, copy)))


@pytest.mark.parametrize(("learn", "phases"), [("bidding", {"bid"}), ("play", {"discard", "play"})])
def test_only_the_phases_to_learn_are_asked_for(learn, phases):
    batch = BatchEnv(8, 0, learn=learn)
    assert {view.phase for _ in steps_of(batch, 60) for view in batch.views()} == phases


def test_must_bid_masks_the_fourth_pass_and_says_why():
    env = env500.env(must_bid=True)
    env.reset(seed=0)
    for _ in range(3):
        env.step(0)
    assert env.last()[0]["action_mask"][:2].tolist() == [0, 1]
    with pytest.raises(IllegalActionError, match="with must_bid, the last seat cannot throw"):
        env.step(0)


def test_under_must_bid_an_agent_that_would_throw_in_bids_six():
    batch = BatchEnv(20, 0, learn="play", fixed="always_pass", must_bid=True)
    batch.reset()
    assert {view.contract[0] for view in batch.views()} == {"6"}


def test_a_hands_rewards_are_its_margin_and_its_tricks_but_not_in_misere():
    batch = BatchEnv(64, 0, episode="hand", trick_reward=20, skip_forced=True)
    paid, kinds = np.zeros((64, 4)), set()
    for step in steps_of(batch, 80):
        paid += step.rewards
        hands = batch.ended_hands()
        np.testing.assert_equal(hands.row, np.flatnonzero(step.terminated))
        for row, contract, bidder, tricks, points in zip(
            hands.row, hands.contract, hands.bidder, hands.tricks, hands.points, strict=True
        ):
            misere = "MISERE" in ACTIONS[contract]
            lead = 0 if misere or bidder < 0 else (2 * tricks - 10) * (1 - 2 * (bidder % 2))
            margin = (points[0] - points[1] + 20 * lead) / 500
            assert paid[row] == pytest.approx([margin, -margin] * 2, abs=1e-5)
            paid[row] = 0
            kinds.add(misere)
    assert kinds == {True, False}


def test_skipping_forced_moves_asks_only_where_there_is_a_choice():
    def fewest_choices(skip):
        batch = BatchEnv(16, 0, skip_forced=skip)
        return min(step.action_mask.sum(axis=1).min() for step in steps_of(batch, 60))

    assert (fewest_choices(False), fewest_choices(True)) == (1, 2)


def test_shares_of_the_hands_begin_in_the_chosen_contracts_by_legal_auctions():
    batch = BatchEnv(2000, 0, contracts=RARE)
    batch.reset()
    contracts = [view.contract or "" for view in batch.views()]
    kinds = ("MISERE", "OPEN_MISERE", "7NT", "10")
    shares = [np.mean([contract.startswith(kind) for contract in contracts]) for kind in kinds]
    assert shares == pytest.approx(list(RARE.values()), abs=0.025)
    for game in map(batch.game, range(40)):
        assert records.loads(records.dumps(game)).history == game.history


def test_a_relative_state_is_the_actors_observation_and_the_others_cards():
    batch = BatchEnv(8, 0, encoding="tokens", relative_state=True)
    *_, step = steps_of(batch, 25)
    state, tokens = batch.state(), batch.encoding
    np.testing.assert_equal(state[:, : tokens.size], step.observation)
    for row, others in enumerate(state[:, tokens.state_slices["other_hands"]].reshape(8, 3, 43)):
        game = batch.game(row)
        for steps, cards in enumerate(others, 1):
            held = {ACTIONS[28 + card] for card in np.flatnonzero(cards)}
            assert held == set(game.hands[(game.seat + steps) % 4])


def test_ended_hands_show_a_collapsed_auction():
    batch = BatchEnv(5, 0)
    list(steps_of(batch, 4, "always_pass"))
    assert (len(batch.ended_hands()), batch.ended_hands().summary()["throw_in_rate"]) == (5, 1)


@pytest.mark.parametrize(
    ("slot", "message"),
    [(84, r"slot 84 \(JOKER:last\) is outside the action mask"), (85, "0 to 84")],
)
def test_a_slot_outside_the_mask_is_named_and_changes_nothing(slot, message):
    batch, env = BatchEnv(2, 0), env500.env()
    batch.reset()
    env.reset(seed=0)
    for step in (lambda: batch.step([0, slot]), lambda: env.step(slot)):
        with pytest.raises(ValueError, match=message):
            step()
    assert batch.game(0).history == env.game.history == ()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"contracts": {"misere": 0.7, "ten": 0.4}}, "add up to 1.1"),
        ({"contracts": {"misery": 0.1}}, "did you mean 'misere'"),
        ({"contracts": {"misere": 0.1}, "rules": "basic"}, "these rules have none"),
        ({"trick_reward": -1}, "from 0 to 500"),
        ({"learn": "bid"}, "did you mean 'bidding'"),
    ],
)
def test_a_bad_aid_gets_a_message(settings, message):
    with pytest.raises(ValueError, match=message):
        BatchEnv(1, **settings)


def test_a_table_where_the_learner_never_decides_is_refused():
    with pytest.raises(RuntimeError, match="the learner had no decision"):
        BatchEnv(1, 0, learn="play", fixed="always_pass").reset()
