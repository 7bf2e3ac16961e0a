"""The manual's examples run, and its tables say what the code says."""

import re
from pathlib import Path

import pytest
from env500.game.observation import FEATURES

from env500 import OBSERVATION_SIZE, OBSERVATION_SLICES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}:{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


def observation_table():
    lines = [f"One `int8` vector of {OBSERVATION_SIZE} zeros and ones.", ""]
    lines += ["| Slice | Positions | Shape | Meaning |", "|---|---|---|---|"]
    for feature in FEATURES:
        span = OBSERVATION_SLICES[feature.name]
        shape = f"{len(feature.rows)} x {feature.width}" if feature.rows else feature.width
        lines.append(
            f"| `{feature.name}` | {span.start}:{span.stop} | {shape} | {feature.meaning} |"
        )
    return "\n".join(lines)


def test_the_observation_table_comes_from_the_layout():
    assert observation_table() in (ROOT / "docs" / "environment.md").read_text()


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_runs(example, tmp_path, monkeypatch):
    if "openspiel" in example:
        pytest.importorskip("pyspiel")
    monkeypatch.chdir(tmp_path)
    exec(compile(EXAMPLES[example], example, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
