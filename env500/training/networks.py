"""The networks in torch, and as agents."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from env500.agents.neural.bid_inputs import NO_CHOICE
from env500.agents.neural.player import ENCODERS, Encoded, Layers, NeuralAgent
from env500.engine.actions import CALLS, PASS, VALUE
from env500.engine.native import Array
from env500.game.view import Views
from env500.training.hindsight import SECRETS
from env500.training.recipe import Recipe

ILLEGAL = -1e4


class Network(nn.Module):
    """A plain ReLU network. The hidden layers run in bfloat16 where the hardware has it."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        linears = [nn.Linear(a, b) for a, b in itertools.pairwise(sizes)]
        self.layers = nn.ModuleList(linears)
        for layer in linears:
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
        linears[-1].weight.data *= 0.01

    def forward(self, inputs: Tensor) -> Tensor:
        *hidden, last = self.layers
        signal = inputs.to(fastest_dtype(inputs.device))
        halved = signal.dtype == torch.bfloat16
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=halved):
            for layer in hidden:
                signal = layer(signal).relu_()
        outputs: Tensor = last(signal.float())
        return outputs

    def export(self) -> Layers:
        arrays = [parameter.detach().cpu().numpy().copy() for parameter in self.parameters()]
        return list(zip(arrays[::2], arrays[1::2], strict=True))

    def adopt(self, layers: Layers) -> None:
        for parameter, values in zip(self.parameters(), itertools.chain(*layers), strict=True):
            parameter.data.copy_(torch.from_numpy(values))


def fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        halved = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        halved = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if halved else torch.float32


def first_policies(recipe: Recipe) -> nn.ModuleDict:
    """The policies as a run begins: seeded, or from `start_from`."""
    hidden = {"bid": recipe.bid_layers, "cards": recipe.card_layers}
    if start := recipe.starting_weights():
        hidden = {skill: tuple(len(bias) for _, bias in start[skill][:-1]) for skill in start}
    with _seeded(recipe.seed):
        policies = {s: Network([e.INPUTS, *hidden[s], e.OUTPUTS]) for s, e in ENCODERS.items()}
    # Uniform bidding only ever reaches the ten level, so start out favouring cheap calls.
    prior = -VALUE / 100.0
    prior[PASS] = 1.5
    list(policies["bid"].parameters())[-1].data[:CALLS] = torch.as_tensor(prior)
    for skill, layers in start.items():
        policies[skill].adopt(layers)
    return nn.ModuleDict(policies)


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would reseed every GPU too
        yield


def first_critics(recipe: Recipe) -> nn.ModuleDict:
    sizes = {skill: ENCODERS[skill].INPUTS + SECRETS[skill] for skill in ENCODERS}
    with _seeded(recipe.seed + 1):
        return nn.ModuleDict(
            {s: Network([size, *recipe.critic_layers, 1]) for s, size in sizes.items()}
        )


def logits_of(policy: nn.Module, inputs: Tensor, terms: Tensor, actions: Tensor) -> Tensor:
    """As `NeuralAgent` scores the choices, but with gradients."""
    outputs: Tensor = policy(inputs)
    scores = outputs.gather(1, terms.flatten(1).long()).view(terms.shape).sum(2)
    return scores.masked_fill(actions == NO_CHOICE, ILLEGAL)


class TorchAgent(NeuralAgent):
    """The networks as they stand. Given a generator, it samples its moves and notes each one."""

    def __init__(self, policies: nn.ModuleDict, random: np.random.Generator | None = None) -> None:
        self.name, self._policies, self._random = "learner", policies, random
        self.exploring: tuple[str, ...] = ()
        self.notes: list[tuple[str, Array, Encoded, Array, Array]] = []
        """Since last emptied: skill, rows, encoding, choice, and its log-probability."""

    def _pick(self, skill: str, views: Views, rows: Array, encoded: Encoded) -> Array:
        if self._random is None or skill not in self.exploring:
            return super()._pick(skill, views, rows, encoded)
        scores = self._scores(skill, encoded)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        running = odds.cumsum(axis=1)
        chosen: Array = (running > self._random.random((len(rows), 1)) * running[:, -1:]).argmax(
            axis=1
        )
        chance = odds[np.arange(len(rows)), chosen] / running[:, -1]
        self.notes.append((skill, rows, encoded, chosen, np.log(chance)))
        return chosen

    @torch.no_grad()
    def _forward(self, skill: str, inputs: Array) -> Array:
        policy = self._policies[skill]
        device = next(policy.parameters()).device
        # Torch compiles a routine for each new shape, so there should be few.
        padded = np.zeros((-(-len(inputs) // 32) * 32, inputs.shape[1]), np.int8)
        padded[: len(inputs)] = inputs
        outputs: Array = policy(torch.from_numpy(padded).to(device))[: len(inputs)].cpu().numpy()
        return outputs
