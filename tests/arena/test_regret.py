import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from env500 import ACTIONS, Scenario, position
from env500.agents import Agent, load, mix
from env500.arena import ArenaError, compare, round_robin
from env500.arena.regret import kind_of
from env500.arena.report import regrets

LAY_DOWN = "JOKER HJ DJ HA HK HQ HT H9 H8 H7"
LAST_TO_CALL = Scenario(holds={3: LAY_DOWN}, calls="P P P")


def calling(call):
    return mix(bid=lambda view: call)


def test_regret_is_the_exact_gain_where_nothing_is_in_doubt():
    result = compare(calling("6H"), calling("10H"), deals=3, scenario=LAST_TO_CALL, regret=3)
    timid, right = (profile.regret for profile in result.profiles)
    # It holds the cards at one table in two, and takes a slam's 250 in place of 500.
    assert (timid.total.mean, timid.by_kind["too low"].mean) == (125, 125)
    assert (timid.hands, timid.calls, right.total.mean, right.examples) == (6, 3, 0, ())
    lapse = timid.examples[0]
    assert (lapse.call, lapse.better, lapse.cost.mean) == ("6H", "10H", 250)
    again = position(lapse.hand, lapse.seat, lapse.dealer, lapse.moves, lapse.scores)
    assert again == position(LAY_DOWN, moves="P P P")


def test_a_lapse_is_looked_up_under_the_rules_that_it_was_made_under():
    played = {"scenario": LAST_TO_CALL, "rules": "club", "workers": 1}
    result = compare(calling("6H"), calling("10H"), deals=1, regret=1, **played)
    (lapse,) = result.profiles[0].regret.examples
    again = position(lapse.hand, lapse.seat, lapse.dealer, lapse.moves, lapse.scores, lapse.rules)
    assert again == position(LAY_DOWN, moves="P P P", rules="club")


@pytest.mark.parametrize(("judge", "name"), [(None, "rules"), ("cautious", "cautious")])
def test_it_says_who_bid_for_an_agent_that_is_too_slow(judge, name):
    played = {"scenario": LAST_TO_CALL, "judge": judge, "workers": 1}
    result = compare(calling("6H"), "signals", deals=1, regret=1, **played)
    assert [each["regret"]["stand_in"] for each in result.to_dict()["profiles"]] == [name, None]
    said = regrets(result)[0].title.splitlines()[1:]
    assert said == [f"On the sampled deals, {name} bid in place of {result.a}"]


def test_noise_in_the_best_call_is_not_counted(monkeypatch):
    rng = np.random.default_rng(0)

    def pure_luck(view, deals, plans, player):
        return rng.normal(0, 3000, (3, len(plans), len(deals)))

    def any_deals(view, count, key, agent):
        return view.states.repeat(count)

    for module in ("lookahead.race", "arena.regret"):
        monkeypatch.setattr(f"env500.{module}.results", pure_luck)
    monkeypatch.setattr("env500.arena.regret.quick_deals", any_deals)
    regret = compare("rules", "rules", deals=15, regret=15, workers=1).profiles[0].regret
    assert len(regret.examples) == 5
    assert regret.total.ci95[0] < 0 < regret.total.ci95[1]


@pytest.mark.soak
def test_bad_bidders_are_charged_for_their_own_kind_of_fault():
    field = round_robin(["always_pass", "bid=random", "rules"], deals=8, regret=8, workers=1)
    silent, wild, sound = (
        next(p.regret for p in field.profiles if name in p.name)
        for name in ("pass", "random", "rules")
    )
    assert silent.by_kind["too high"].mean == 0 < silent.by_kind["too low"].mean
    assert wild.by_kind["too high"].mean > wild.total.mean / 2
    assert wild.total.ci95[0] > sound.total.ci95[1]


@pytest.mark.parametrize(
    ("moves", "call", "better", "made", "kind"),
    [
        ("", "8H", "7H", 0.9, "too high"),
        ("", "6H", "PASS", 0.9, "too high"),
        ("7S", "OPEN_MISERE", "MISERE", 0.9, "too high"),
        ("", "7NT", "8NT", 0.9, "too low"),
        ("7S", "PASS", "7H", 0.6, "too low"),
        ("7S P", "PASS", "7H", 0.2, "too low"),
        ("7S", "PASS", "7H", 0.2, "missed sacrifice"),
        ("7S", "7NT", "MISERE", 0.9, "wrong strain"),
    ],
)
def test_kinds(moves, call, better, made, kind):
    view = position(LAY_DOWN, moves=moves)
    assert kind_of(view, ACTIONS.index(call), ACTIONS.index(better), made) == kind


@pytest.mark.parametrize(
    "played",
    [{"deals": 2}, pytest.param({"matches": 1, "rules": "american"}, marks=pytest.mark.soak)],
)
def test_it_does_not_depend_on_who_works_it_out(played):
    with ThreadPoolExecutor(2) as executor:
        shared = compare("cautious", "rules", regret=2, executor=executor, **played)
    assert shared == compare("cautious", "rules", regret=2, workers=1, **played)
    assert shared.profiles[0].regret.calls > 0


def test_a_failure_on_an_imagined_deal_keeps_the_result():
    class Small(Agent):
        def act(self, views):
            assert len(views) < 20, "too many"
            return load("rules").act(views)

    with pytest.raises(ArenaError, match=r"imagined for its regret, agent Small failed") as caught:
        compare(Small(), "rules", deals=2, regret=2, workers=1)
    assert caught.value.result.deals == 2


@pytest.mark.soak
def test_the_report_leads_with_it(cli, tmp_path):
    page = tmp_path / "report.html"
    asked = ("arena", "always_pass", "rules", "--deals", 4, "--workers", 1)
    out = cli(*asked, "--why", "--report", page)[1]
    assert out.index("Regret") < out.index("Costliest calls") < out.index("Bidding habits")
    html = page.read_text()
    assert html.index("<h2>Regret") < html.index("Costliest") < html.index("<h2>The result")
    found = json.loads(cli(*asked, "--regret", 3, "--json")[1])["profiles"][0]["regret"]
    assert (found["hands"], set(found["total"])) == (6, {"mean", "ci95"})
