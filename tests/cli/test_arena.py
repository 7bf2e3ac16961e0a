import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas
import psutil
import pytest

from env500 import OutcomeTable
from env500.agents.base import CompiledAgent
from env500.arena import compare, crossplay, round_robin
from tests.faults import faulty_program, faulty_script, marked_hand, started, survivors

PINNED = Path(__file__).parents[1] / "pinned" / "formats"


@pytest.fixture(autouse=True)
def _no_charts(monkeypatch):
    """They are slow to draw, and the report's own tests draw them."""
    for name in ("as_uri", "narrowed", "overview", "contracts"):
        monkeypatch.setattr(f"env500.arena.charts.{name}", lambda _: "")


def test_json_holds_the_result(cli):
    status, out, _ = cli("arena", "cautious", "rules", "--deals", 200, "--seed", 4, "--json")
    printed, result = json.loads(out), compare("cautious", "rules", deals=200, seed=4)
    assert (status, printed["version"]) == (0, 1)
    assert printed["points_per_hand"] == result.points_per_hand
    assert printed["ci95"] == list(result.ci95)
    printed = json.loads(cli("arena", "rules", "random", "--matches", 20, "--json")[1])
    assert printed["ci95"][0] < printed["win_rate"] == printed["wins"] / 40


def test_crossplay_prints_each_team_and_the_gap(cli):
    words = "crossplay", "rules", "neural@1", "--opponents", "cautious", "--deals", 20
    found = crossplay(["rules", "neural@1"], "cautious", deals=20)
    assert cli(*words)[:2] == (0, f"{found}\n")
    assert json.loads(cli(*words, "--json")[1]) == found.to_dict()


def test_an_agent_that_never_bids_is_named(cli):
    assert (
        "Warning: always_pass never bid" in cli("arena", "always_pass", "rules", "--deals", 200)[1]
    )
    sizes = "--rules", "basic", "--deals", 20, "--matches", 2
    assert "Warning: Under basic, always_pass never bid" in cli("ladder", "always_pass", *sizes)[1]


def test_an_agents_prints_stay_out_of_the_json(cli, tmp_path):
    script = faulty_script(tmp_path, marked_hand(0), "print('thinking')")
    _, out, err = cli("arena", script, "rules", "--deals", 2, "--json")
    assert json.loads(out)["deals"] == 2
    assert "thinking" in err


def test_why_prints_tables_and_writes_files(cli, tmp_path):
    files = ["--report", tmp_path / "r.html", "--hands", tmp_path / "h.csv"]
    status, out, _ = cli(
        "arena", "cautious", "rules", "--deals", 100, "--why", "--regret", 1, *files
    )
    assert status == 0
    for text in ("points per hand", "wins the auction", "Regret", "Largest swings"):
        assert text in out
    assert max(map(len, out.splitlines())) <= 80
    assert len((tmp_path / "h.csv").read_text().splitlines()) == 201
    assert "Largest swings" in (tmp_path / "r.html").read_text()


def test_three_agents_get_a_cross_table(cli):
    lines = cli("arena", "random", "rules", "always_pass", "--deals", 300)[1].splitlines()
    assert [line.split()[1] for line in lines[-3:]] == ["rules", "always_pass", "random"]
    assert all(line.count("*") == 2 for line in lines[-3:])


def test_verdicts_truncation_and_thin_evidence_are_printed(cli):
    assert "rules is better" in cli("arena", "rules", "always_pass", "--sequential")[1]
    assert "0 lost, 4 truncated" in cli("arena", "always_pass", "always_pass", "--matches", 2)[1]
    assert "the interval is rough" in cli("arena", "rules", "cautious", "--deals", 10)[1]
    assert "the interval is rough" not in cli("arena", "rules", "random", "--deals", 50)[1]


def test_a_name_cannot_steer_the_terminal(cli, tmp_path):
    script = tmp_path / "[red]\x1b[2J.py"
    script.write_text("def choose(view): return view.legal_actions()[0]")
    _, out, _ = cli("arena", script, "rules", "--deals", 5, "--why")
    assert "\x1b" not in out
    assert out.count(r"[red]\x1b[2J.py") == 8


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
        ("rules rules --margin 0", "margin must be above 0"),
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


