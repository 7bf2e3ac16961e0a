"""Self-play with Tianshou's PPO on the PettingZoo environment, as a script to copy and change.

    python train/tianshou_selfplay.py [ROUNDS]

One network learns the discards and card play at all four seats, and `rules` makes the calls.
"""

import gc
import logging
import sys
import time

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, ReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor, nn

import env500
from env500.agents import PolicyAgent, mix

ROLES = env500.encodings.get("roles")
TABLES, HANDS_PER_ROUND, EPOCHS, MINIBATCH = 32, 64, 2, 512
# With so few hands to learn from, a move answers mostly for the next few tricks.
TRICK_REWARD, DISCOUNT = 100, 0.85
ARENA_DEALS = 4000


class Network(nn.Module):
    """From the observations of Tianshou's wrapper to logits or a value."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(ROLES.size, 128), nn.ReLU())
        self.head = nn.Linear(128, outputs)

    def forward(self, seen: Batch) -> Tensor:
        output: Tensor = self.head(self.body(torch.tensor(seen.obs, dtype=torch.float32)))
        return output


class Actor(nn.Module):
    """Logits of the legal actions. Tianshou's PPO does not read the mask itself."""

    def __init__(self) -> None:
        super().__init__()
        self.network = Network(len(ROLES.slots))

    def forward(self, seen: Batch, state: None = None, info: object = None) -> tuple[Tensor, None]:
        return self.network(seen).masked_fill(torch.tensor(seen.mask == 0), -torch.inf), state


class TablePPO(PPO):  # type: ignore[misc]
    """PPO that pays each move its own seat's return. Use `gamma=0`.

    Tianshou's multi-agent wrapper shows a seat only the steps where it acted, so three seats in
    four would miss each reward. The buffer must hold whole hands.
    """

    def _preprocess_batch(
        self, batch: Batch, buffer: ReplayBuffer, indices: NDArray[np.int64]
    ) -> Batch:
        to_come = batch.rew.copy()  # by step and seat
        for step in np.flatnonzero(~batch.done)[::-1]:
            to_come[step] += DISCOUNT * to_come[step + 1]
        seats = [int(agent.removeprefix("player_")) for agent in batch.obs.agent_id]
        batch.rew = to_come[np.arange(len(batch)), seats]
        return super()._preprocess_batch(batch, buffer, indices)


def report(when: str, actor: Actor) -> None:
    policy = torch.no_grad()(lambda observation, _: actor.network(Batch(obs=observation)))
    agent = PolicyAgent(policy)
    result = env500.arena.compare(mix("rules", agent, agent), "rules", deals=ARENA_DEALS, workers=1)
    low, high = result.ci95
    print(f"{when}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


def new_table() -> PettingZooEnv:
    return PettingZooEnv(
        env500.env(episode="hand", learn="play", skip_forced=True, trick_reward=TRICK_REWARD)
    )


def main(rounds: int) -> None:
    logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # warns of four rewards
    torch.set_num_threads(1)
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002  (Tianshou shuffles with the global generator)
    envs = DummyVectorEnv([new_table] * TABLES)
    envs.seed(0)

    actor = Actor()
    policy = ProbabilisticActorPolicy(
        actor=actor,
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=ROLES.action_space,
        action_scaling=False,
    )
    ppo = TablePPO(
        policy=policy,
        critic=Network(1),
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=0.0,  # the next step is another seat's, so nothing may flow back from it
        ent_coef=0.01,
    )
    collector = Collector(ppo, envs, VectorReplayBuffer(HANDS_PER_ROUND * 200, TABLES))

    report("Before", actor)
    began, move_count = time.process_time(), 0
    for _ in track(range(rounds), "Training"):
        collector.reset()  # also empties the buffer, as `reset_before_collect` does not
        with policy_within_training_step(policy):
            collector.collect(n_episode=HANDS_PER_ROUND)
            ppo.update(collector.buffer, batch_size=MINIBATCH, repeat=EPOCHS)
        move_count += len(collector.buffer)

    minutes = (time.process_time() - began) / 60
    print(f"Tianshou trained on {move_count:,} moves in {minutes:.1f} CPU minutes.")
    report("After", actor)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    except KeyboardInterrupt:
        gc.freeze()  # or Python spends seconds collecting torch's objects as it exits
        sys.exit("Stopped. This example saves nothing: `env500 train` keeps its work.")
