"""Reading a learner's action, and saying why one is refused."""

from typing import Any

import numpy as np

from env500.encodings import Encoding
from env500.engine.actions import CALLS, PASS
from env500.engine.native import Array
from env500.engine.state import BID
from env500.game.notation import ACTIONS, IllegalActionError, NotationError, read_action
from env500.game.refusals import refusal
from env500.support.checks import is_integer, shown

_CURE = (
    "Choose within the action mask, or, for a checker that ignores it (check_env, RLlib), "
    'make the environment with illegal="forfeit"'
)


def read_move(encoding: Encoding, states: Array, move: Any) -> int:
    """The action for a slot or a move's name, in one state. It need not be legal."""
    if isinstance(move, str):
        return read_action(move, states["phase"][0] == BID)
    if isinstance(move, np.ndarray) and move.shape == ():
        move = move.item()
    if not is_integer(move):
        raise TypeError(f"an action is a slot's number or a move's name, not {shown(move)}")
    if not 0 <= move < len(encoding.slots):
        raise no_such_slot(encoding, int(move))
    action: int = encoding.kernels.action_of_one(states, int(move))
    return action


def no_such_slot(encoding: Encoding, slot: int, prefix: str = "") -> NotationError:
    last = len(encoding.slots) - 1
    return NotationError(f"{prefix}{shown(slot)} is not a slot: {encoding.name} has 0 to {last}")


def refused(encoding: Encoding, states: Array, move: Any, prefix: str = "") -> ValueError:
    """The error for a slot or a move's name that is not allowed in one state."""
    if isinstance(move, str):
        action = read_move(encoding, states, move)
    elif move < CALLS or encoding.slots == ACTIONS:
        action = int(move)
    else:
        legal = np.flatnonzero(encoding.kernels.observe(states, states["seat"])[1]).tolist()
        return IllegalActionError(
            f"{prefix}slot {move} ({encoding.slots[move]}) is outside the action mask, which "
            f"allows {legal}: the actions of {encoding.name} are slots, not indices into ACTIONS. "
            "For an agent's action, step with ACTIONS[action] or batch.slots(actions). "
            f"{_CURE}"
        )
    if action == PASS and states["phase"][0] == BID:
        why = "with must_bid, the last seat cannot throw the hand in"
        return IllegalActionError(f"{prefix}PASS is not legal: {why}. {_CURE}")
    return IllegalActionError(f"{refusal(states, action, prefix)}. {_CURE}")
