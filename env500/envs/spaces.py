"""The Gymnasium spaces of every door."""

import numpy as np
from gymnasium import spaces

from env500.engine.actions import ACTION_COUNT
from env500.game.observation import OBSERVATION_SIZE, STATE_SIZE


def action_space() -> "spaces.Discrete[np.int64]":  # not generic in older Gymnasiums
    return spaces.Discrete(ACTION_COUNT)


def observation_space() -> spaces.Box:
    return spaces.Box(0, 1, (OBSERVATION_SIZE,), np.int8)


def masked_observation_space() -> spaces.Dict:
    mask = spaces.Box(0, 1, (ACTION_COUNT,), np.int8)
    return spaces.Dict({"observation": observation_space(), "action_mask": mask})


def state_space() -> spaces.Box:
    return spaces.Box(0, 1, (STATE_SIZE,), np.int8)
