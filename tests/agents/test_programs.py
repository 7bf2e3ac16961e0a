"""`cmd:` programs: what they are sent, what they can ask for, and how long they live."""

import contextlib
import dataclasses
import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from env500 import ACTIONS, Game, Views
from env500.agents import AgentError, load
from env500.arena import ArenaError, compare
from env500.support.stopping import Background
from tests.faults import survivors
from tests.helpers import ROOT, steered_positions

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="uses fork, signals and sleep"),
    pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning"),
]

# It keeps its input in a file named for its process, and flushes only at the end of a batch.
BOT = """
import json, os, subprocess, sys, time
folder, extra, hand, fault = sys.argv[1:]
log = open(f"{folder}/{os.getpid()}.log", "wb", buffering=0)
replies = ""
for line in sys.stdin.buffer:
    log.write(line)
    request = json.loads(line)
    reply = {"id": request["id"], "action": request["legal"][0], **json.loads(extra)}
    if hand in ("any", " ".join(request["view"]["hand"])):
        exec(fault)
    replies += json.dumps(reply) + "\\n"
    if not request.get("more") or "eager" in reply:
        print(replies, end="", flush=True)
        replies = ""
"""
BATCH = {"env500_options": {"batch": 100_000}}
NEW_PROCESS_GROUP = 0x200


def bot(folder, extra=None, hand="", fault=""):
    (folder / "bot.py").write_text(BOT)
    words = [sys.executable, "-S", folder / "bot.py", folder, json.dumps(extra or {}), hand, fault]
    return f"cmd:{shlex.join(map(str, words))}"


def logs(folder):
    return {int(path.stem): path.read_bytes() for path in folder.glob("*.log")}


def received(folder):
    (log,) = logs(folder).values()
    return [json.loads(line) for line in log.splitlines()]


def first_legal(views):
    return [view.legal_actions()[0] for view in views]


def plain_request(view, number):
    fields = "seat phase dealer scores hand kitty discards open_hand contract bidder trump"
    fields += " led_suit tricks_won voids seed"
    described = {field: getattr(view, field) for field in fields.split()}
    for field in ("history", "trick"):
        described[field] = [move._asdict() for move in getattr(view, field)]
    request = {"protocol": 1, "id": number, "rules": dataclasses.asdict(view.rules)}
    for newer in {"pack", "inkles", "winner_may_raise", "strict_joker"} - {*view.rules.changes()}:
        del request["rules"][newer]
    request |= {"view": described, "legal": [ACTIONS[action] for action in view.legal_actions()]}
    return json.dumps(request).encode() + b"\n"


@pytest.fixture(scope="module")
def views():
    return Views(game.view() for game in steered_positions(seed=3, count=600))


def test_a_program_that_asks_for_nothing_gets_every_request_singly_and_unchanged(views, tmp_path):
    assert any(view.open_hand for view in views)
    assert any(len(view.legal_actions()) == 1 for view in views)
    nothing_waits = "import select; assert not select.select([0], [], [], 0)[0]"
    near_misses = {"batch": 5, "skip_forced": True, "protocol": 2}
    with load(bot(tmp_path, near_misses, "any", nothing_waits)) as agent:
        assert list(agent.act(views)) == first_legal(views)
    expected = b"".join(plain_request(view, number) for number, view in enumerate(views, 1))
    assert list(logs(tmp_path).values()) == [expected]


def test_a_program_gets_the_batches_that_it_asks_for(views, tmp_path):
    with load(bot(tmp_path, {"env500_options": {"batch": 4}})) as agent:
        assert list(agent.act(views[:11])) == first_legal(views[:11])
    requests = received(tmp_path)
    more = [request.pop("more", None) for request in requests]
    assert more == [None, 3, 2, 1, 0, 3, 2, 1, 0, 1, 0]
    assert requests == [json.loads(plain_request(v, n)) for n, v in enumerate(views[:11], 1)]


@pytest.mark.parametrize("batch", [{}, {"batch": 7}])
def test_a_program_can_be_spared_forced_moves(batch, views, tmp_path):
    with load(bot(tmp_path, {"env500_options": {"skip_forced": True} | batch})) as agent:
        assert list(agent.act(views)) == first_legal(views)
        forced = next(view for view in views if len(view.legal_actions()) == 1)
        assert agent.choose(forced) == ACTIONS[forced.legal_actions()[0]]
    choices = [view.seed for view in views[1:] if len(view.legal_actions()) > 1]
    assert [request["view"]["seed"] for request in received(tmp_path)[1:]] == choices


