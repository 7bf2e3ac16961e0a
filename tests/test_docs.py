"""The manual's examples run, its commands are understood, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer.core

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8")
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
}
MANUAL = {path: text for path, text in PAGES.items() if path.name != "CHANGELOG.md"}


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


EXAMPLES = {
    f"{path.name}:{number}": code
    for path, text in MANUAL.items()
    for number, code in enumerate(blocks("python", text))
}
COMMANDS = [
    line
    for text in MANUAL.values()
    for block in blocks("sh", text)
    for line in block.splitlines()
    if line.startswith("env500 ")
]


def shrunk(code):
    """With few deals, samples and training steps."""
    code = re.sub(r"\b(deals|matches|samples)=\d{3,}", r"\1=32", code)
    return re.sub(r"\brange\(\d{2,}\)", "range(2)", code)


def run(code, name):
    names = {"__name__": "__main__"}
    exec(compile(code, name, "exec"), names)
    return names


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_at_a_small_size(name, tmp_path, monkeypatch):
    if "pyspiel" in EXAMPLES[name]:
        pytest.importorskip("pyspiel")
    monkeypatch.chdir(tmp_path)
    run(shrunk(EXAMPLES[name]), name)


@pytest.mark.soak
def test_the_guides_learner_learns_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(EXAMPLES["guide.md:0"], "guide.md")["result"]
    assert result.points_per_hand > -100  # it starts below -190


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_is_understood(line, cli, monkeypatch):
    monkeypatch.setattr(typer.core.TyperCommand, "invoke", lambda *_: None)
    status, _, complaint = cli(*shlex.split(line, comments=True)[1:])
    assert status == 0, complaint


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[ROOT / "README.md"]))
    assert listed == {path.name for path in (ROOT / "docs").glob("*.md")}
