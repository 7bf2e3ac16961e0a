"""The weights file: safetensors, stamped with its format and with the inputs that it expects."""

import hashlib
import itertools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from env500 import encodings
from env500.agents.chances import checked_temperature, read_temperature
from env500.agents.players.neural.perceptrons import Perceptrons
from env500.agents.players.neural.shapes import Layers, Shape
from env500.agents.policy import Policy, PolicyAgent
from env500.engine.native import Array
from env500.game.rules import as_rules, rules_text
from env500.legacy.neural_1.encoding import NEURAL_1
from env500.legacy.neural_1.networks import SummedNetworks
from env500.support.checks import shown
from env500.support.files import read_tensors, write_tensors

_FILES = {
    "neural": "neural-2",
    "natural": "natural",
    "neural-2": "neural-2",
    "neural-1": "neural-1",
}
SHIPPED = {name: Path(__file__).with_name(f"{file}.safetensors") for name, file in _FILES.items()}
"""`neural` is whichever generation is the strongest."""
INPUT_VERSION = "1"
# Version 1 names no encoding, and is always "neural-1". Version 2 has no temperature.
_FORMAT, _VERSION = "env500 weights", 3


class Weights(NamedTuple):
    encoding: str
    networks: dict[str, Layers]
    rules: tuple[str, ...] = ()
    """Each set that it was trained under, as `rules_text` gives it. Empty if they are not known."""
    temperature: float = 0.0

    def agent(self, name: str) -> PolicyAgent:
        encoding = encodings.get(self.encoding)
        policy: Policy
        if encoding is NEURAL_1:
            policy = SummedNetworks(self.networks)
        else:
            policy = Perceptrons(encoding, self.networks)
        agent = PolicyAgent(policy, encoding, name, temperature=self.temperature)
        agent.built_in, agent.trained_on = True, self.rules
        agent.is_thread_safe = encoding.name == "roles"  # a user's encoding may not be
        return agent


def digest(arrays: dict[str, Array]) -> str:
    """Safetensors notices a file that is cut short, but not one whose numbers have changed."""
    hashed = hashlib.sha256()
    for name in sorted(arrays):
        hashed.update(f"{name}{arrays[name].shape}".encode() + arrays[name].tobytes())
    return hashed.hexdigest()


def save_weights(weights: Weights, path: Path) -> None:
    arrays = {
        f"{skill}.{depth}.{part}": np.ascontiguousarray(values, np.float16)
        for skill, layers in weights.networks.items()
        for depth, layer in enumerate(layers)
        for part, values in zip(("weight", "bias"), layer, strict=True)
    }
    about = {
        "format": _FORMAT,
        "version": "2",
        "inputs": INPUT_VERSION,
        "encoding": weights.encoding,
        "rules": json.dumps(weights.rules),
        "sha256": digest(arrays),
    }
    if temperature := checked_temperature(weights.temperature):
        # Older releases would make its best moves, so they must refuse it.
        about |= {"version": str(_VERSION), "temperature": str(temperature)}
    write_tensors(path, arrays, about)


def load_weights(path: Path) -> Weights:
    arrays, about = read_tensors(path, _FORMAT, _VERSION)
    if about.get("inputs") != INPUT_VERSION:
        raise ValueError(
            f"{path} was trained on version {shown(about.get('inputs'))} of the network's inputs, "
            f"and this release has version {INPUT_VERSION}: upgrade env500"
        )
    if about.get("sha256") != digest(arrays):
        raise ValueError(f"{path} is damaged: its weights do not match their checksum")
    try:
        encoding = encodings.get(about.get("encoding", NEURAL_1.name))
        shapes = Shape.of_both(encoding).items()
        networks = {skill: _layers(arrays, skill, shape) for skill, shape in shapes}
        temperature = read_temperature(about.get("temperature", "0"))
        return Weights(encoding.name, networks, _rules(about.get("rules", "[]")), temperature)
    except ValueError as error:
        raise ValueError(f"{path} does not hold a player: {error}") from None


def _rules(listed: str) -> tuple[str, ...]:
    try:
        return tuple(rules_text(as_rules(text)) for text in json.loads(listed))
    except (json.JSONDecodeError, RecursionError, TypeError):
        raise ValueError(f"its rules are {shown(listed)}, not a list of texts") from None


def _layers(arrays: dict[str, Array], skill: str, shape: Shape) -> Layers:
    layers, width = [], shape.width
    for depth in itertools.count():
        weight, bias = (arrays.get(f"{skill}.{depth}.{part}") for part in ("weight", "bias"))
        if weight is None or bias is None:
            break
        if bias.ndim != 1 or weight.shape != (len(bias), width):
            raise ValueError(f"layer {depth} of the {skill} network has the shape {weight.shape}")
        if weight.dtype.kind != "f" or bias.dtype.kind != "f":
            raise ValueError(f"layer {depth} of the {skill} network is not floating-point")
        with np.errstate(over="ignore"):
            weight, bias = weight.astype(np.float32), bias.astype(np.float32)
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError(f"layer {depth} of the {skill} network is not finite")
        layers.append((weight, bias))
        width = len(bias)
    if not layers or width != shape.outputs:
        raise ValueError(f"the {skill} network does not end in {shape.outputs} outputs")
    return layers
