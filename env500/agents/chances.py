"""The chances that an agent gives to each action: checking them, and drawing a move from them."""

import math
from typing import Any

import numpy as np

from env500.engine.actions import ACTION_COUNT
from env500.engine.chance import draw, fraction
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.game.notation import ACTIONS
from env500.game.view import Views
from env500.support.checks import real, shown

_MOVE_DRAW = -7  # agents that sample deals draw from near 0


def checked_temperature(temperature: object) -> float:
    if not 0 <= (checked := real("temperature", temperature)) < math.inf:
        raise ValueError(f"temperature must be a finite number from 0 up, not {shown(temperature)}")
    return abs(checked)  # -0.0 passes


def read_temperature(text: str) -> float:
    """From an agent's name or a file's metadata."""
    try:
        number = float(text)
    except ValueError:
        raise ValueError(f"temperature must be a number, not {shown(text)}") from None
    return checked_temperature(number)


def one_hot(actions: Array) -> Array:
    chances: Array = np.eye(ACTION_COUNT)[actions]
    return chances


def draw_actions(views: Views, chances: Array) -> Array:
    """An action for each view, by its seed alone. Each row of `chances` must sum to 1."""
    actions = np.empty(len(views), np.int64)
    _draw_each(views.seed, np.ascontiguousarray(chances, float), actions)
    return actions


@batch_kernel
def _draw_each(seeds: Array, chances: Array, actions: Array) -> None:
    for row in range(len(seeds)):
        left = fraction(draw(seeds[row], _MOVE_DRAW))
        for action in range(ACTION_COUNT):
            if chances[row, action] > 0:  # so that rounding cannot leave it on an illegal one
                actions[row] = action
                left -= chances[row, action]
                if left < 0:
                    break


class BadChances(ValueError):
    """Says what the probabilities should have been, and in which row they were not."""

    def __init__(self, wanted: str, row: int | None = None) -> None:
        super().__init__(wanted)
        self.row = row


def as_chances(views: Views, given: Any) -> Array:
    """A copy of what an agent gave for these views, with each row scaled to sum to 1."""
    try:
        chances = np.array(given, float, order="C")
    except (OverflowError, RuntimeError, TypeError, ValueError):
        raise BadChances(f"as an array of numbers, not {shown(given)}") from None
    if chances.shape != (shape := (len(views), ACTION_COUNT)):
        raise BadChances(f"of shape {shape}, a row for each view, not {chances.shape}")
    if (row := _scale_each(chances, views.action_mask)) >= 0:
        raise BadChances(_fault(chances[row], views.action_mask[row]), row)
    return chances


@batch_kernel
def _scale_each(chances: Array, masks: Array) -> int:
    """Returns the first row that cannot be scaled, or -1."""
    for row in range(len(chances)):
        total, faults = 0.0, 0
        for action in range(ACTION_COUNT):
            chance = chances[row, action]
            total += chance
            faults += (chance < 0) | ((chance > 0) & (masks[row, action] == 0))
        if faults or not 0 < total < np.inf:
            return row
        for action in range(ACTION_COUNT):
            chances[row, action] /= total
    return -1


def _fault(chances: Array, mask: Array) -> str:
    faults = {
        "that are not NaN or infinite": ~np.isfinite(chances),
        "that are not negative": chances < 0,
        "to legal moves only": (chances > 0) & (mask == 0),
    }
    for wanted, is_wrong in faults.items():
        if is_wrong.any():
            action = is_wrong.argmax()
            return f"{wanted}, but gives {chances[action]:g} to {ACTIONS[action]}"
    return f"that sum to 1, but they sum to {'infinity' if chances.any() else 'nothing'}"
