"""The two plain networks that a weights file holds: what each reads, and what it scores."""

from typing import NamedTuple, Self

import numpy as np

from env500.encodings import CALL_SLOTS, Encoding
from env500.engine.cards import STRAINS
from env500.engine.contracts import COLUMNS
from env500.engine.native import Array

PHASE_OF = {"bid": "bidding", "cards": "play"}
"""By the name that files and metrics give a network, which is its skill."""
Layers = list[tuple[Array, Array]]
"""Each layer's weight, (outputs, inputs), and bias. All but the last are followed by a ReLU."""
LOGITS_PER_REWARD = 25.0
"""A card's logit counts 20 points of margin, so that their softmax is a sound policy."""
# A pass, the five strains at each of five levels, and the two misères.
_STRAIN_OF = np.array([COLUMNS, *[*range(STRAINS)] * 5, STRAINS, STRAINS + 1])


class Shape(NamedTuple):
    """One network's place in an encoding."""

    inputs: slice
    """Of an observation."""
    slots: slice
    outputs: int
    """One for each slot, but in `"neural-1"`, where a slot's logit is the sum of several."""
    terms_at: slice | None = None
    """Where an observation names those outputs, if they change."""
    fixed_terms: Array | None = None

    @classmethod
    def of_both(cls, encoding: Encoding) -> dict[str, Self]:
        bidding, play = encoding.span("bidding"), encoding.span("play")
        calls, cards = slice(0, CALL_SLOTS), slice(CALL_SLOTS, len(encoding.slots))
        if encoding.name != "neural-1":
            return {
                "bid": cls(bidding, calls, CALL_SLOTS),
                "cards": cls(play, cards, cards.stop - cards.start),
            }
        terms = encoding.slices["terms"]
        own_and_strain = np.column_stack([np.arange(CALL_SLOTS), CALL_SLOTS + _STRAIN_OF])
        card_outputs = int(encoding.observation_space.high.max()) + 1
        return {
            "bid": cls(
                bidding, calls, CALL_SLOTS + COLUMNS + 1, None, own_and_strain.astype(np.uint8)
            ),
            "cards": cls(slice(play.start, terms.start), cards, card_outputs, terms),
        }

    @property
    def width(self) -> int:
        """How many inputs it has."""
        return int(self.inputs.stop - self.inputs.start)

    def terms(self, observation: Array) -> Array:
        """In `"neural-1"`, by row and slot: the outputs that add up to its logit."""
        if self.fixed_terms is not None:
            return np.broadcast_to(self.fixed_terms, (len(observation), *self.fixed_terms.shape))
        slots = self.slots.stop - self.slots.start
        return observation[:, self.terms_at].reshape(len(observation), slots, -1)


def forward(layers: Layers, inputs: Array) -> Array:
    signal = inputs.astype(np.float32)
    for depth, (weight, bias) in enumerate(layers):
        signal = (np.maximum(signal, 0, out=signal) if depth else signal) @ weight.T
        signal += bias
    return signal
