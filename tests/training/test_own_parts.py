"""The trainer with a user's network, loss, optimiser and agents, and the files that it exports."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

from env500 import Game, Rules, Views, encodings, records
from env500.agents import PolicyAgent, load
from env500.training import Imitate, Method, export, resume, train
from env500.training.run_folder import last_good_checkpoint
from tests.helpers import ROOT, play_out, steered_positions

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed", "ignore:stage 1 has no")
ROLES = encodings.get("roles")
QUICK = {"measures": 1, "measure_deals": 2, "pool": 1, "critic_layers": [8]}
TINY = QUICK | {"bidding_layers": [16], "play_layers": [16]}


class Mine(nn.Module):
    def __init__(self, slots=85):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(ROLES.size, 16), nn.Tanh(), nn.Dropout(0.1))
        self.logits, self.value = nn.Linear(16, slots), nn.Linear(16, 1)

    def forward(self, observation):
        hidden = self.body(observation)
        return self.logits(hidden), self.value(hidden)


def reinforce(batch):
    log_prob = batch["logits"].log_softmax(1).gather(1, batch["action"][:, None])[:, 0]
    error = (batch["values"] - batch["returns"]).square().mean()
    return error - (log_prob * batch["advantage"]).mean(), {"error": error}


def my_recipe(**changes):
    torch.manual_seed(0)
    stage = {"method": reinforce, "iterations": 6, "hands": 16, "minibatches": 2, "must_bid": True}
    stage |= {"opponents": ["self", "pool", load("cautious")]} | changes
    own = {"network": Mine(), "optimiser": torch.optim.AdamW, "rules": Rules(slam=False)}
    return QUICK | own | {"measures": 2, "stage": [stage]}


def views():
    return Views(game.view() for game in steered_positions(5, 300))


def best_moves(module):
    policy = torch.no_grad()(lambda observation, _: module(torch.tensor(observation).float()))
    return PolicyAgent(policy, "roles").act(views())


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import env500
from tests.helpers import steered_positions

views = env500.Views(game.view() for game in steered_positions(5, 300))
print(env500.agents.load(sys.argv[1]).act(views).tolist())
"""


def test_own_parts_train_stop_and_resume_exactly(tmp_path, cli, monkeypatch):
    def stop_late(done, _):
        if done > 0.6:
            raise RuntimeError("stopped")

    monkeypatch.setattr("env500.training.learner.as_onnx", lambda *_: b"")  # it takes seconds
    run, unbroken = tmp_path / "run", my_recipe()
    with pytest.raises(RuntimeError, match="stopped"):
        train(my_recipe(), run, progress=stop_late)
    assert last_good_checkpoint(run).progress.iteration == 3
    assert "only from Python" in cli("train", "--resume", run)[2]
    with pytest.raises(ValueError, match="this recipe differs"):
        resume(run, recipe=my_recipe(hands=32))

    resume(run, recipe=my_recipe())
    train(unbroken, tmp_path / "unbroken")
    last = "checkpoint-01-0000000000.safetensors"
    np.testing.assert_equal(load_file(run / last), load_file(tmp_path / "unbroken" / last))
    metrics = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    assert {"bid/error", "cards/loss", "arena/whole", "table/throw_in_rate"} <= metrics.keys()


@pytest.mark.soak
def test_a_trained_network_of_ones_own_plays_without_torch(tmp_path):
    recipe = my_recipe()
    untrained = best_moves(recipe["network"].eval())
    saved = train(recipe, tmp_path)
    assert load(saved).trained_on == ("australian, slam=no",)
    command = [sys.executable, "-c", WITHOUT_TORCH, saved]
    moves = json.loads(subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout)
    assert moves == best_moves(recipe["network"]).tolist() != untrained.tolist()


def test_a_nan_from_a_loss_is_named_and_the_last_checkpoint_stays(tmp_path):
    class Diverging(Method):
        def loss(self, batch, iteration):
            return batch["logits"].mean() + (float("nan") if iteration.number == 3 else 0)

    stage = {"method": Diverging, "iterations": 6, "hands": 8}
    with pytest.raises(ValueError, match="network diverged: its loss is nan"):
        train(TINY | {"measures": 2, "stage": [stage]}, tmp_path)
    checkpoint = last_good_checkpoint(tmp_path)
    assert checkpoint.progress.iteration == 3
    assert all(np.isfinite(array).all() for array in checkpoint.arrays.values())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"network": Mine(75)}, r"Mine gives logits of shape \(2, 75\), not \(2, 85\)"),
        ({"network": Mine(), "encoding": "cards"}, "Mine fails on observations of cards"),
        ({"network": nn.Identity()}, "no parameters"),
        ({"encoding": "rolls"}, "did you mean 'roles'"),
        ({"network": "gone.py:Mine"}, "there is no file gone.py"),
        ({"optimiser": torch.optim.Adam(Mine().parameters())}, "a function from parameters"),
        ({"pool": object()}, "pool cannot be"),
    ],
)
def test_a_part_that_does_not_fit_is_refused_before_a_folder_is_made(changes, message, tmp_path):
    with pytest.raises((OSError, TypeError, ValueError), match=message):
        train(TINY | {"stage": [{"iterations": 1}]} | changes, tmp_path / "run")
    assert not list(tmp_path.iterdir())


