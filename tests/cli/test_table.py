import contextlib
import re
import signal
import socket
import subprocess
import sys

import pytest

from env500 import Game, records
from tests.table.serving import Client


@contextlib.contextmanager
def running(folder, *arguments):
    command = [sys.executable, "-m", "env500", "table", "--port", "0", "--no-browser", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, Client(int(re.search(r":(\d+)/", process.stdout.readline())[1]))
        finally:
            process.kill()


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


def test_a_port_in_use_or_a_bad_agent_is_refused_before_any_file_is_made(cli, tmp_path):
    save = ("--save", tmp_path / "match.txt", "--no-browser")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = cli("table", "--port", taken.getsockname()[1], *save)
    assert (status, "address already in use. Name another with --port" in err) == (1, True)
    assert "unknown agent 'nobody'" in cli("table", "--port", 0, "--agent", "nobody", *save)[2]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["bot.py", "cmd:python bot.py"])
def test_a_record_cannot_seat_an_agent_that_was_not_given(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    (tmp_path / "bot.py").write_text("open('ran', 'w').close()\nchoose = lambda view: 0\n")
    records.save(Game(seed=0), "old.txt", ["you", name, "rules", "rules"])
    status, out, _ = cli("table", "--port", 0, "--no-browser", "--resume", "old.txt")
    assert (status, f"neural takes seat 1: to seat {name} there" in out) == (0, True)
    assert not (tmp_path / "ran").exists()
