"""The solver's table of fixed size, keyed on suit lengths and on the ranks that mattered.

A search returns a proof: the cards whose ranks it relied on, with WON set if it succeeded. The
result holds for every position with the same suit lengths and the same owners of those cards,
counted from the top of each suit.
"""

import threading
from typing import Annotated

import numpy as np

from env500.engine.jit import inline
from env500.engine.native import Array, gather, record_dtype, scatter
from env500.search.layout import JOKER_BIT

WON = -(1 << 63)
UNKNOWN = -1  # no proof has every bit set
_SLOT_BITS = 14
_ENTRIES = 40
_WORDS = 3  # an entry: the cards that mattered, then two bits of owner for each, and its bound
_BOUND_SHIFT = 48


class Slot:
    """What is known about the positions with one set of suit lengths."""

    lengths: Annotated[int, np.int64]
    stamp: Annotated[int, np.int64]
    stored: Annotated[int, np.int64]
    entries: Annotated[Array, np.int64, _ENTRIES * _WORDS]


SLOT = record_dtype(Slot)


class Table:
    stamp: Annotated[int, np.int64]  # changing it empties the table
    killers: Annotated[Array, np.int64, 16]  # by tricks left, the last lead that succeeded
    slots: Annotated[Array, SLOT, 1 << _SLOT_BITS]


TABLE = record_dtype(Table)
_PER_THREAD = threading.local()


def new_table() -> Array:
    """16 MB, of which a search touches only what it uses. One thread may use it at a time."""
    return np.zeros(1, TABLE)


def thread_table() -> Array:
    if not hasattr(_PER_THREAD, "table"):
        _PER_THREAD.table = new_table()
    table: Array = _PER_THREAD.table
    return table


@inline
def _suit_lengths(hand: int) -> int:
    hand -= (hand >> 1) & 0x5555555555555555
    hand = (hand & 0x3333333333333333) + ((hand >> 2) & 0x3333333333333333)
    hand = (hand + (hand >> 4)) & 0x0F0F0F0F0F0F0F0F
    return (hand + (hand >> 8)) & 0x000F000F000F000F


@inline
def lengths_of(first: int, second: int, third: int, fourth: int) -> int:
    lengths = _suit_lengths(first) | (_suit_lengths(second) << 4)
    return lengths | (_suit_lengths(third) << 8) | (_suit_lengths(fourth) << 12)


@inline
def slot_for(table: Table, lengths: int, live: int) -> Slot:
    """The slot for these lengths, emptied if it held others."""
    stamp = 2 * table.stamp + ((live & JOKER_BIT) != 0)
    mixed = (lengths ^ (lengths >> 29)) * 0x2545F4914F6CDD1D
    slot: Slot = table.slots[(mixed >> (64 - _SLOT_BITS)) & ((1 << _SLOT_BITS) - 1)]
    if slot.lengths != lengths or slot.stamp != stamp:
        slot.lengths, slot.stamp, slot.stored = lengths, stamp, 0
    return slot


@inline
def recall(slot: Slot, live: int, odd: int, far: int, need: int) -> int:
    """A proof for or against `need`, or UNKNOWN. `odd` and `far` tell the four owners apart."""
    odd, far = gather(odd, live), gather(far, live)
    for entry in range(min(slot.stored, _ENTRIES) - 1, -1, -1):
        at = np.uint64(entry * _WORDS)
        mattered, first = slot.entries[at], slot.entries[at + np.uint64(1)]
        second = slot.entries[at + np.uint64(2)]
        if (((odd ^ first) | (far ^ second)) & mattered) == 0:
            bound = second >> _BOUND_SHIFT  # n: n can be won; -n: n cannot
            if bound >= need:
                return int(scatter(mattered, live) | WON)
            if bound < 0 and -bound <= need:
                return int(scatter(mattered, live))
    return UNKNOWN


@inline
def remember(slot: Slot, live: int, odd: int, far: int, need: int, proof: int) -> None:
    at = slot.stored % _ENTRIES * _WORDS
    slot.entries[at] = gather(proof | JOKER_BIT, live)
    slot.entries[at + 1] = gather(odd, live)
    slot.entries[at + 2] = gather(far, live) | ((need if proof < 0 else -need) << _BOUND_SHIFT)
    slot.stored += 1
