"""The statistics of SB3's `VecNormalize`, which it saves apart from the model."""

import pickle
import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from env500.encodings import Encoding
from env500.training.arrays import Array

_SHARED_NAMES = ("vec_normalize.pkl", "vecnormalize.pkl")  # in SB3's examples, and in its Zoo


class Scaling(NamedTuple):
    """Kept in place of the wrapper, which cannot be pickled again without an environment."""

    mean: Array
    spread: Array
    limit: float

    def apply(self, observation: Array) -> Array:
        scaled: Array = np.clip((observation - self.mean) / self.spread, -self.limit, self.limit)
        return scaled


def scaling_of(model: MaskablePPO, encoding: Encoding, path: Path) -> Scaling | None:
    """How the observations were scaled for the model saved at `path`, if they were."""
    seen = model._last_obs  # SB3 saves the last that the model saw, and ours are whole numbers
    if isinstance(seen, np.ndarray) and np.array_equal(seen, seen.round()):
        return None
    if statistics := _find_statistics(path):
        return _read_statistics(statistics, encoding)
    if model._last_original_obs is not None:
        raise ValueError(
            f"{path} was trained under VecNormalize, and plays wrongly without its statistics: "
            f"save them with env.save({str(path.with_name(_SHARED_NAMES[0]))!r})"
        )
    if seen is not None and encoding.dtype.kind != "f":
        fault = f"{path} was trained on altered observations, and will be given plain ones"
        warnings.warn(fault, stacklevel=2)
    return None


def _find_statistics(path: Path) -> Path | None:
    """The model's own file comes before one that all the models in its folder would share."""
    own = [path.with_suffix("") / "vecnormalize.pkl"]  # as the Zoo has it
    if checkpoint := re.fullmatch(r"(.*)_(\d+_steps)", path.stem):  # as CheckpointCallback has it
        own.insert(0, path.with_name(f"{checkpoint[1]}_vecnormalize_{checkpoint[2]}.pkl"))
    if found := next(filter(Path.is_file, own), None):
        return found
    shared = [place for name in _SHARED_NAMES if (place := path.with_name(name)).is_file()]
    if len(shared) > 1:
        raise ValueError(f"{shared[0]} and {shared[1]} could each be for {path}: move one away")
    return shared[0] if shared else None


def _read_statistics(path: Path, encoding: Encoding) -> Scaling | None:
    try:
        wrapper = pickle.loads(path.read_bytes())
    except Exception as error:
        raise ValueError(f"{path} does not load as VecNormalize's statistics: {error}") from error
    if not isinstance(wrapper, VecNormalize):
        raise ValueError(f"{path} holds a {type(wrapper).__name__}, not VecNormalize's statistics")
    if not wrapper.norm_obs:
        return None
    moments = wrapper.obs_rms
    if isinstance(moments, dict) or moments.mean.shape != (encoding.size,):
        raise ValueError(f"{path} holds the statistics of another environment")
    return Scaling(moments.mean, np.sqrt(moments.var + wrapper.epsilon), wrapper.clip_obs)
