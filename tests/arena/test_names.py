"""A name is text wherever a result is shown."""

import pytest

from env500.agents import load
from env500.arena import ArenaError, compare, round_robin

NAME = "red\x1b[31m\x9b2J\u202e"


def named(agent):
    loaded = load(agent)
    loaded.name = NAME
    return loaded


def obeyed(text):
    return set(text) & set("\x1b\x9b\u202e")


@pytest.mark.parametrize("rivals", [["rules"], ["rules", "random"]], ids=len)
def test_no_view_of_a_result_passes_escape_codes_on(rivals, tmp_path):
    agents = [named("cautious"), *rivals]
    outcome = round_robin(agents, deals=20) if rivals[1:] else compare(*agents, deals=20)
    outcome.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (str(outcome), repr(outcome), repr(outcome.profiles), outcome._repr_html_(), page):
        assert not obeyed(text)
        assert r"red\x1b[31m" in text
    assert not obeyed(
        "".join(label.get_text() for label in outcome.plot().axes[0].get_yticklabels())
    )
    assert NAME in [profile["name"] for profile in outcome.to_dict()["profiles"]]


def test_a_failure_passes_no_escape_codes_on():
    def faulty(view):
        raise ValueError(NAME)

    with pytest.raises(ArenaError) as stop:
        compare(named(faulty), "rules", deals=1)
    assert not obeyed(str(stop.value))
