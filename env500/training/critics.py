"""The trainer's critics, which see the other hands and hints besides the observation."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from env500 import OutcomeTable, Positions, Rollout
from env500.agents.players.neural.shapes import PHASE_OF, Shape
from env500.encodings import Encoding
from env500.engine.native import Array
from env500.training.networks import Perceptron, seeded, skills_of

_TRICK_BITS, _MARGIN_BITS = 5, 24
_FEWEST_TRICKS = np.array([0 if "MISERE" in name else 5 for name in OutcomeTable.columns])
_HINTS = {"bid": 4 * len(_FEWEST_TRICKS) * _TRICK_BITS, "cards": _MARGIN_BITS}
_ROWS_AT_ONCE = 2048


class Critic(Perceptron):
    """Values a position from the seat's inputs and from what only training may see."""

    def __init__(self, inputs: slice, hidden_width: int, layers: Sequence[int]) -> None:
        super().__init__([inputs.stop - inputs.start + hidden_width, *layers, 1])
        self._inputs, self._hidden_width = inputs, hidden_width

    def forward(self, observation: Tensor, hidden: Tensor) -> Tensor:
        seen = observation[:, self._inputs]
        return self.outputs(torch.cat([seen, hidden[:, : self._hidden_width].to(seen)], 1))[:, 0]


def _width(encoding: Encoding, skill: str) -> int:
    span = encoding.span(PHASE_OF[skill], hidden=True)
    used: int = span.stop - span.start + _HINTS[skill]
    return used + -used % 32  # checkpoints have these sizes


def first_critics(encoding: Encoding, layers: tuple[int, ...], seed: int) -> nn.ModuleDict:
    with seeded(seed):
        return nn.ModuleDict(
            {
                skill: Critic(shape.inputs, _width(encoding, skill), layers)
                for skill, shape in Shape.of_both(encoding).items()
            }
        )


def _hints(skill: str, positions: Positions, table: OutcomeTable | None) -> Array:
    """How `rules` would play the deal out, as bars: in each contract, or from this card on."""
    if skill == "bid":
        lengths = positions.outcomes(table) - _FEWEST_TRICKS.astype(np.int8)
        bars = np.tri(_TRICK_BITS + 1, _TRICK_BITS, -1, np.int8)
    else:
        lengths = ((positions.played_out() + 1.2) * 10 + 0.5).astype(np.int8)
        bars = np.tri(_MARGIN_BITS + 1, _MARGIN_BITS, -1, np.int8)
    return bars.take(lengths, axis=0, mode="clip").reshape(len(positions), -1)


@torch.no_grad()
def judge(
    critics: nn.ModuleDict,
    rollout: Rollout,
    encoding: Encoding,
    skills: tuple[str, ...],
    hints: bool,
    table: OutcomeTable | None,
) -> tuple[Array, Array]:
    """For each decision of these skills: what its critic sees, and the value that it gives."""
    device = next(critics.parameters()).device
    hidden = np.zeros((len(rollout), max(_width(encoding, skill) for skill in skills)), np.int8)
    values = np.zeros(len(rollout), np.float32)
    for skill, rows in skills_of(rollout.action_mask).items():
        if skill not in skills or not len(rows):
            continue
        own = slice(None) if len(rows) == len(rollout) else rows  # a slice copies nothing
        positions, observation = rollout.positions[own], rollout.observation[own]
        span = encoding.span(PHASE_OF[skill], hidden=True)
        cards = positions.hidden(encoding)[
            :, span.start - encoding.size : span.stop - encoding.size
        ]
        seen = np.hstack([cards, _hints(skill, positions, table)]) if hints else cards
        hidden[own, : seen.shape[1]] = seen
        tensors = map(torch.from_numpy, (observation, hidden[own]))
        inputs = (torch.split(tensor, _ROWS_AT_ONCE) for tensor in tensors)
        parts = [critics[skill](a.to(device), b.to(device)) for a, b in zip(*inputs, strict=True)]
        values[own] = torch.cat(parts).cpu().numpy()
    return hidden, values
