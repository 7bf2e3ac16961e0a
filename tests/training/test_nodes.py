"""`torchrun` on two nodes. Both are this machine, and each has a folder of its own."""

import contextlib
import os
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest

from env500.training.run_folder import last_good_checkpoint
from tests.training.tiny import EVERY_METHOD, recipe_file

pytestmark = [
    pytest.mark.soak,
    pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface"),
]
PATIENCE = 600  # seconds, only so that a deadlock fails instead of hanging
TRAIN = "train given.toml --out run --deals 2"
# The command, but it waits to be killed in mid-stage, between two measurements.
WAITS = """
import time
from env500.cli import main
from env500.training.learner import Learner

iterate = Learner.iterate

def iterate_or_wait(learner, stage, number, progress):
    if (stage, number) == (2, 4):
        print("waiting", flush=True)
        time.sleep(600)
    return iterate(learner, stage, number, progress)

Learner.iterate = iterate_or_wait
main()
"""


def kill(node):
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(node.pid), *psutil.Process(node.pid).children(True)]:
            process.kill()


@contextlib.contextmanager
def nodes(folders, programs, ranks_each=1):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--nnodes {len(folders)} --nproc-per-node {ranks_each} --rdzv-backend static "
    options += f"--master-addr 127.0.0.1 --local-addr 127.0.0.1 --master-port {port}"
    settings = {"env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, "text": True}
    settings |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with contextlib.ExitStack() as stack:
        started = []
        for number, (folder, program) in enumerate(zip(folders, programs, strict=True)):
            words = f"-m torch.distributed.run {options} --node-rank {number} {program}".split()
            node = subprocess.Popen([sys.executable, *words], cwd=folder, **settings)
            started.append(stack.enter_context(node))
            stack.callback(lambda node=node: node.poll() is None and kill(node))
        yield started


def run(folders, command, ranks_each=1):
    with nodes(folders, [f"-m env500 {command}"] * len(folders), ranks_each) as started:
        for node in started:
            output, _ = node.communicate(timeout=PATIENCE)
            assert node.returncode == 0, output


def folders_in(parent, count):
    folders = [parent / f"node{number}" for number in range(count)]
    for folder in folders:
        folder.mkdir()
        recipe_file(folder, EVERY_METHOD)
    return folders


@pytest.fixture(scope="module")
def on_one_node(tmp_path_factory):
    folders = folders_in(tmp_path_factory.mktemp("one"), 1)
    run(folders, TRAIN, ranks_each=2)
    return folders[0] / "run"


def assert_same_weights(one, other):
    assert (one / "agent.safetensors").read_bytes() == (other / "agent.safetensors").read_bytes()
    np.testing.assert_equal(last_good_checkpoint(one).arrays, last_good_checkpoint(other).arrays)


def test_two_nodes_give_the_weights_of_two_ranks_on_one(on_one_node, tmp_path):
    first, second = folders = folders_in(tmp_path, 2)
    run(folders, TRAIN)
    assert_same_weights(first / "run", on_one_node)
    assert not (second / "run").exists()


def test_a_run_resumes_exactly_after_one_node_is_killed(on_one_node, tmp_path):
    first, second = folders = folders_in(tmp_path, 2)
    (second / "waits.py").write_text(WAITS)
    with nodes(folders, [f"-m env500 {TRAIN}", f"waits.py {TRAIN}"]) as (survivor, victim):
        assert "waiting\n" in victim.stdout
        kill(victim)
        output, _ = survivor.communicate(timeout=PATIENCE)
    assert survivor.returncode
    assert "another rank has stopped" in output
    assert "env500 train --resume run" in output
    assert last_good_checkpoint(first / "run").progress.iteration == 4

    run(folders, "train --resume run --deals 2")
    assert_same_weights(first / "run", on_one_node)


def test_a_study_runs_on_two_nodes(on_one_node, tmp_path):
    first, _ = folders = folders_in(tmp_path, 2)
    run(folders, "train given.toml --out study --seeds 2")
    assert_same_weights(first / "study" / "seed-0", on_one_node)
    assert (first / "study" / "table.csv").is_file()
