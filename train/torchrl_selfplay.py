"""Self-play with TorchRL's PPO on the PettingZoo environment, as a script to copy and change.

python train/torchrl_selfplay.py [ROUNDS]

One network learns the discards and card play at all four seats, and `rules` makes the calls.
"""

import gc
import sys
import time

import torch
from rich.progress import track
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import env500
from env500.agents import PolicyAgent, mix

ROLES = env500.encodings.get("roles")
HANDS_PER_ROUND, EPOCHS, MINIBATCH, LEARNING_RATE = 16, 2, 256, 4e-3
ARENA_DEALS = 4000
OBSERVATION = ("observation", "observation")


class Network(nn.Module):
    """From observations, which TorchRL leaves as `int8`, to logits or a value."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(ROLES.size, 64), nn.ReLU())
        self.head = nn.Linear(64, outputs)

    def forward(self, observation: Tensor) -> Tensor:
        output: Tensor = self.head(self.body(observation.float()))
        return output


def by_seat(rollout: TensorDictBase) -> TensorDictBase:
    """One row for each seat, holding every step of the hand, whoever acted in it."""
    seats = rollout["table"].clone()
    seats["next"] = rollout["next", "table"]
    return seats.transpose(0, 1)


def report(when: str, network: Network) -> None:
    policy = torch.no_grad()(lambda observation, _: network(torch.from_numpy(observation)))
    agent = PolicyAgent(policy)
    result = env500.arena.compare(mix("rules", agent, agent), "rules", deals=ARENA_DEALS, workers=1)
    low, high = result.ci95
    print(f"{when}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


def main(rounds: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    table = env500.env(episode="hand", learn="play", skip_forced=True, trick_reward=100)
    env = PettingZooWrapper(
        table, group_map={"table": table.possible_agents}, use_mask=True, seed=0
    )

    network = Network(len(ROLES.slots))
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=[OBSERVATION], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Network(1), in_keys=[OBSERVATION])
    # With so few hands to learn from, a move answers mostly for the next few tricks.
    advantage = GAE(gamma=0.97, lmbda=0.9, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.01, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters())

    def policy(step: TensorDictBase) -> TensorDictBase:
        return step.set("table", actor(step["table"]))

    report("Before", network)
    began, move_count = time.process_time(), 0
    for number in track(range(rounds), "Training"):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - number / rounds)
        with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
            # Each rollout stops when its hand ends.
            hands = [by_seat(env.rollout(1000, policy)) for _ in range(HANDS_PER_ROUND)]
            # Returns first, and only then drop the steps where a seat did not act: for three of
            # the seats, a reward comes on such a step.
            steps = advantage(torch.cat(hands, dim=1))
        moves = steps[steps["mask"]]
        move_count += len(moves)

        for _ in range(EPOCHS):
            for rows in torch.randperm(len(moves)).tensor_split(1 + len(moves) // MINIBATCH):
                losses = ppo(moves[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()

    minutes = (time.process_time() - began) / 60
    print(f"TorchRL trained on {move_count:,} moves in {minutes:.1f} CPU minutes.")
    report("After", network)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
    except KeyboardInterrupt:
        gc.freeze()  # or Python spends seconds collecting torch's objects as it exits
        sys.exit("Stopped. This example saves nothing: `env500 train` keeps its work.")
