import json
import random

import numpy as np
import pytest

from env500 import ACTIONS, Game, advise, position
from env500.agents import AgentError, load, mix
from env500.lookahead.trials import MATCH, POINTS, results, standard_errors
from env500.search.beliefs import uniform
from tests.helpers import mixed_positions, play, redeal_unseen

HAND = "JOKER HJ HA H9 H7 SA S6 CK C5 D4"
LAY_DOWN = "JOKER HJ DJ HA HK HQ HT H9 H8 H7"
RULES = load("rules")


def test_a_lay_down_is_bid_to_ten_for_exactly_its_value():
    advice = advise(position(LAY_DOWN, moves="P P P"), "rules", samples=256)
    best = advice[0]
    assert (best.action, best.points) == ("10H", 500)
    assert 495 < best.ci95[0] < 500  # 256 deals cannot prove that nothing goes wrong
    assert (best.make_chance, best.win_chance, advice.is_clear) == (1, 1, True)


def test_calls_that_all_win_the_match_cannot_be_told_apart():
    view = position(LAY_DOWN, moves="P P P", scores=(100, 400))
    advice = advise(view, "rules", samples=256, goal="match")
    assert advice[0].action.endswith("H")
    assert advice[0].win_chance == advice[1].win_chance == 1
    assert not advice.is_clear
    assert "cannot be told apart" in str(advice)


def test_the_close_calls_get_the_deals_and_the_best_comes_first():
    view = position(HAND, moves="6S 6H 7C")
    advice = advise(view, "rules", samples=2048)
    assert advice[0].deals == advice[1].deals == 2048
    assert max(choice.deals for choice in advice.rejected[-5:]) <= 128
    assert len(advice) + len(advice.rejected) == len(view.legal_actions())
    assert advice[0].points > max(choice.points for choice in advice.rejected)
    assert advice == advise(view, "rules", samples=2048) != advise(view, "rules", 1, samples=2048)


@pytest.mark.soak
def test_intervals_cover_the_long_run_value():
    view = position(HAND, moves="6S")
    truth = advise(view, seed=10**6, samples=40_000)
    values = {choice.action: choice.points for choice in (*truth, *truth.rejected)}
    bests = [advise(view, seed=seed, samples=512)[0] for seed in range(40)]
    assert sum(best.ci95[0] < values[best.action] < best.ci95[1] for best in bests) >= 35


def test_populations_that_disagree_widen_an_interval():
    noise = np.random.default_rng(0).normal(size=(100, 4))
    assert standard_errors(noise.ravel(), 4) < 3
    assert standard_errors((noise + np.array([0, 0, 0, 2])).ravel(), 4) > 20


def test_shared_playouts_give_what_real_play_does():
    for rules in ("australian", "club", "american"):
        view = Game(rules, seed=4).view()
        deals, plans = uniform(view.states, 6, 0), [(call,) for call in view.legal_actions()]
        shared = results(view, deals, plans, RULES)
        one_by_one = results(view, deals, plans, load(RULES.choose))
        assert np.array_equal(shared[POINTS], one_by_one[POINTS])
        assert np.array_equal(shared[MATCH], one_by_one[MATCH])


@pytest.mark.parametrize("count", [4, pytest.param(10, marks=pytest.mark.soak)])
def test_every_choice_can_be_played_and_hidden_cards_change_nothing(count):
    rng, phases = random.Random(0), set()
    for game in [*mixed_positions(3, count, every=6), Game(seed=0), play(Game(seed=0), "7H P P P")]:
        advice = advise(game.view(), samples=32, seed=0)
        twin = redeal_unseen(game, game.seat, rng)
        assert advise(twin.view(), samples=32, seed=0) == advice
        phases.add(game.phase)
        for choice in advice:
            trial = game.copy()
            for move in choice.moves:
                trial.play(move)
            assert game.phase != "discard" or trial.phase == "play"
            assert 0 <= choice.make_chance <= 1
        assert advice.rules == game.rules
    assert phases == {"bid", "discard", "play"}


