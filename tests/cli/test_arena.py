import json
import os
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from env500.arena import compare
from tests.faults import faulty_program, faulty_script, marked_hand, started, survivors


def test_json_holds_the_result(cli):
    status, out, _ = cli("arena", "cautious", "rules", "--deals", 200, "--seed", 4, "--json")
    printed, result = json.loads(out), compare("cautious", "rules", deals=200, seed=4)
    assert (status, printed["version"]) == (0, 1)
    assert printed["points_per_hand"] == result.points_per_hand
    assert printed["ci95"] == list(result.ci95)
    printed = json.loads(cli("arena", "rules", "random", "--matches", 20, "--json")[1])
    assert printed["ci95"][0] < printed["win_rate"] == printed["wins"] / 40


def test_an_agents_prints_stay_out_of_the_json(cli, tmp_path):
    script = faulty_script(tmp_path, marked_hand(0), "print('thinking')")
    _, out, err = cli("arena", script, "rules", "--deals", 2, "--json")
    assert json.loads(out)["deals"] == 2
    assert "thinking" in err


def test_why_prints_tables_and_writes_files(cli, tmp_path):
    files = ["--report", tmp_path / "r.html", "--hands", tmp_path / "h.csv"]
    status, out, _ = cli("arena", "cautious", "rules", "--deals", 100, "--why", *files)
    assert status == 0
    for text in ("points per hand", "wins the auction", "left on the table", "Largest swings"):
        assert text in out
    assert max(map(len, out.splitlines())) <= 80
    assert len((tmp_path / "h.csv").read_text().splitlines()) == 201
    assert "Points left on the table" in (tmp_path / "r.html").read_text()


def test_three_agents_get_a_cross_table(cli):
    lines = cli("arena", "random", "rules", "always_pass", "--deals", 300)[1].splitlines()
    assert [line.split()[1] for line in lines[-3:]] == ["rules", "always_pass", "random"]
    assert all(line.count("*") == 2 for line in lines[-3:])


def test_verdicts_truncation_and_thin_evidence_are_printed(cli):
    assert "rules is better" in cli("arena", "rules", "always_pass", "--sequential")[1]
    assert "0 lost, 4 truncated" in cli("arena", "always_pass", "always_pass", "--matches", 2)[1]
    assert "too few to trust" in cli("arena", "rules", "cautious", "--deals", 10)[1]
    assert "too few to trust" not in cli("arena", "rules", "random", "--deals", 50)[1]


def test_a_name_cannot_steer_the_terminal(cli, tmp_path):
    script = tmp_path / "[red]\x1b[2J.py"
    script.write_text("def choose(view): return view.legal_actions()[0]")
    _, out, _ = cli("arena", script, "rules", "--deals", 5, "--why")
    assert "\x1b" not in out
    assert out.count(r"[red]\x1b[2J.py") == 4


@pytest.mark.parametrize("source", ["deals", "matches", "file"])
def test_the_printed_command_repeats_a_failure(cli, source, tmp_path):
    deals = tmp_path / "my deals.csv"
    compare("rules", "rules", deals=20, seed=9, keep_hands=True).save_hands(deals)
    script = faulty_script(tmp_path, marked_hand(12, seed=9), "return 'MISERE' + str(view.rules)")
    options = {
        "deals": ["--deals", 20, "--seed", 9],
        "matches": ["--matches", 20, "--seed", 9],
        "file": ["--deal-file", deals],
    }[source]
    options += ["--rules", "slam=false", "--hands", tmp_path / "kept.csv"]
    status, out, err = cli("arena", f"bid={script}", "rules", *options)
    assert status == 1
    assert ": 12 " in out
    assert "stopped early" in out
    assert (tmp_path / "kept.csv").exists()
    assert "faulty.py failed on deal 12" in err
    command = shlex.split(err.splitlines()[-1].removeprefix("To repeat it: env500"))
    assert cli(*command) == (1, "", err[err.index("env500: agent") :])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rules", "two agents or more"),
        ("rules rulez", "did you mean 'rules'"),
        ("rules cmd:no_such_program", "not a program that can be run"),
        ("rules rules --deals 0", "deals must be from 1"),
        ("rules rules --deals 5 --matches 5", "--matches goes with neither"),
        ("rules rules rules --sequential", "two agents, not more"),
        ("rules rules --margin 3", "belongs with --sequential"),
        ("rules rules --judge random", "belongs with --why"),
        ("rules rules --rules slam=maybe", "slam must be True or False"),
        ("rules rules --deal-file absent.csv", "cannot read absent.csv"),
        ("rules rules --hands absent/h.csv", "there is no folder"),
        ("rules rules --hands d.csv --deal-file d.csv", "different files"),
    ],
)
def test_bad_arguments_are_explained(cli, arguments, message):
    status, out, err = cli("arena", *arguments.split())
    assert (status, out) == (1, "")
    assert message in err


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(
    ("stop", "workers"), [("SIGINT", 2), ("SIGTERM", 1), ("SIGKILL", 2)], ids=str
)
def test_a_signal_keeps_the_result_and_leaves_no_process(stop, workers, tmp_path):
    # A fifth piece of work is handed out only once the first has been counted.
    program = faulty_program(tmp_path, marked_hand(520), "time.sleep(60)")
    command = ["arena", f"bid={program}", "rules", "--json", "--workers", str(workers)]
    with subprocess.Popen(
        [sys.executable, "-m", "env500", *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            while len(started(tmp_path)) < 3:
                assert run.poll() is None
                time.sleep(0.05)
            family = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if stop == "SIGINT" else os.kill)(run.pid, getattr(signal, stop))
            out, err = run.communicate(timeout=40)
        finally:
            run.kill()
    assert not survivors(family + started(tmp_path))
    if stop != "SIGKILL":
        assert run.returncode == 130
        assert "Traceback" not in err
        assert 128 <= json.loads(out)["deals"] <= 512
        assert not json.loads(out)["complete"]