@pytest.mark.parametrize("eager", [{}, {"eager": True}])
def test_a_batch_may_overfill_both_pipes(eager, views, tmp_path):
    with load(bot(tmp_path, BATCH | eager | {"note": "x" * 2000})) as agent:
        assert list(agent.act(views)) == first_legal(views)
    assert received(tmp_path)[1].get("more") == len(views) - 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (True, "expected an object"),
        ({"batch": 0}, "batch must be"),
        ({"batch": "9"}, "batch must be"),
        ({"skip_forced": "yes"}, "skip_forced must be"),
        ({"batches": 9}, "did you mean 'batch'"),
    ],
)
def test_bad_options_are_explained(options, cause, tmp_path):
    with pytest.raises(AgentError, match=f"env500_options.*{cause}"):
        load(bot(tmp_path, {"env500_options": options})).choose(Game(seed=0).view())


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os._exit(3)", r"exited without answering \(status 3\)\n"),
        ("print(replies[:9], end='', flush=True); os._exit(3)", "exited without answering"),
        ("time.sleep(60)", "no answer in 1 seconds\n"),
        ("reply['id'] += 1", "it answered with id"),
        ("reply['action'] = 'SA'", "SA is not legal"),
        ("reply['action'] = 'rubbish'", "'rubbish' is not a call"),
    ],
)
def test_a_failure_in_a_batch_names_its_own_position(fault, cause, tmp_path):
    seen = []
    compare(lambda view: seen.append(view) or "PASS", "always_pass", first=9, deals=1)
    hand = " ".join(seen[0].hand)
    with pytest.raises(ArenaError, match=f"failed on deal 9: .*{cause}") as stop:
        compare(bot(tmp_path, BATCH, hand, fault), "always_pass", deals=20, time_limit=1)
    assert stop.value.view == seen[0]
    assert any(re.search(b'"more": [1-9]', log) for log in logs(tmp_path).values())
    assert not survivors(logs(tmp_path))


@pytest.mark.parametrize(
    "fault", ["os._exit(3)", pytest.param("time.sleep(60)", marks=pytest.mark.soak)]
)
def test_a_failure_that_needs_a_batch_blames_the_batch(fault, tmp_path):
    program = bot(tmp_path, BATCH, "any", f"if request.get('more'): {fault}")
    with pytest.raises(ArenaError, match=r"a batch of \d+, starting here"):
        compare(program, "always_pass", deals=5, time_limit=1)


def test_one_program_serves_a_whole_arena_run(tmp_path):
    compare(f"bid={bot(tmp_path, BATCH)}", "rules", deals=300, workers=1)
    assert len(logs(tmp_path)) == 1
    assert not survivors(logs(tmp_path))


def test_one_program_serves_every_episode_of_an_environment(tmp_path):
    seats = {"opponents": bot(tmp_path, BATCH), "partner": "random", "fixed": "random"}
    games = gymnasium.make_vec("env500/FiveHundred-v0", 8, episode="hand", **seats)
    for seed in range(2):
        _, info = games.reset(seed=seed)
        for _ in range(25):
            *_, info = games.step(info["action_mask"].argmax(axis=1))
    games.close()
    assert any(request.get("more") for request in received(tmp_path))
    assert not survivors(logs(tmp_path))


@pytest.mark.parametrize("in_a_file", [False, True])
@pytest.mark.parametrize("child_asks", [False, True])
def test_a_forked_child_leaves_its_parents_program_alone(child_asks, in_a_file, views, tmp_path):
    name = bot(tmp_path)
    if in_a_file:
        (tmp_path / "mine.py").write_text(f"import env500\nagent = env500.agents.load({name!r})")
        name = tmp_path / "mine.py"
    with load(name) as agent:
        expected = agent.act(views[:3])
        (parents,) = logs(tmp_path)
        if (child := os.fork()) == 0:
            right = False
            try:
                right = not child_asks or np.array_equal(agent.act(views[:3]), expected)
                agent.close()
            finally:
                os._exit(not right)
        assert os.waitpid(child, 0)[1] == 0
        assert np.array_equal(agent.act(views[:3]), expected)
    assert logs(tmp_path)[parents].count(b"\n") == 6
    assert len(logs(tmp_path)) == 1 + child_asks


