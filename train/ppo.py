"""PPO by self-play, with no teacher, in one file to copy and change.

python train/ppo.py --minutes 15               # the whole game
env500 arena ppo.onnx rules
python train/ppo.py --minutes 2 --learn play   # discards and card play, in the contracts of `rules`
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from numpy.typing import NDArray
from torch import Tensor, nn

import env500
from env500.agents import PolicyAgent, mix
from env500.encodings import CALL_SLOTS
from env500.training import CALL_PRIOR, Muon, export

ROLES = env500.encodings.get("roles")
ILLEGAL = -1e4
HANDS = 256  # in each iteration
MINIBATCH = {"bidding": 1024, "play": 1536}
LEARNING_RATE = {"bidding": 3e-3, "play": 6e-3}
ENT_COEF = {"bidding": 0.15, "play": 0.02}  # at the start. Less, and the auction collapses.
GAE_LAMBDA = {"bidding": 0.8, "play": 0.6}
CLIP_RANGE = 0.2
TRICK_REWARD = 22  # points, at the start. It fades, since it pays a bidder to overbid.
# Shares of the run. A bidder who cannot yet play goes down, and then every seat learns to pass.
BID_FROM, MUST_BID_UNTIL, TRICK_REWARD_UNTIL = 0.15, 0.5, 0.6
# Nobody finds these by chance, so some hands are dealt into them.
RARE_CONTRACTS = {"misere": 0.12, "open_misere": 0.08, "no_trump": 0.05}
# Entropy cannot revive a call that has died out, as misère does while it is still played badly.
MISERES, MISERE_COEF = slice(CALL_SLOTS - 2, CALL_SLOTS), 0.03


def shared_outputs(phase: str) -> Tensor:
    """Each row adds one output to some slots' logits, so that like moves learn together."""
    slots = torch.eye(len(ROLES.slots))
    if phase == "bidding":
        bids = slots[1:26].view(5, 5, -1)  # by level and strain
        return torch.cat([slots[:CALL_SLOTS], bids.sum(0), bids.sum(1)])
    cards, rank = slots[CALL_SLOTS : CALL_SLOTS + 52].view(4, 13, -1), torch.arange(13)
    traits = torch.stack([rank >= 0, (rank - 8) / 4, rank >= 11])  # any, high, master
    return torch.cat([slots[CALL_SLOTS:], *(traits @ suit for suit in cards)])


class Network(nn.Module):
    """Logits and a value for one phase, from the part of the observation that it uses."""

    shared: Tensor

    def __init__(self, phase: str, width: int) -> None:
        super().__init__()
        self.span = ROLES.span(phase)
        self.register_buffer("shared", shared_outputs(phase))
        inputs = self.span.stop - self.span.start
        self.body = nn.Sequential(
            nn.Linear(inputs, width), nn.ReLU(True), nn.Linear(width, width), nn.ReLU(True)
        )
        self.policy, self.value = nn.Linear(width, len(self.shared)), nn.Linear(width, 1)
        self.policy.weight.data *= 0.01
        self.policy.bias.data.zero_()
        if phase == "bidding":  # uniform bidding only ever reaches the ten level
            self.policy.bias.data[:CALL_SLOTS] = torch.tensor(CALL_PRIOR).clamp(min=-3.5)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(observation[:, self.span].float())
        return self.policy(hidden) @ self.shared, self.value(hidden)[:, 0]


