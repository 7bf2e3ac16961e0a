"""The two networks of a weights file, to play inside `jit` or to save for the arena."""

import itertools
import os
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from env500.agents.players.neural import weights
from env500.agents.players.neural.perceptrons import rounded
from env500.agents.players.neural.shapes import Layers, Shape
from env500.game.rules import RulesLike, as_rules, rules_text
from env500.jax.roles import ROLES
from env500.support.checks import as_path

_SHAPES = Shape.of_both(ROLES)
_LARGEST = np.finfo(np.float16).max


class Networks(NamedTuple):
    """A player, as a pytree.

    Args:
        bid: each layer's weight, (outputs, inputs), and bias, with a ReLU between layers. It reads
            the encoding's `span("bidding")` and scores the calls.
        cards: likewise. It reads `span("play")` and scores the other slots.
        temperature: at 0 it makes the best move. Above that it draws from the softmax.
    """

    bid: Layers
    cards: Layers
    temperature: float = 0.0

    def logits(self, observation: Array) -> Array:
        """A number for each slot, legal or not.

        Args:
            observation: one, or a batch.
        """
        parts = []
        for skill, shape in _SHAPES.items():
            signal = observation[..., shape.inputs].astype(jnp.float32)
            for depth, (weight, bias) in enumerate(getattr(self, skill)):
                signal = jax.nn.relu(signal) if depth else signal
                # A GPU would otherwise round its products, and choose differently.
                signal = jnp.matmul(signal, weight.T, precision="highest") + bias
            parts.append(signal)
        return jnp.concatenate(parts, axis=-1)

    def act(self, observation: Array, mask: Array, key: Array) -> Array:
        """The legal slot that it chooses.

        Args:
            observation, mask: of one state, or of a batch.
            key: for the draw, which changes nothing at a temperature of 0.
        """
        logits = self.logits(observation) + self.temperature * jax.random.gumbel(key, mask.shape)
        return jnp.where(mask, logits, -jnp.inf).argmax(-1)

    def save(self, path: str | os.PathLike[str], rules: RulesLike = "australian") -> Path:
        """Write a weights file, which is an agent that needs neither JAX nor torch.

        Args:
            path: a `.safetensors` file. Any that is there is replaced.
            rules: those that it was trained under.
        """
        path = as_path("path", path)
        if path.suffix != ".safetensors":
            raise ValueError(f"a weights file ends in .safetensors, and {path} does not")
        networks = jax.device_get({"bid": self.bid, "cards": self.cards})
        for skill, shape in _SHAPES.items():
            sizes = [shape.width, *(len(bias) for _, bias in networks[skill][:-1]), shape.outputs]
            given = [(np.shape(weight), np.shape(bias)) for weight, bias in networks[skill]]
            if given != (wanted := [((m, n), (m,)) for n, m in itertools.pairwise(sizes)]):
                raise ValueError(f"the layers of {skill} have the shapes {given}, not {wanted}")
        if not all(np.abs(array).max() <= _LARGEST for array in jax.tree.leaves(networks)):
            raise ValueError("a weight is not finite in 16 bits: the network may have diverged")
        trained_on = (rules_text(as_rules(rules)),)
        temperature = float(self.temperature)
        player = weights.Weights(ROLES.name, networks, trained_on, temperature)
        weights.save_weights(player, path)
        return path


def load(agent: str | os.PathLike[str]) -> Networks:
    """A player that chooses as it does in the arena.

    Args:
        agent: `"neural"`, `"natural"`, or the path of a weights file on `"roles"`.
    """
    path = as_path("agent", agent)
    path = weights.SHIPPED.get(str(agent), path)
    if path.suffix != ".safetensors":
        raise ValueError(f"env500.jax plays neural, natural or a .safetensors file, not {agent}")
    player = weights.load_weights(path)
    if player.encoding != ROLES.name:
        raise ValueError(
            f'{agent} reads the encoding "{player.encoding}", and env500.jax has only "roles": '
            "use neural or natural"
        )
    networks = jax.tree.map(jnp.asarray, rounded(ROLES, player.networks))
    return Networks(networks["bid"], networks["cards"], player.temperature)
