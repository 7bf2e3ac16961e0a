"""PPO by self-play, with no teacher, in one file to copy and change.

python train/ppo.py                                # the whole game
env500 arena ppo.onnx rules
python train/ppo.py --steps 4000000 --learn play   # discards and card play, while `rules` bids
python train/ppo.py --steps 6000000 --rules tiny --width 32 --no-aids --mmd   # an agent that mixes

On one machine, the same steps and seed give the same agent.
"""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import typer
from numpy.typing import NDArray
from torch import Tensor, nn

import env500
from env500.agents import PolicyAgent, mix
from env500.encodings import CALL_SLOTS
from env500.training import CALL_PRIOR, Budget, Muon, export

ROLES = env500.encodings.get("roles")
ILLEGAL = -1e4
STEPS = 14_000_000  # decisions, unless --steps or --minutes is given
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


class MMD(NamedTuple):
    """Magnetic mirror descent (Sokota et al., 2023): two KL terms, each priced in points a nat."""

    to_magnet: float = 60  # the paper's alpha
    to_last: float = 50  # the paper's 1 / eta
    magnet_rate: float = 0.0015  # how far the magnet follows in an iteration. At 0 it is uniform.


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
    def __init__(self, width: int = 128, seed: int = 0) -> None:
        super().__init__()
        torch.manual_seed(seed)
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


