"""What critics and teachers may see: match odds, playouts and outcome tables."""

import dataclasses
import pickle

import numpy as np
import pytest

import env500
from env500 import Collector, Hands, MatchOdds, OutcomeTable, solve
from env500.agents import load
from env500.game.rules import as_rules
from env500.game.view import join
from env500.lookahead.odds import odds_from
from env500.lookahead.positions import positions_of
from tests.helpers import steered_positions


def hands_scoring(*results, before=(0, 0), winner=-1):
    """Finished hands from (bidder, team 0's points, team 1's points)."""
    bidder, points, blank = (
        np.array(results)[:, 0],
        np.array(results)[:, 1:],
        np.zeros(len(results)),
    )
    winners = np.full(len(results), winner)
    return Hands(blank, blank, bidder, blank, points, points + before, winners, env500.Rules())


def at(odds, ours, theirs):
    return odds.table[ours // 10 + 49, theirs // 10 + 49]


def test_match_odds_when_every_hand_gives_the_bidders_250():
    """A race of coin tosses: one from home against two wins 3 in 4, and against three 7 in 8."""
    odds = MatchOdds.of(hands_scoring((0, 250, 0), (3, 0, 250)))
    found = [at(odds, *score) for score in [(0, 0), (250, 0), (0, 250), (250, -250), (490, 250)]]
    assert found == pytest.approx([0, 0.5, -0.5, 0.75, 0])


def test_match_odds_when_every_contract_fails_by_the_back_door():
    odds = MatchOdds.of(hands_scoring((1, 0, -250)))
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
    won = bidder % 2 if scores[bidder % 2] == 250 else -1
    hands = hands_scoring((bidder, *np.roll([250, 0], bidder)), before=scores, winner=won)
    assert MatchOdds.of(hands_scoring((0, 250, 0))).gains(hands)[0] == pytest.approx([gain, -gain])


def test_match_odds_follow_the_rules_that_the_hands_were_played_under():
    hands = Collector(300, 0, rules="club").collect(load("rules")).hands
    odds, as_default = MatchOdds.of(hands), dataclasses.replace(hands, rules=env500.Rules())
    assert odds.rules == hands.rules == as_rules("club")
    np.testing.assert_equal(odds.table, odds_from(hands.points, hands.bidder, as_rules("club")))
    # Under club rules a side on 480 cannot creep home on its defenders' tricks.
    assert at(odds, 480, 300) < at(MatchOdds.of(as_default), 480, 300) - 0.05
    with pytest.raises(ValueError, match=r"played under 'club', so .* odds for 'australian'"):
        MatchOdds.of(hands, "australian")
    with pytest.raises(ValueError, match=r"played under 'australian', so .* odds for 'club'"):
        odds.gains(as_default)


def test_hands_that_do_not_say_their_rules_get_no_default():
    hands = dataclasses.replace(hands_scoring((0, 250, 0)), rules=None)
    with pytest.raises(ValueError, match="do not say what rules"):
        MatchOdds.of(hands)
    with pytest.raises(ValueError, match="played by 2 sides"):
        MatchOdds.of(hands, "american")
    assert at(MatchOdds.of(hands, "basic"), 250, 0) == pytest.approx(0.5)


def test_positions_read_slots_in_the_encoding_of_their_collector():
    rollout = Collector(20, 0, encoding="cards").collect(load("rules"))
    positions = pickle.loads(pickle.dumps(rollout.positions[:]))
    hands = positions.finish(rollout.action)
    np.testing.assert_equal(hands.points, rollout.hands.points[rollout.hand])
    labels = positions.playouts()
    assert labels[np.arange(len(rollout)), rollout.action] == pytest.approx(rollout.margin)
    np.testing.assert_equal(positions.hidden(), positions.hidden("cards"))
    with pytest.raises(ValueError, match="do not say which encoding"):
        positions_of(positions.states, positions.rules, None).finish(rollout.action)


def test_starting_scores_are_those_of_unfinished_matches():
    scores = MatchOdds.likely_scores(10_000, np.random.default_rng(0))
    assert np.abs(scores).max() == 490
    assert not (scores % 10).any()
    assert (scores == 0).all(axis=1).mean() == pytest.approx(0.4, abs=0.02)


def labels_of(games, solver_tricks, player="rules"):
    positions = positions_of(
        join(game.states for game in games), env500.Rules(), env500.encodings.get("roles")
    )
    labels = positions.playouts("roles", player, trick_bonus=15, solver_tricks=solver_tricks)
    return [
        {int(action): label for action, label in zip(*row, strict=True) if action >= 0}
        for row in zip(positions.views().encode("roles").actions, labels, strict=True)
    ]


def played_out(game, action, choose):
    """The mover's margin, with 15 points a trick outside misère, over 500."""
    team, finished, game = game.seat % 2, len(game.results), game.copy()
    game.play(action)
    while len(game.results) == finished:
        game.play(choose(game))
    hand = game.results[-1]
    if hand.contract is None:
        return 0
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


def test_any_agent_plays_out_any_move_even_a_call():
    def lowest(view):
        return view.legal_actions()[0]

    games = steered_positions(2, 25)
    assert any(game.phase == "bid" for game in games)
    for game, labels in zip(games, labels_of(games, 0, lowest), strict=True):
        assert labels == pytest.approx({a: played_out(game, a, lowest) for a in labels}, abs=1e-6)


def test_playing_out_the_positions_of_rules_gives_the_results_that_it_got():
    rollout = Collector(50, 0).collect(load("rules"))
    assert rollout.positions.played_out() == pytest.approx(rollout.margin)
    labels = rollout.positions.playouts(threads=2)
    assert labels[np.arange(len(rollout)), rollout.action] == pytest.approx(rollout.margin)


def test_outcomes_are_the_same_looked_up_or_played_and_start_from_the_actor():
    table = OutcomeTable.compute(5, workers=1)
    rollout = Collector(20, 0, outcomes=table).collect(load("rules"))
    found = rollout.positions.outcomes(table)
    np.testing.assert_equal(rollout.positions.outcomes(), found)
    deals = [table.deal(row).hands for row in range(5)]
    for at, view in enumerate(rollout.positions.views()):
        ((row, seat),) = [p for p in np.ndindex(5, 4) if set(deals[p[0]][p[1]]) == set(view.hand)]
        np.testing.assert_equal(found[at], np.roll(table.tricks[row], -seat, axis=0))
    with pytest.raises(ValueError, match="not dealt from this table"):
        rollout.positions.outcomes(OutcomeTable.compute(5, seed=1, workers=1))
