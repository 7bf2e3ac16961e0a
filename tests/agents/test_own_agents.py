"""Agents in files and programs, the examples and the protocol's page."""

import json
import random
import re
import shlex
import sys
from pathlib import Path

import pytest

from env500 import ACTIONS, Game, Views
from env500.agents import load
from env500.agents.outside.program import Requests, checked_reply
from env500.arena import compare
from tests.helpers import play, redeal_unseen, steered_positions

ROOT = Path(__file__).parents[2]
POINT_COUNT, CARD_PLAYER = ROOT / "agents/point_count.py", ROOT / "agents/card_player.py"
PROGRAM = f"cmd:{shlex.join([sys.executable, str(ROOT / 'agents/program.py')])}"


def request(view):
    return json.loads(Requests(Views([view])).line(0, 1))


@pytest.fixture(scope="module")
def games():
    return steered_positions(seed=2, count=300)


@pytest.mark.parametrize("name", [POINT_COUNT, CARD_PLAYER, PROGRAM], ids=["bid", "play", "cmd"])
def test_an_example_is_legal_everywhere(name, games):
    with load(name) as agent:
        actions = agent.act(Views(game.view() for game in games))
    assert all(action in game.legal_actions() for action, game in zip(actions, games, strict=True))


@pytest.mark.parametrize(
    ("example", "baseline"),
    [
        (f"bid={POINT_COUNT}", "always_pass"),
        (f"play={CARD_PLAYER}", "play=random"),
        (f"bid={PROGRAM}", "bid=random"),
    ],
    ids=["bid", "play", "cmd"],
)
def test_an_example_beats_doing_nothing(example, baseline):
    assert compare(example, baseline, deals=250, workers=1).ci95[0] > 0


def test_a_file_may_hold_an_agent_and_import_its_neighbours(tmp_path):
    (tmp_path / "my_convention.py").write_text("CALL = '6H'")
    (tmp_path / "mine.py").write_text(
        "import env500, my_convention\n"
        "class Mine(env500.agents.Agent):\n"
        "    def choose(self, view): return my_convention.CALL\n"
        "agent = Mine()\n"
    )
    assert ACTIONS[load(tmp_path / "mine.py").choose(Game(seed=0).view())] == "6H"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def choose(", "failed to load: SyntaxError"),
        ("raise SystemExit(2)", "failed to load: SystemExit"),
        ("import asyncio; raise asyncio.CancelledError", "failed to load: CancelledError"),
        ("x = 1", r"must define a function choose\(view\)"),
    ],
)
def test_a_file_without_an_agent_is_explained(source, message, tmp_path):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "mine.py")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cmd:", "needs a program"),
        ("cmd:'open", "cannot read the command"),
        ("rules+rules+rules", "two partners"),
        ("simulate:0", "1 to 999999 samples"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(ValueError, match=message):
        load(name)


def test_a_request_tells_nothing_of_unseen_cards(games):
    rng = random.Random(0)
    for game in games[:100]:
        assert request(game.view()) == request(redeal_unseen(game, game.seat, rng).view())


def test_the_protocols_page_shows_a_real_exchange():
    page = (ROOT / "docs" / "protocol.md").read_text()
    asked, *answers = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    game = play(Game(seed=7), "8H PASS PASS PASS")
    for _ in range(4):
        game.play(game.legal_actions()[0])
    real = request(game.view())
    assert json.loads(asked) == real
    assert all(checked_reply(answer.encode(), 1)["action"] in real["legal"] for answer in answers)
    assert all(f"`{field}`" in page for field in (*real, *real["view"]))
