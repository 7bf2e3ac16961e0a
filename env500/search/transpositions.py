"""The solver's table of fixed size, keyed on suit lengths and on the ranks that mattered.

A search returns a proof: the cards whose ranks it relied on, with WON set if it succeeded. The
result holds for every position with the same suit lengths and the same owners of those cards,
counted from the top of each suit.

Entries are numbered as they are made, and lie side by side in a ring, so that a short search stays
within the processor's cache. Those whose lengths hash alike form a chain, from the newest back.
"""

import threading
from typing import Annotated

import numpy as np

from env500.engine.jit import inline
from env500.engine.native import Array, record_dtype
from env500.search.layout import ANY_LIMITS, JOKER_BIT, with_higher

WON = -(1 << 63)
UNKNOWN = -1  # no proof has every bit set
_CHAIN_BITS = 14
_ENTRIES = 1 << 17
_MOST_TRIED = 64  # beyond these, it is quicker to search again


class Entry:
    lengths: Annotated[int, np.int64]
    mattered: Annotated[int, np.int64]
    odd: Annotated[int, np.int64]  # with `far`, two bits of owner for each card; and any limits
    far: Annotated[int, np.int64]
    bound: Annotated[int, np.int64]  # n: n tricks can be won; -n: n cannot
    older: Annotated[int, np.int64]


ENTRY = record_dtype(Entry)


class Table:
    newest: Annotated[int, np.int64]
    forgotten: Annotated[int, np.int64]  # the entries up to this one do not count
    killers: Annotated[Array, np.int64, 16]  # by tricks left, the last lead that succeeded
    chains: Annotated[Array, np.int64, 1 << _CHAIN_BITS]
    entries: Annotated[Array, ENTRY, _ENTRIES]


TABLE = record_dtype(Table)
_PER_THREAD = threading.local()


def new_table() -> Array:
    """6 MB, of which a search touches only what it uses. One thread may use it at a time."""
    return np.zeros(1, TABLE)


def thread_table() -> Array:
    if not hasattr(_PER_THREAD, "table"):
        _PER_THREAD.table = new_table()
    table: Array = _PER_THREAD.table
    return table


@inline
def forget(table: Table) -> None:
    """Empty the table. Do this between contracts of different kinds; within one it is optional."""
    table.newest |= _ENTRIES - 1  # so that the next is at the ring's start
    table.forgotten = table.newest


@inline
def _suit_lengths(hand: int) -> int:
    hand -= (hand >> 1) & 0x5555555555555555
    hand = (hand & 0x3333333333333333) + ((hand >> 2) & 0x3333333333333333)
    hand = (hand + (hand >> 4)) & 0x0F0F0F0F0F0F0F0F
    return (hand + (hand >> 8)) & 0x000F000F000F000F


@inline
def lengths_of(first: int, second: int, third: int, fourth: int) -> int:
    lengths = _suit_lengths(first) | (_suit_lengths(second) << 4)
    lengths |= (_suit_lengths(third) << 8) | (_suit_lengths(fourth) << 12)
    # The joker without trumps was counted with a suit. One card too many marks that.
    return lengths + (((first | second | third | fourth) & JOKER_BIT) != 0)


@inline
def _chain_of(lengths: int) -> int:
    mixed = (lengths ^ (lengths >> 29)) * 0x2545F4914F6CDD1D
    return (mixed >> (64 - _CHAIN_BITS)) & ((1 << _CHAIN_BITS) - 1)


@inline
def recall(table: Table, lengths: int, odd: int, far: int, need: int) -> int:
    """A proof for or against `need`, or UNKNOWN.

    `odd` and `far` tell the four owners apart. The joker's limits go in `odd`, and always matter.
    """
    gone = max(table.forgotten, table.newest - _ENTRIES)
    number, tried = table.chains[_chain_of(lengths)], 0
    while number > gone and tried < _MOST_TRIED:
        entry = table.entries[number & (_ENTRIES - 1)]
        moved = ((odd ^ entry.odd) | (far ^ entry.far)) & entry.mattered
        if not moved | (lengths ^ entry.lengths):
            if entry.bound >= need:
                return int(entry.mattered & ~ANY_LIMITS | WON)
            if -need <= entry.bound < 0:
                return int(entry.mattered & ~ANY_LIMITS)
        number, tried = entry.older, tried + 1
    return UNKNOWN


@inline
def remember(
    table: Table, lengths: int, live: int, odd: int, far: int, need: int, proof: int
) -> None:
    table.newest += 1
    entry = table.entries[table.newest & (_ENTRIES - 1)]
    entry.lengths, entry.odd, entry.far = lengths, odd, far
    entry.mattered = (with_higher(proof) | JOKER_BIT) & live | ANY_LIMITS
    entry.bound = need if proof < 0 else -need
    entry.older = table.chains[_chain_of(lengths)]
    table.chains[_chain_of(lengths)] = table.newest
