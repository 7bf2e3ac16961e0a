import contextlib
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from env500 import Game, records
from tests.table.serving import Client


@contextlib.contextmanager
def running(folder, *arguments):
    command = [sys.executable, "-m", "env500", "table", "--port", "0", "--no-browser", *arguments]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, Client(int(re.search(r":(\d+)/", process.stdout.readline())[1]))
        finally:
            process.kill()


@pytest.mark.soak
def test_a_match_outlives_a_killed_server_with_its_agents_and_its_marks(tmp_path):
    flags = ["--seed", "3", "--seat", "1", "--opponents", "cautious", "--duplicate", "rules"]
    with running(tmp_path, *flags) as (_, table):
        table.wait_for_turn()
        table.act("move", actions=["PASS"])
        table.act("undo")
        before = table.act("move", actions=["PASS"])[1]
    with running(tmp_path, "--resume", "match-1.txt") as (process, table):
        assert table.send("/api/step", {"turn": before["turn"]})[0] == 409
        assert table.scene | {"turn": before["turn"], "can_undo": True} == before
        assert before["duplicate"]["is_left_out"]
        process.send_signal(signal.SIGINT)
        assert "env500 table --resume match-1.txt" in process.communicate()[0]
        assert process.returncode == 0


def test_stopping_with_a_request_pending_is_quiet(tmp_path):
    script = "import time\ndef choose(view):\n    open('asked', 'w').close()\n    time.sleep(600)\n"
    (tmp_path / "slow.py").write_text(script)
    flags = ["--seed", "3", "--seat", "2", "--opponents", "slow.py", "--time-limit", "600"]
    with running(tmp_path, *flags) as (process, table), ThreadPoolExecutor() as threads:
        pending = threads.submit(table.act, "step")
        while not ((tmp_path / "asked").exists() or pending.done()):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, err, pending.result()[0]) == (0, "", 503)
    assert "Saved." in out


@pytest.fixture
def tables(monkeypatch, tmp_path):
    """The tables that the command opens. Each is left at once."""
    opened = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("env500.table.server.application", lambda table, _: opened.append(table))
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    return opened


@pytest.mark.parametrize(
    "flags",
    [
        "--opponents mine.py --partner conventions --duplicate cautious+rules",
        "--opponents cautious+aggressive --adviser rules --seat 3 --agent mine.py",
    ],
)
def test_the_printed_command_brings_back_the_same_table(cli, tables, tmp_path, flags):
    (tmp_path / "mine.py").write_text("choose = lambda view: view.legal_actions()[0]\n")
    out = cli("table", "--port", 0, "--no-browser", *flags.split())[1]
    assert cli(*shlex.split(out.partition("Next: env500 ")[2]), "--port", 0, "--no-browser")[0] == 0
    first, second = (
        (
            [agent.name for agent in table.match.agents],
            table.scene() | {"turn": 0},
            {agent["name"] for agent in table.choices()["agents"]},
        )
        for table in tables
    )
    assert first == second


def test_a_port_in_use_or_a_bad_agent_is_refused_before_any_file_is_made(cli, tmp_path):
    save = ("--save", tmp_path / "match.txt", "--no-browser")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = cli("table", "--port", taken.getsockname()[1], *save)
    assert (status, "address already in use. Name another with --port" in err) == (1, True)
    assert "unknown agent 'nobody'" in cli("table", "--port", 0, "--agent", "nobody", *save)[2]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["bot.py", "cmd:python bot.py", "rules+bid=bot.py"])
def test_a_record_cannot_seat_an_agent_that_was_not_given(cli, tables, tmp_path, name):
    (tmp_path / "bot.py").write_text("open('ran', 'w').close()\nchoose = lambda view: 0\n")
    records.save(Game(seed=0), "old.txt", ["you", name, "rules", "rules"])
    status, out, _ = cli("table", "--port", 0, "--no-browser", "--resume", "old.txt")
    assert (status, f"neural takes seat 1: to seat {name} there" in out) == (0, True)
    assert not (tmp_path / "ran").exists()
