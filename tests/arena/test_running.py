import json
import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import scipy.stats

from env500 import Game
from env500.agents import load, mix
from env500.arena import Interrupted, SequentialTest, compare, round_robin
from env500.game.rules import PRESETS


@pytest.mark.parametrize("agent", ["rules", "random", "bid=signals,play=random"])
def test_an_agent_against_itself_scores_exactly_zero(agent):
    result = compare(agent, agent, deals=300)
    assert (result.points_per_hand, result.ties) == (0, 300)
    assert not result.swings
    assert compare(agent, agent, matches=20).win_rate == 0.5


def test_swapping_the_agents_flips_the_sign():
    one, other = compare("cautious", "rules", deals=500), compare("rules", "cautious", deals=500)
    assert one.points_per_hand == -other.points_per_hand != 0
    assert one.ci95 == (-other.ci95[1], -other.ci95[0])
    assert one.profiles == other.profiles[::-1]


def test_a_sample_is_one_deal_played_both_ways():
    result = compare("aggressive", "rules", deals=300, keep_hands=True)
    hands = result.hands()
    samples = hands.groupby("deal").margin.mean()
    assert (hands.groupby("deal")[["seat_0", "kitty", "dealer"]].nunique() == 1).all(axis=None)
    assert result.points_per_hand == pytest.approx(samples.mean())
    assert result.ci95 == pytest.approx(scipy.stats.ttest_1samp(samples, 0).confidence_interval())
    assert result.ties == (samples == 0).sum()
    assert result.duplicate_saving == pytest.approx(hands.margin.var() / 2 / samples.var())


@pytest.mark.parametrize(("rival", "deals"), [("rules", 3), ("rules", 300), ("cautious", 30)])
def test_an_interval_is_widened_when_few_deals_differ(rival, deals):
    result = compare("rules", rival, deals=deals, keep_hands=True)
    samples = result.hands().groupby("deal").margin.mean()
    expected = scipy.stats.ttest_1samp([*samples, -500, 500], 0).confidence_interval()
    assert result.to_dict()["ci95"] == pytest.approx(list(expected))
    assert round_robin(["rules", rival], deals=deals).ratings[0].ci95[0] <= expected.low


def shared_results(**pool):
    return (
        compare("cautious", "random", deals=5000, seed=3, **pool),
        round_robin(["signals", "rules", "random"], matches=150, **pool),
    )


def test_threads_give_the_same_result():
    alone = shared_results(workers=1)
    with ThreadPoolExecutor(3) as threads:
        assert shared_results(executor=threads) == alone
    assert compare("cautious", "random", deals=5000, seed=4) != alone[0]


@pytest.mark.soak
def test_processes_give_the_same_result():
    alone = shared_results(workers=1)
    assert shared_results(workers=2) == alone
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert shared_results(executor=processes) == alone


def test_first_plays_part_of_a_run_again():
    whole = compare("cautious", "rules", deals=200, keep_hands=True)
    swing = whole.swings[0]
    again = compare("cautious", "rules", first=swing.deal, deals=1)
    assert again.swings == (swing,)
    by_deal = whole.hands().groupby("deal").margin.sum()
    assert [abs(s.points) for s in whole.swings] == by_deal.abs().nlargest(10).tolist()
    assert json.loads(json.dumps(again.to_dict()))["ci95"] == [None, None]


def test_a_swing_replays_through_game():
    for hand in compare("aggressive", "rules", deals=50).swings[0].hands:
        game = Game(deal=hand.deal, max_hands=1)
        for move in hand.history:
            game.play(move.action)
        assert game.results == (hand,)


