"""Records from pickles of any release, in today's layout."""

from typing import Any

import numpy as np

from env500.engine.actions import FIRST_CARD
from env500.engine.cards import KITTY_SIZE, NO_SUIT
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.play import cards_per_trick, suit_led_by, with_play
from env500.engine.rule_set import RULE_SET, RuleSet, to_numbers
from env500.engine.state import STATE
from env500.engine.views import call_count

_NEW_NAMES = {"_packed": "states", "_finished": "finished", "_max_hands": "max_hands"}


def current(pickled: Array, dtype: np.dtype[np.void]) -> Array:
    """A fresh copy. Options that it lacks get their defaults, and all else that it lacks is 0."""
    if pickled.dtype == dtype:  # raw bytes copy many times faster than named fields
        return np.frombuffer(bytearray(pickled.tobytes()), dtype)
    records = np.zeros(len(pickled), dtype)
    _copy_fields(pickled, records)
    if dtype == STATE and "shown" not in (pickled.dtype.names or ()):
        _recall_shown(records)
    return records


@batch_kernel
def _recall_shown(states: Array) -> None:
    """Releases before 0.3.0 read it from the moves each time."""
    for row in range(len(states)):
        state, led_suit = states[row], NO_SUIT
        first = call_count(state) + KITTY_SIZE
        for move in range(first, state.move_count):
            seat, leads = state.movers[move], (move - first) % cards_per_trick(state) == 0
            suit = suit_led_by(state.trump, state.moves[move] - FIRST_CARD)
            led_suit = suit if leads else led_suit
            state.shown[seat] = with_play(state.shown[seat], suit, leads, suit != led_suit)


def _copy_fields(old: Any, new: Any) -> None:
    if new.dtype == RULE_SET:
        new[...] = to_numbers(RuleSet())
    for name in set(old.dtype.names) & set(new.dtype.names):
        if old[name].dtype.names:
            _copy_fields(old[name], new[name])
        else:
            new[name][tuple(map(slice, old[name].shape))] = old[name]


def renamed(attributes: dict[str, Any]) -> dict[str, Any]:
    """A pickled object's attributes, under today's names."""
    return {_NEW_NAMES.get(name, name): value for name, value in attributes.items()}