def test_open_misere_has_its_own_line(cli):
    arguments = "arena", "aggressive", "rules", "--deals", 1000, "--why", "--regret", 0
    lines = {line.split()[0]: line.split() for line in cli(*arguments)[1].splitlines() if line}
    hands = compare("aggressive", "rules", deals=1000, keep_hands=True).hands()
    for contract in ("MISERE", "OPEN_MISERE"):
        share = ((hands.contract == contract) & (hands.bid_by == "aggressive")).mean()
        assert lines[contract][1] == f"{share:.1%}" != "0.0%"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("flag", "name", "content"),
    [
        ("--hands", "my_deals.csv", (PINNED / "deals.csv").read_bytes()),
        (
            "--hands",
            "annotated.csv",
            (PINNED / "arena_hands.csv").read_bytes().replace(b"\r\n", b",note\r\n"),
        ),
        ("--hands", "mine.parquet", pandas.DataFrame({"a": [1]}).to_parquet()),
        ("--hands", "text.parquet", b"notes"),
        ("--report", "index.html", b"<!doctype html><title>Home</title>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_somebody_elses_file_is_replaced_only_by_force(cli, flag, name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    arguments = "arena", "cautious", "rules", "--deals", 2, "--regret", 0, flag, tmp_path / name
    status, out, err = cli(*arguments)
    assert (status, out, contents(tmp_path)) == (1, "", {name: content})
    assert name in err
    assert "--force" in err
    assert cli(*arguments, "--force")[0] == 0
    assert contents(tmp_path)[name] != content


@pytest.mark.parametrize(
    ("flag", "name"), [("--hands", "h.csv"), ("--hands", "h.parquet"), ("--report", "r.html")]
)
def test_earlier_output_is_replaced(cli, flag, name, tmp_path):
    arguments = "arena", "cautious", "rules", "--regret", 0, flag, tmp_path / name
    assert cli(*arguments, "--deals", 2)[0] == 0
    earlier = (tmp_path / name).read_bytes()
    assert cli(*arguments, "--deals", 3)[0] == 0
    assert list(contents(tmp_path)) == [name]
    assert contents(tmp_path)[name] != earlier


@pytest.mark.parametrize("flag", ["--deal-file", "--hands"])
def test_not_even_force_writes_over_a_file_in_use(cli, flag, tmp_path):
    mine, link = tmp_path / "mine.csv", tmp_path / "link.csv"
    mine.write_text("precious")
    link.hardlink_to(mine)
    status, out, err = cli("arena", "rules", "rules", flag, link, "--report", mine, "--force")
    assert (status, out, mine.read_text()) == (1, "", "precious")
    assert "different files" in err


FIELD = ["cautious", "rules", "random"]


def read_rows(path):
    return pandas.read_csv(path) if path.suffix == ".csv" else pandas.read_parquet(path)


@pytest.mark.parametrize("name", [pytest.param("h.csv", marks=pytest.mark.soak), "h.parquet"])
def test_a_round_robins_rows_are_all_written(cli, name, tmp_path):
    cli("arena", *FIELD, "--deals", 3000, "--workers", 1, "--hands", tmp_path / name)
    round_robin(FIELD, deals=3000, keep_hands=True).save_hands(tmp_path / f"kept-{name}")
    rows, kept = (
        read_rows(path).sort_values(["a", "b"], kind="stable", ignore_index=True)
        for path in (tmp_path / name, tmp_path / f"kept-{name}")
    )
    assert list(rows.deal[::2]) == [*range(3000)] * 3
    assert rows.equals(kept)


@pytest.mark.parametrize("name", ["h.csv", pytest.param("h.parquet", marks=pytest.mark.soak)])
@pytest.mark.parametrize("stage", ["Playing", "Saving"])
def test_ctrl_c_keeps_the_finished_rows_and_says_where(cli, stage, name, tmp_path, monkeypatch):
    @contextlib.contextmanager
    def progress_bar(label):
        def press(done):
            if stage == "Playing" and done > 0.5:
                raise KeyboardInterrupt

        yield press
        monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))

    monkeypatch.setattr(sys.modules["env500.cli.output"], "progress_bar", progress_bar)
    options = "--deals", 3000, "--workers", 1, "--json", "--hands", tmp_path / name
    status, out, err = cli("arena", *FIELD, *options)
    rows, deals = read_rows(tmp_path / name), 2048 if stage == "Playing" else 3000
    assert (status, list(contents(tmp_path))) == (130, [name])
    assert f"{6 * deals:,} hands are in {tmp_path / name}" in err
    for result in json.loads(out)["results"]:
        own = rows[(rows.a == result["a"]) & (rows.b == result["b"])]
        assert list(own.deal[::2]) == list(range(deals))
        assert own.margin.mean() == pytest.approx(result["points_per_hand"])


@pytest.mark.parametrize(
    ("deals", "step"), [(2, "os.fsync"), (9000, "env500.arena.hands_file._csv_lines")]
)
def test_a_full_disk_costs_neither_the_result_nor_the_old_rows(
    cli, deals, step, tmp_path, monkeypatch
):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "h.csv").write_bytes((PINNED / "arena_hands.csv").read_bytes())
    before = contents(tmp_path)
    monkeypatch.setattr(step, full)
    options = "--deals", deals, "--workers", 1, "--json", "--hands", tmp_path / "h.csv"
    status, out, err = cli("arena", "cautious", "rules", *options)
    assert (status, json.loads(out)["deals"], contents(tmp_path)) == (1, deals, before)
    assert "h.csv: No space left" in err


