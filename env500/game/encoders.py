"""What views need to know of encodings, which are built on top of them."""

from collections.abc import Callable
from functools import cached_property

from env500.engine.native import Array
from env500.support.checks import one_of


class Encoded:
    """A batch of views as numbers."""

    def __init__(
        self, observation: Array, action_mask: Array, actions: Callable[[], Array]
    ) -> None:
        self.observation = observation
        """Shape (n, the encoding's `size`)."""
        self.action_mask = action_mask
        """Shape (n, slots), int8: 1 where a slot is legal."""
        self._actions = actions

    @cached_property
    def actions(self) -> Array:
        """Shape (n, slots): each slot's index in `env500.ACTIONS`, or -1 if it is not legal."""
        return self._actions()

    def __repr__(self) -> str:
        rows, size = self.observation.shape
        return f"<{rows} observations of {size} numbers, with {self.action_mask.shape[1]} slots>"


class Encoder:
    """The base of `Encoding`."""

    def _encode(self, views: Array) -> Encoded:
        raise NotImplementedError


BY_NAME: dict[str, Encoder] = {}


def encoder(encoding: object) -> Encoder:
    if isinstance(encoding, Encoder):
        return encoding
    return BY_NAME[one_of("encoding", encoding, BY_NAME)]
