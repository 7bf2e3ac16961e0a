"""Self-play with Tianshou's PPO on the PettingZoo environment, as a script to copy and change.

    python train/tianshou_selfplay.py [ROUNDS]

One network plays all four seats. This shows the plumbing, and does not make a strong player.
"""

import gc
import logging
import sys
from collections import Counter
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, ReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor, nn

import env500

TABLES, HANDS_PER_ROUND, EPOCHS, MINIBATCH = 16, 64, 4, 256
ARENA_DEALS = 1000


class Network(nn.Module):
    """From the observations of Tianshou's wrapper to logits or a value."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(env500.OBSERVATION_SIZE, 128), nn.ReLU())
        self.head = nn.Linear(128, outputs)

    def forward(self, seen: Batch) -> Tensor:
        output: Tensor = self.head(self.body(torch.tensor(seen.obs, dtype=torch.float32)))
        return output


class Actor(nn.Module):
    """Logits of the legal actions. Tianshou's PPO does not read the mask itself."""

    def __init__(self) -> None:
        super().__init__()
        self.network = Network(len(env500.ACTIONS))
        self.network.head.bias.data = torch.tensor([starting_logit(a) for a in env500.ACTIONS])

    def forward(self, seen: Batch, state: None = None, info: object = None) -> tuple[Tensor, None]:
        return self.network(seen).masked_fill(torch.tensor(seen.mask == 0), -torch.inf), state


class TablePPO(PPO):  # type: ignore[misc]
    """PPO that pays each move its own seat's reward for the hand. Use `gamma=0`.

    Tianshou's multi-agent wrapper shows a seat only the steps where it acted, so three seats in
    four would miss the reward. The buffer must hold whole hands.
    """

    def _preprocess_batch(
        self, batch: Batch, buffer: ReplayBuffer, indices: NDArray[np.int64]
    ) -> Batch:
        ends = np.flatnonzero(batch.done)
        last_step = ends[np.searchsorted(ends, np.arange(len(batch)))]
        seats = [int(agent.removeprefix("player_")) for agent in batch.obs.agent_id]
        batch.rew = batch.rew[last_step, seats]
        batch = super()._preprocess_batch(batch, buffer, indices)
        self.last_returns: Tensor = batch.returns
        return batch


class Greedy(env500.agents.Agent):
    """The policy's likeliest legal action, as an env500 agent."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor

    def act(self, views: env500.Views) -> NDArray[np.int64]:
        with torch.no_grad():
            logits, _ = self.actor(Batch(obs=views.observation, mask=views.action_mask))
        actions: NDArray[np.int64] = logits.argmax(dim=1).numpy()
        return actions


def starting_logit(action: str) -> float:
    """Favour passes, low bids and misère: uniform bidders overcall nearly every misère."""
    if action.startswith(("8", "9", "10")):
        return -4.0
    return {"PASS": 2.5, "MISERE": 1.0, "OPEN_MISERE": -1.0}.get(action, 0.0)


def check_credit(returns: Tensor, hands: list[env500.HandResult]) -> None:
    """Every move must be credited with its team's margin, as the game itself scored it."""
    margins = [
        (hand.points[move.seat % 2] - hand.points[1 - move.seat % 2]) / 500
        for hand in hands
        for move in hand.history
    ]
    torch.testing.assert_close(returns, torch.tensor(margins), rtol=0, atol=1e-4)


def report(when: str, actor: Actor) -> None:
    result = env500.arena.compare(Greedy(actor), "rules", deals=ARENA_DEALS, workers=1)
    low, high = result.ci95
    print(f"{when}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


def main(rounds: int) -> None:
    logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # warns of four rewards
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002  (Tianshou shuffles with the global generator)
    tables = [env500.env(episode="hand") for _ in range(TABLES)]
    envs = DummyVectorEnv([partial(PettingZooEnv, table) for table in tables])
    envs.seed(0)

    actor = Actor()
    first_weights = actor.network.head.weight.detach().clone()
    policy = ProbabilisticActorPolicy(
        actor=actor,
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=tables[0].action_space("player_0"),
        action_scaling=False,
    )
    ppo = TablePPO(
        policy=policy,
        critic=Network(1),
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=0.0,  # the next step is another seat's, so nothing may flow back from it
        ent_coef=0.05,
    )

    finished: list[tuple[int, env500.HandResult]] = []

    def note_results(_actions: Batch, step: Batch) -> None:
        """Runs after each step, before the collector resets the tables that have finished."""
        for number in step.info.env_id[step.done]:
            finished.append((number, tables[number].game.results[-1]))

    buffer = VectorReplayBuffer(TABLES * HANDS_PER_ROUND * 100, TABLES)
    collector = Collector(ppo, envs, buffer, on_step_hook=note_results)

    report("Before", actor)
    contracts: Counter[str | None] = Counter()
    move_count = 0
    for _ in range(rounds):
        finished.clear()
        collector.reset()  # also empties the buffer, as `reset_before_collect` does not
        with policy_within_training_step(policy):
            collector.collect(n_episode=HANDS_PER_ROUND)
            ppo.update(buffer, batch_size=MINIBATCH, repeat=EPOCHS)
        hands = [hand for _, hand in sorted(finished, key=lambda pair: pair[0])]  # buffer order
        check_credit(ppo.last_returns, hands)
        contracts.update(hand.contract for hand in hands)
        move_count += len(buffer)

    print(f"Tianshou trained on {contracts.total()} hands: ", end="")
    print(f"{contracts['MISERE']} of misère and {contracts['OPEN_MISERE']} of open misère.")
    print(f"All {move_count} moves were credited with their team's margin.")
    if not contracts["MISERE"] + contracts["OPEN_MISERE"]:
        sys.exit("No misère hand was played.")
    if not (actor.network.head.weight - first_weights).abs().max() > 0:
        sys.exit("The policy's weights did not change, or are not numbers.")
    report("After", actor)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
    except KeyboardInterrupt:
        gc.freeze()  # or Python spends seconds collecting torch's objects as it exits
        sys.exit("Stopped. This example saves nothing: `env500 train` keeps its work.")
