"""How an encoding numbers its actions. Its slots are always the 28 calls, then the cards."""

from collections.abc import Callable
from typing import Any, NamedTuple

from env500.engine.actions import CALLS
from env500.engine.jit import inline
from env500.engine.state import State
from env500.game.notation import ACTIONS


class Slots(NamedTuple):
    """A layout of actions. Its kernels read only what the seat's view keeps."""

    card_names: tuple[str, ...]
    arrange: Callable[[State, int], Any]
    """Of a state and a seat: whatever the next two need, which features may use as well."""
    slots_of: Callable[[State, Any, int], int]
    """A set of plays as a set of card slots."""
    play_of: Callable[[State, Any, int], int]
    """The play in a card slot that is legal."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*ACTIONS[:CALLS], *self.card_names)


@inline
def _by_card(state: State, seat: int) -> int:
    return seat


@inline
def _unchanged(state: State, seat: int, plays: int) -> int:
    return plays


PLAIN_SLOTS = Slots(ACTIONS[CALLS:], _by_card, _unchanged, _unchanged)
