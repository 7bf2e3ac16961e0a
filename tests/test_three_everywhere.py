"""The game for three, through each door beyond the engine."""

import json
import pickle

import gymnasium
import numpy as np
import pytest

import env500
from env500 import ACTIONS, BatchEnv, Collector, Game, OutcomeTable, Rules, Views, records
from env500.agents import load
from env500.agents.outside.program import Requests
from env500.arena import compare, read_deals, round_robin
from env500.game.rules import has_newer_options
from tests.helpers import FOR_THREE, deal_for_three, make_deal, steered_moves, steered_positions

BIDDERS = ["rules", "cautious", "aggressive", "point_count", "losing_tricks", "signals"]


def finished(rules, seed, **arguments):
    game = Game(rules, seed, **{"max_hands": 3} | arguments)
    list(steered_moves(game, seed))
    return game


@pytest.mark.parametrize("reward", ["win", "margin", "points"])
def test_a_batch_pays_each_seat_as_the_rules_say(reward):
    batch, agent, paid = BatchEnv(64, 0, rules="american", reward=reward), load("rules"), 0
    batch.reset()
    for _ in range(200):
        views = batch.views()
        chosen = views.encode("roles").actions == agent.act(views)[:, None]
        step = batch.step(chosen.argmax(axis=1))
        hands = batch.ended_hands()
        others = (hands.points.sum(axis=1, keepdims=True) - hands.points) / 2
        winner = hands.winner[:, None]
        expected = {
            "win": np.where(winner == np.arange(3), 1, -0.5) * (winner >= 0),
            "margin": (hands.points - others) / 500,
            "points": hands.points,
        }
        np.testing.assert_allclose(step.rewards[hands.row], expected[reward], atol=1e-6)
        paid += np.count_nonzero(step.rewards)
    assert paid > 30


def test_one_seat_plays_a_match_against_two():
    env = gymnasium.make("env500/FiveHundred-v1", rules="american", seat=2)
    _, info = env.reset(seed=1, options={"scores": (400, 400, 0)})
    ended = False
    while not ended:
        _, reward, ended, _, info = env.step(info["action_mask"].argmax())
    assert reward == -0.5


def test_the_collector_gives_each_of_three_seats_its_own_margin():
    rollout = Collector(64, 0, rules="american").collect(load("rules"))
    points = rollout.hands.points[rollout.hand]
    own = points[np.arange(len(points)), rollout.seat]
    np.testing.assert_allclose(rollout.margin, (own - (points.sum(1) - own) / 2) / 500, atol=1e-6)
    assert set(rollout.seat) == {0, 1, 2}


def test_an_outcome_table_scores_auctions_as_play_does(tmp_path):
    OutcomeTable.compute(40, rules="american", workers=1).save(tmp_path / "t.safetensors")
    table, agent = OutcomeTable.load(tmp_path / "t.safetensors"), load("rules")
    env = env500.env(rules="american", episode="hand", outcomes=table)
    for seed in range(30):
        env.reset(seed=seed)
        played = Game("american", deal=env.unwrapped.game.deal, max_hands=1)
        while not played.results:
            action = agent.choose(played.view())
            if played.phase == "bid":
                env.step(ACTIONS[action])
            played.play(action)
        assert env.unwrapped.game.results[0].points == played.results[0].points


def test_records_and_pickles_come_back_the_same():
    for seed, rules in enumerate([*FOR_THREE[::8], "club"]):
        game = finished(rules, seed)
        text = records.dumps(game)
        assert text.startswith(f"env500 record {2 + has_newer_options(game.rules)}")
        for twin in (records.loads(text), pickle.loads(pickle.dumps(game))):
            assert (twin.results, twin.winner, twin.rules) == (
                game.results,
                game.winner,
                game.rules,
            )


def test_the_protocol_speaks_in_threes():
    game = Game("american", 0, scores=(10, 20, 30))
    request = json.loads(Requests(Views([game.view()])).line(0, 1, None))
    assert Rules(**request["rules"]) == game.rules
    assert [len(request["view"][name]) for name in ("tricks_won", "voids")] == [3, 3]
    assert request["view"]["scores"] == [10, 20, 30]


@pytest.mark.parametrize("name", [*BIDDERS, "random", "always_pass", "simulate:4", "search:1"])
def test_an_agent_plays_legally_under_any_rules_for_three(name):
    games = steered_positions(5, 150, players=3)
    actions = load(name).act(Views(game.view() for game in games))
    assert all(action in game.legal_actions() for game, action in zip(games, actions, strict=True))


