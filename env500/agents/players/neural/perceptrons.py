"""Running the two networks of a weights file, one position at a time, in a compiled kernel.

Most inputs are 0, and so are most ReLUs, so only the other rows of each matrix are read. Weights
are rounded to 16 bits, as in training, which lets a whole network stay in the processor's cache.
A count that is written as a bar of ones is read as one row, which holds the sum of the bar's rows.
"""

from typing import NamedTuple, Self

import numpy as np

from env500.agents.players.neural.shapes import Layers, Shape
from env500.encodings import Encoding
from env500.encodings.feature import as_count
from env500.engine.jit import batch_kernel, inline
from env500.engine.native import Array, first_bit
from env500.engine.vectors import BLOCK, SPAN, add_rows, nonzero_bits

_HALF = BLOCK // 2
_PAGE = 2**21  # bytes, of a huge one


class _Packed(NamedTuple):
    words: Array
    """By layer, block of outputs, input and pair of outputs."""
    biases: Array
    widths: Array
    """The inputs, and then each layer's outputs as whole blocks."""
    joined: Array
    """1 for each input whose bar goes on in the next."""

    @classmethod
    def of(cls, layers: Layers, joined: Array) -> Self:
        first = layers[0][0].T.copy()
        for index in np.flatnonzero(joined).tolist():
            first[index + 1] += first[index]
        words, biases, widths = [], [], [len(first)]
        for weight, bias in [(first.T, layers[0][1]), *layers[1:]]:
            spare = -len(bias) % BLOCK
            padded = np.pad(weight, ((0, spare), (0, widths[-1] - weight.shape[1])))
            words.append(_in_pairs(np.ascontiguousarray(padded, np.float32)))
            biases.append(np.pad(bias, (0, spare)).astype(np.float32))
            widths.append(len(padded))
        packed = _in_one_page(np.concatenate(words))
        return cls(packed, np.concatenate(biases), np.array(widths), joined)


class _Scratch(NamedTuple):
    steps: Array
    rows: Array
    """Of a matrix: those whose input is not 0."""
    scales: Array
    """Those inputs."""
    signal: Array


def _bars(encoding: Encoding, inputs: slice) -> Array:
    joined = np.zeros(encoding.size, np.int8)
    for feature in encoding.features:
        if feature.read is as_count or feature.name == "score":
            joined[encoding.slices[feature.name]].reshape(-1, feature.width)[:, :-1] = 1
    return joined[inputs]


def _in_pairs(weight: Array) -> Array:
    """A word is read whole as its second weight, so that is rounded with the first in place."""
    bits = weight.view(np.uint32).reshape(-1, 2, _HALF, weight.shape[1])
    firsts = (bits[:, 0] + 0x8000) >> 16
    signs, sizes = bits[:, 1] & 0x8000_0000, bits[:, 1] & 0x7FFF_FFFF
    sizes = np.maximum(sizes, 0x0100_0000)  # subnormal numbers are slow
    words: Array = signs | ((sizes + 0x8000 - firsts) & 0xFFFF_0000) | firsts
    return words.transpose(0, 2, 1).ravel()


