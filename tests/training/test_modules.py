"""Exporting a network."""

import numpy as np
import pytest
import torch
from torch import nn

from env500 import Game, Views, encodings
from env500.agents import PolicyAgent, load
from env500.training import export
from env500.training.modules import Checked

ROLES = encodings.get("roles")


class Plain(nn.Linear):
    def __init__(self):
        torch.manual_seed(0)
        super().__init__(ROLES.size, len(ROLES.slots))


class Counting(Plain):
    def forward(self, observation):
        return super().forward(observation.view(len(observation), 2, -1).flatten(1))


class Autocast(Plain):
    def forward(self, observation):
        with torch.autocast("cpu", torch.bfloat16):
            return 2 * super().forward(observation).tanh()


class Both(Autocast, Counting):
    pass


class ForTwoRows(Plain):
    def forward(self, observation):
        return super().forward(observation) + torch.ones(2, 1)


class Noisy(Plain):
    def forward(self, observation):
        return super().forward(observation + torch.rand_like(observation))


@pytest.mark.parametrize("kind", [Counting, Autocast, pytest.param(Both, marks=pytest.mark.soak)])
def test_an_export_plays_as_torch_does_on_any_number_of_rows(kind, tmp_path):
    module = kind()
    saved = load(export(module, tmp_path / "mine.onnx", rules="Australian"))
    assert saved.trained_on == ("australian",)
    policy = torch.no_grad()(lambda seen, _: module(torch.tensor(seen).float()).float())
    for rows in (1, 20):
        views = Views(Game(seed=seed).view() for seed in range(rows))
        wanted = PolicyAgent(policy).probabilities(views)
        np.testing.assert_allclose(saved.probabilities(views), wanted, atol=0.003)


def test_an_export_keeps_its_temperature_in_a_version_of_its_own(tmp_path, monkeypatch):
    path = export(Plain(), tmp_path / "mine.onnx", "roles", temperature=0.5)
    policy = torch.no_grad()(lambda seen, _: Plain()(torch.tensor(seen).float()))
    views = Views(Game(seed=seed).view() for seed in range(50))
    drawn = PolicyAgent(policy, temperature=0.5).act(views).tolist()
    assert load(path).act(views).tolist() == drawn != load(f"{path}@0").act(views).tolist()
    monkeypatch.setattr("env500.agents.outside.onnx_file.VERSION", 1)
    with pytest.raises(ValueError, match="upgrade env500"):
        load(path)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (ForTwoRows, "it fixes the number of rows"),
        pytest.param(Noisy, "its logits there are not those of torch", marks=pytest.mark.soak),
    ],
)
def test_an_export_that_would_not_play_is_refused_and_not_written(kind, cause, tmp_path):
    with pytest.raises(ValueError, match=f"{kind.__name__} cannot be exported to ONNX: .*{cause}"):
        export(kind(), tmp_path / "mine.onnx")
    assert not list(tmp_path.iterdir())


def test_the_trainer_gets_float32_from_a_network_that_works_in_bfloat16():
    assert Checked(Autocast(), ROLES).trial()[0].dtype == torch.float32
