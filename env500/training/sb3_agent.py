"""A MaskablePPO policy as an agent."""

from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from env500.agents.base import Agent, turns_of
from env500.engine.native import Array
from env500.envs import spaces
from env500.game.view import Views
from env500.training.sb3_scaling import Scaling, scaling_of
from env500.training.sb3_zip import check_zip


class PolicyAgent(Agent):
    """Plays the policy's most likely legal action."""

    _built_in = True
    _deals_per_task = 1024
    _scaling: Scaling | None = None  # an agent pickled by env500 0.1.0 has none of its own

    def __init__(
        self, policy: MaskableActorCriticPolicy, name: str, scaling: Scaling | None = None
    ) -> None:
        self.name, self._policy = name, policy
        self._scaling = scaling

    def act(self, views: Views) -> Array:
        turns_of(views)
        mask = views.action_mask
        actions: Array = mask.argmax(axis=1)
        if len(rows := np.flatnonzero(mask.sum(axis=1) > 1)):  # forced moves need no network
            logits = self._logits(views.observation[rows])
            actions[rows] = np.where(mask[rows], logits, -np.inf).argmax(axis=1)
        return actions

    def probabilities(self, views: Views) -> Array:
        turns_of(views)
        logits = np.where(views.action_mask, self._logits(views.observation), -np.inf)
        chances: Array = torch.as_tensor(logits).softmax(1).numpy()
        return chances

    @torch.no_grad()
    def _logits(self, observation: Array) -> Array:
        policy = self._policy
        if self._scaling is not None:
            observation = self._scaling.apply(observation)
        tensor = torch.as_tensor(observation, dtype=torch.float32, device=policy.device)
        latent = policy.mlp_extractor.forward_actor(policy.pi_features_extractor(tensor))
        logits: Array = policy.action_net(latent).cpu().numpy()
        return logits


def load_sb3(path: Path) -> PolicyAgent:
    """Load a saved MaskablePPO model. SB3's format holds pickles, so it can run any code."""
    check_zip(path)
    try:
        with torch.random.fork_rng(devices=[]):  # by default it starts every GPU
            model = MaskablePPO.load(path, device="cpu", custom_objects={"seed": None})
    except Exception as error:
        raise ValueError(f"{path} does not load as a MaskablePPO model: {error}") from error
    wanted = spaces.observation_space(), spaces.action_space()
    if (model.observation_space, model.action_space) != wanted:
        raise ValueError(
            f"{path} was trained on another environment: it takes {model.observation_space} "
            f"and gives {model.action_space}"
        )
    model.policy.set_training_mode(False)
    return PolicyAgent(model.policy, str(path), scaling_of(model, path))
