"""Numbers as patterns of bits, as networks like them."""

from env500.engine.jit import inline

_LONGEST_BAR = 62


@inline
def bar(length: int) -> int:
    """The lowest `length` bits, so that "at least n" is one input. None for a negative length."""
    return (1 << max(0, min(length, _LONGEST_BAR))) - 1


@inline
def one_hot(index: int) -> int:
    """Bit `index` alone, or none for a negative index such as NOBODY."""
    return int(index >= 0) << (index & 63)
