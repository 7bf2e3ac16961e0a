"""Checking a learner's actions, and saying why one is refused."""

from typing import Any

import numpy as np

from env500.encodings import Encoding
from env500.encodings.cards import BY_CARD
from env500.engine.actions import CALLS, PASS
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.state import BID
from env500.envs.curriculum import is_last_chance
from env500.envs.stepping import is_allowed
from env500.game.notation import IllegalActionError, NotationError, read_action
from env500.game.refusals import refusal
from env500.game.view import take
from env500.support.checks import is_integer, shown

_CURE = (
    "Choose within the action mask, or, for a checker that ignores it (check_env, RLlib), "
    'make the environment with illegal="forfeit"'
)


@batch_kernel
def _first_refused(setups: Array, states: Array, actions: Array) -> int:
    for row in range(len(states)):
        if not is_allowed(setups[0], states[row], actions[row]):
            return row
    return -1


@batch_kernel
def forbid_throw_ins(states: Array, masks: Array) -> None:
    for row in range(len(states)):
        if is_last_chance(states[row]):
            masks[row, PASS] = 0


def read_slot(encoding: Encoding, action: Any, bidding: bool) -> tuple[int, Encoding]:
    """One action as a slot, with the encoding that numbers it: text names a card, not a slot."""
    if encoding._plain_slots or isinstance(action, str):
        return read_action(action, bidding), BY_CARD
    if isinstance(action, np.ndarray) and action.shape == ():
        action = action.item()
    if not is_integer(action):
        raise TypeError(f"an action is a slot's number or a move's name, not {shown(action)}")
    if not 0 <= action < len(encoding.slots):
        raise _no_such_slot(encoding, int(action))
    return int(action), encoding


def _no_such_slot(encoding: Encoding, slot: int, prefix: str = "") -> NotationError:
    last = len(encoding.slots) - 1
    return NotationError(f"{prefix}{shown(slot)} is not a slot: {encoding.name} has 0 to {last}")


def checked_actions(
    setup: Array, encoding: Encoding, states: Array, slots: Array, rows: Array | None = None
) -> Array:
    """The actions in these slots, or an error for the first refused. Only a real slot forfeits.

    `rows` are the states' numbers for the message, if they are not a whole batch.
    """
    actions = encoding._actions(states, slots)
    if setup["forfeits"][0]:
        unknown = (slots < 0) | (slots >= len(encoding.slots))
        index = int(unknown.argmax()) if unknown.any() else -1
    else:
        index = _first_refused(setup, states, actions)
    if index >= 0:
        row = index if rows is None else rows[index]
        raise refused_slot(encoding, take(states, [index]), int(slots[index]), f"row {row}: ")
    return actions


def refused_slot(encoding: Encoding, packed: Array, slot: int, prefix: str = "") -> ValueError:
    """The error for a slot that is not open in a one-record state."""
    if slot == PASS and packed["phase"][0] == BID:
        why = "with must_bid, the last seat cannot throw the hand in"
        return IllegalActionError(f"{prefix}PASS is not legal: {why}. {_CURE}")
    if encoding._plain_slots or 0 <= slot < CALLS:
        error = refusal(packed, slot, prefix)
        return (
            IllegalActionError(f"{error}. {_CURE}") if type(error) is IllegalActionError else error
        )
    if not 0 <= slot < len(encoding.slots):
        return _no_such_slot(encoding, slot, prefix)
    legal = np.flatnonzero(encoding._observe(packed, packed["seat"])[1]).tolist()
    return IllegalActionError(
        f"{prefix}slot {slot} ({encoding.slots[slot]}) is outside the action mask, which allows "
        f"{legal}: the actions of {encoding.name} are slots, not indices into ACTIONS. {_CURE}"
    )
