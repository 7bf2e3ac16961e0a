"""Deep Monte Carlo, the method of DouZero (Zha et al., 2021), for the discards and card play.

python train/dmc.py --steps 10000000
env500 arena discard=dmc.onnx,play=dmc.onnx rules

One network values a move in a position. It plays its best move, but for a few at random, and is
fitted to the whole return that followed: there is no policy, no search and no bootstrapping.
"""

from pathlib import Path

import numpy as np
import torch
import typer
from numpy.typing import NDArray
from torch import Tensor, nn

import env500
from env500.agents import PolicyAgent, mix
from env500.training import Budget, Muon, export

ROLES = env500.encodings.get("roles")
STEPS = 10_000_000  # decisions, unless --steps or --minutes is given
HANDS, MINIBATCH, LEARNING_RATE = 256, 1024, 3e-3
EPSILON = (0.3, 0.02)  # the share of random moves, at the start and at the end
TRICK_REWARD = 40  # points, so that a move shows even when the contract is safe


def describe(slot: str) -> list[float]:
    """A move as an input: its suit's place, and its rank as a bar. Calls are left blank."""
    place, _, rank = slot.partition(":")
    places = [place == name for name in ("first", "second", "third", "last", "JOKER")]
    return [*places, *(rank.isdigit() and int(rank) >= step for step in range(13))]


class QNetwork(nn.Module):
    """As in DouZero the move is an input, so what one card teaches holds for cards like it."""

    moves: Tensor

    def __init__(self, width: int = 128, joint: int = 32) -> None:
        super().__init__()
        self.span = ROLES.span("play")
        inputs = self.span.stop - self.span.start
        self.register_buffer("moves", torch.tensor(list(map(describe, ROLES.slots))).float())
        self.body = nn.Sequential(
            nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.move = nn.Sequential(nn.Linear(self.moves.shape[1], joint), nn.Tanh())
        self.head = nn.Linear(width, 1 + joint)
        self.head.weight.data *= 0.1

    def forward(self, observation: Tensor) -> Tensor:
        """Each slot's value: the position's own worth, and how well the move suits it."""
        position = self.head(self.body(observation[:, self.span].float()))
        values: Tensor = position[:, :1] + 0.1 * position[:, 1:] @ self.move(self.moves).T
        return values


class EpsilonGreedy:
    """A collector draws from the softmax of what a policy returns, so this gives log-chances."""

    def __init__(self, network: QNetwork) -> None:
        self.network, self.epsilon = network, EPSILON[0]

    @torch.no_grad()
    def __call__(self, observation: NDArray[np.int8], mask: NDArray[np.int8]) -> Tensor:
        legal = torch.from_numpy(mask).bool()
        values = self.network(torch.from_numpy(observation)).masked_fill(~legal, -torch.inf)
        best = nn.functional.one_hot(values.argmax(1), len(ROLES.slots))
        return ((1 - self.epsilon) * best + self.epsilon / legal.sum(1, keepdim=True)).log()


def report(when: str, policy: EpsilonGreedy, deals: int) -> None:
    agent = PolicyAgent(policy)
    result = env500.arena.compare(mix("rules", agent, agent), "rules", deals=deals, workers=1)
    low, high = result.ci95
    print(f"{when}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


def main(
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    out: Path = Path("dmc.onnx"),
    deals: int = 8000,
) -> None:
    """Train on one core for some decisions, or CPU minutes, in the contracts that `rules` bids."""
    if out.exists() or not out.parent.is_dir() or out.suffix != ".onnx":
        raise typer.BadParameter(f"{out} must be a new .onnx file in a folder", param_hint="--out")
    budget = Budget(STEPS if steps is None and minutes is None else steps, minutes)
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = QNetwork()
    policy, optimiser = EpsilonGreedy(network), Muon(network.parameters())
    collector = env500.Collector(HANDS, seed, learn="play", gae_lambda=1, trick_reward=TRICK_REWARD)
    report("Before", policy, deals)

    try:
        while (done := budget.done) < 1:
            policy.epsilon = float(np.interp(done, (0, 1), EPSILON))
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done)
            rollout = collector.collect(policy)
            columns = rollout.observation, rollout.action, rollout.returns
            observation, action, returns = map(torch.from_numpy, columns)
            for rows in torch.randperm(len(rollout)).tensor_split(1 + len(rollout) // MINIBATCH):
                values = network(observation[rows]).gather(1, action[rows, None])[:, 0]
                optimiser.zero_grad()
                nn.functional.mse_loss(values, returns[rows]).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
            budget.spend(len(rollout))
            budget.report()
    except KeyboardInterrupt:
        raise SystemExit(
            f"Stopped, and saved {export(network, out, rules=collector.rules)}"
        ) from None
    print(f"Saved {export(network, out, rules=collector.rules)}")
    report("After", policy, deals)


if __name__ == "__main__":
    typer.run(main)