@pytest.mark.parametrize("rules", ["american", "players=3"])
def test_rules_is_level_with_itself_and_bids_soundly(rules):
    result = compare("rules", "rules", deals=3000, rules=rules, workers=1)
    profile = result.profiles[0]
    assert (result.points_per_hand, result.ties) == (0, 3000)
    assert 0.6 < profile.make_rate < 0.75
    for strain in ("S", "C", "D", "H", "NT", "MISERE"):
        assert profile.by_strain[strain].hands > 30


@pytest.mark.parametrize("rival", ["cautious", "aggressive"])
@pytest.mark.parametrize("rules", ["american", "one_round=yes"])
def test_rules_beats_its_variants(rules, rival):
    assert compare("rules", rival, deals=30_000, rules=rules, workers=1).ci95[0] > 0


def test_a_sample_is_the_mean_over_three_seats():
    deal, seated, margins = deal_for_three(seed=4), (load("aggressive"), load("always_pass")), []
    for seat in range(3):
        game = Game("american", deal=deal, max_hands=1)
        while not game.results:
            game.play(seated[game.seat != seat].choose(game.view()))
        points = game.results[0].points
        margins.append(points[seat] - (sum(points) - points[seat]) / 2)
    result = compare(*seated, deals=[deal], rules="american")
    assert result.points_per_hand == pytest.approx(np.mean(margins))
    assert any(margins)


def test_par_for_matches_is_a_third():
    result = compare("rules", "rules", matches=50, rules="american", workers=1)
    assert result.win_rate == pytest.approx(1 / 3)
    assert "a third" in result._repr_html_()


def test_a_round_robin_plays_each_pair_both_ways():
    names = ["rules", "cautious", "always_pass"]
    table = round_robin(names, deals=300, rules="american", workers=1).cross_table()
    alone = compare("always_pass", "rules", deals=300, rules="american", workers=1)
    assert table["always_pass"]["rules"][0] == alone.points_per_hand


def test_the_arenas_files_hold_three_hands_and_can_be_played_again(cli, tmp_path):
    hands, report = tmp_path / "hands.csv", tmp_path / "report.html"
    common = ("arena", "cautious", "rules", "--rules", "american")
    status, out, _ = cli(*common, "--deals", 40, "--why", "--hands", hands, "--report", report)
    assert status == 0
    assert [len(deal.hands) for deal in read_deals(hands)] == [3] * 40
    assert cli(*common, "--deal-file", hands)[1].splitlines()[1] == out.splitlines()[1]
    assert "two of" in report.read_text()


def test_a_terminal_match_is_saved_resumed_and_replayed(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def typing(moves):
        left = iter(range(moves))

        def answer(_):
            if next(left, None) is None:
                raise EOFError
            return ACTIONS[load("rules").choose(records.load("match-1.txt").view())]

        monkeypatch.setattr("builtins.input", answer)

    typing(8)
    assert cli("play", "--rules", "american", "--opponents", "rules", "--seed", 1)[0] == 0
    assert records.load("match-1.txt").winner is None
    typing(10_000)
    out = cli("play", "--resume", "match-1.txt", "--opponents", "rules")[1]
    winner = records.load("match-1.txt").winner
    assert ("You have won.", "Left has won.", "Right has won.")[winner] in out
    assert cli("replay", "match-1.txt", "--no-browser")[0] == 0
    assert cli("solve", "match-1.txt")[0] == 0


MISMATCHES = {
    "4 hands": lambda: Game("american", deal=make_deal()),
    "3 hands": lambda: compare("rules", "rules", deals=[deal_for_three()]),
    "S5": lambda: env500.Deal(make_deal("S5").hands[:3], "JOKER HJ DJ", 0),
    "3 players, scores must": lambda: Game("american", scores=(0, 0)),
    "nobody has a partner": lambda: compare("rules+cautious", "rules", rules="american"),
    "has a partner": lambda: gymnasium.make(
        "env500/FiveHundred-v1", rules="american", partner="cautious"
    ),
    "neural-1.*four": lambda: compare("neural-1", "rules", rules="american"),
    "four players": lambda: env500.env(rules="american", encoding="cards"),
    "table.*players": lambda: BatchEnv(1, rules="american", outcomes=OutcomeTable.compute(2)),
    "0 to 2": lambda: Game("american").view(3),
    "are for 3 players": lambda: records.loads(
        "env500 record 2\nRules: american\nHand 1\nDealer: 0\nSeat 3: SA\nEnd"
    ),
}


@pytest.mark.parametrize("message", MISMATCHES)
def test_a_mismatch_is_named(message):
    with pytest.raises((ValueError, env500.agents.AgentError), match=message):
        MISMATCHES[message]()
