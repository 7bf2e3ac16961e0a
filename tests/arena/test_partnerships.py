import json

import numpy as np
import pytest
from scipy import stats

from env500.arena import compare, crossplay

NAMES = ["rules", "signals", "aggressive"]


@pytest.fixture(scope="module")
def found():
    return crossplay(NAMES, "cautious", deals=300, seed=4, keep_hands=True, workers=1)


def test_each_cell_is_that_teams_result_in_the_arena(found):
    for row, column in [(0, 0), (0, 1), (2, 1)]:
        team = compare((NAMES[row], NAMES[column]), "cautious", deals=300, seed=4, workers=1)
        assert found.matrix[row, column] == team.points_per_hand
        assert tuple(found.ci95[row, column]) == team.ci95


def test_the_means_and_their_gap_are_compared_deal_by_deal(found):
    by_deal = np.array(
        [[cell.hands().groupby("deal").margin.mean() for cell in row] for row in found.results]
    )
    at_home = np.eye(3, dtype=bool)
    home, crossed = by_deal[at_home].mean(axis=0), by_deal[~at_home].mean(axis=0)
    expected = {"home": home, "crossed": crossed, "gap": home - crossed}
    for name, samples in expected.items():
        mean, ci95 = getattr(found, name)
        assert mean == pytest.approx(samples.mean())
        assert ci95 == pytest.approx(tuple(stats.ttest_1samp(samples, 0).confidence_interval()))


def test_copies_of_one_agent_have_no_gap():
    twins = crossplay(["rules", "rules"], deals=50, workers=1)
    assert twins.names == ("rules", "rules (2)")
    assert twins.gap.ci95[0] < twins.gap.mean == 0 < twins.gap.ci95[1]


def test_matches_give_win_rates_and_progress_rises_to_the_end():
    shares = []
    field = {"<a>": "rules", "b$": "cautious"}
    found = crossplay(field, matches=40, workers=1, progress=shares.append)
    assert found.home.mean == pytest.approx(found.matrix.diagonal().mean())
    assert found.gap.mean == pytest.approx(found.home.mean - found.crossed.mean)
    assert found.matrix[0, 0] == 0.5
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert "win_rate" in found.to_frame()
    assert "<a>" not in found._repr_html_()
    assert "1 <a>" in repr(found)


def test_the_frame_json_table_and_plot_hold_every_team(found):
    frame = found.to_frame()
    assert frame.points_per_hand.tolist() == found.matrix.ravel().tolist()
    assert frame[["first", "second"]].values.tolist()[1] == ["rules", "signals"]
    assert json.loads(json.dumps(found.to_dict()))["teams"] == frame.to_dict("records")
    written = [text.get_text() for text in found.plot().axes[0].texts]
    for mean, cell in zip(found.matrix.flat, written, strict=True):
        assert cell.startswith(f"{mean:+.1f}")
        assert f"{mean:+.1f}" in repr(found)


def test_a_partner_that_never_bids_is_named_once():
    found = crossplay(["rules", "always_pass"], deals=200, workers=1)
    assert found.warnings == ("always_pass never bid in 400 hands",)


@pytest.mark.parametrize(
    ("agents", "settings", "message"),
    [
        (["rules"], {}, "number of agents must be from 2"),
        ("rules", {}, "a list or a dict"),
        (NAMES, {"rules": "american"}, "nobody has a partner"),
        (NAMES, {"sequential": True}, "unknown setting 'sequential'"),
    ],
)
def test_bad_arguments_are_explained(agents, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        crossplay(agents, **settings)
