"""The package in workers and threads, and with its cache shared, read-only or out of date.

Stale and damaged cache files are tried more quickly on tiny kernels, in engine/test_jit.py.
"""

import functools
import hashlib
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import env500
from tests.helpers import ROOT, copy_sources, variables_for

PATIENCE = 600  # seconds, only so that a deadlock fails instead of hanging
TWO_THREADS_OF_GAMES = 8192
SIMPLE_AGENTS = dict.fromkeys(("partner", "opponents", "fixed"), "random")  # quick to compile
METHODS = [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()]
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")

FIRST_DEALER = "import env500; print(env500.Game(seed=7).dealer)"
SIX_SPADES = """
import env500
game = env500.Game(seed=7, max_hands=1)
game.play("6S")
while not game.results:
    game.play(game.legal_actions()[0])
print(game.results[0].tricks, *game.scores)
"""
# The superuser is bound by permissions once it gives up its capabilities.
BOUND_BY_PERMISSIONS = """
import ctypes, os
if os.geteuid() == 0:
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0
try:
    os.mkdir("env500/engine/__pycache__")
except PermissionError:
    pass
else:
    raise SystemExit("the install is writable")
"""


def aec_digest(seed):
    env, hashed = env500.env(max_hands=8), hashlib.sha256()
    env.reset(seed=seed)
    for turn, _ in enumerate(env.agent_iter()):
        seen, reward, terminated, truncated, _ = env.last()
        hashed.update(seen["observation"].tobytes() + str(reward).encode())
        choices = np.flatnonzero(seen["action_mask"])[:2]
        env.step(None if terminated or truncated else choices[turn % len(choices)])
    return hashed.hexdigest()


def batch_digest(batch, steps=20):
    step, hashed = batch.reset(), hashlib.sha256()
    for _ in range(steps):
        step = batch.step(step.action_mask.cumsum(axis=1).argmax(axis=1))  # the last legal slot
        hashed.update(step.observation)
    return hashed.hexdigest()


def threaded_batch(seed):
    return env500.BatchEnv(TWO_THREADS_OF_GAMES, seed, episode="hand", threads=2)


def vector_run(kind, **settings):
    # The prefix has a worker import the package, as a spawned one has not.
    make = functools.partial(
        gymnasium.make, "env500:env500/FiveHundred-v0", episode="hand", **SIMPLE_AGENTS
    )
    games = kind([make] * 2, **settings)
    try:
        games.seed(7)
        seen, endings = [games.reset()], 0
        for _ in range(60):
            masks = np.array(games.env_method("action_masks"))
            observations, rewards, ended, _ = games.step(masks.argmax(axis=1))
            seen += [observations, rewards]
            endings += ended.sum()
    finally:
        games.close()
    assert endings > 2
    return seen


@pytest.mark.parametrize(
    "method", [*METHODS[:1], *(pytest.param(m, marks=pytest.mark.soak) for m in METHODS[1:])]
)
def test_sb3_workers_play_the_same_games_as_one_process(method):
    alone = vector_run(DummyVecEnv)
    np.testing.assert_equal(vector_run(SubprocVecEnv, start_method=method), alone)


@pytest.mark.skipif("fork" not in METHODS, reason="needs fork")
def test_forked_child_goes_on_with_a_batch_that_its_parent_stepped_on_threads():
    batch = threaded_batch(7)
    batch_digest(batch)
    assert any(thread.name.startswith("env500") for thread in threading.enumerate())
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=lambda: writer.send(batch_digest(batch)), daemon=True)
    child.start()
    writer.close()
    try:
        assert reader.poll(PATIENCE)
        assert reader.recv() == batch_digest(batch)
        child.join(PATIENCE)
        assert child.exitcode == 0
    finally:
        child.kill()


@pytest.mark.parametrize(
    "work", [aec_digest, lambda seed: batch_digest(threaded_batch(seed))], ids=["aec", "batch"]
)
def test_threads_with_an_environment_each_get_what_they_would_alone(work):
    start = threading.Barrier(4)

    def together(seed):
        start.wait(PATIENCE)
        return work(seed)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)  # or each thread could finish within its first turn
    try:
        with ThreadPoolExecutor(4) as threads:
            digests = list(threads.map(together, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert digests == [work(seed) for seed in range(4)]
    assert len(set(digests)) == 4


def start(folder, script, **variables):
    return subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=folder,
        env=variables_for(folder, **variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """The numbers that it printed, and whether it compiled anything."""
    with process:
        try:
            printed, said = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == 0, said
    return [int(word) for word in printed.split()], "compiling" in said


@pytest.mark.soak
def test_thread_that_outlives_the_main_one_can_still_share_out_work():
    script = """
import threading
from env500.support.threads import in_chunks
def late():
    threading.main_thread().join()
    found = []
    in_chunks(lambda start, stop: found.extend(range(start, stop)), 10, 2, 3)
    print(sum(found))
threading.Thread(target=late).start()
"""
    assert finish(start(ROOT, script))[0] == [45]


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    """A fresh install in which two processes began to compile together, and what each got."""
    folder = tmp_path_factory.mktemp("install")
    copy_sources(folder, "env500")
    waiting = "import env500, sys; print(flush=True); sys.stdin.readline()"
    pair = [start(folder, waiting + SIX_SPADES) for _ in range(2)]
    for process in pair:
        process.stdout.readline()
    for process in pair:
        print(file=process.stdin, flush=True)
    return folder, [finish(process) for process in pair]


@pytest.mark.soak
def test_two_processes_compile_at_once_into_one_empty_cache(raced):
    folder, answers = raced
    assert answers == [([7, 30, 40], True)] * 2
    assert {path.suffix for path in folder.rglob("__pycache__/*")} == {".nbc"}


@pytest.mark.soak
def test_shared_cache_serves_later_runs_until_an_upgrade_changes_the_rules(raced, tmp_path):
    folder = shutil.copytree(raced[0], tmp_path / "install")
    assert finish(start(folder, SIX_SPADES)) == ([7, 30, 40], False)
    scoring = folder / "env500/engine/scoring.py"
    before = scoring.stat()
    scoring.write_text(scoring.read_text().replace("TRICK_VALUE = 10", "TRICK_VALUE = 20"))
    os.utime(scoring, ns=(before.st_atime_ns, before.st_mtime_ns))  # as reproducible builds do
    assert finish(start(folder, SIX_SPADES)) == ([7, 60, 40], True)


@pytest.mark.skipif(sys.platform != "linux", reason="gives up Linux capabilities")
@pytest.mark.soak
def test_read_only_install_keeps_its_cache_in_the_users_folder(tmp_path):
    folder, cache = tmp_path / "install", tmp_path / "cache"
    copy_sources(folder, "env500")
    for path in folder.rglob("*"):
        path.chmod(0o555)
    dealer = env500.Game(seed=7).dealer
    for compiles in (True, False):
        process = start(folder, BOUND_BY_PERMISSIONS + FIRST_DEALER, XDG_CACHE_HOME=str(cache))
        assert finish(process) == ([dealer], compiles)
    assert any(cache.rglob("*.nbc"))
