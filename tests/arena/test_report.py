"""A result as text, as HTML and as charts."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from env500 import ACTIONS, Rules
from env500.agents import load
from env500.arena import ArenaError, compare, round_robin

NAME = "<script>$\\x$ --> & 五 red\x1b[31m\x9b2J\u202e"


def named(agent):
    loaded = load(agent)
    loaded.name = NAME
    return loaded


def obeyed(text):
    return set(text) & set("\x1b\x9b\u202e")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rivals", "settings"),
    [pytest.param(1, {"matches": 30}, marks=pytest.mark.soak), (2, {"deals": 30})],
)
def test_a_report_is_self_contained_and_names_stay_text(rivals, settings, tmp_path):
    agents = [named("cautious"), "rules", "random"][: rivals + 1]
    outcome = compare(*agents, **settings) if rivals == 1 else round_robin(agents, **settings)
    outcome.save_report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert NAME[: NAME.index("\x1b")] in page.text
    for text in (str(outcome), repr(outcome.profiles), outcome._repr_html_(), page.text):
        assert not obeyed(text)
        assert r"red\x1b[31m" in text
    assert "<table>" in outcome._repr_html_()
    assert "&lt;script&gt;" in outcome._repr_html_()
    figure = outcome.plot()
    assert not obeyed("".join(label.get_text() for label in figure.axes[0].get_yticklabels()))
    figure.axes[0].set_yticks([])  # Matplotlib's own font lacks a letter of the name
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert NAME in [profile["name"] for profile in outcome.to_dict()["profiles"]]
    assert not page.tags & {"script", "link", "iframe"}
    assert len(page.sources) == 2
    for source in page.sources:
        svg = ElementTree.fromstring(base64.b64decode(source.split(";base64,")[1]))
        assert not any(element.tag.endswith("script") for element in svg.iter())


def test_a_failure_passes_no_escape_codes_on():
    def faulty(view):
        raise ValueError(NAME)

    with pytest.raises(ArenaError) as stop:
        compare(named(faulty), "rules", deals=1)
    assert not obeyed(str(stop.value))


@pytest.mark.parametrize("rules", ["australian", "club"])
def test_every_view_of_a_result_names_its_rules(rules):
    result = compare("cautious", "rules", deals=20, rules=rules, keep_hands=True)
    for outcome in (
        result,
        round_robin(["cautious", "rules"], deals=20, rules=rules, keep_hands=True),
    ):
        assert f"under {rules}" in repr(outcome)
        assert f"under {rules}" in outcome._repr_html_()
        assert outcome.plot().axes[0].get_title("left") == f"Under {rules}"
        assert Rules(**outcome.to_dict()["rules"]) == result.rules
        assert set(outcome.hands().rules) == {rules}


def test_the_report_of_one_deal_has_no_endless_interval_and_no_raw_code(tmp_path):
    swing = compare("always_pass", "rules", deals=20).swings[0]
    result = compare("always_pass", "rules", first=swing.deal, deals=1, regret=1)
    result.save_report(tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "under australian; seed 0" in text
    assert f"{swing.points / 2:+.1f} points per hand (one deal gives no interval)" in text
    assert "Costliest calls" in text
    assert not re.search(r"\binf\b", text + repr(result))
    assert not set(re.findall(r"\w+", text)) & {code for code in ACTIONS if "NT" not in code}
    assert all(f"{rank}♥" in text for rank in ("A", "10", "4"))
