import numpy as np
import pytest

from env500.agents import PolicyAgent, load, mix, optimist
from env500.arena import compare, ladder, round_robin
from env500.arena.report import headline


def passes_a_little_more(observation, action_mask):
    logits = np.zeros(action_mask.shape)
    logits[:, 0] = 0.5
    return logits


SHY = mix(bid=PolicyAgent(passes_a_little_more, name="shy"))


def run(a, b="rules", deals=300, **settings):
    return compare(a, b, deals=deals, workers=1, **settings)


def test_a_greedy_network_that_never_bids_is_pointed_to_its_temperature(tmp_path):
    result = run(SHY)
    (warning,) = result.warnings
    assert warning.startswith("bid=shy never bid in 600 hands")
    assert "@1" in warning
    assert warning in repr(result)
    assert warning in headline(result)[-1]
    assert result.to_dict()["warnings"] == [warning]
    result.save_report(tmp_path / "report.html")
    assert 'class="warning">Warning: bid=shy never bid' in (tmp_path / "report.html").read_text()
    assert run(load(SHY, temperature=1)).warnings == ()


@pytest.mark.parametrize(("rules", "hands"), [("australian", 600), ("american", 1800)])
def test_an_agent_with_no_network_gets_no_hint(rules, hands):
    found = run("aggressive", "always_pass", rules=rules).warnings
    assert found == (f"always_pass never bid in {hands:,} hands",)


def test_agents_that_throw_in_most_hands_are_named():
    result = run(optimist(-3.2), optimist(-3.3))
    rate = result.profiles[0].throw_in_rate
    assert result.warnings == tuple(
        f"{name} threw in {rate:.0%} of its hands" for name in (result.a, result.b)
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"a": "always_pass", "b": "always_pass", "deals": 20},
        {"a": "cautious", "b": "random"},
        {"a": "neural", "b": "cautious"},
        {"a": "cautious", "scenario": "calls=10NT"},
    ],
    ids=["too few deals", "outbid", "ordinary", "no chance to bid"],
)
def test_there_is_no_warning_without_cause(settings):
    assert run(**settings).warnings == ()


def test_a_scenarios_bid_is_not_the_agents_own():
    result = run("always_pass", "aggressive", None, matches=200, scenario="calls=6S")
    assert result.warnings[0].startswith("always_pass never bid")


def test_a_round_robin_and_the_ladder_judge_by_all_of_an_agents_hands():
    field = round_robin([SHY, "rules", "aggressive"], deals=100, workers=1)
    assert [warning.split(".")[0] for warning in field.warnings] == [
        "bid=shy never bid in 400 hands"
    ]
    assert field.warnings[0] in repr(field)
    climbed = ladder("always_pass", "basic", deals=30, matches=2, workers=1)
    assert climbed.warnings == ("Under basic, always_pass never bid in 480 hands",)
    assert ladder("cautious", "basic", deals=60, matches=2, workers=1).warnings == ()


def test_inkles_excuse_more_throw_ins():
    result = compare("cautious", "cautious", rules="american, inkles=yes", deals=2000, workers=1)
    assert result.profiles[0].throw_in_rate > 0.5
    assert result.warnings == ()
