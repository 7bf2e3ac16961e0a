"""The two plain networks that a weights file holds: what each reads, and what it scores."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from env500.encodings import CALL_SLOTS, Encoding
from env500.engine.native import Array

PHASE_OF = {"bid": "bidding", "cards": "play"}
"""By the name that files and metrics give a network, which is its skill."""
Layers = list[tuple[Array, Array]]
"""Each layer's weight, (outputs, inputs), and bias. All but the last are followed by a ReLU."""
LOGITS_PER_REWARD = 25.0
"""A card's logit counts 20 points of margin, so that their softmax is a sound policy."""


@dataclasses.dataclass(frozen=True)
class Shape:
    """One network's place in an encoding."""

    inputs: slice
    """Of an observation."""
    slots: slice
    outputs: int

    @staticmethod
    def of_both(encoding: Encoding) -> Mapping[str, "Shape"]:
        """By skill."""
        calls, cards = slice(0, CALL_SLOTS), slice(CALL_SLOTS, len(encoding.slots))
        return OWN_SHAPES.get(encoding.name) or {
            "bid": Shape(encoding.span("bidding"), calls, CALL_SLOTS),
            "cards": Shape(encoding.span("play"), cards, cards.stop - cards.start),
        }

    @property
    def width(self) -> int:
        """How many inputs it has."""
        return int(self.inputs.stop - self.inputs.start)


OWN_SHAPES: dict[str, Mapping[str, Shape]] = {}
"""By name, for an encoding whose networks do not have one output for each slot."""


def forward(layers: Layers, inputs: Array) -> Array:
    signal = inputs.astype(np.float32)
    for depth, (weight, bias) in enumerate(layers):
        signal = (np.maximum(signal, 0, out=signal) if depth else signal) @ weight.T
        signal += bias
    return signal
