"""Each `.py` agent gets the modules of its own folder."""

import importlib
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from env500 import ACTIONS, Game
from env500.agents import load, mix
from env500.arena import compare
from env500.support.stopping import Background

CALLS = {"v1": "6S", "v2": "PASS"}
CHOOSE = "def choose(view):\n    {}\n    return CALL if view.contract is None else 'PASS'\n"
# Each layout keeps the call in its first file. The two folders differ in nothing else.
LAYOUTS = {
    "module": ("settings.py", "from settings import CALL\n" + CHOOSE.format("pass")),
    "package": ("kit/__init__.py", "from kit import CALL\n" + CHOOSE.format("pass")),
    "later": ("settings.py", CHOOSE.format("from settings import CALL")),
    "later, no __init__": ("parts/calls.py", CHOOSE.format("from parts.calls import CALL")),
    "later, by a neighbour": ("settings.py", "from helper import choose"),
    "later, relative": ("kit/calls.py", "from kit.helper import choose"),
    "by importlib": (
        "settings.py",
        CHOOSE.format("CALL = __import__('importlib').import_module('settings').CALL"),
    ),
    "in a mix": (
        "settings.py",
        "import env500, importlib\n"
        + CHOOSE.format("CALL = importlib.import_module('settings').CALL")
        + "agent = env500.agents.mix(bid=choose)",
    ),
    "on its own path": (
        "lib/tuning.py",
        "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\n"
        + CHOOSE.format("from tuning import CALL"),
    ),
}


@pytest.fixture(autouse=True)
def _forget_imports():
    yield
    for name in ("settings", "helper", "kit", "kit.calls", "kit.helper", "tuning"):
        sys.modules.pop(name, None)


def two_bots(root, layout):
    holder, source = LAYOUTS[layout]
    for version, call in CALLS.items():
        files = {
            "bot.py": source,
            "helper.py": CHOOSE.format("from settings import CALL"),
            "kit/__init__.py": "",
            "kit/helper.py": CHOOSE.format("from .calls import CALL"),
            holder: f"import time\ntime.sleep(0.01)\nCALL = {call!r}",
        }
        for name, text in files.items():
            (root / version / name).parent.mkdir(parents=True, exist_ok=True)
            (root / version / name).write_text(text)
    return [root / version / "bot.py" for version in CALLS]


def opening(agent):
    return ACTIONS[agent.choose(Game(seed=0).view())]


def duel(bots, **settings):
    return compare(*(f"bid={bot}" for bot in bots), **settings).points_per_hand


def expected(deals):
    def six_spades(view):
        return "6S" if view.contract is None else "PASS"

    points = compare(mix(bid=six_spades), "always_pass", deals=deals, workers=1).points_per_hand
    assert points != 0
    return points


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_agents_each_get_their_own_neighbours(layout, tmp_path):
    assert duel(two_bots(tmp_path, layout), deals=10) == expected(10)


@pytest.mark.soak
def test_they_do_in_workers_though_loaded_by_one_relative_name(tmp_path, monkeypatch):
    agents = []
    for bot in two_bots(tmp_path, "later, by a neighbour"):
        monkeypatch.chdir(bot.parent)
        agents.append(load("bid=bot.py"))
    monkeypatch.undo()
    assert compare(*agents, deals=130, workers=2).points_per_hand == expected(130)


@pytest.mark.parametrize("layout", ["module", "later, by a neighbour", "later, relative"])
def test_they_do_in_threads_at_once(layout, tmp_path):
    view, bots = Game(seed=0).view(), two_bots(tmp_path, layout) * 2

    def calls(bot):
        agent = load(bot)
        return {ACTIONS[agent.choose(view)] for _ in range(200)}

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(calls, bots)) == [{call} for call in CALLS.values()] * 2
    finally:
        sys.setswitchinterval(interval)


def test_threads_may_load_a_file_that_loads_one_from_another_folder(tmp_path):
    first, _ = two_bots(tmp_path, "module")
    wrapper = tmp_path / "wrapper.py"
    wrapper.write_text(
        f"import env500, time\ntime.sleep(0.05)\nagent = env500.agents.load({str(first)!r})"
    )
    loads = [Background(load, wrapper) for _ in range(2)]
    assert [opening(work.result(30)) for work in loads] == ["6S", "6S"]


def test_a_file_may_run_the_arena_as_it_loads(tmp_path):
    first, second = two_bots(tmp_path, "later")
    (tmp_path / "tuned.py").write_text(
        f"import env500\nenv500.arena.compare('bid={first}', 'bid={second}', deals=2, time_limit=9)"
        "\nchoose = lambda view: 'PASS'"
    )
    assert opening(load(tmp_path / "tuned.py")) == "PASS"


def test_the_callers_own_module_is_neither_shared_nor_lost(tmp_path, monkeypatch):
    first, second = two_bots(tmp_path, "later")
    monkeypatch.syspath_prepend(first.parent)
    own, path = importlib.import_module("settings"), sys.path.copy()
    own.CALL = "7H"
    assert [opening(load(bot)) for bot in (second, first)] == ["PASS", "7H"]
    assert (sys.modules["settings"], sys.path) == (own, path)


def test_a_neighbour_does_not_displace_a_library(tmp_path):
    for name in ("random", "numpy"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    (tmp_path / "bot.py").write_text("import random, numpy\nchoose = lambda view: 'PASS'")
    assert opening(load(tmp_path / "bot.py")) == "PASS"


def test_an_agent_can_unpickle_its_neighbours_classes(tmp_path):
    bots = two_bots(tmp_path, "later")
    for bot in bots:
        bot.write_text("import pickle\nchoose = lambda view: pickle.loads(b'csettings\\nCALL\\n.')")
    copies = pickle.loads(pickle.dumps([load(bot) for bot in bots]))
    assert [opening(agent) for agent in copies] == list(CALLS.values())
