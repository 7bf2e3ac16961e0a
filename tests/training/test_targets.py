"""What the networks are taught: returns, match odds and labels."""

import numpy as np
import pytest

from env500 import Rules, solve
from env500.agents import load
from env500.agents.players.neural.bid_inputs import NO_CHOICE
from env500.agents.players.neural.player import encode
from env500.engine.state import STATE
from env500.game.view import join
from env500.search.table import thread_table
from env500.training.hindsight import label_cards
from env500.training.match_odds import SIZE, likely_scores, match_odds, odds_gained
from env500.training.returns import advantages
from tests.support import finished_hand, steered_positions

# Two games, interleaved. Team 0 gets +1 in game 0, and -0.5 in game 1.
GAMES, REWARDS = np.array([0, 1, 0, 1, 0]), np.array([1.0, -0.5])
SEATS, VALUES = np.array([0, 3, 1, 1, 2], np.int8), np.array([0.2, 0.1, -0.4, 0.3, 0.6], np.float32)


@pytest.mark.parametrize(
    ("trace", "returns"),
    [
        (1.0, [1, 0.5, -1, 0.5, 1]),  # the result, for the seat's own team
        (0.0, [0.4, 0.3, -0.6, 0.5, 1]),  # the next seat's value, turned if it is an opponent
        (0.5, [(0.4 + 0.8) / 2, (0.3 + 0.5) / 2, -(0.6 + 1) / 2, 0.5, 1]),
    ],
)
def test_returns_cross_seats_and_teams(trace, returns):
    found = advantages(GAMES, SEATS, VALUES, REWARDS, trace)
    assert found + VALUES == pytest.approx(returns, abs=1e-6)
    assert REWARDS.tolist() == [1.0, -0.5]


def hands_scoring(*results):
    """Finished hands from (bidder, team 0's points, team 1's points)."""
    hands = np.zeros(len(results), STATE)
    hands["rules"] = Rules()._pack()
    hands["bidder"], hands["points"] = np.array(results)[:, 0], np.array(results)[:, 1:]
    return hands


def at(odds, ours, theirs):
    return odds[ours // 10 + SIZE // 2, theirs // 10 + SIZE // 2]


def test_match_odds_when_every_hand_gives_the_bidders_250():
    """A race of coin tosses: one from home against two wins 3 in 4, and against three 7 in 8."""
    odds = match_odds(hands_scoring((0, 250, 0), (3, 0, 250)))
    found = [at(odds, *score) for score in [(0, 0), (250, 0), (0, 250), (250, -250), (490, 250)]]
    assert found == pytest.approx([0, 0.5, -0.5, 0.75, 0])


def test_match_odds_when_every_contract_fails_by_the_back_door():
    odds = match_odds(hands_scoring((1, 0, -250)))
    assert [at(odds, 0, -250), at(odds, -250, 0)] == pytest.approx([0.5, -0.5])


@pytest.mark.parametrize(
    ("bidder", "scores", "gain"),
    [
        (0, (0, 0), 0.5),
        (1, (0, 0), -0.5),
        (0, (0, 250), 0.5),
        (1, (250, 250), -1),
        (2, (250, 0), 0.5),
    ],
)
def test_a_hand_is_worth_the_change_in_the_odds(bidder, scores, gain):
    hands = finished_hand("7H", 10, bidder, scores=scores)._finished[-1]  # a slam, for 250
    gains = np.empty(1)
    odds_gained(hands, match_odds(hands_scoring((0, 250, 0))), gains)
    assert gains[0] == pytest.approx(gain)


def test_starting_scores_are_those_of_unfinished_matches():
    scores = likely_scores(10_000, np.random.default_rng(0))
    assert np.abs(scores).max() == 490
    assert not (scores % 10).any()
    assert (scores == 0).all(axis=1).mean() == pytest.approx(0.4, abs=0.02)


def labels_of(games, solver_tricks):
    actions = encode("cards", join(game.view()._packed for game in games)).actions
    states, labels = join(game._packed for game in games), np.empty(actions.shape, np.float32)
    label_cards(states, np.arange(len(games)), actions, thread_table(), solver_tricks, labels)
    return [
        {int(action): label for action, label in zip(*row, strict=True) if action != NO_CHOICE}
        for row in zip(actions, labels, strict=True)
    ]


def played_out(game, action, choose):
    """The mover's margin, with 15 points a trick outside misère, over 500."""
    team, finished, game = game.seat % 2, len(game.results), game.copy()
    game.play(action)
    while len(game.results) == finished:
        game.play(choose(game))
    hand = game.results[-1]
    bonus = 0 if "MISERE" in hand.contract else 15 * hand.tricks
    margin = hand.points[team] - hand.points[1 - team]
    return (margin + (bonus if hand.bidder % 2 == team else -bonus)) / 500


def as_rules_does(game, rules=load("rules")):  # noqa: B008
    return rules.choose(game.view())


def perfectly(game):
    tricks, view = solve(game), game.view()
    wants_tricks = (game.seat % 2 == view.bidder % 2) != ("MISERE" in view.contract)
    return (max if wants_tricks else min)(tricks, key=tricks.get)


@pytest.fixture(scope="module")
def positions():
    return [game for game in steered_positions(1, 200) if game.phase != "bid"]


def test_a_label_is_the_result_of_playing_the_card_and_finishing_by_rules(positions):
    assert {game.phase for game in positions} == {"discard", "play"}
    assert any("MISERE" in game.view().contract for game in positions)
    for game, labels in zip(positions, labels_of(positions, 0), strict=True):
        expected = {a: played_out(game, a, as_rules_does) for a in game.legal_actions()}
        assert labels == pytest.approx(expected, abs=1e-6)


def test_near_the_end_the_solver_has_half_the_say(positions):
    changed = 0
    both = labels_of(positions, 0), labels_of(positions, 4)
    for game, plain, solved in zip(positions, *both, strict=True):
        expected = plain
        if len(game.hands[game.seat]) <= 4:
            expected = {a: (plain[a] + played_out(game, a, perfectly)) / 2 for a in plain}
        assert solved == pytest.approx(expected, abs=1e-6)
        changed += solved != plain
    assert changed
