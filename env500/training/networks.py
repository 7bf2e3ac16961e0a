"""The trainer's own networks, and any policies as a function of arrays."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from env500 import encodings
from env500.agents.players.neural.shapes import Layers, Shape
from env500.encodings import CALL_SLOTS, Encoding
from env500.engine.native import Array

Columns = dict[str, Array]
"""Arrays with a row for each decision."""
Batch = dict[str, Tensor]
"""Some of those rows, as tensors."""
ILLEGAL = -1e4  # the logit of a slot outside the mask: minus infinity would put NaNs in a loss
_STRAINS = _LEVELS = 5
_BIDS = np.arange(_STRAINS * _LEVELS)
_BID_VALUES = 40 + 20 * (_BIDS % _STRAINS) + 100 * (_BIDS // _STRAINS)
CALL_PRIOR = np.array([1.5, *(-_BID_VALUES / 100), -2.5, -5.0], np.float32)
"""Logits that favour passes and cheap bids. Uniform bidding only ever reaches the ten level."""
_PLACES, _RANKS = 4, 13


def fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        halved = torch.cuda.is_bf16_supported(including_emulation=False)
    elif hasattr(torch.cpu, "get_capabilities"):  # from torch 2.11
        halved = torch.cpu.get_capabilities().get("avx512_bf16", False)
    else:
        halved = torch.cpu._is_avx512_bf16_supported()  # noqa: SLF001
    return torch.bfloat16 if halved else torch.float32


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the processor and this device within the block. `torch.manual_seed` seeds every GPU."""
    gpus = [device.index] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield


@contextlib.contextmanager
def on_threads(count: int) -> Iterator[None]:
    """Sums round differently on other numbers of threads. At 0, torch keeps those that it has."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Perceptron(nn.Module):
    """A plain ReLU network. The hidden layers run in bfloat16 where the hardware has it."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        linears = [nn.Linear(a, b) for a, b in itertools.pairwise(sizes)]
        self.layers = nn.ModuleList(linears)
        for layer in linears:
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
        linears[-1].weight.data *= 0.01

    def outputs(self, inputs: Tensor) -> Tensor:
        *hidden, last = self.layers
        signal = inputs.to(fastest_dtype(inputs.device))
        halved = signal.dtype == torch.bfloat16
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=halved):
            for layer in hidden:
                signal = layer(signal).relu_()
        outputs: Tensor = last(signal.float())
        return outputs


class Network(Perceptron):
    """The policy of one skill. A slot's logit is a sum of outputs, so like moves learn together."""

    sums: Tensor
    compiles = True
    """Whether `Perceptrons` can run it, which is faster than torch."""

    def __init__(self, encoding: Encoding, skill: str, hidden: Sequence[int]) -> None:
        shape = Shape.of_both(encoding)[skill]
        sums = self.output_shares(encoding, shape)
        super().__init__([shape.width, *hidden, len(sums)])
        self.shape = shape
        self.register_buffer("sums", torch.tensor(sums, dtype=torch.float32), persistent=False)
        if skill == "bid":
            list(self.parameters())[-1].data[:CALL_SLOTS] = torch.as_tensor(CALL_PRIOR)

    @staticmethod
    def output_shares(encoding: Encoding, shape: Shape) -> Array:
        """By output and slot: how much of the output is in the slot's logit."""
        own = np.eye(len(encoding.slots))[shape.slots]
        if shape.slots.start == 0:
            bids = own[1 : 1 + len(_BIDS)].reshape(_LEVELS, _STRAINS, -1)
            return np.vstack([own, bids.sum(axis=0), bids.sum(axis=1)])
        if encoding.slots != encodings.get("roles").slots:
            return own
        ranks = np.arange(_RANKS)
        traits = np.array([ranks >= 0, (ranks - 8) / 4, ranks >= _RANKS - 2])  # any, high, master
        by_place = own[: _PLACES * _RANKS].reshape(_PLACES, _RANKS, -1)
        return np.vstack([own, *(traits @ place for place in by_place)])

    def forward(self, observation: Tensor) -> tuple[Tensor, None]:
        return self.outputs(observation[:, self.shape.inputs]) @ self.sums, None

    def export(self) -> Layers:
        arrays = [parameter.detach().cpu().numpy().copy() for parameter in self.parameters()]
        if len(self.sums) > self.shape.outputs:  # a weights file has the sums folded in
            sums = self.sums[:, self.shape.slots].T.cpu().numpy()
            arrays[-2:] = sums @ arrays[-2], sums @ arrays[-1]
        return list(zip(arrays[::2], arrays[1::2], strict=True))

    def adopt(self, layers: Layers) -> None:
        for parameter, values in zip(self.parameters(), itertools.chain(*layers), strict=True):
            parameter.data.zero_()[: len(values)] = torch.from_numpy(values)


def joined(parts: list[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def skills_of(action_mask: Array) -> dict[str, Array]:
    """The rows that are calls, and those that are cards."""
    bidding = action_mask[:, :CALL_SLOTS].any(axis=1)
    return {"bid": np.flatnonzero(bidding), "cards": np.flatnonzero(~bidding)}


class ArrayPolicy:
    """A module for each skill, as a `Collector` or a `PolicyAgent` takes a policy."""

    def __init__(self, policies: nn.ModuleDict) -> None:
        self._policies = policies
        self._device = next(policies.parameters()).device
        self._rounding = 32 if fastest_dtype(self._device) == torch.bfloat16 else 1

    @torch.no_grad()
    def __call__(self, observation: Array, action_mask: Array) -> tuple[Array, Array]:
        logits = np.empty(action_mask.shape, np.float32)
        values = np.zeros(len(observation), np.float32)
        for skill, rows in skills_of(action_mask).items():
            if not len(rows):
                continue
            # In bfloat16 torch compiles a routine for each new shape, so there should be few.
            padded = np.resize(rows, len(rows) + -len(rows) % self._rounding)
            inputs = torch.from_numpy(observation.take(padded, axis=0)).to(self._device)
            own_logits, own_values = self._policies[skill](inputs)
            logits[rows] = own_logits[: len(rows)].cpu().numpy()
            if own_values is not None:
                values[rows] = own_values[: len(rows)].cpu().numpy()
        return logits, values