def test_outputs_that_windows_holds_open_cost_nothing(cli, tmp_path, monkeypatch):
    def as_windows(source, target):
        if target.name in ("h.csv", "r.html"):
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    replace, old = Path.replace, (PINNED / "arena_hands.csv").read_bytes()
    (tmp_path / "h.csv").write_bytes(old)
    (tmp_path / "r.html").touch()
    monkeypatch.setattr(Path, "replace", as_windows)
    files = "--hands", tmp_path / "h.csv", "--report", tmp_path / "r.html"
    status, out, err = cli("arena", "cautious", "rules", "--deals", 7, "--regret", 0, *files)
    assert (status, "7 duplicate deals" in out) == (1, True)
    assert set(contents(tmp_path)) == {"h.csv", "h-1.csv", "r.html", "r-1.html"}
    assert (contents(tmp_path)["h.csv"], len(read_rows(tmp_path / "h-1.csv"))) == (old, 14)
    for name in ("h-1.csv", "r-1.html"):
        assert f"the new file is {tmp_path / name}" in err


@pytest.mark.soak
def test_the_next_run_clears_up_after_a_killed_one(cli, tmp_path):
    command = ["arena", "cautious", "rules", "--workers", "1", "--hands", str(tmp_path / "h.csv")]
    with subprocess.Popen([sys.executable, "-m", "env500", *command, "--deals", "1000000"]) as run:
        try:
            while not list(tmp_path.glob(".*.partial")):
                assert run.poll() is None
                time.sleep(0.05)
        finally:
            run.kill()
    assert cli(*command, "--deals", 2)[0] == 0
    assert list(contents(tmp_path)) == ["h.csv"]


def test_commands_use_the_rules_that_an_agent_was_trained_on(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(CompiledAgent, "trained_on", ("american",))
    assert "under american" in cli("arena", "cautious", "rules", "--deals", 2)[1]
    assert "under club" in cli("arena", "cautious", "rules", "--deals", 2, "--rules", "club")[1]
    cli("tables", tmp_path / "t", "--deals", 2)
    assert OutcomeTable.load(tmp_path / "t").rules.players == 3
    hand = "JOKER HJ DJ HA HK HQ HT H9 H8 H7"
    out = cli("advise", hand, "--model", "rules", "--samples", 64, "--json")[1]
    assert json.loads(out)["rules"]["players"] == 3


def test_part_of_a_file_of_hands_keeps_its_rules(cli, tmp_path):
    cli(
        "arena", "cautious", "rules", "--deals", 3, "--rules", "club", "--hands", tmp_path / "h.csv"
    )
    out = cli("arena", "cautious", "rules", "--deals", 2, "--deal-file", tmp_path / "h.csv")[1]
    assert "2 duplicate deals under club" in out


# It says when `search` has begun a kernel that would take hours.
ENDLESS = """
import sys
from env500.lookahead.samplers import Searcher
from env500.cli import main

act = Searcher.act
def announce(self, views):
    act(Searcher(1), views)  # compiles
    print("searching", file=sys.stderr, flush=True)
    return act(Searcher(10**8), views)
Searcher.act = announce
main()
"""


def hear_signals():
    """A background job, or one under nohup, passes on signals that it ignores."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.soak
def test_ctrl_c_does_not_wait_for_a_kernel():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS, "arena", "play=search", "rules", "--deals", "4"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=hear_signals,
    ) as run:
        try:
            assert "searching\n" in run.stderr
            time.sleep(0.3)
            run.send_signal(signal.SIGINT)
            assert run.wait(30) == 130
            assert run.stderr.read() == "env500: interrupted before any result\n"
        finally:
            run.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.soak
@pytest.mark.parametrize(
    ("stop", "workers"), [("SIGINT", 2), ("SIGTERM", 1), ("SIGHUP", 2), ("SIGKILL", 2)], ids=str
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
        preexec_fn=hear_signals,
    ) as run:
        try:
            while len(started(tmp_path)) < 3:
                assert run.poll() is None
                time.sleep(0.05)
            family = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
            # A terminal sends Ctrl-C, or its hang-up, to the whole group.
            send = os.killpg if stop in ("SIGINT", "SIGHUP") else os.kill
            send(run.pid, getattr(signal, stop))
            out, err = run.communicate(timeout=40)
        finally:
            run.kill()
    assert not survivors(family + started(tmp_path))
    if stop != "SIGKILL":
        assert run.returncode == 130
        assert "Traceback" not in err
        assert 128 <= json.loads(out)["deals"] <= 512
        assert not json.loads(out)["complete"]


@pytest.mark.parametrize("agent", ["bot.py", "bid=bot.py,play=rules", "rules+./bot.py"])
def test_not_even_force_writes_over_an_agents_file(agent, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "def choose(view):\n    return view.legal_actions()[0]\n"
    (tmp_path / "bot.py").write_text(source)
    status, _, complaint = cli("arena", agent, "rules", "--report", "bot.py", "--force")
    assert status
    assert "reads bot.py" in complaint
    assert (tmp_path / "bot.py").read_text() == source
