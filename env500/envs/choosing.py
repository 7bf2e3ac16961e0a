"""Asking a policy over arrays, and drawing its actions."""

import math
from typing import NamedTuple

import numpy as np

from env500.agents.policy import Policy, consult, diverged
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.envs.rollout import one_for_each

_POLICY_DRAW = -5  # hands draw from 0 upwards, and the engine and curricula take -1 to -4
_MOVES = 128  # more than a hand has


class Choice(NamedTuple):
    action: Array
    log_prob: Array
    value: Array


def choose(policy: Policy, states: Array, *seen: Array) -> Choice:
    """`seen` is what the policy is given: the observations, the masks and perhaps the states."""
    (logits, value), masks = consult(policy, *seen), seen[1]
    size = len(states)
    value = np.zeros(size, np.float32) if value is None else one_for_each("the value", value, size)
    choice = Choice(np.empty(size, np.int64), np.empty(size, np.float32), value)
    if (row := _sample(states, logits, masks, choice.action, choice.log_prob)) >= 0:
        raise diverged(logits, masks, row)
    return choice


@batch_kernel
def _sample(states: Array, logits: Array, masks: Array, slots: Array, log_probs: Array) -> int:
    """Draw from each row's softmax over its legal slots. Returns a row that has none, or -1."""
    for row in range(len(states)):
        greatest = np.float32(-np.inf)
        for slot in range(masks.shape[1]):
            if masks[row, slot]:
                greatest = max(greatest, logits[row, slot])
        total = 0.0
        for slot in range(masks.shape[1]):
            if masks[row, slot]:
                total += math.exp(logits[row, slot] - greatest)
        if not total >= 1:  # a NaN, or no finite logit
            return row

        # From the game's key, so that a choice depends on no other row.
        state = states[row]
        bits = draw(draw(state.key, _POLICY_DRAW), state.hand_number * _MOVES + state.move_count)
        left = total * (bits & 0xFFFFFFFF) / 2**32
        for slot in range(masks.shape[1]):
            odds = math.exp(logits[row, slot] - greatest) if masks[row, slot] else 0.0
            if odds > 0:
                slots[row] = slot
                left -= odds
            if left < 0:
                break
        log_probs[row] = logits[row, slots[row]] - greatest - math.log(total)
    return -1
