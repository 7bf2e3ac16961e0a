import contextlib
import re
import signal
import sys

import psutil
import pytest

from env500 import OutcomeTable, Rules


def test_a_table_is_saved_and_replaced_only_by_force(cli, tmp_path):
    path = tmp_path / "table.safetensors"
    options = ["--deals", 30, "--seed", 2, "--player", "random", "--rules", "slam=no"]
    status, out, _ = cli("tables", path, *options)
    assert status == 0
    assert out.startswith(f"Saved 30 deals to {path}, under australian, slam=no\nBeside real play")
    status, _, err = cli("tables", path, "--deals", 5)
    assert status == 1
    assert "pass --force" in err
    table = OutcomeTable.load(path)
    assert (table.player, table.rules) == ("random", Rules(slam=False))
    assert (table.tricks == OutcomeTable.compute(30, "random", seed=2).tricks).all()
    assert cli("tables", path, "--deals", 5, "--force")[0] == 0
    assert len(OutcomeTable.load(path)) == 5


def test_a_hanging_player_is_stopped_and_nothing_is_written(cli, tmp_path):
    script = tmp_path / "slow.py"
    script.write_text("import time\ndef choose(view):\n    while True: time.sleep(0.01)")
    status, _, err = cli("tables", tmp_path / "t", "--player", script, "--time-limit", 0.2)
    assert status == 1
    assert "slow.py failed on deal 0 of the table: no answer in 0.2 seconds" in err
    assert list(tmp_path.iterdir()) == [script]


@pytest.fixture
def interrupt(monkeypatch):
    """Makes a signal arrive once the first piece of the table is finished."""

    def arrange(number):
        @contextlib.contextmanager
        def bar(_):
            yield lambda _: signal.raise_signal(number)

        monkeypatch.setattr(sys.modules["env500.cli.tables"], "progress_bar", bar)

    hang_up = signal.signal(signal.SIGHUP, lambda *_: None)
    yield arrange
    signal.signal(signal.SIGHUP, hang_up)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_keeps_its_finished_deals(number, interrupt, cli, tmp_path):
    interrupt(number)
    path = tmp_path / "table.safetensors"
    status, _, err = cli("tables", path, "--deals", 1000, "--workers", 1)
    table = OutcomeTable.load(path)
    assert (status, 0 < len(table) < 1000) == (130, True)
    assert f"saved the first {len(table)} of 1,000 deals to {path}" in err
    assert (table.tricks == OutcomeTable.compute(len(table)).tricks).all()


def test_part_of_a_table_never_replaces_a_whole_one(interrupt, cli, tmp_path):
    path, beside = tmp_path / "t.safetensors", tmp_path / "t-interrupted-1.safetensors"
    OutcomeTable.compute(3).save(path)
    interrupt(signal.SIGTERM)
    assert str(beside) in cli("tables", path, "--deals", 1000, "--workers", 1, "--force")[2]
    assert len(OutcomeTable.load(path)) == 3 < len(OutcomeTable.load(beside))


def test_nohup_is_respected(interrupt, cli, tmp_path):
    interrupt(signal.SIGHUP)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    assert cli("tables", tmp_path / "t", "--deals", 3)[0] == 0


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces this limit")
def test_a_table_that_cannot_fit_under_ulimit_is_refused_at_once(cli, tmp_path):
    process = psutil.Process()
    limits = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9, limits[1]))
    try:
        status, _, err = cli("tables", tmp_path / "t", "--deals", 100_000_000)
    finally:
        process.rlimit(psutil.RLIMIT_AS, limits)
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert re.search(r"not enough memory: .* 1\.0 GB more: give --deals at most \d{7}\n", err)
