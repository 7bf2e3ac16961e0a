"""Random numbers as pure functions of a key and a counter.

Nothing is consumed by drawing, so a deal cannot depend on the moves made, the size of a batch
or the number of threads.
"""

import numpy as np

from env500.engine.jit import inline
from env500.engine.native import first_bit


@inline
def draw(key: int, counter: int) -> int:
    """64 random bits: output `counter` of the SplitMix64 sequence that starts at `key`."""
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inline
def below(bits: int, limit: int) -> int:
    """A number from 0 to `limit` - 1, from the low 32 of some random bits."""
    return ((bits & 0xFFFFFFFF) * limit) >> 32


@inline
def fraction(bits: int) -> float:
    """A number from 0 up to 1, from the high 53 of some random bits."""
    return ((bits >> 11) & ((1 << 53) - 1)) * 2.0**-53


@inline
def nth_bit(bits: int, index: int) -> int:
    for _ in range(index):
        bits &= bits - 1
    return first_bit(bits)


@inline
def stream_key(seed: int, stream: int) -> int:
    """The key of one of a seed's streams of matches. Environments use their row as the stream."""
    return draw(draw(seed, 0), stream)


@inline
def match_key(seed: int, stream: int, index: int) -> int:
    """The key of a stream's match number `index`."""
    return draw(stream_key(seed, stream), index)
