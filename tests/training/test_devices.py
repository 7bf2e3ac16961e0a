"""Torch's threads after a fork, and its GPUs, for which these tests have stand-ins."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import distributed

from env500.agents import load
from env500.training import SB3VecEnv
from env500.training.learner import Learner, first_policies
from env500.training.networks import fastest_dtype
from env500.training.ranks import Ranks
from env500.training.recipe import parse_recipe
from tests.training.tiny import ONE_STAGE


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.zip"
    MaskablePPO("MlpPolicy", SB3VecEnv(1), n_steps=64).save(path)
    return path


FORKS = """
import multiprocessing, sys
import gymnasium, sb3_contrib, torch
import env500

def use_threads():
    torch.ones(2**20).exp()

def play():
    import env500.training
    use_threads()

torch.set_num_threads(2)
use_threads()
first_to_import = multiprocessing.get_context("fork").Process(target=play, daemon=True)
first_to_import.start()
first_to_import.join(60)
assert first_to_import.exitcode == 0

games = gymnasium.make_vec(
    "env500/FiveHundred-v1", 2, "async", {"context": "fork"}, opponents=sys.argv[1]
)
games.reset_async(seed=0)
games.reset_wait(timeout=60)
games.close()
assert torch.get_num_threads() == 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.soak
def test_a_model_plays_in_a_child_forked_after_torch_has_used_its_threads(model):
    threads = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", FORKS, model], env=threads, check=True)


def test_loading_a_model_or_making_networks_touches_no_gpu(model, monkeypatch):
    touched = []
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    for name in ("get_rng_state", "set_rng_state", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, lambda *_, name=name: touched.append(name))
    state = torch.get_rng_state()
    load(model)
    first_policies(parse_recipe(ONE_STAGE), {})
    assert not touched
    assert torch.equal(torch.get_rng_state(), state)


def gpus_taken(devices, monkeypatch, visible=None):
    """Start the ranks in turn. Each hears from those before it."""
    told, taken = [None] * len(devices), {}

    def gather(everyones, mine, group):
        told[rank] = mine
        everyones[:] = told

    monkeypatch.setattr("torch.cuda.device_count", lambda: 4)
    monkeypatch.setattr("torch.cuda.set_device", lambda device: taken.update({rank: device}))
    monkeypatch.setattr(distributed, "all_gather_object", gather)
    for name in ("init_process_group", "destroy_process_group", "new_group"):
        monkeypatch.setattr(distributed, name, lambda *_, **__: None)
    monkeypatch.setenv("WORLD_SIZE", str(len(devices)))
    for rank, device in enumerate(devices):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible[rank] if visible else "0,1,2,3")
        assert Ranks(device).device == taken[rank]
    return [device.index for device in taken.values()]


@pytest.mark.parametrize(
    ("devices", "gpus"),
    [
        (["cuda"] * 3, [0, 1, 2]),
        (["cuda:0"] * 2, [0, 1]),
        (["cuda:1"] * 3, [1, 2, 3]),
        (["cuda:3", "cuda:1"], [3, 1]),
    ],
)
def test_each_rank_gets_a_gpu_of_its_own(devices, gpus, monkeypatch):
    assert gpus_taken(devices, monkeypatch) == gpus


def test_ranks_that_each_see_one_gpu_all_call_it_the_first(monkeypatch):
    assert gpus_taken(["cuda:0"] * 2, monkeypatch, visible=["0", "1"]) == [0, 0]


def test_a_rank_with_no_gpu_left_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="finds no GPU cuda:4"):
        gpus_taken(["cuda:3"] * 2, monkeypatch)


@pytest.mark.parametrize(("has_it", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
@pytest.mark.parametrize("release", ["2.9", "2.11"])
def test_the_precision_is_chosen_on_every_torch(release, has_it, dtype, monkeypatch):
    old = {"_is_avx512_bf16_supported": lambda: has_it}
    new = {"get_capabilities": lambda: {"avx512_bf16": True} if has_it else {}}
    monkeypatch.setattr(torch, "cpu", SimpleNamespace(**old if release == "2.9" else new))
    assert fastest_dtype(torch.device("cpu")) == dtype


def test_an_iteration_seeds_its_own_gpu_and_then_puts_it_back(monkeypatch):
    gpus, drawn = [torch.Generator(), torch.Generator()], []
    monkeypatch.setattr("torch.cuda.default_generators", gpus)
    monkeypatch.setattr("torch.cuda.get_rng_state", lambda gpu: gpus[gpu].get_state())
    monkeypatch.setattr("torch.cuda.set_rng_state", lambda state, gpu: gpus[gpu].set_state(state))

    def draw(*_):
        drawn.append(torch.rand(1, generator=gpus[1]).item())
        return {}

    ranks = Ranks()
    learner = Learner(parse_recipe(ONE_STAGE), ranks)
    ranks.device = torch.device("cuda", 1)
    monkeypatch.setattr(learner, "_update", draw)
    for seed, number in enumerate([0, 0, 1]):
        gpus[1].manual_seed(seed)
        learner.iterate(0, number, 0.0)
        assert gpus[1].initial_seed() == seed
    assert drawn[0] == drawn[1] != drawn[2]
