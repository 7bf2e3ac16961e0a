"""RLlib's PPO on the PettingZoo environment, with one masked policy for all four seats.

python train/rllib_module.py           # checks the wrapper and the module, and starts no cluster
python train/rllib_module.py --train   # starts Ray on this machine

It needs `pip install "ray[rllib]"`.
"""

import sys
from typing import Any

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.utils.pre_checks.env import check_multiagent_environments
from rich.progress import track
from torch import Tensor, nn

import env500

ROLES = env500.encodings.get("roles")
ILLEGAL = -1e4


class FiveHundred(PettingZooEnv):  # type: ignore[misc]
    """RLlib's start-up check ignores the mask, so an illegal move must forfeit, not raise."""

    def __init__(self, config: dict[str, Any] | None = None) -> None:
        settings: dict[str, Any] = {"episode": "hand", "learn": "play", "skip_forced": True}
        settings |= {"trick_reward": 20}
        super().__init__(env500.env(illegal="forfeit", **settings | (config or {})))


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """RLlib's own masking example wants the key "observations". This reads PettingZoo's keys."""

    def setup(self) -> None:
        layers = nn.Linear(ROLES.size, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
        self.body = nn.Sequential(*layers)
        self.logits, self.value = nn.Linear(128, len(ROLES.slots)), nn.Linear(128, 1)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        logits = self.logits(self.body(seen["observation"].float()))
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, ILLEGAL)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        values: Tensor = self.value(self.body(batch[Columns.OBS]["observation"].float()))
        return values[:, 0]


def config() -> PPOConfig:
    return (
        PPOConfig()
        .environment(FiveHundred)
        .debugging(seed=0)
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"table"}, policy_mapping_fn=lambda *_, **__: "table")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
        .training(gamma=1.0, lambda_=0.65, lr=1e-3, num_epochs=1, minibatch_size=512)
    )


def check(hands: int = 50) -> None:
    """Play through RLlib's wrapper with the module, and hold the rewards to the game's results."""
    check_multiagent_environments(FiveHundred())
    config().validate()
    env = FiveHundred({"trick_reward": 0})
    seen, chosen = env.observation_space["player_0"], env.action_space["player_0"]
    module = RLModuleSpec(MaskedModule, seen, chosen).build()
    for seed in range(hands):
        observations, _ = env.reset(seed=seed)
        paid, ended = dict.fromkeys(env.possible_agents, 0.0), {"__all__": False}
        while not ended["__all__"]:
            ((player, observation),) = observations.items()
            batch = {Columns.OBS: {k: torch.tensor(v)[None] for k, v in observation.items()}}
            logits = module.forward_exploration(batch)[Columns.ACTION_DIST_INPUTS]
            action = module.get_exploration_action_dist_cls().from_logits(logits).sample()
            observations, rewards, ended, _, _ = env.step({player: int(action)})
            paid = {name: total + rewards.get(name, 0) for name, total in paid.items()}
        (hand,) = env.env.game.results  # a forfeit would leave none
        margin = (hand.points[0] - hand.points[1]) / 500
        torch.testing.assert_close([paid[name] for name in sorted(paid)], [margin, -margin] * 2)
    assert module.compute_values(batch).shape == (1,)
    print(f"In {hands} hands every move was legal, and every seat was paid its team's margin.")


if __name__ == "__main__":
    if "--train" in sys.argv:
        algorithm = config().build_algo()
        for _ in track(range(100), "Training"):
            print(algorithm.train()["learners"]["table"]["entropy"])
    else:
        check()