class Player(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.bidding, self.play = Network("bidding", width), Network("play", width)

    def forward(self, observation: Tensor) -> Tensor:
        """For the exported agent. Each network gives 0 in the other's slots."""
        logits: Tensor = self.bidding(observation)[0] + self.play(observation)[0]
        return logits

    @torch.no_grad()
    def policy(
        self, observation: NDArray[np.int8], mask: NDArray[np.int8]
    ) -> tuple[object, object]:
        """For the collector, which draws a legal action from the logits."""
        logits, values = np.empty(mask.shape, np.float32), np.empty(len(mask), np.float32)
        bidding = mask[:, :CALL_SLOTS].any(axis=1)
        for rows, network in ((bidding, self.bidding), (~bidding, self.play)):
            if rows.any():
                logits[rows], values[rows] = network(torch.from_numpy(observation[rows]))
        return logits, values


def update(network: Network, optimiser: Muon, data: list[Tensor], phase: str, done: float) -> None:
    """One pass over one phase's decisions."""
    observation, mask, action, old_log_prob, advantage, returns = data
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    ent_coef = 0.005 * (phase == "bidding") + ENT_COEF[phase] * (1 - done) ** 2
    optimiser.param_groups[0]["lr"] = LEARNING_RATE[phase] * min(1, 100 * done, (1 - done) / 0.7)
    steps = max(1, round(len(action) / MINIBATCH[phase]))
    for rows in torch.randperm(len(action)).tensor_split(steps):
        logits, value = network(observation.index_select(0, rows))
        legal = mask.index_select(0, rows)
        logits = logits.masked_fill(legal == 0, ILLEGAL)
        log_probs = logits.log_softmax(1)
        ratio = (log_probs.gather(1, action[rows, None])[:, 0] - old_log_prob[rows]).exp()
        clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
        gain = torch.min(ratio * advantage[rows], clipped * advantage[rows]).mean()
        entropy = -(logits.softmax(1) * log_probs).sum(1).mean()
        loss = (value - returns[rows]).square().mean() - gain - ent_coef * entropy
        if phase == "bidding":
            loss -= MISERE_COEF * (1 - done) ** 2 * (log_probs * legal)[:, MISERES].sum(1).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()


def self_play(player: Player, minutes: float, learn: str, rules: str, seed: int) -> None:
    networks = {"bidding": player.bidding, "play": player.play}
    optimisers = {phase: Muon(network.parameters()) for phase, network in networks.items()}
    options = env500.Game(rules).rules
    exists = {"misere": options.misere, "open_misere": options.misere and options.open_misere}
    rare = {kind: share for kind, share in RARE_CONTRACTS.items() if exists.get(kind, True)}
    settings: dict[str, Any] = {"rules": rules, "learn": learn, "trick_reward": TRICK_REWARD}
    early = late = env500.Collector(HANDS, seed, **settings)
    if learn == "all":
        fewer = {contract: share / 2 for contract, share in rare.items()}
        early = env500.Collector(HANDS, 2 * seed, must_bid=True, contracts=rare, **settings)
        late = env500.Collector(HANDS, 2 * seed + 1, contracts=fewer, **settings)
    early.collect(player.policy)  # compiling is not training time

    began, reports = time.process_time(), 0
    while (done := (time.process_time() - began) / (60 * minutes)) < 1:
        rollout = (early if done < MUST_BID_UNTIL else late).collect(player.policy)
        result = rollout.margin * (rollout.following == -1)  # paid at each seat's last decision
        shaping = max(0, 1 - done / TRICK_REWARD_UNTIL) if learn == "all" else 1
        reward = result + shaping * (rollout.reward - result)
        estimates = rollout.estimate(reward=reward, gae_lambda=GAE_LAMBDA)
        columns = rollout.observation, rollout.action_mask, rollout.action, rollout.log_prob
        phases = {"play": ~rollout.bidding, "bidding": rollout.bidding & (done > BID_FROM)}
        for phase, rows in phases.items():
            if rows.sum() > 1:
                data = [torch.from_numpy(column[rows]) for column in (*columns, *estimates)]
                update(networks[phase], optimisers[phase], data, phase, done)
        if 10 * done >= reports:
            reports += 1
            shares = ", ".join(f"{k} {v:.0%}" for k, v in rollout.hands.summary().items())
            print(f"{done:.0%}: {shares}", flush=True)


def main(
    minutes: float = 15,
    learn: str = "all",
    rules: str = "australian",
    seed: int = 0,
    width: int = 128,
    out: Path = Path("ppo.onnx"),
    deals: int = 20_000,
) -> None:
    """Train for some CPU minutes on one core, then measure against `rules` on fresh deals."""
    if out.exists() or not out.parent.is_dir() or out.suffix != ".onnx":
        raise typer.BadParameter(f"{out} must be a new .onnx file in a folder", param_hint="--out")
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    player = Player(width)
    try:
        self_play(player, minutes, learn, rules, seed)
    except KeyboardInterrupt:
        raise SystemExit(f"Stopped, and saved {export(player, out, rules=rules)}") from None
    print(f"Saved {export(player, out, rules=rules)}")

    agent = PolicyAgent(player.policy)
    parts = {"Card play alone": mix(discard=agent, play=agent)}
    if learn == "all":
        parts |= {"Bidding alone": mix(bid=agent), "The whole game": agent}
    for name, part in parts.items():
        result = env500.arena.compare(part, "rules", deals=deals, rules=rules, workers=1)
        low, high = result.ci95
        print(f"{name}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] against rules")


if __name__ == "__main__":
    typer.run(main)
