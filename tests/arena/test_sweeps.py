import pytest

from env500.agents import load, optimist
from env500.arena import compare, sweep

QUICK = {"deals": 600, "workers": 1}


def test_a_grid_is_played_on_common_deals_and_its_winner_on_fresh_ones():
    found = sweep(optimist, grid={"tricks": [-3, 0.2, 3]}, **QUICK)
    table = found.table
    each = [compare(optimist(tricks), "rules", **QUICK).points_per_hand for tricks in table.tricks]
    assert table.points_per_hand.tolist() == each
    assert table.behind.tolist() == pytest.approx([each[1] - points for points in each])
    assert table.best.tolist() == table.fresh.notna().tolist() == [False, True, False]
    assert (found.best["tricks"], found.edges) == (0.2, [])
    assert found.confirmed == compare(optimist(0.2), "rules", first=600, **QUICK)
    assert table.fresh[1] == found.confirmed.points_per_hand != each[1]
    assert found.plot().axes[0].get_xlabel() == "tricks"


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
def test_each_condition_has_its_own_winner():
    conditions = {"scenarios": [None, "scores=400,0"], "rules": ["basic", "club"]}
    table = sweep(optimist, grid={"tricks": [0, 3]}, matches=40, workers=1, **conditions).table
    assert table.groupby(["rules", "scenario"]).best.sum().tolist() == [1] * 4
    assert table[table.best].win_rate.tolist() == [0.5] * 4


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
def test_a_run_that_never_differed_from_the_winner_may_still_trail_it():
    table = sweep(optimist, grid={"tricks": [0, 1e-9]}, deals=100, workers=1).table
    assert table.behind.tolist() == [0, 0]
    assert table.behind_high.tolist() == pytest.approx([0, 13.82], abs=0.01)


def test_an_agent_is_compared_over_rule_sets():
    found = sweep("cautious", rules=["basic", "american"], **QUICK)
    expected = compare("cautious", "rules", rules="american", **QUICK)
    assert found.table.points_per_hand[1] == expected.points_per_hand
    assert found.table.best.sum() == 1
    assert len(found.plot().axes[0].get_yticks()) == 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"grid": {"tricks": []}}, "from 1 to"),
        ({"grid": {"low": [1]}}, "cannot be called 'low'"),
        ({"grid": {"tricks": range(200), "misere": range(200)}}, "the number of runs"),
        ({"grid": {}, "scenarios": [None, "dealer=3"], "rules": "american"}, "no seat 3"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_play(settings, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(optimist, deals=10**7, **settings)


def test_a_winner_at_the_edge_of_the_grid_is_pointed_out():
    grid = {"tricks": [3, 1, 2], "misere": [0.0]}
    with pytest.warns(UserWarning, match="tricks=1 wins at the edge"):
        found = sweep(optimist, grid=grid, deals=100, workers=1)
    (edge,) = found.edges
    assert repr(found).endswith(edge)


def test_a_sweep_names_its_rules_though_they_do_not_vary():
    bidder = load("cautious")
    bidder.trained_on = ("club",)
    found = sweep(bidder, deals=20, workers=1)
    assert found.table.rules.tolist() == ["club"]
    assert found.plot().axes[0].get_title("left") == "Under club"
