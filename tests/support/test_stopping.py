"""Giving up on work, and holding signals back."""

import asyncio
import itertools
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from env500 import Game, Views
from env500.agents import AgentError, load
from env500.agents.asking import SeatFailure, ask, ask_probabilities
from env500.support.stopping import (
    Background,
    TooSlow,
    interruptible,
    stop_as_on_ctrl_c,
    uninterrupted,
)

ROW = np.zeros(1, np.int64)


def spin():
    while True:
        time.sleep(0.01)


def cancelled(*_):
    raise asyncio.CancelledError


def test_work_that_is_too_slow_is_interrupted():
    work = Background(spin)
    with pytest.raises(TooSlow, match=r"no answer in 0\.1 seconds"):
        work.outcome(0.1)
    assert isinstance(work.exception(60), KeyboardInterrupt)


def test_each_step_has_the_whole_time_limit():
    assert Background(time.sleep, 0.3).outcome(0.01, itertools.count().__next__) is None


def test_any_exception_comes_back_to_the_caller():
    with pytest.raises(asyncio.CancelledError):
        interruptible(cancelled)


def test_giving_up_waits_for_the_compiler():
    compiling = threading.Event()

    def compile_in_c():
        with global_compiler_lock:
            try:
                compiling.set()
                time.sleep(0.5)
            finally:
                compiling.clear()

    work = Background(compile_in_c)
    compiling.wait(60)
    work.give_up()
    assert not compiling.is_set()


def test_an_agent_is_not_timed_while_it_compiles():
    def choose(view):
        with global_compiler_lock:
            time.sleep(0.7)
        return "PASS"

    game = Game(seed=0)
    assert ask(load(choose), game.states, ROW, 0.5).tolist() == [0]


@pytest.mark.parametrize("time_limit", [None, 30])
def test_a_cancelled_agent_has_failed(time_limit):
    game, agent = Game(seed=0), load(cancelled)
    with pytest.raises(SeatFailure, match="agent cancelled failed: CancelledError"):
        ask(agent, game.states, ROW, time_limit)
    with pytest.raises(AgentError, match="agent cancelled failed: CancelledError"):
        ask_probabilities(agent, Views([game.view()]))


def test_kill_is_held_back_like_ctrl_c_where_there_is_no_hang_up(monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP", raising=False)  # as on Windows
    before, finished = signal.getsignal(signal.SIGTERM), []

    def save():
        with uninterrupted():
            signal.raise_signal(signal.SIGTERM)
            finished.append(True)

    try:
        stop_as_on_ctrl_c()
        with pytest.raises(KeyboardInterrupt):
            save()
    finally:
        signal.signal(signal.SIGTERM, before)
    assert finished


GIVES_UP_AT_THE_COMPILER = """
import time
from numba.core.compiler_lock import global_compiler_lock
from env500.support.stopping import Background

def compile_a_kernel():
    with global_compiler_lock:
        pass

with global_compiler_lock:
    work = Background(compile_a_kernel)
    time.sleep(0.2)
    work.give_up()
time.sleep(0.2)
with global_compiler_lock:
    pass
"""


def test_work_that_is_given_up_as_it_waits_to_compile_leaves_the_compiler_free():
    subprocess.run([sys.executable, "-c", GIVES_UP_AT_THE_COMPILER], check=True, timeout=60)
