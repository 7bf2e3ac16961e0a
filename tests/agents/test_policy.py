"""A policy may answer with tensors as its network leaves them."""

import numpy as np
import pytest
import torch

from env500 import Collector
from env500.agents import PolicyAgent

LOGITS = -np.arange(85, dtype=np.float32) / 4  # exact in bfloat16


class OnAnotherDevice(torch.Tensor):
    """As a tensor on a GPU does, it gives NumPy nothing until it has been moved."""

    def numpy(self):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def answering(convert):
    def policy(observation, action_mask):
        logits = np.tile(LOGITS, (len(observation), 1))
        return convert(logits), convert(np.full(len(observation), 0.5, np.float32))

    return policy


@pytest.mark.parametrize(
    "convert",
    [
        lambda array: torch.tensor(array, requires_grad=True) * 1,
        lambda array: torch.tensor(array).bfloat16(),
        lambda array: torch.tensor(array).as_subclass(OnAnotherDevice),
    ],
    ids=["with gradients", "in bfloat16", "on another device"],
)
def test_tensors_are_taken_as_arrays_are(convert):
    expected, found = (Collector(4, 0).collect(answering(way)) for way in (np.asarray, convert))
    np.testing.assert_equal(found.log_prob, expected.log_prob)
    assert set(found.value) == {0.5}
    views = expected.positions.views()
    moves = [PolicyAgent(answering(way)).act(views) for way in (np.asarray, convert)]
    np.testing.assert_equal(*moves)
