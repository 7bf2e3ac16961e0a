import pytest

from env500.agents import load
from env500.arena import compare


@pytest.mark.soak
def test_a_little_search_already_plays_better_than_rules():
    result = compare("discard=search:4,play=search:4", "rules", deals=150, workers=1)
    assert result.ci95[0] > 0


def test_effort_is_part_of_the_name():
    assert [load(name).name for name in ("search", "search:8")] == ["search", "search:8"]
    with pytest.raises(ValueError, match="search takes 1 to"):
        load("search:0")
