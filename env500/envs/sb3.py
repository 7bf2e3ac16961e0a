"""The single-seat game as a native Stable-Baselines3 `VecEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from env500.engine.native import Array
from env500.envs.games import OnGames, one_seat_games
from env500.envs.lineups import read_lineups
from env500.envs.settings import reset_options
from env500.game.deal import check_deals
from env500.game.rules import starting_scores
from env500.support.checks import seed_or_random


class SB3VecEnv(OnGames, VecEnv):
    """`num_envs` single-seat games for `MaskablePPO`.

    Args:
        num_envs: how many games.
        seed: decides their deals.
        settings: those of `env500.env` but `render_mode`, and also the agents `partner` and
            `opponents`, their `weights` if they are lists, and the learner's `seat`.
    """

    def __init__(self, num_envs: int, seed: int | None = None, **settings: Any) -> None:
        self._games = one_seat_games(num_envs, seed, **settings)
        self.render_mode = None
        self._next_seed: int | None = None
        self._next_options: Any = None
        self._actions: Any = None
        self._masks: Array | None = None
        spaces = self.encoding.observation_space, self.encoding.action_space
        super().__init__(self._games.size, *spaces)

    def state(self) -> Array:
        """Everything in every game, hidden cards included, for a centralised critic."""
        return self._games.critic_states(self._games.rows)

    def set_lineups(self, lineups: Sequence[Mapping[str, Any]]) -> None:
        """Change who plays, from the next move on, as self-play needs.

        Args:
            lineups: each takes an equal share of the games. It is a dict with any of `partner`,
                `opponents`, `fixed` and `learn`, whose defaults are those of a new environment.
                If each has a `weight` too, every episode draws one in those proportions.
        """
        self._games.set_lineups(read_lineups(lineups))

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Decide the deals from the next reset on.

        Args:
            seed: one for all the games.
        """
        self._next_seed = seed_or_random(seed) % 2**64
        return [self._next_seed] * self.num_envs

    def set_options(self, options: Any = None) -> None:
        """A `"deal"` and `"scores"` for the next reset.

        Args:
            options: a dict as `BatchEnv.reset` takes it, or a list with a dict for each game.
        """
        if not isinstance(options, list | tuple):
            self._next_options = dict(reset_options(options))
        elif len(options) == self.num_envs:
            self._next_options = [self._own_options(reset_options(own)) for own in options]
        else:
            raise ValueError(
                f"give one dict of options, or one for each of {self.num_envs} games, "
                f"not {len(options)}"
            )

    def _own_options(self, options: Mapping[str, Any]) -> tuple[Any, tuple[int, ...]]:
        """One game's deal, if it has one, and its scores."""
        deal, scores = options.get("deal"), options.get("scores")
        if deal is not None:
            check_deals([deal], self.rules.players)
        return deal, starting_scores(scores, self.rules)

    def _reset_each(self, options: list[tuple[Any, tuple[int, ...]]]) -> None:
        deals, scores = zip(*options, strict=True)
        given = np.flatnonzero([deal is not None for deal in deals])
        if len(given) == self.num_envs:
            self._games.reset(self._next_seed, {"deal": deals, "scores": scores})
            return
        self._games.reset(self._next_seed, {"scores": scores})
        if len(given):
            padded = [deals[given[0]] if deal is None else deal for deal in deals]
            self._games.reset(None, {"deal": padded, "scores": scores}, given)

    def reset(self) -> Array:
        if isinstance(self._next_options, list):
            self._reset_each(self._next_options)
        else:
            self._games.reset(self._next_seed, self._next_options)
        self._next_seed = self._next_options = None
        step = self._games.show(self._games.new_step())
        self._masks = step.action_mask.view(bool)
        return step.observation

    def step_async(self, actions: Array) -> None:
        """Note the moves that `step_wait` is to make.

        Args:
            actions: for each game, a slot that its mask allows.
        """
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        games = self._games
        with games.lock:
            step = games.step(games.actions_in(self._actions), games.new_step())
        self._masks = step.action_mask.view(bool)
        done = step.terminated | step.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        rows = np.flatnonzero(done)
        finals = games.observe(rows, final=True)[0] if len(rows) else ()
        for row, final in zip(rows.tolist(), finals, strict=True):
            infos[row]["terminal_observation"] = final
            infos[row]["TimeLimit.truncated"] = bool(step.truncated[row])
        return step.observation, step.rewards[:, games.seat].copy(), done, infos

    def action_masks(self) -> Array:
        if self._masks is None:
            raise RuntimeError("call reset() first")
        return self._masks.copy()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the games in this VecEnv have no method {method_name!r}")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("the games in this VecEnv share one engine and take no attributes")

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._games.close()