PASSER = """
import torch

class Passer(torch.nn.Linear):
    def __init__(self):
        super().__init__(772, 85)
        self.bias.data[0] = 50
"""


def test_a_file_recipe_names_a_network_and_its_collapse_is_warned_of(tmp_path, cli, monkeypatch):
    (tmp_path / "net.py").write_text(PASSER)
    text = f"network = '{tmp_path / 'net.py'}:Passer'\nmeasures = 1\nmeasure_deals = 2\n"
    (tmp_path / "r.toml").write_text(f"{text}[[stage]]\niterations = 1\nhands = 8")
    with pytest.warns(UserWarning, match="auction has collapsed: 100% of hands are thrown in"):
        assert train(tmp_path / "r.toml", tmp_path / "run").name == "agent.onnx"
    content = (tmp_path / "run" / "agent.onnx").read_bytes()
    monkeypatch.setattr("env500.training.learner.as_onnx", lambda *_: content)  # it takes seconds
    status, printed, _ = cli("train", "--resume", tmp_path / "run", "--deals", 4)
    assert (status, "throws in every hand" in printed) == (0, True)


def seven_clubs(view):
    legal = view.legal_actions()
    return legal[-1] if view.phase != "bid" else "PASS" if view.contract else "7C"


def test_any_agent_teaches(tmp_path):
    stage = {"method": Imitate(), "teacher": seven_clubs, "learn": "bidding", "iterations": 12}
    stage |= {"hands": 32, "learning_rate": 0.05}
    pupil = load(train(TINY | {"stage": [stage]}, tmp_path))
    assert pupil.choose(Game(seed=9).view()) == 7


def test_records_are_imitated(tmp_path):
    games = [Game(seed=seed, max_hands=1) for seed in range(30)]
    for game in games:
        game.play("8D")
    records.save([play_out(game) for game in games], tmp_path / "club.txt")
    stage = {"method": "imitate", "records": [tmp_path / "club.txt"], "iterations": 25}
    stage |= {"minibatches": 4, "learning_rate": 0.05}
    pupil = load(train(TINY | {"stage": [stage]}, tmp_path / "run"))
    assert pupil.choose(Game(seed=99).view()) == 13


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(1)
    return export(Mine(), tmp_path_factory.mktemp("onnx") / "mine.onnx")


@pytest.mark.soak
def test_an_exported_network_plays_in_workers_the_terminal_and_replays(exported, cli, tmp_path):
    one, two = (cli("arena", exported, "rules", "--deals", 600, "--workers", n) for n in (1, 2))
    assert (one[0], one[1]) == (0, two[1])
    records.save(play_out(Game(seed=0, max_hands=1)), tmp_path / "hand.txt")
    page = tmp_path / "hand.html"
    assert cli("replay", tmp_path / "hand.txt", "--agent", exported, "--out", page)[0] == 0


def test_an_export_gives_away_no_paths(exported):
    assert str(ROOT).encode() not in exported.read_bytes()


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({}, "names no encoding"),
        ({"env500.encoding": "theirs"}, "is for an unknown encoding 'theirs'"),
        ({"env500.encoding": "cards"}, "not for the encoding that it names. cards needs"),
        ({"env500.encoding": "roles", "env500.version": "3"}, "upgrade env500"),
    ],
)
def test_an_onnx_file_for_another_encoding_or_none_gets_a_message(metadata, message, exported):
    model = onnx.load(exported)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, exported.with_name("other.onnx"))
    with pytest.raises(ValueError, match=message):
        load(exported.with_name("other.onnx"))


def test_a_damaged_onnx_file_gets_a_message(exported):
    exported.with_name("cut.onnx").write_bytes(exported.read_bytes()[:999])
    with pytest.raises(ValueError, match=r"cut\.onnx is cut short"):
        load(exported.with_name("cut.onnx"))


def test_an_optimiser_that_starts_with_a_state_has_it_again_at_each_stage(tmp_path):
    seen = []

    class Counting(torch.optim.SGD):
        """Makes its state only once, as Adagrad does in torch 2.9."""

        def __init__(self, parameters):
            super().__init__(parameters)
            self.state[parameters[0]]["steps"] = torch.zeros(())

        def step(self):
            seen.append(int(self.state[self.param_groups[0]["params"][0]]["steps"].add_(1)))

    stage = {"method": "imitate", "learn": "bidding", "iterations": 2, "hands": 8, "minibatches": 1}
    train(TINY | {"optimiser": Counting, "stage": [stage, stage]}, tmp_path)
    assert seen == [1, 2, 1, 2]
