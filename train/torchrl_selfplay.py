"""Self-play with TorchRL's PPO on the PettingZoo environment, as a script to copy and change.

    python train/torchrl_selfplay.py [ROUNDS]

One network plays all four seats. This shows the plumbing, and does not make a strong player.
"""

import gc
import sys
from collections import Counter

import numpy as np
import torch
from numpy.typing import NDArray
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import env500

HANDS_PER_ROUND, EPOCHS, MINIBATCH = 24, 4, 256
ARENA_DEALS = 1000
OBSERVATION = ("observation", "observation")


class Network(nn.Module):
    """From observations, which TorchRL leaves as `int8`, to logits or a value."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(env500.OBSERVATION_SIZE, 128), nn.ReLU())
        self.head = nn.Linear(128, outputs)

    def forward(self, observation: Tensor) -> Tensor:
        output: Tensor = self.head(self.body(observation.float()))
        return output


class Greedy(env500.agents.Agent):
    """The policy's likeliest legal action, as an env500 agent."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def act(self, views: env500.Views) -> NDArray[np.int64]:
        with torch.no_grad():
            logits = self.network(torch.tensor(views.observation)).numpy()
        actions: NDArray[np.int64] = np.where(views.action_mask, logits, -np.inf).argmax(axis=1)
        return actions


def starting_logit(action: str) -> float:
    """Favour passes, low bids and misère: uniform bidders overcall nearly every misère."""
    if action.startswith(("8", "9", "10")):
        return -4.0
    return {"PASS": 2.5, "MISERE": 1.0, "OPEN_MISERE": -1.0}.get(action, 0.0)


def by_seat(rollout: TensorDictBase) -> TensorDictBase:
    """One row for each seat, holding every step of the hand, whoever acted in it."""
    seats = rollout["table"].clone()
    seats["next"] = rollout["next", "table"]
    return seats.transpose(0, 1)


def check_credit(returns: Tensor, hands: list[env500.HandResult]) -> None:
    """Every move must be credited with its team's margin, as the game itself scored it."""
    margins = [
        (hand.points[seat % 2] - hand.points[1 - seat % 2]) / 500
        for seat in range(4)
        for hand in hands
        for move in hand.history
        if move.seat == seat
    ]
    torch.testing.assert_close(returns.flatten(), torch.tensor(margins), rtol=0, atol=1e-4)


def report(when: str, network: Network) -> None:
    result = env500.arena.compare(Greedy(network), "rules", deals=ARENA_DEALS, workers=1)
    low, high = result.ci95
    print(f"{when}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


def main(rounds: int) -> None:
    torch.manual_seed(0)
    table = env500.env(episode="hand")
    env = PettingZooWrapper(
        table, group_map={"table": table.possible_agents}, use_mask=True, seed=0
    )

    network = Network(len(env500.ACTIONS))
    network.head.bias.data = torch.tensor([starting_logit(action) for action in env500.ACTIONS])
    first_weights = network.head.weight.detach().clone()
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=[OBSERVATION], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Network(1), in_keys=[OBSERVATION])
    advantage = GAE(gamma=1.0, lmbda=1.0, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.05, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), lr=1e-3)

    def policy(step: TensorDictBase) -> TensorDictBase:
        return step.set("table", actor(step["table"]))

    report("Before", network)
    contracts: Counter[str | None] = Counter()
    move_count = 0
    for _ in range(rounds):
        rollouts, hands = [], []
        with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
            for _ in range(HANDS_PER_ROUND):
                rollouts.append(by_seat(env.rollout(1000, policy)))  # stops when the hand ends
                hands.append(table.game.results[-1])
            # Returns first, and only then drop the steps where a seat did not act: for three of
            # the seats, the reward comes on such a step.
            steps = advantage(torch.cat(rollouts, dim=1))
        moves = steps[steps["mask"]]
        check_credit(moves["value_target"], hands)
        contracts.update(hand.contract for hand in hands)
        move_count += len(moves)

        for _ in range(EPOCHS):
            for rows in torch.randperm(len(moves)).tensor_split(1 + len(moves) // MINIBATCH):
                losses = ppo(moves[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()

    print(f"TorchRL trained on {contracts.total()} hands: ", end="")
    print(f"{contracts['MISERE']} of misère and {contracts['OPEN_MISERE']} of open misère.")
    print(f"All {move_count} moves were credited with their team's margin.")
    if not contracts["MISERE"] + contracts["OPEN_MISERE"]:
        sys.exit("No misère hand was played.")
    if not (network.head.weight - first_weights).abs().max() > 0:
        sys.exit("The policy's weights did not change, or are not numbers.")
    report("After", network)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
    except KeyboardInterrupt:
        gc.freeze()  # or Python spends seconds collecting torch's objects as it exits
        sys.exit("Stopped. This example saves nothing: `env500 train` keeps its work.")
