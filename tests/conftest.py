import os

import pytest

from env500.cli import main

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run on every core
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `env500 ...` in this process. Returns (exit status, stdout, stderr)."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["env500", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run
