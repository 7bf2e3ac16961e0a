"""Networks on `"neural-1"`, in which a slot's logit is the sum of several outputs."""

import dataclasses
from typing import Any

import numpy as np

from env500.agents.players.neural.shapes import OWN_SHAPES, Layers, Shape, forward
from env500.agents.policy import PolicyAgent
from env500.encodings import CALL_SLOTS
from env500.engine.cards import STRAINS
from env500.engine.contracts import COLUMNS
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.legacy.neural_1.encoding import NEURAL_1


@dataclasses.dataclass(frozen=True)
class SummedShape(Shape):
    terms_at: slice | None = None
    """Where an observation names the outputs to add up, if they change."""
    fixed_terms: Array | None = None

    def terms(self, observation: Array) -> Array:
        """By row and slot: the outputs that add up to its logit."""
        if self.fixed_terms is not None:
            return np.broadcast_to(self.fixed_terms, (len(observation), *self.fixed_terms.shape))
        slots = self.slots.stop - self.slots.start
        return observation[:, self.terms_at].reshape(len(observation), slots, -1)


# A pass, the five strains at each of five levels, and the two misères.
_STRAIN_OF = np.array([COLUMNS, *[*range(STRAINS)] * 5, STRAINS, STRAINS + 1])
_OWN_AND_STRAIN = np.column_stack([np.arange(CALL_SLOTS), CALL_SLOTS + _STRAIN_OF])
_TERMS_AT = NEURAL_1.slices["terms"]
SHAPES = {
    "bid": SummedShape(
        inputs=NEURAL_1.span("bidding"),
        slots=slice(0, CALL_SLOTS),
        outputs=CALL_SLOTS + COLUMNS + 1,
        fixed_terms=_OWN_AND_STRAIN.astype(np.uint8),
    ),
    "cards": SummedShape(
        inputs=slice(NEURAL_1.span("play").start, _TERMS_AT.start),
        slots=slice(CALL_SLOTS, len(NEURAL_1.slots)),
        outputs=int(NEURAL_1.features[-1].high) + 1,
        terms_at=_TERMS_AT,
    ),
}
OWN_SHAPES[NEURAL_1.name] = SHAPES


class SummedNetworks:
    """The bidding network and the card network as one policy."""

    def __init__(self, networks: dict[str, Layers]) -> None:
        self._networks = networks

    def __call__(self, observation: Array, action_mask: Array) -> Array:
        logits = np.zeros(action_mask.shape, np.float32)
        for skill, shape in SHAPES.items():
            rows = np.flatnonzero(action_mask[:, shape.slots].any(axis=1))
            if len(rows):
                seen = observation if len(rows) == len(observation) else observation[rows]
                outputs = forward(self._networks[skill], seen[:, shape.inputs])
                _add_terms(outputs, shape.terms(seen).copy(), rows, shape.slots.start, logits)
        return logits


@batch_kernel
def _add_terms(outputs: Array, terms: Array, rows: Array, first_slot: int, logits: Array) -> None:
    for index in range(len(rows)):
        for slot in range(terms.shape[1]):
            total = 0.0
            for term in range(terms.shape[2]):
                total += outputs[index, terms[index, slot, term]]
            logits[rows[index], first_slot + slot] = total


class NeuralAgent(PolicyAgent):
    """What older pickles of these networks name."""

    built_in = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_networks" in state:
            super().__init__(SummedNetworks(state["_networks"]), NEURAL_1, state["_name"])
            self.trained_on = ("australian",) if state.get("_shipped_as") else ()
        else:
            vars(self).update(state)