@pytest.mark.parametrize("blow", ["SIGHUP", "SIGKILL"])
def test_a_hung_program_and_its_children_die_with_their_owner(blow, views, tmp_path):
    hang = (
        "sleep = lambda apart: subprocess.Popen(['sleep', '60'], start_new_session=apart).pid\n"
        "open(f'{folder}/new', 'w').write(f'{os.getpid()} {sleep(False)} {sleep(True)}')\n"
        "os.rename(f'{folder}/new', f'{folder}/pids'); time.sleep(60)"
    )
    agent, pids = load(bot(tmp_path, hand="any", fault=hang)), tmp_path / "pids"
    if (owner := os.fork()) == 0:
        try:
            os.setsid()
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            agent.act(views[:1])
        finally:
            os._exit(1)
    while not pids.exists():
        assert os.waitpid(owner, os.WNOHANG)[0] == 0
        time.sleep(0.02)
    os.killpg(owner, getattr(signal, blow))
    os.waitpid(owner, 0)
    left = survivors(map(int, pids.read_text().split()))
    for pid in left:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert not left


class WindowsInput(io.FileIO):
    """Closing it waits for a write in another thread, as it does on Windows."""

    def __init__(self, descriptor):
        super().__init__(descriptor, "w")
        self.lock = threading.Lock()

    def write(self, data):
        with self.lock:
            return super().write(data)

    def close(self):
        with self.lock:
            super().close()


@pytest.fixture
def windows(monkeypatch):
    """Processes start as on Windows, with no sessions or `killpg`. Returns how each was started."""
    started = []

    def popen(arguments, *, start_new_session=False, creationflags=0, **streams):
        started.append((arguments, creationflags))
        child = subprocess.Popen(arguments, **streams)
        with child.stdin as pipe:
            child.stdin = io.BufferedWriter(WindowsInput(os.dup(pipe.fileno())))
        return child

    module = vars(subprocess) | {"Popen": popen, "CREATE_NEW_PROCESS_GROUP": NEW_PROCESS_GROUP}
    system = SimpleNamespace(platform="win32", executable=sys.executable)
    monkeypatch.setattr("env500.support.process.subprocess", SimpleNamespace(**module))
    monkeypatch.setattr("env500.support.process.sys", system)
    monkeypatch.setattr("env500.support.shell.os", SimpleNamespace(name="nt"))
    monkeypatch.delattr(os, "killpg")
    return started


def test_on_windows_the_program_on_the_path_runs_out_of_ctrl_cs_reach(
    windows, tmp_path, monkeypatch
):
    python = tmp_path / "my python"
    python.symlink_to(Path(sys.executable).resolve())
    monkeypatch.setenv("PATH", str(tmp_path))
    script = ROOT / "agents/program.py"
    with load(f'cmd:"my python" "{script}"') as agent:
        assert agent.choose(Game(seed=0).view()) in ACTIONS
    program, warden = windows
    assert program == ([str(python), str(script)], NEW_PROCESS_GROUP)
    assert warden[1] == NEW_PROCESS_GROUP


def test_on_windows_a_program_that_stops_reading_is_closed_with_its_child(windows, views, tmp_path):
    hang = (
        "if request.get('more'): "
        "open(f'{folder}/new', 'w').write(str(subprocess.Popen(['sleep', '60']).pid)); "
        "os.rename(f'{folder}/new', f'{folder}/child'); time.sleep(60)"
    )
    (tmp_path / "hang").write_text(hang)
    extra, fault = json.dumps(BATCH), f'exec(open("{tmp_path}/hang").read())'
    (tmp_path / "bot.py").write_text(BOT)
    agent = load(f"cmd:{sys.executable} -S {tmp_path}/bot.py {tmp_path} '{extra}' any '{fault}'")
    asking = Background(agent.act, views)
    while not (tmp_path / "child").exists():
        assert not asking.done()
        time.sleep(0.02)
    Background(agent.close).result(30)
    assert "closed while it was being asked" in str(asking.exception(30))
    assert not survivors([*logs(tmp_path), int((tmp_path / "child").read_text())])
