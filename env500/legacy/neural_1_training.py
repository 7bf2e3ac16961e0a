"""Training on the `"neural-1"` encoding, as version 1 recipes and their run folders do."""

from typing import Any

import numpy as np
from msgspec import structs
from torch import Tensor, nn

from env500.encodings import CALL_SLOTS, Encoding
from env500.engine.native import Array
from env500.training.networks import Network
from env500.training.settings import Stage


class SummedNetwork(Network):
    """A call's logit is the sum of fixed outputs, and a card's of those that its view names."""

    compiles = False
    shape: Any

    @staticmethod
    def output_shares(encoding: Encoding, shape: Any) -> Array:
        if shape.fixed_terms is None:
            return np.zeros((shape.outputs, 0))
        slots = np.eye(len(encoding.slots))[shape.slots]
        shares: Array = np.eye(shape.outputs)[shape.fixed_terms].sum(axis=1).T @ slots
        return shares

    def forward(self, observation: Tensor) -> tuple[Tensor, None]:
        shape = self.shape
        if shape.terms_at is None:
            return super().forward(observation)
        outputs = self.outputs(observation[:, shape.inputs])
        terms = outputs.gather(1, observation[:, shape.terms_at].long())
        logits = terms.view(len(terms), shape.slots.stop - shape.slots.start, -1).sum(2)
        return nn.functional.pad(logits, (CALL_SLOTS, 0)), None


def network_for(encoding: Encoding) -> type[Network]:
    return SummedNetwork if encoding.name == "neural-1" else Network


def stage_for(encoding: Encoding, stage: Stage) -> Stage:
    """Its card critic cannot see the score, so it must not stand in for the match reward."""
    blind = encoding.name == "neural-1" and stage.reward == "match" and "cards" in stage.skills
    if blind and hasattr(stage, "gae_lambda"):
        return structs.replace(stage, gae_lambda=1.0)
    return stage
