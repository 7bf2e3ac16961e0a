"""A MaskablePPO model's zip as an agent, with the statistics of `VecNormalize` if it needs them."""

# ruff: noqa: E402 (the extra is checked first, for a clear message)
from env500.support.checks import require_extra, shown

require_extra("an SB3 model", "train", "torch", "stable_baselines3", "sb3_contrib")

import io
import json
import multiprocessing
import os
import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import VecNormalize

from env500 import encodings
from env500.agents.policy import PolicyAgent
from env500.encodings import Encoding
from env500.engine.native import Array
from env500.support.files import check_version, write_file

_MEMBER = "env500.json"
_FORMAT, _VERSION = "env500 sb3 model", 1
_SHARED_NAMES = ("vec_normalize.pkl", "vecnormalize.pkl")  # in SB3's examples, and in its Zoo

# A fork leaves torch's threads behind, and the child waits for them for ever unless it uses one.
# The trainer imports this module, so it is covered too.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
if multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork":
    torch.set_num_threads(1)  # a worker may import this first, after its parent has used torch


class Scaling(NamedTuple):
    """Kept in place of the wrapper, which cannot be pickled again without an environment."""

    mean: Array
    spread: Array
    limit: float

    def apply(self, observation: Array) -> Array:
        scaled: Array = np.clip((observation - self.mean) / self.spread, -self.limit, self.limit)
        return scaled


class SB3Agent(PolicyAgent):
    """Plays an SB3 policy's most likely legal action, or at a temperature draws one."""

    built_in = True
    deals_per_task = 1024
    _policy: MaskableActorCriticPolicy

    def __init__(
        self,
        policy: MaskableActorCriticPolicy,
        encoding: Encoding,
        name: str,
        scaling: Scaling | None = None,
    ) -> None:
        super().__init__(policy, encoding, name)
        self._scaling = scaling

    def weights(self) -> dict[str, torch.Tensor]:
        return self._policy.state_dict()

    @torch.no_grad()
    def _logits(self, observation: Array, action_mask: Array) -> Array:
        policy = self._policy
        if self._scaling is not None:
            observation = self._scaling.apply(observation)
        tensor = torch.as_tensor(observation, dtype=torch.float32, device=policy.device)
        latent = policy.mlp_extractor.forward_actor(policy.pi_features_extractor(tensor))
        logits: Array = policy.action_net(latent).cpu().numpy()
        return logits


def load_sb3(path: Path) -> SB3Agent:
    """Load a saved MaskablePPO model. SB3's format holds pickles, so it can run any code."""
    stamped = stamped_encoding(path)
    try:
        with torch.random.fork_rng(devices=[]):  # by default it starts every GPU
            model = MaskablePPO.load(path, device="cpu", custom_objects={"seed": None})
    except Exception as error:
        raise ValueError(f"{path} does not load as a MaskablePPO model: {error}") from error
    spaces = model.observation_space, model.action_space
    for encoding in map(encodings.get, [stamped] if stamped else encodings.names()):
        if spaces == (encoding.observation_space, encoding.action_space):
            model.policy.set_training_mode(False)
            return SB3Agent(model.policy, encoding, str(path), _scaling_of(model, encoding, path))
    raise ValueError(
        f"{path} was trained on another environment, or on an encoding that has not been made "
        f"here: it takes {model.observation_space} and gives {model.action_space}"
    )


def save_sb3(model: MaskablePPO, encoding: str, path: Path) -> None:
    """SB3's zip, with one more member that says what the model reads. SB3 passes over it."""
    content = io.BytesIO()
    model.save(content)
    stamp = {"format": _FORMAT, "version": _VERSION, "encoding": encoding}
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(_MEMBER, json.dumps(stamp))
    write_file(path, content.getvalue())


def stamped_encoding(path: Path) -> str | None:
    """The one that `save_sb3` noted. SB3's own `save` leaves the stamp out."""
    try:
        with zipfile.ZipFile(path) as archive:
            if _MEMBER not in archive.namelist():
                return None
            stamp = json.loads(archive.read(_MEMBER))
        version, encoding = stamp["version"], stamp.get("encoding")
    except Exception as error:  # zipfile raises many kinds
        raise ValueError(f"{path} is damaged, or is not a whole zip file: {error!r}") from None
    check_version(path, version, _VERSION)
    if encoding not in encodings.names():
        raise ValueError(
            f"{path} reads the encoding {shown(encoding)}, and this release has only "
            f"{', '.join(encodings.names())}: upgrade env500"
        )
    return str(encoding)


def _scaling_of(model: MaskablePPO, encoding: Encoding, path: Path) -> Scaling | None:
    """How the observations were scaled for the model saved at `path`, if they were."""
    saved = vars(model)  # what SB3 keeps in a zip
    seen = saved["_last_obs"]  # plain observations are whole numbers
    if isinstance(seen, np.ndarray) and np.array_equal(seen, seen.round()):
        return None
    if statistics := _find_statistics(path):
        return _read_statistics(statistics, encoding)
    if saved["_last_original_obs"] is not None:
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
