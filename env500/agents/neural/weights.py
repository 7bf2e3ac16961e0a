"""The weights file: safetensors, stamped with its format and with the inputs that it expects."""

import hashlib
import itertools
from pathlib import Path

import numpy as np
import safetensors.numpy

from env500.agents.neural.player import ENCODERS, Layers
from env500.engine.native import Array
from env500.game.checks import shown
from env500.game.files import read_tensors, write_atomically

SHIPPED = Path(__file__).with_name("neural.safetensors")
INPUT_VERSION = "1"
_FORMAT, _VERSION = "env500 weights", 1


def digest(arrays: dict[str, Array]) -> str:
    """Safetensors notices a file that is cut short, but not one whose numbers have changed."""
    hashed = hashlib.sha256()
    for name in sorted(arrays):
        hashed.update(f"{name}{arrays[name].shape}".encode() + arrays[name].tobytes())
    return hashed.hexdigest()


def save_weights(networks: dict[str, Layers], path: Path) -> None:
    arrays = {
        f"{skill}.{depth}.{part}": np.ascontiguousarray(values, np.float16)
        for skill, layers in networks.items()
        for depth, layer in enumerate(layers)
        for part, values in zip(("weight", "bias"), layer, strict=True)
    }
    about = {"format": _FORMAT, "version": str(_VERSION), "inputs": INPUT_VERSION}
    write_atomically(path, safetensors.numpy.save(arrays, about | {"sha256": digest(arrays)}))


def load_weights(path: Path) -> dict[str, Layers]:
    arrays, about = read_tensors(path, _FORMAT, _VERSION)
    if about.get("inputs") != INPUT_VERSION:
        raise ValueError(
            f"{path} was trained on version {shown(about.get('inputs'))} of the network's inputs, "
            f"and this release has version {INPUT_VERSION}: upgrade env500"
        )
    if about.get("sha256") != digest(arrays):
        raise ValueError(f"{path} is damaged: its weights do not match their checksum")
    try:
        return {skill: _layers(arrays, skill) for skill in ENCODERS}
    except ValueError as error:
        raise ValueError(f"{path} does not hold a player: {error}") from None


def _layers(arrays: dict[str, Array], skill: str) -> Layers:
    layers, width = [], ENCODERS[skill].INPUTS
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
    if not layers or width != ENCODERS[skill].OUTPUTS:
        raise ValueError(f"the {skill} network does not end in {ENCODERS[skill].OUTPUTS} outputs")
    return layers
