"""`train/ppo_jax.py`."""

import os
import re
import runpy
import subprocess
import sys

import jax
import numpy as np
import pytest
import typer

import env500
import env500.jax
from tests.helpers import ROOT

SCRIPT = ROOT / "train" / "ppo_jax.py"


@pytest.fixture(scope="module")
def ppo():
    return runpy.run_path(str(SCRIPT))


def test_advantages_follow_each_seats_own_decisions(ppo):
    """Seat 0 decides, seat 1 decides, seat 0 is forced, and seat 0 decides last."""
    moves = ppo["Moves"](
        *[None] * 4,
        value=np.array([[0.1], [0.2], [9.0], [0.4]]),
        seat=np.array([[0], [1], [0], [0]]),
        is_decision=np.array([[True], [True], [False], [True]]),
        rewards=np.array([[[0, 0]], [[0.5, -0.5]], [[0.25, -0.25]], [[1, -1]]]),
    )
    _, advantage = ppo["advantages"](moves, 0.5, (np.zeros((1, 2)),) * 2)
    first = 0.5 + 0.25 + 0.4 + 0.5 * 0.6 - 0.1
    assert np.ravel(advantage) == pytest.approx([first, -1.75 - 0.2, 0, 0.6])


def test_the_saved_networks_give_the_learners_policy(ppo):
    rng, roles = np.random.default_rng(0), ppo["ROLES"]
    learners = {phase: ppo["new_learner"](phase, 8, rng) for phase in ppo["SLOTS"]}
    learners = jax.tree.map(lambda x: x + rng.normal(0, 0.1, np.shape(x)), learners)
    seen = rng.integers(2, size=(3, roles.size))
    logits = ppo["as_networks"](learners).logits(seen)
    for phase, slots in ppo["SLOTS"].items():
        learned, _ = ppo["forward"](phase, learners[phase].layers, seen[:, roles.span(phase)], True)
        np.testing.assert_allclose(jax.nn.log_softmax(logits[:, slots]), learned, atol=1e-4)


def test_it_will_not_overwrite_an_agent(ppo, tmp_path):
    (out := tmp_path / "mine.safetensors").touch()
    with pytest.raises(typer.BadParameter, match="must be a new"):
        ppo["main"](out=out)


def train(out, devices, *options):
    """In a process that cannot import torch."""
    code = "import runpy, sys; sys.modules['torch'] = None; del sys.argv[0]; "
    code += "runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", code, SCRIPT, "--out", out, "--deals", "200", *options]
    variables = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    return done.stdout


@pytest.mark.soak
def test_it_learns_on_four_devices(tmp_path):
    out = tmp_path / "mine.safetensors"
    printed = train(out, 4, "--steps", "1500000", "--width", "64")
    assert "4 x cpu" in printed
    assert re.search(r"\d:\d\d:\d\d left", printed)
    cards = env500.agents.mix("rules", out, out)
    result = env500.arena.compare(cards, "rules", deals=2000, workers=1)
    print(result.points_per_hand, result.ci95)
    assert result.ci95[0] > -100  # it starts below -190


@pytest.mark.soak
def test_the_same_arguments_give_the_same_agent(tmp_path):
    paths = [tmp_path / f"{name}.safetensors" for name in ("first", "second")]
    for path in paths:
        train(path, 2, "--steps", "10000", "--width", "16", "--hands", "64", "--rules", "american")
    first, second = map(env500.jax.load, paths)
    assert jax.tree.all(jax.tree.map(np.array_equal, first, second))