def log_policy(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.masked_fill(legal == 0, ILLEGAL).log_softmax(1)


class Magnet:
    """What MMD holds one network near: a slowly moving copy of it, and its own last policy."""

    def __init__(self, network: Network, mmd: MMD) -> None:
        self.network, self.copy, self.mmd = network, copy.deepcopy(network), mmd

    @torch.no_grad()
    def advance(self, observation: Tensor, mask: Tensor) -> None:
        """Before an update: move the copy, and note both policies at these decisions."""
        for slow, fast in zip(self.copy.parameters(), self.network.parameters(), strict=True):
            slow.lerp_(fast, self.mmd.magnet_rate)
        logits = self.copy(observation)[0] if self.mmd.magnet_rate else torch.zeros(mask.shape)
        self.magnet = log_policy(logits, mask)
        self.last = log_policy(self.network(observation)[0], mask)

    def cost(self, log_probs: Tensor, rows: Tensor) -> Tensor:
        """Of straying from the two, on the rewards' scale."""
        from_magnet = self.mmd.to_magnet * (log_probs - self.magnet[rows])
        from_last = self.mmd.to_last * (log_probs - self.last[rows])
        return (log_probs.exp() * (from_magnet + from_last)).sum(1).mean() / 500


def update(
    network: Network,
    optimiser: Muon,
    data: list[Tensor],
    phase: str,
    done: float,
    magnet: Magnet | None = None,
) -> None:
    """One pass over one phase's decisions."""
    observation, mask, action, old_log_prob, advantage, returns = data
    spread = advantage.std() + 1e-8
    advantage = (advantage - advantage.mean()) / spread
    ent_coef = 0.005 * (phase == "bidding") + ENT_COEF[phase] * (1 - done) ** 2
    optimiser.param_groups[0]["lr"] = LEARNING_RATE[phase] * min(1, 100 * done, (1 - done) / 0.7)
    if magnet:
        magnet.advance(observation, mask)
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
        if magnet:  # scaled as the advantages are, or its fixed point would move with their spread
            loss += magnet.cost(log_probs, rows) / spread
        if phase == "bidding":
            loss -= MISERE_COEF * (1 - done) ** 2 * (log_probs * legal)[:, MISERES].sum(1).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()


def rare_contracts(rules: str) -> dict[str, float]:
    """Those that these rules have."""
    game = env500.Game(rules, seed=0)
    exists = {
        "misere": game.rules.misere,
        "open_misere": game.rules.misere and game.rules.open_misere,
        "no_trump": env500.ACTIONS.index("7NT") in game.legal_actions(),
    }
    return {kind: share for kind, share in RARE_CONTRACTS.items() if exists[kind]}


def self_play(
    player: Player,
    budget: Budget,
    learn: str = "all",
    rules: str = "australian",
    seed: int = 0,
    *,
    mmd: MMD | None = None,
    aids: bool = True,
    callback: Callable[[dict[str, float]], object] | None = None,
    **lineups: Any,
) -> None:
    """Train `player` until `budget`, which counts its decisions, is spent.

    Without `aids` it learns the true game from the start, which suits a small game. `callback` gets
    `steps`, `done` and a summary of the hands after each iteration. `lineups` go to the collector:
    given `opponents`, it learns a best response to them.
    """
    torch.set_num_threads(1)  # sums round differently on other numbers of threads
    torch.manual_seed(seed)
    networks = {"bidding": player.bidding, "play": player.play}
    optimisers = {phase: Muon(network.parameters()) for phase, network in networks.items()}
    magnets = {phase: Magnet(network, mmd) for phase, network in networks.items()} if mmd else {}
    settings = {"rules": rules, "learn": learn, "trick_reward": TRICK_REWARD * aids, **lineups}
    early = late = env500.Collector(HANDS, seed, skip_forced=not aids, **settings)
    if aids and learn == "all":
        rare = rare_contracts(rules)
        fewer = {contract: share / 2 for contract, share in rare.items()}
        early = env500.Collector(HANDS, 2 * seed, must_bid=True, contracts=rare, **settings)
        late = env500.Collector(HANDS, 2 * seed + 1, contracts=fewer, **settings)

    while (done := budget.done) < 1:
        rollout = (early if done < MUST_BID_UNTIL else late).collect(player.policy)
        result = rollout.margin * (rollout.following == -1)  # paid at each seat's last decision
        shaping = max(0, 1 - done / TRICK_REWARD_UNTIL) if learn == "all" else 1
        reward = result + shaping * (rollout.reward - result)
        estimates = rollout.estimate(reward=reward, gae_lambda=GAE_LAMBDA)
        columns = rollout.observation, rollout.action_mask, rollout.action, rollout.log_prob
        learns_calls = done > BID_FROM or not aids
        phases = {"play": ~rollout.bidding, "bidding": rollout.bidding & learns_calls}
        for phase, rows in phases.items():
            if rows.sum() > 1:
                data = [torch.from_numpy(column[rows]) for column in (*columns, *estimates)]
                update(networks[phase], optimisers[phase], data, phase, done, magnets.get(phase))
        budget.spend(len(rollout))
        if callback:
            callback({"steps": budget.steps, "done": budget.done, **rollout.hands.summary()})


def main(
    steps: int | None = None,
    minutes: float | None = None,
    learn: str = "all",
    rules: str = "australian",
    seed: int = 0,
    width: int = 128,
    mmd: bool = False,
    aids: bool = True,
    temperature: float | None = None,
    out: Path = Path("ppo.onnx"),
    against: str = "rules",
    deals: int = 20_000,
) -> None:
    """Train on one core for some decisions, or CPU minutes, then measure on fresh deals.

    The saved agent takes its best move, or with --mmd draws one as it did in training. To choose,
    give --temperature 0 or 1.
    """
    if out.exists() or not out.parent.is_dir() or out.suffix != ".onnx":
        raise typer.BadParameter(f"{out} must be a new .onnx file in a folder", param_hint="--out")
    budget = Budget(STEPS if steps is None and minutes is None else steps, minutes)
    player = Player(width, seed)
    temperature = float(mmd) if temperature is None else temperature
    agent = PolicyAgent(player.policy, temperature=temperature)
    parts = {"Card play alone": mix(against, agent, agent)}
    if learn == "all":
        parts |= {"Bidding alone": mix(agent, against, against), "The whole game": agent}

    def report(metrics: dict[str, float]) -> None:
        shares = (f"{k} {v:.0%}" for k, v in metrics.items() if k not in ("steps", "done"))
        budget.report(", ".join(shares))

    method = MMD() if mmd else None
    try:
        self_play(player, budget, learn, rules, seed, mmd=method, aids=aids, callback=report)
    except KeyboardInterrupt:
        saved = export(player, out, rules=rules, temperature=temperature)
        raise SystemExit(f"Stopped, and saved {saved}") from None
    print(f"Saved {export(player, out, rules=rules, temperature=temperature)}")

    for name, part in parts.items():
        result = env500.arena.compare(part, against, deals=deals, rules=rules, workers=1)
        low, high = result.ci95
        print(f"{name}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] against {against}")


if __name__ == "__main__":
    typer.run(main)