def test_discards_keep_the_trumps_and_the_ace():
    view = position("JOKER SA CT C9 D9 D4 HJ HT H9 H7", moves="8H P P P", kitty="DQ DT D6")
    thrown = advise(view, samples=1024)[0].moves
    assert len(thrown) == 3
    assert not {"JOKER", "SA", "HJ", "HT", "H9", "H7"} & set(thrown)


def test_a_function_will_do_as_the_model_and_its_failure_is_named():
    def passer(view):
        return "PASS" if view.phase == "bid" else ACTIONS[view.legal_actions()[0]]

    advice = advise(position(LAY_DOWN), model=passer, samples=32)
    assert (advice.model, advice[0].action[-1]) == ("passer", "H")
    with pytest.raises(AgentError, match=r"agent <lambda> failed: .*not a call"):
        advise(position(HAND, moves="6S"), model=lambda view: "what", samples=32)


def test_the_table_has_a_line_for_each_choice():
    advice = advise(position(LAY_DOWN, moves="P P P"), "rules", samples=256)
    assert advice.table(str.lower).splitlines()[:2] == [
        "     points  95% interval  makes  wins match  behind the first",
        "10h    +500  [+499, +501]   100%      100.0%",
    ]


@pytest.mark.parametrize(
    ("hand", "moves", "sound"),
    [
        ("SK SQ CK CT C9 C6 C5 DJ D6 HQ", "", {"6C", "7C", "PASS"}),
        ("SQ C9 DT D9 D4 HK HQ HT H7 H6", "6C", {"6H", "7H"}),
        ("SJ ST S7 DA D8 D4 HQ H9 H8 H4", "P 6D", {"PASS"}),
    ],
)
def test_it_advises_no_call_that_would_only_mislead_the_model(hand, moves, sound):
    assert advise(position(hand, moves=moves))[0].action in sound


def test_among_choices_that_cannot_be_told_apart_the_advisers_own_comes_first():
    view = position(LAY_DOWN, moves="P P P", scores=(0, 400))
    for call in ("6H", "8H"):  # each wins the match
        adviser = mix(bid=lambda view, call=call: call)
        advice = advise(view, "rules", samples=64, goal="match", adviser=adviser)
        assert (advice[0].action, advice.is_clear) == (call, False)


def test_an_adviser_that_searches_is_asked_once():
    asked = []

    def changeable(view):
        asked.append(view)
        return ("6H", "8H")[len(asked) > 1]

    view = position(LAY_DOWN, moves="P P P", scores=(0, 400))
    assert advise(view, "rules", samples=64, goal="match", adviser=changeable)[0].action == "6H"
    assert asked == [view]


def test_it_leaves_the_adviser_when_the_evidence_is_clear():
    advice = advise(position(LAY_DOWN, moves="P P P"), "rules", samples=64, adviser="always_pass")
    assert (advice[0].action, advice.adviser, advice.model) == ("10H", "always_pass", "rules")
    assert "PASS" in [choice.action for choice in advice]


def test_another_seats_turn_is_refused():
    with pytest.raises(ValueError, match="turn of seat 1, not of seat 3"):
        advise(position(HAND, seat=3, moves="6S"))


def test_the_command_prints_advice_beliefs_and_json(cli):
    asked = ["advise", "♥ A J 9 7", "♠A6", "♣K5", "♦4", "joker", "--moves", "6s, 6h, 10c"]
    asked += ["--scores", "450-300", "--samples", 256]
    status, out, _ = cli(*asked, "--beliefs")
    assert status == 0
    assert "would seldom make the 10C of seat 2" in out
    assert "partner" in out
    found = json.loads(cli(*asked, "--json")[1])
    expected = advise(position(HAND, moves="6S 6H 10C", scores=(450, 300)), seed=0, samples=256)
    assert (found["version"], found["choices"][0]["points"]) == (1, expected[0].points)
    status, _, error = cli("advise", HAND, "--moves", "7H 6S")
    assert (status, "move 2" in error) == (1, True)
