"""The single-seat game for Gymnasium: `gymnasium.make` and `make_vec` build these."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from env500.engine.native import Array
from env500.envs import spaces
from env500.envs.aec import RENDER_MODES, checked_render_mode, rendered, reset_options
from env500.envs.seat import SeatBatch
from env500.game.checks import seed_or_random
from env500.game.notation import read_action
from env500.game.view import View

Info = dict[str, Any]


def _checked_seed(seed: int | None) -> int | None:
    """Gymnasium takes only Python's own integers."""
    return None if seed is None else seed_or_random(seed) % 2**64


class SeatEnv(gymnasium.Env[Array, np.int64]):
    """One seat of 500. The mask is in `info["action_mask"]` and `action_masks()`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012 (Gymnasium's)

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space = spaces.observation_space()
        self.action_space = spaces.action_space()
        self._batch = SeatBatch(1, **settings)
        self._over = False

    @property
    def view(self) -> View:
        """The learner's view."""
        return self._batch.view(0, final=self._over)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        seed, given = _checked_seed(seed), reset_options(options)
        # After an ending, the batch has already begun the next episode.
        if seed is not None or given or not self._over:
            self._batch.reset(seed, given)
        super().reset(seed=seed)
        self._over = False
        return self._show()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if self._over:
            raise RuntimeError("the episode is over: call reset() first")
        step = self._batch.step(
            [read_action(action, isinstance(action, str) and self.view._bidding)]
        )
        terminated, truncated = bool(step.terminated[0]), bool(step.truncated[0])
        self._over = terminated or truncated
        observation, info = self._show()
        return observation, float(step.reward[0]), terminated, truncated, info

    def _show(self) -> tuple[Array, Info]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self._batch.observe(np.zeros(1, np.int64), final=self._over)
        return observation[0], {"action_mask": mask[0]}

    def action_masks(self) -> Array:
        """The legal actions, as sb3-contrib asks for them."""
        return self.view.action_mask.astype(bool)

    def render(self) -> Any:
        return rendered(self.view, self.render_mode)

    def close(self) -> None:
        self._batch.close()


class SeatVectorEnv(VectorEnv[Array, Array, Array]):
    """Many single-seat games on the batch engine. A game restarts in the step that ends it."""

    metadata = {**SeatEnv.metadata, "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self._batch = SeatBatch(num_envs, **settings)
        self.num_envs = self._batch.size
        self.single_observation_space = spaces.observation_space()
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        seed = _checked_seed(seed)
        step = self._batch.reset(seed, reset_options(options))
        super().reset(seed=seed)
        return step.observation, self._info(step.action_mask)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        step = self._batch.step(actions)
        info = self._info(step.action_mask)
        ended = step.terminated | step.truncated
        if len(rows := np.flatnonzero(ended)):
            observations, masks = self._batch.observe(rows, final=True)
            final_obs, final_masks = np.full(self.num_envs, None), np.zeros_like(step.action_mask)
            for row, observation in zip(rows, observations, strict=True):
                final_obs[row] = observation
            final_masks[rows] = masks
            final_info = {"action_mask": final_masks, "_action_mask": ended.copy()}
            info |= {"final_obs": final_obs, "_final_obs": ended}
            info |= {"final_info": final_info, "_final_info": ended.copy()}
        return step.observation, step.reward, step.terminated, step.truncated, info

    def _info(self, mask: Array) -> Info:
        if self.render_mode == "human":
            self.render()
        return {"action_mask": mask, "_action_mask": np.ones(self.num_envs, bool)}

    def action_masks(self) -> Array:
        return self._batch.observe(np.arange(self.num_envs))[1].astype(bool)

    def render(self) -> Any:
        return tuple(rendered(self._batch.view(r), self.render_mode) for r in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_batch"):  # older Gymnasiums close even what they failed to make
            self._batch.close()
