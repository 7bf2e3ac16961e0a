"""A loop's length, by steps or by a clock that these tests set."""

from types import SimpleNamespace

import pytest

from env500.training import Budget


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.process_time = clock.monotonic = lambda: clock.now
    monkeypatch.setattr("env500.training.budget.time", clock)
    return clock


def shares(budget, clock, seconds):
    found = []
    while budget.done < 1:
        clock.now += seconds
        budget.spend(30)
        budget.report("well")
        found.append(budget.done)
    return found


@pytest.mark.parametrize("seconds", [0, 1e6])
def test_steps_ignore_the_clock(seconds, clock):
    assert shares(Budget(100), clock, seconds) == [0.3, 0.6, 0.9, 1]


def test_minutes_leave_out_the_first_iteration_and_the_nearer_end_counts(clock):
    assert shares(Budget(minutes=1), clock, 30) == [0, 0.5, 1]
    assert shares(Budget(300, minutes=1), clock, 30) == [0.1, 0.5, 1]
    assert shares(Budget(60, minutes=9), clock, 30) == [0.5, 1]


def test_it_reports_the_time_left_but_not_after_every_iteration(clock, capsys):
    shares(Budget(30_000), clock, 1)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 21
    assert lines[10] == " 50%  15,000 steps, 0:08:20 left  well"


def test_a_run_needs_an_end():
    with pytest.raises(ValueError, match="would never end"):
        Budget()
