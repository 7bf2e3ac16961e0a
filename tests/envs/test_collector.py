"""Returns and advantages against worked numbers."""

import subprocess
import sys

import numpy as np
import pytest

import env500
from env500 import ACTIONS, Collector
from env500.agents import by_seat, load
from tests.helpers import make_deal

# Seat 0's misère is lost at once: it can keep only winners, and must lead one.
DOOMED = make_deal("SA SK SQ SJ ST S9 S8 S7 S6 S5", kitty="CA DA HA", dealer=3)
MOVES = ["6S", "7S", "PASS", "PASS", "MISERE", "PASS", "CA", "DA", "HA", "SA"]
SEATS = [0, 1, 2, 3, 0, 1, 0, 0, 0, 0, 1, 3]  # seat 2 sits the play out


class Scripted:
    """Makes MOVES and then any legal ones. Its values count up in tenths from 0.1."""

    def __init__(self):
        self.turn = 0

    def __call__(self, observation, mask):
        logits = np.zeros(mask.shape)
        if self.turn < len(MOVES):
            logits[:, ACTIONS.index(MOVES[self.turn])] = 100
        self.turn += 1
        return logits, np.full(1, self.turn / 10)


def doomed(**settings):
    collector = Collector(1, 0, encoding="cards", **settings)
    collector.reset(options={"deal": DOOMED})
    return collector


def test_a_skipped_misere_partner_still_gets_its_return():
    rollout = doomed(gae_lambda=1, gamma=0.5).collect(Scripted())
    assert rollout.seat.tolist() == SEATS
    assert rollout.following.tolist() == [4, 5, -1, 11, 6, 10, 7, 8, 9, -1, -1, -1]
    assert rollout.reward.tolist() == [0, 0, -0.5, 0, 0, 0, 0, 0, 0, -0.5, 0.5, 0.5]
    # Each is halved for each later decision of the same seat.
    returns = [
        -1 / 64,
        1 / 8,
        -1 / 2,
        1 / 4,
        -1 / 32,
        1 / 4,
        -1 / 16,
        -1 / 8,
        -1 / 4,
        -1 / 2,
        0.5,
        0.5,
    ]
    assert rollout.returns == pytest.approx(returns, abs=1e-6)
    assert rollout.margin.tolist() == [0.5 if seat % 2 else -0.5 for seat in SEATS]
    assert rollout.bidding.tolist() == [True] * 6 + [False] * 6


def test_advantages_follow_each_seats_own_values():
    rollout = doomed(gae_lambda={"bidding": 0.5, "play": 0}).collect(Scripted())
    # Seat 1 decides at turns 1, 5 and 10, with values 0.2, 0.6 and 1.1, and is then paid 0.5.
    last = 0.5 - 1.1
    second = (1.1 - 0.6) + 0.5 * last
    first = (0.6 - 0.2) + 0.5 * second
    assert rollout.advantage[[1, 5, 10]] == pytest.approx([first, second, last], abs=1e-6)
    assert rollout.advantage[[2, 6]] == pytest.approx([-0.5 - 0.3, 0.8 - 0.7], abs=1e-6)


def test_a_hand_cut_by_the_rollouts_end_leans_on_values_and_loses_nothing():
    collector, policy = doomed(gae_lambda=1), Scripted()
    first = collector.collect(policy, steps=7)
    # Turns 2, 3, 5 and 6 are each a seat's latest, and are held back with values 0.3 to 0.7.
    assert (first.seat.tolist(), first.following.tolist()) == ([0, 1, 0], [2, -2, -2])
    assert first.returns == pytest.approx([0.7, 0.6, 0.7])
    assert first.hand.tolist() == [-1] * 3
    second = collector.collect(policy, steps=5)
    assert second.value == pytest.approx([0.3, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2])
    assert second.returns == pytest.approx([-0.5, 0.5, 0.5, -0.5, -0.5, -0.5, -0.5, 0.5, 0.5])
    assert second.hands.contract[second.hand].tolist() == [ACTIONS.index("MISERE")] * 9


def cheap(observation, mask):
    return (
        np.tile(
            np.where(np.arange(mask.shape[1]) < 28, -np.arange(mask.shape[1]), 0), (len(mask), 1)
        )
        / 3
    )


