import asyncio
import functools
import multiprocessing
import re
import sys
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from env500.agents import Agent, load, mix
from env500.arena import ArenaError, compare
from tests.faults import faulty_program, faulty_script, marked_hand, started, survivors

DEAL = 133  # in the second piece of work
slow = functools.partial(pytest.param, marks=pytest.mark.soak)


@pytest.fixture(scope="module")
def hand():
    return marked_hand(DEAL)


def stopped_by(agent, hand, cause, **settings):
    """Check all that a failure must say, and return the number of deals kept."""
    bidder = load(agent)
    with pytest.raises(ArenaError) as stop:
        compare(mix(bid=bidder), "rules", deals=300, keep_hands=True, **settings)
    error = stop.value
    assert re.match(f"agent {re.escape(bidder.name)} failed on deal {DEAL}: .*{cause}", str(error))
    assert (error.deal, " ".join(error.view.hand)) == (DEAL, hand)
    assert str(error.view) in str(error)
    assert f"seed=0, first={DEAL}, deals=1" in error.__notes__[0]
    assert not error.result.complete
    kept = error.result.deals
    assert error.result.hands().margin.equals(
        compare("always_pass", "rules", deals=kept, keep_hands=True).hands().margin
    )
    return kept


def raising(error):
    def fault():
        raise error

    return fault


def spin():
    while True:
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 // 0, r"ZeroDivisionError.*test_failures.py, line \d+"),
        (lambda: sys.exit(3), "SystemExit: 3"),
        (raising(asyncio.CancelledError()), r"CancelledError.*test_failures.py, line \d+"),
        (raising(GeneratorExit()), "GeneratorExit"),
        (lambda: "SA", "SA is not legal"),
        (lambda: "rubbish", "'rubbish' is not a call"),
        (lambda: None, "an action is an integer or text, not None"),
    ],
)
def test_a_failing_function_is_pinned_down(fault, cause, hand):
    def faulty(view):
        return fault() if " ".join(view.hand) == hand else "PASS"

    assert stopped_by(faulty, hand, cause) == DEAL
    with pytest.raises(ArenaError, match=cause):
        compare(faulty, "rules", first=DEAL, deals=1)


def test_a_hanging_function_is_stopped(hand):
    def faulty(view):
        return spin() if " ".join(view.hand) == hand else "PASS"

    assert stopped_by(faulty, hand, "no answer in 1 seconds", time_limit=1) == 128


class Batched(Agent):
    def __init__(self, hand, fault):
        self.hand, self.fault = hand, fault

    def act(self, views):
        return np.array([self.fault() if " ".join(v.hand) == self.hand else 0 for v in views])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 // 0, "ZeroDivisionError"),
        (sys.exit, "SystemExit"),
        (raising(asyncio.CancelledError()), "CancelledError"),
        (lambda: 40, "is not legal"),
        (lambda: 10**6, "1000000 is not an action"),
        (lambda: -1, "-1 is not an action"),
        (lambda: 0.5, "must be an integer"),
    ],
)
def test_a_failing_batch_is_narrowed_to_its_view(fault, cause, hand):
    assert stopped_by(Batched(hand, fault), hand, cause) == DEAL


def test_a_hanging_batch_is_stopped(hand):
    with pytest.raises(ArenaError, match=r"agent Batched .* no answer in 1 seconds for a batch"):
        compare(Batched(hand, spin), "rules", first=DEAL, deals=1, time_limit=1)


@pytest.mark.parametrize("workers", [1, slow(2)])
def test_a_failing_file_names_its_line(workers, hand, tmp_path):
    script = faulty_script(tmp_path, hand, "raise KeyError('x')")
    assert stopped_by(script, hand, r"KeyError.*faulty.py, line 4", workers=workers) == DEAL
    assert not multiprocessing.active_children()


@pytest.mark.soak
def test_a_crashed_worker_is_reported(hand, tmp_path):
    script = faulty_script(tmp_path, hand, "os._exit(1)")
    with pytest.raises(ArenaError, match=r"a worker died .* did .*faulty.py crash it"):
        compare(f"bid={script}", "rules", deals=300, workers=2)
    assert not multiprocessing.active_children()


def test_a_broken_pool_names_the_agents_that_may_have_crashed_it():
    def submit(*_):
        raise BrokenExecutor

    with pytest.raises(ArenaError, match="died at deal 7 or later; did Batched crash it"):
        compare(Batched("", spin), "rules", first=7, executor=SimpleNamespace(submit=submit))


@pytest.mark.skipif(sys.platform == "win32", reason="uses sh and sleep")
@pytest.mark.parametrize(
    ("fault", "cause", "workers"),
    [
        ("print('hello')", "it printed 'hello'", 1),
        slow("print('x' * 10**6)", "it printed 'xxx", 1),
        slow("reply['id'] -= 1", "it answered with id", 1),
        slow("reply['action'] = 'SA'", "SA is not legal", 1),
        ("sys.exit(3)", r"exited without answering \(status 3\)", 1),
        ("time.sleep(60)", "no answer in 2 seconds", 1),
        slow("time.sleep(60)", "no answer in 2 seconds", 2),
    ],
)
def test_a_failing_program_leaves_no_process(fault, cause, workers, hand, tmp_path):
    program = faulty_program(tmp_path, hand, fault)
    kept = stopped_by(program, hand, cause, workers=workers, time_limit=2)
    assert kept == (128 if "sleep" in fault else DEAL)
    assert len(started(tmp_path)) == 3
    assert not survivors(started(tmp_path))


def test_threads_do_not_share_a_files_program(tmp_path):
    program = faulty_program(tmp_path, "", "")
    script = tmp_path / "wrapper.py"
    script.write_text(f"import env500\nagent = env500.agents.mix(bid={program!r})\n")
    with ThreadPoolExecutor(3) as threads:
        result = compare(script, "rules", deals=384, executor=threads, time_limit=10)
    assert result.ci95 == compare("always_pass", "rules", deals=384).ci95