def _in_one_page(words: Array) -> Array:
    """Rows then start on cache lines, and where pages can be huge they never evict each other."""
    room = np.empty(len(words) + 2 * _PAGE // words.itemsize, words.dtype)
    start = -room.ctypes.data % _PAGE // words.itemsize
    room[start : start + len(words)] = words
    return room[start : start + len(words)]


def rounded(encoding: Encoding, networks: dict[str, Layers]) -> dict[str, Layers]:
    """Plain layers that give the logits that the kernel does, for another engine to run."""
    unpacked = {}
    for skill, shape in Shape.of_both(encoding).items():
        joined = _bars(encoding, shape.inputs)
        words, _, widths, _ = _Packed.of(networks[skill], joined)
        matrices = np.split(words, np.cumsum(widths[:-1] * widths[1:] // 2)[:-1])
        layers = []
        for matrix, inputs, (weight, bias) in zip(matrices, widths, networks[skill], strict=False):
            pairs = matrix.reshape(-1, inputs, _HALF).transpose(0, 2, 1)
            whole = np.stack([pairs << 16, pairs], axis=1).reshape(-1, inputs).view(np.float32)
            layers.append((whole[: len(weight), : weight.shape[1]], bias))
        sums = layers[0][0]
        sums[:, 1:] -= sums[:, :-1] * joined[:-1]
        unpacked[skill] = layers
    return unpacked


class Perceptrons:
    """The bidding network and the card network as one policy."""

    def __init__(self, encoding: Encoding, networks: dict[str, Layers]) -> None:
        self._arguments = encoding, networks
        self._networks = [
            (shape, _Packed.of(networks[skill], _bars(encoding, shape.inputs)))
            for skill, shape in Shape.of_both(encoding).items()
        ]

    def __call__(self, observation: Array, action_mask: Array) -> Array:
        logits = np.zeros(action_mask.shape, np.float32)
        seen = np.ascontiguousarray(observation), np.ascontiguousarray(action_mask)
        for shape, network in self._networks:
            room = max(network.widths.tolist()) + SPAN  # quicker than NumPy's, for a few
            steps = np.zeros(room - room % SPAN, np.promote_types(observation.dtype, np.int8))
            scales, signal = np.empty(room, np.float32), np.empty(room, np.float32)
            scratch = _Scratch(steps, np.empty(room, np.uint32), scales, signal)
            places = shape.inputs.start, shape.slots.start, shape.slots.stop
            _run(network, places, scratch, *seen, logits)
        return logits

    def __reduce__(self) -> tuple[type[Self], tuple[Encoding, dict[str, Layers]]]:
        return type(self), self._arguments


@inline
def _list_nonzero(numbers: Array, rows: Array, scales: Array) -> int:
    found = np.uint64(0)
    for start in range(0, len(numbers), SPAN):
        bits = nonzero_bits(numbers, start)
        while bits:
            index = np.uint64(start + first_bit(bits))
            rows[found] = index
            scales[found] = numbers[index]
            found += np.uint64(1)
            bits &= bits - 1
    return np.int64(found)  # type: ignore[return-value]


@inline
def _steps_down(inputs: Array, joined: Array, steps: Array) -> None:
    """Within a bar, each input less the next, which is 0 but at the bar's end."""
    following = inputs[1:]
    for index in range(len(following)):
        steps[index] = inputs[index] - joined[index] * following[index]
    steps[len(following)] = inputs[len(following)]


@inline
def _copy(target: Array, source: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inline
def _any(flags: Array) -> bool:
    found = 0
    for index in range(len(flags)):
        found |= flags[index]
    return found != 0


@batch_kernel
def _run(
    network: _Packed,
    places: tuple[int, int, int],
    scratch: _Scratch,
    observations: Array,
    masks: Array,
    logits: Array,
) -> None:
    """Write the logits of one network's slots, wherever one of them is legal."""
    words, biases, widths, joined = network
    first_input, first_slot, last_slot = places
    steps, rows, scales, signal = scratch
    for row in range(len(observations)):
        if not _any(masks[row][first_slot:last_slot]):
            continue
        _steps_down(observations[row][first_input : first_input + widths[0]], joined, steps)
        found = _list_nonzero(steps, rows, scales)
        word = bias = 0
        for layer in range(1, len(widths)):
            is_last = layer == len(widths) - 1
            floor = np.float32(-np.inf if is_last else 0)
            _copy(signal, biases[bias : bias + widths[layer]])
            bias += widths[layer]
            for start in range(0, widths[layer], BLOCK):
                add_rows(words, word, rows, scales, found, floor, signal[start:])  # type: ignore[arg-type]
                word += widths[layer - 1] * _HALF
            if not is_last:
                found = _list_nonzero(signal[: widths[layer]], rows, scales)
        _copy(logits[row][first_slot:], signal[: last_slot - first_slot])