@pytest.mark.parametrize(
    ("seats", "learning"),
    [
        ({}, {0, 1, 2, 3}),
        ({"opponents": "rules"}, {0, 2}),
        ({"partner": "rules", "opponents": "aggressive"}, {0}),
        ({"opponents": ["self", "rules"], "learn": "play"}, {0, 1, 2, 3}),
    ],
)
def test_whole_returns_are_the_teams_margin_whoever_else_plays(seats, learning):
    rollout = Collector(200, 0, gae_lambda=1, contracts={"misere": 0.2}, **seats).collect(cheap)
    points = rollout.hands.points[rollout.hand]
    rows, team = np.arange(len(rollout)), rollout.seat % 2
    assert rollout.returns == pytest.approx((points[rows, team] - points[rows, 1 - team]) / 500)
    np.testing.assert_equal(rollout.hands.row[rollout.hand], rollout.game)
    assert set(rollout.seat) == learning
    assert rollout.action_mask[rows, rollout.action].all()
    np.testing.assert_equal(rollout.positions.views().encode().observation, rollout.observation)


def test_in_a_match_the_return_is_the_win():
    rollout = Collector(30, 0, episode="match", gae_lambda=1).collect(load("rules"))
    won = rollout.hands.winner >= 0
    winner = dict(zip(rollout.hands.row[won].tolist(), rollout.hands.winner[won], strict=True))
    expected = [
        1 if winner[g] == s % 2 else -1 for g, s in zip(rollout.game, rollout.seat, strict=True)
    ]
    assert rollout.returns.tolist() == expected


def test_pieces_hold_the_same_decisions_and_rewards_as_whole_hands():
    settings = {"trick_reward": 20, "opponents": ["self", "rules"]}
    whole = Collector(10, 3, **settings).collect(cheap)
    collector = Collector(10, 3, **settings)
    pieces = [collector.collect(cheap, steps=7) for _ in range(12)]

    def stream(rollouts, game, seat):
        own = [(r, (r.game == game) & (r.seat == seat)) for r in rollouts]
        return np.concatenate([np.column_stack([r.action, r.reward])[rows] for r, rows in own])

    for game, seat in np.ndindex(10, 4):
        expected = stream([whole], game, seat)
        np.testing.assert_allclose(stream(pieces, game, seat)[: len(expected)], expected, atol=1e-6)


def test_actions_are_drawn_from_the_masked_softmax():
    def policy(observation, mask):
        logits = np.full(mask.shape, -np.inf)
        logits[:, [0, 1, 26]] = np.log([3, 1, 50])  # misère cannot open the auction
        return logits

    rollout = Collector(4000, 0, learn="bidding").collect(policy)
    opening = slice(0, 4000)
    assert np.bincount(rollout.action[opening]) / 4000 == pytest.approx([0.75, 0.25], abs=0.02)
    assert np.exp(rollout.log_prob[opening]) == pytest.approx(0.75 - rollout.action[opening] / 2)


def test_a_table_of_agents_can_be_recorded():
    rollout = Collector(20, 0).collect(by_seat("always_pass", "rules", "always_pass", "rules"))
    calls = rollout.action[rollout.bidding]
    ours = rollout.seat[rollout.bidding] % 2 == 0
    assert (calls[ours].any(), calls[~ours].any()) == (False, True)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda o, m: np.zeros((len(m), 75)), r"shape \(2, 75\), not \(2, 85\)"),
        (lambda o, m: np.full(m.shape, np.nan), "may have diverged"),
        (lambda o, m: (np.zeros(m.shape), np.zeros(5)), r"value must have shape \(2,\)"),
        (lambda o, m: (np.zeros(m.shape), np.full(2, np.nan)), "holds a NaN"),
    ],
)
def test_a_bad_policy_gets_a_message_and_the_collector_goes_on(policy, message):
    collector = Collector(2, 0)
    with pytest.raises(ValueError, match=message):
        collector.collect(policy)
    assert len(collector.collect(cheap).hands) == 2


def test_collecting_needs_no_torch():
    script = "import sys, env500; env500.Collector(2).collect(lambda o, m: m)"
    script += "; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_rollout_estimates_again_by_its_collectors_settings():
    collector = env500.Collector(8, 0, gamma=0.9, gae_lambda=0.6)
    rollout = collector.collect(lambda observation, mask: (mask, mask.sum(axis=1) / 10))
    advantage, _ = rollout.estimate(rollout.value, rollout.reward)
    assert advantage.tolist() == rollout.advantage.tolist()
    assert rollout.estimate(gae_lambda=0.95)[0].tolist() != advantage.tolist()
