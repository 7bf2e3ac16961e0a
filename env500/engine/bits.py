"""Numbers as patterns of bits, as networks like them. Users' kernels may call these."""

from env500.engine import native
from env500.engine.jit import inline

_LONGEST_BAR = 62


@inline
def bar(length: int) -> int:
    """The lowest bits, so that "at least n" is one input.

    Args:
        length: how many. A negative length gives none.
    """
    return (1 << max(0, min(length, _LONGEST_BAR))) - 1


@inline
def one_hot(index: int) -> int:
    """One bit alone.

    Args:
        index: which. A negative index, such as nobody's seat, gives none.
    """
    return int(index >= 0) << (index & 63)


@inline
def count(bits: int) -> int:
    """How many bits are set.

    Args:
        bits: such as a set of cards.
    """
    return native.count(bits)
