"""What workers keep, what they are sent, and how they stop."""

import io
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import loky.backend.context
import numpy as np
import psutil
import pytest
from numba.core import event

from env500.agents import Agent, mix
from env500.arena import compare
from env500.support.threads import cores
from env500.support.workers import local_pool, spread
from tests.faults import survivors
from tests.helpers import make_deal


class Diarist(Agent):
    """Passes. Each copy notes in a file of its own when it starts work and when it is closed."""

    deals_per_task = 2

    def __init__(self, folder):
        self.folder, self.diary = folder, None

    def act(self, views):
        if self.diary is None:
            self.diary = self.folder / uuid.uuid4().hex
            self.diary.write_text("open")
        return np.zeros(len(views), np.int64)

    def close(self):
        if self.diary is not None:
            self.diary.write_text("closed")
            self.diary = None


def diaries(folder):
    return [path.read_text() for path in folder.iterdir()]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_worker_keeps_its_agents_until_the_run_ends(workers, tmp_path):
    compare(mix(bid=Diarist(tmp_path)), "rules", deals=40, workers=workers)
    assert diaries(tmp_path) in (["closed"], ["closed"] * workers)


@pytest.mark.soak
def test_a_worker_that_loads_a_large_agent_is_not_restarted_as_leaking():
    def load():
        np.large_agent = np.ones(400_000_000, np.uint8)  # kept, as an import of torch is
        time.sleep(1.1)  # loky looks at a worker's memory once a second
        return os.getpid()

    with local_pool(1) as pool:
        assert pool.submit(load).result() == pool.submit(os.getpid).result()


def test_an_executors_threads_keep_their_agents_until_the_run_ends(tmp_path):
    with ThreadPoolExecutor(1) as thread:
        compare(mix(bid=Diarist(tmp_path)), "rules", deals=40, executor=thread)
        assert diaries(tmp_path) == ["closed"]


@pytest.mark.soak
def test_an_executors_processes_close_their_agents_once_idle(tmp_path):
    agent = Diarist(tmp_path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        list(spread(lambda *_: agent.act([]), (0, 20), 1, executor=process, close=agent.close))
    assert set(diaries(tmp_path)) == {"closed"}
    assert len(diaries(tmp_path)) < 10  # of 20 pieces


def test_without_a_time_limit_an_agent_is_asked_by_the_callers_thread():
    asked_by = set()

    def bidder(view):
        asked_by.add(threading.current_thread())
        return "PASS"

    compare(mix(bid=bidder), "rules", deals=2, time_limit=None)
    assert asked_by == {threading.current_thread()}


class Weighing(ThreadPoolExecutor):
    sent = 0

    def submit(self, *call):
        self.sent += len(pickle.dumps(call))
        return super().submit(*call)


@pytest.mark.parametrize(("busy_with", "pools"), [("numba:compiler_lock", 0), ("playing", 1)])
def test_time_spent_compiling_is_no_reason_to_start_workers(busy_with, pools, monkeypatch):
    clock, started = [0.0], []

    def task(start, stop):
        with event.trigger_event(busy_with):
            clock[0] += 60 * (start == 0)
        return start

    monkeypatch.setattr(event, "timer", lambda: clock[0])
    monkeypatch.setattr("env500.support.workers.time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr("env500.support.workers.cores", lambda: started.append("pool") or 1)
    assert list(spread(task, (0, 3), 1)) == [0, 1, 2]
    assert len(started) == pools


def test_a_task_carries_only_its_own_deals():
    deals = [make_deal(dealer=seed % 4, seed=seed) for seed in range(7)] * 1500
    with Weighing(1) as executor:
        result = compare("random", "always_pass", deals=deals, executor=executor)
    assert executor.sent < 60 * len(deals)
    assert result == compare("random", "always_pass", deals=deals, workers=1)


def test_every_piece_plays_its_own_given_deals(tmp_path):
    deals = [make_deal(dealer=seed % 4, seed=seed) for seed in range(8)]
    agent = mix(bid=Diarist(tmp_path))
    rows = compare(agent, "rules", deals=deals, first=1, keep_hands=True).hands()[::2]
    columns = ["seat_0", "seat_1", "seat_2", "seat_3", "kitty", "dealer"]
    assert rows[columns].to_numpy().tolist() == [
        [*map(" ".join, (*deal.hands, deal.kitty)), deal.dealer] for deal in deals[1:]
    ]


@pytest.mark.parametrize(("quota", "expected"), [("200000", 2), ("150000", 2), ("max", 48)])
def test_a_containers_quota_limits_the_cores(quota, expected, monkeypatch):
    exists, limits = os.path.exists, "/sys/fs/cgroup/cpu.max"
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 48)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == limits or exists(path))
    file = io.StringIO(f"{quota} 100000\n")
    monkeypatch.setattr(loky.backend.context, "open", {limits: file}.get, raising=False)
    assert cores() == expected


def test_cores_are_counted_where_there_is_no_affinity_as_on_macos(monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.delattr(psutil.Process, "cpu_affinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    monkeypatch.setattr(os.path, "exists", lambda _: False)
    assert cores() == 10


STUCK_IN_C = """
import os, re
from env500.support.workers import local_pool
def stuck():
    print(os.getpid(), flush=True)
    re.match("(a+)+b", "a" * 99)
with local_pool(1) as pool:
    pool.submit(stuck).result()
"""


def test_a_worker_stuck_in_c_code_dies_with_a_parent_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", STUCK_IN_C], stderr=subprocess.PIPE) as parent:
        try:
            worker = psutil.Process(int(parent.stderr.readline()))
            family = psutil.Process(parent.pid).children(recursive=True)
        finally:
            parent.kill()
        left = survivors(member.pid for member in family)
    if worker.pid in left:
        worker.kill()
    assert not left
