"""The single-seat game for Gymnasium: `gymnasium.make` and `make_vec` build these."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from env500.engine.native import Array
from env500.envs.actions import read_move, refused
from env500.envs.games import Games, OnGames, Seeds, one_seat_games
from env500.envs.rendering import RENDER_MODES, checked_render_mode, rendered
from env500.envs.settings import reset_options
from env500.game.game import game_of
from env500.game.view import View
from env500.support.checks import one_of, seed_or_random, shown

Info = dict[str, Any]
_ONLY_ROW = np.zeros(1, np.int64)
_SET_DIRECTLY = -1  # Gymnasium's `np_random_seed` once `np_random` has been assigned


def _checked_seed(seed: object) -> int | None:
    """Gymnasium takes only Python's own integers."""
    return None if seed is None else seed_or_random(seed) % 2**64


def _checked_mode(mode: object) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(one_of("autoreset_mode", mode, [known.value for known in AutoresetMode]))


def _dealing_seed(env: Any, seed: Any) -> Any:
    """The seed of a reset. Without one, a generator that the user has assigned decides."""
    if seed is None and env._np_random_seed == _SET_DIRECTLY:
        return int(env.np_random.integers(2**63))
    return seed


def _view(games: Games, row: int, final: bool) -> View:
    return game_of(games.copy_of([row], final)).view(games.seat)


