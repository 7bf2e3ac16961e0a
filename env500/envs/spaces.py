"""The Gymnasium spaces that an encoding does not give by itself."""

import numpy as np
from gymnasium import spaces

from env500.encodings import Encoding
from env500.encodings.cards import ABSOLUTE_STATE_SIZE
from env500.engine.seats import SEATS


def masked_observation_space(encoding: Encoding) -> spaces.Dict:
    mask = spaces.Box(0, 1, (len(encoding.slots),), np.int8)
    return spaces.Dict({"observation": encoding.observation_space, "action_mask": mask})


def state_space(encoding: Encoding, relative: bool, players: int) -> spaces.Box:
    if relative or players < SEATS:
        return encoding.state_space
    return spaces.Box(0, 1, (ABSOLUTE_STATE_SIZE,), np.int8)