def test_memory_does_not_grow_with_the_deals():
    def peak(deals):
        tracemalloc.start()
        compare("always_pass", "always_pass", deals=deals, workers=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(80_000) < 1.2 * peak(8000)


def test_matches_are_counted_from_their_last_hands():
    result = compare("cautious", "rules", matches=80, max_hands=4, keep_hands=True)
    hands = result.hands()
    last = hands.groupby(["deal", "a_team"]).last()
    won = ((last.a_score >= 500) | (last.b_score <= -500)).sum()
    lost = ((last.b_score >= 500) | (last.a_score <= -500)).sum()
    assert result.truncated == ((last[["a_score", "b_score"]].abs() < 500).all(axis=1)).sum() > 0
    assert 0 < result.wins <= won
    assert 0 < result.losses <= lost
    assert result.wins + result.losses + result.truncated == 160
    assert result.win_rate == result.wins / 160
    assert result.ci95[0] < result.win_rate < 1 - result.losses / 160 < result.ci95[1]
    assert (hands.groupby(["deal", "hand"]).seat_0.nunique() == 1).all()


def test_endless_throw_ins_are_truncated_and_are_no_draws():
    result = compare("always_pass", "always_pass", matches=5, max_hands=3)
    assert (result.wins, result.losses, result.truncated) == (0, 0, 10)
    assert (result.win_rate, result.ci95) == (0, (0, 1))


def test_partners_and_parts_sit_where_they_should():
    hands = compare("always_pass+rules", "bid=always_pass", deals=100, keep_hands=True).hands()
    played = hands.dropna(subset="bidder")
    assert len(played) > 30
    assert (played.bidder == played.a_team + 2).all()
    hands = compare("play=random", "rules", deals=200, keep_hands=True).hands()
    assert (hands.groupby("deal")[["auction", "discards"]].nunique() == 1).all(axis=None)
    assert hands.margin.mean() < -30


@pytest.mark.parametrize("size", [{"deals": 300}, {"matches": 40}], ids=str)
def test_a_round_robin_is_its_pairs_with_wider_intervals(size):
    tournament = round_robin(["random", "rules", "always_pass"], **size)
    table = tournament.cross_table()
    assert [rating.name for rating in tournament.ratings] == ["rules", "always_pass", "random"]
    for name, rating, (low, high) in tournament.ratings:
        assert rating == pytest.approx(sum(mean for mean, _ in table[name].values()) / 2)
        assert low <= rating <= high
    alone = compare("always_pass", "rules", **size)
    mean, (low, high) = table["always_pass"]["rules"]
    assert mean == (alone.points_per_hand or alone.win_rate)
    assert low <= alone.ci95[0] < alone.ci95[1] < high


def test_a_round_robins_corrections_are_bonferronis():
    tournament = round_robin(["rules", "cautious", "signals", "random"], deals=200, keep_hands=True)
    hands = tournament.hands()
    own = hands[hands.a == "rules"]

    def interval(rows, comparisons):
        test = scipy.stats.ttest_1samp(rows.groupby("deal").margin.mean(), 0)
        return pytest.approx(test.confidence_interval(1 - 0.05 / comparisons))

    assert tournament.results[0].ci95 == interval(own[own.b == "cautious"], 6)
    assert {r.name: r.ci95 for r in tournament.ratings}["rules"] == interval(own, 4)


def test_agents_that_share_a_name_are_numbered():
    def twin(view):
        return view.legal_actions()[0]

    twin.__name__ = "rules (2)"
    table = round_robin(["rules", "rules", twin], deals=2).cross_table()
    assert set(table) == {"rules", "rules (2)", "rules (2) (2)"}


def test_a_sequential_test_stops_where_it_is_settled():
    test = SequentialTest(margin=10)
    result = compare("rules", "always_pass", sequential=test, workers=1)
    assert (result.verdict, result.complete) == ("better", True)
    with ThreadPoolExecutor(2) as threads:
        assert compare("rules", "always_pass", sequential=test, executor=threads) == result
    sooner = compare("rules", "always_pass", sequential=test, deals=result.deals - 1)
    assert sooner.verdict == "undecided"
    fixed = compare("rules", "always_pass", deals=result.deals)
    assert result.ci95[0] < fixed.ci95[0] < fixed.ci95[1] < result.ci95[1]
    assert compare("always_pass", "rules", sequential=True).verdict == "not better"
    assert compare("rules", "rules", sequential=True).verdict == "not better"
    assert compare("rules", "random", sequential=True, matches=5000).verdict == "better"


def test_ctrl_c_keeps_the_deals_so_far():
    def press(done):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        compare("cautious", "rules", deals=10**9, progress=press)
    result = stop.value.result
    assert not result.complete
    assert result.ci95 == compare("cautious", "rules", deals=result.deals).ci95


def test_an_agent_that_cannot_be_pickled_runs_here():
    lock = threading.Lock()

    def locked(view):
        with lock:
            return view.legal_actions()[0]

    with pytest.warns(UserWarning, match="using one core"):
        assert compare(locked, "rules", deals=3, workers=2).deals == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"deals": 0}, "deals must be from 1"),
        ({"deals": 5, "matches": 5}, "not both"),
        ({"deals": []}, "0 were given"),
        ({"deal": 5}, "did you mean 'deals'"),
        ({"time_limit": float("nan")}, "time_limit must be"),
        ({"workers": 0}, "workers must be"),
        ({"executor": 2}, "executor must be"),
        ({"sequential": 1}, "sequential must be"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare("rules", "rules", **settings)


def test_two_bidders_with_one_name_are_kept_apart():
    def bidder(call):
        def choose(view):
            return call if view.contract is None else "PASS"

        return mix(bid=choose)

    spades, hearts = bidder("6S"), bidder("6H")
    result = compare(spades, hearts, deals=4, keep_hands=True)
    found = result.hands().groupby("bid_by").contract.agg(set).to_dict()
    assert found == {spades.name: {"6S"}, f"{spades.name} (2)": {"6H"}}
    assert [profile.name for profile in result.profiles] == [result.a, result.b] == list(found)
    assert hearts.name == spades.name


def test_a_round_robin_takes_its_names_from_a_dict():
    tournament = round_robin({"worst": "random", "best": load("rules")}, deals=50, keep_hands=True)
    assert [rating.name for rating in tournament.ratings] == ["best", "worst"]
    assert set(tournament.hands().bid_by.dropna()) <= {"best", "worst"}
    with pytest.raises(TypeError, match="name must be some text, not 1"):
        round_robin({1: "rules", 2: "random"})


def trained(*rules):
    agent = load("rules")
    agent.trained_on = rules
    return agent


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((), (), "australian"),
        (("american",), (), "american"),
        ((), ("basic",), "basic"),
        (("club", "australian"), (), "australian"),
        (("australian", "club"), ("basic", "club"), "club"),
    ],
)
def test_the_default_rules_are_those_that_the_agents_were_trained_on(a, b, expected):
    assert compare(trained(*a), trained(*b), deals=1).rules == PRESETS[expected]


def test_agents_trained_on_different_rules_need_them_named():
    with pytest.raises(ValueError, match=r"rules on club; rules on basic.*name the rules"):
        compare(trained("club"), trained("basic"), deals=1)
    assert (
        compare(trained("club"), trained("basic"), deals=1, rules="club").rules == PRESETS["club"]
    )