class SeatEnv(OnGames, gymnasium.Env[Array, np.int64]):
    """One seat of 500. The mask is in `info["action_mask"]` and `action_masks()`.

    Args:
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`.
        settings: those of `env500.env`, and also the agents `partner` and `opponents` (`"rules"`
            by default), their `weights` if they are lists, and the learner's `seat`. With
            `relative_state`, `info` has a `"state"`.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012 (Gymnasium's)

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self._games = one_seat_games(1, **settings)
        self.observation_space = self.encoding.observation_space
        self.action_space = self.encoding.action_space
        self.state_space = self._games.settings.state_space
        self._over = False

    @property
    def view(self) -> View:
        """The learner's view."""
        return _view(self._games, 0, final=self._over)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Start an episode, and play up to the learner's first decision.

        Args:
            seed: starts again from the first deals of that seed.
            options: may fix the episode's first `"deal"` and its starting `"scores"`.
        """
        seed, given = _checked_seed(seed), reset_options(options)
        dealing = _dealing_seed(self, seed)
        # After an ending, the next episode has already begun.
        if dealing is not None or given or not self._over:
            self._games.reset(dealing, given)
        super().reset(seed=seed)
        self._over = False
        return self._show()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        """Move, and play up to the learner's next decision.

        Args:
            action: a slot that the mask allows, or a move's name such as `"7H"`.
        """
        if self._over:
            raise RuntimeError("the episode is over: call reset() first")
        games = self._games
        with games.lock:
            games.require_waiting()
            actions = np.array([read_move(self.encoding, games.states, action)])
            if not (games.settings.forfeits or games.allows(actions)):
                raise refused(self.encoding, games.states, action)
            payout = games.new_payout()
            games.move(_ONLY_ROW, actions, payout)
        terminated, truncated = bool(payout.terminated[0]), bool(payout.truncated[0])
        self._over = terminated or truncated
        observation, info = self._show()
        return observation, float(payout.rewards[0, games.seat]), terminated, truncated, info

    def _show(self) -> tuple[Array, Info]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self._games.observe(_ONLY_ROW, final=self._over)
        critics = {"state": self.state()} if self._games.settings.relative_state else {}
        return observation[0], {"action_mask": mask[0], **critics}

    def action_masks(self) -> Array:
        """The legal actions, as sb3-contrib asks for them."""
        return self._games.observe(_ONLY_ROW, final=self._over)[1].reshape(-1).astype(bool)

    def state(self) -> Array:
        """Everything, hidden cards included, for a centralised critic."""
        return self._games.critic_states(_ONLY_ROW, final=self._over).reshape(-1)

    def render(self) -> Any:
        return rendered(self.view, self.render_mode)

    def close(self) -> None:
        self._games.close()


class FinalObservations(np.ndarray[Any, Any]):
    """Gymnasium's `final_obs`: an observation for each game that ended, and None for the rest.

    Its wrappers convert arrays by DLPack, which takes no objects, so they get zeros for None.
    """

    def __dlpack__(self, **options: Any) -> Any:
        blank = np.zeros_like(next(seen for seen in self if seen is not None))
        return np.stack([blank if seen is None else seen for seen in self]).__dlpack__(**options)


class SeatVectorEnv(OnGames, VectorEnv[Array, Array, Array]):
    """Many single-seat games on the batch engine.

    Args:
        num_envs: how many games.
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`.
        autoreset_mode: when a game that has ended restarts: an `AutoresetMode`, or its value
            `"NextStep"`, `"SameStep"` or `"Disabled"`. Before Gymnasium 1.4, its wrappers get the
            returns of `"SameStep"` wrong.
        settings: those of a single environment.
    """

    metadata = {**SeatEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.metadata = {**self.metadata, "autoreset_mode": _checked_mode(autoreset_mode)}
        self._games = one_seat_games(num_envs, **settings)
        self.num_envs = self._games.size
        self.single_observation_space = self.encoding.observation_space
        self.single_action_space = self.encoding.action_space
        self.single_state_space = self._games.settings.state_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        # Games that still show how they ended, though their next episodes have begun.
        self._over = np.zeros(self.num_envs, bool)

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Array, Info]:
        """Start an episode in every game.

        Args:
            seed: one for all, or a list with one for each game.
            options: a `"deal"` and `"scores"`, and a `"reset_mask"` to reset only some games.
        """
        given = reset_options(options)
        chosen = self._reset_mask(given)
        dealing = _dealing_seed(self, seed)
        plain = dealing is None and given.get("deal") is None and given.get("scores") is None
        restarting = chosen & ~self._over if plain else chosen
        rows = None if restarting.all() else np.flatnonzero(restarting)
        self._games.reset(dealing, given, rows)
        if not isinstance(seed, list | tuple):
            super().reset(seed=_checked_seed(seed))
        self._over = self._over & ~chosen
        return self._show()

    def _reset_mask(self, options: Mapping[str, Any]) -> Array:
        if (mask := options.get("reset_mask")) is None:
            return np.ones(self.num_envs, bool)
        chosen = np.asarray(mask, object)
        if chosen.shape != (self.num_envs,) or not all(type(v) in (bool, np.bool_) for v in chosen):
            raise ValueError(
                f"reset_mask must be True or False for each of {self.num_envs} games, "
                f"not {shown(mask)}"
            )
        return chosen.astype(bool)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        games, mode = self._games, self.metadata["autoreset_mode"]
        if mode == AutoresetMode.DISABLED and self._over.any():
            raise RuntimeError(
                f"game {self._over.argmax()} is over: reset it first, "
                'with options={"reset_mask": terminated | truncated}'
            )
        rows = np.flatnonzero(~self._over)
        rewards, terminated, truncated = payout = games.new_payout()
        with games.lock:
            games.move(rows, games.actions_in(actions, rows if self._over.any() else None), payout)
        ended = terminated | truncated
        if mode != AutoresetMode.SAME_STEP:
            self._over = ended
        observation, info = self._show()
        if mode == AutoresetMode.SAME_STEP and ended.any():
            info |= self._final_info(ended)
        return observation, rewards[:, games.seat].copy(), terminated, truncated, info

    def _show(self) -> tuple[Array, Info]:
        step = self._games.show(self._games.new_step())
        if len(rows := np.flatnonzero(self._over)):
            step.observation[rows], step.action_mask[rows] = self._games.observe(rows, final=True)
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": step.action_mask, "_action_mask": np.ones(self.num_envs, bool)}
        if self._games.settings.relative_state:
            info |= {"state": self.state(), "_state": np.ones(self.num_envs, bool)}
        return step.observation, info

    def state(self) -> Array:
        """Everything in every game, hidden cards included, for a centralised critic."""
        states = self._games.critic_states(self._games.rows)
        if len(rows := np.flatnonzero(self._over)):
            states[rows] = self._games.critic_states(rows, final=True)
        return states

    def _final_info(self, ended: Array) -> Info:
        rows = np.flatnonzero(ended)
        observations, masks = self._games.observe(rows, final=True)
        final_obs = np.full(self.num_envs, None).view(FinalObservations)
        for row, observation in zip(rows, observations, strict=True):
            final_obs[row] = observation
        final_masks = np.zeros((self.num_envs, masks.shape[1]), masks.dtype)
        return {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": {"action_mask": final_masks, "_action_mask": ended.copy()},
            "_final_info": ended.copy(),
        }

    def action_masks(self) -> Array:
        masks = self._games.observe(self._games.rows)[1].astype(bool)
        masks[self._over] = False
        return masks

    def render(self) -> Any:
        views = (_view(self._games, row, final=over) for row, over in enumerate(self._over))
        return tuple(rendered(view, self.render_mode) for view in views)

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_games"):  # older Gymnasiums close even what they failed to make
            self._games.close()
