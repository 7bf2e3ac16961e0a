"""What env500 costs Stable-Baselines3: MaskablePPO on it, and on an environment that does nothing.

python benchmarks/sb3.py
"""

from typing import Annotated, Any

import numpy as np
import torch
import typer
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from timing import Clock, Contender, compare, machine

from env500.training import SB3VecEnv

ROLLOUT, MINIBATCH, EPOCHS = 8192, 512, 2  # the work for each decision that `train sb3` does


class Idle(SB3VecEnv):
    """Returns its first observations and masks for ever."""

    def reset(self) -> Any:
        self._first = super().reset()
        self._rewards, self._done = np.zeros(self.num_envs, "f"), np.zeros(self.num_envs, bool)
        self._infos: list[dict[str, Any]] = [{}] * self.num_envs
        return self._first

    def step_wait(self) -> VecEnvStepReturn:
        return self._first, self._rewards, self._done, self._infos


def training(name: str, env: SB3VecEnv) -> Contender:
    """SB3's default network is far smaller than a useful one, which shows up the environment."""
    settings: dict[str, Any] = {"batch_size": MINIBATCH, "n_epochs": EPOCHS, "device": "cpu"}
    model = MaskablePPO("MlpPolicy", env, n_steps=ROLLOUT // env.num_envs, seed=0, **settings)

    def burst(clock: Clock) -> int:
        model.learn(ROLLOUT, reset_num_timesteps=False)
        return ROLLOUT

    return Contender(name, env.encoding.size, burst)


def main(
    seconds: Annotated[float, typer.Option(min=0.01, help="CPU seconds for each timing.")] = 0.3,
    rounds: Annotated[int, typer.Option(min=1, help="Timings to take the median of.")] = 15,
) -> None:
    """Time training with `rules` at the other three seats."""
    torch.set_num_threads(1)
    print(f"{machine()}, median of {rounds}")
    for games in (512, 64, 8):
        field = [training("SB3VecEnv", SB3VecEnv(games)), training("Nothing", Idle(games))]
        compare(f"Training on {games} games, per CPU second", field, seconds, rounds)


if __name__ == "__main__":
    typer.run(main)
