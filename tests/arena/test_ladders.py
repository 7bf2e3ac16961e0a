import json
import shlex

import pytest
import scipy.stats

from env500.arena import compare, ladder

SMALL = {"deals": 30, "matches": 3, "workers": 1}


def test_version_1_is_these_opponents_on_these_deals():
    found = ladder("cautious", ["club", "american"], **SMALL)
    field = ["always_pass", "cautious", "aggressive", "point_count", "losing_tricks"]
    assert [(rung.rules, rung.opponent) for rung in found.rungs] == [
        *(("club", name) for name in [*field, "signals", "rules", "neural-1"]),
        *(("american", name) for name in [*field, "rules"]),
    ]
    rung, settings = found.rungs[6], {"rules": "club", "seed": 500_206, "workers": 1}
    hands = compare("cautious", "rules", deals=30, keep_hands=True, **settings).hands()
    students = scipy.stats.ttest_1samp(hands.groupby("deal").margin.mean(), 0)
    assert rung.points_ci95 == pytest.approx(students.confidence_interval())
    assert rung.win_ci95 == compare("cautious", "rules", matches=3, **settings).ci95
    assert (found.version, found.rungs[1].points_ci95) == (1, (0, 0))
    assert found.worst.points_per_hand == min(rung.points_per_hand for rung in found.rungs)


def test_a_rating_is_the_mean_of_independent_rungs():
    found = ladder("rules", "American", **SMALL)
    mean, (_, high) = found.ratings["american"]
    reaches = [rung.points_ci95[1] - rung.points_per_hand for rung in found.rungs]
    assert mean == pytest.approx(sum(rung.points_per_hand for rung in found.rungs) / 6)
    assert (6 * (high - mean)) ** 2 == pytest.approx(sum(reach**2 for reach in reaches))


def test_an_agent_for_four_skips_the_game_for_three_unless_it_is_asked_for(monkeypatch):
    monkeypatch.setattr("env500.arena.ladders._OPPONENTS", ("rules",))
    assert [*ladder("bid=neural-1", deals=2, matches=2).ratings] == ["australian", "basic", "club"]
    with pytest.raises(ValueError, match=r"neural-1.*four"):
        ladder("neural-1", ["basic", "american"], progress=pytest.fail)
    with pytest.raises(ValueError, match="unknown preset 'basic,slam=yes'"):
        ladder("rules", "basic,slam=yes")


def test_the_command_prints_tables_or_json_and_no_warning(cli, recwarn, monkeypatch):
    monkeypatch.setattr("env500.arena.ladders._OPPONENTS", ("cautious", "neural-1"))
    command = ("ladder", "rules", "--rules", "basic", "--deals", 30, "--matches", 3, "--workers", 1)
    found = ladder("rules", "basic", **SMALL)
    assert f"worst pairing is {found.worst.opponent} under basic" in cli(*command)[1]
    assert json.loads(cli(*command, "--json")[1]) == json.loads(json.dumps(found.to_dict()))
    assert not recwarn


def test_a_failure_keeps_the_finished_rungs_and_says_how_to_repeat_it(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("env500.arena.ladders._OPPONENTS", ("always_pass",))
    bot = tmp_path / "bot.py"
    bot.write_text(
        "def choose(view):\n    assert view.rules.slam\n    return view.legal_actions()[0]"
    )
    status, out, err = cli("ladder", bot, "--deals", 2, "--matches", 2, "--workers", 1)
    assert (status, "AssertionError" in err, "Ratings" in out) == (1, True, False)
    assert "Under australian" in err
    assert "bot.py against always_pass, under basic" in err
    command = shlex.split(err.splitlines()[-1].removeprefix("To repeat it: env500"))
    assert cli(*command) == (1, "", err[err.index("env500: agent") :])


def test_version_2_adds_a_rung_to_those_of_version_1():
    first, second = (ladder("rules", "basic", version=n, deals=4, matches=2) for n in (1, 2))
    assert second.rungs[:-1] == first.rungs
    assert (second.version, second.rungs[-1].opponent) == (2, "neural-2")
