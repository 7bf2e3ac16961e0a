"""A small transformer on the `"tokens"` encoding, for the discards and card play.

python train/transformer.py   # 500 iterations; --scale 2 doubles them
env500 arena discard=runs/1/agent.onnx,play=runs/1/agent.onnx rules

Only the network is defined here. The trainer teaches it from a playout of every legal card, and
does the measuring, checkpoints and export. After Ctrl-C, run it again with `--resume FOLDER`.
"""

from pathlib import Path
from typing import Any

import torch
import typer
from rich.progress import Progress
from torch import Tensor, nn

import env500
from env500.agents import Agent, PolicyAgent, load, mix
from env500.training import resume as resume_run
from env500.training import train

TOKENS = env500.encodings.get("tokens")
NAMES = ("", *env500.ACTIONS, "?")  # by token: padding, the actions, and an unseen discard
STRAINS = ("S", "C", "D", "H", "NT")
SAME_COLOUR = {"S": "C", "C": "S", "D": "H", "H": "D"}
RANKS = "456789TJQKA"


def strain_of(call: str) -> int:
    """Misère, and an auction with no bid yet, have no trumps."""
    suit = call.lstrip("0123456789")
    return STRAINS.index(suit) if suit in STRAINS else STRAINS.index("NT")


def suit_and_rank(name: str, trump: str) -> tuple[int, int]:
    """The rules of the pack, which would take it long to learn. Suit 0 is trumps; 5 is no card."""
    if name.startswith("JOKER"):
        return 0, len(RANKS) + 2
    if len(name) != 2 or name[0] not in SAME_COLOUR:
        return 5, 0
    if name[1] == "J" and trump in (name[0], SAME_COLOUR[name[0]]):
        return 0, len(RANKS) + (name[0] == trump)
    return 0 if name[0] == trump else 1 + STRAINS.index(name[0]), RANKS.index(name[1])


class Block(nn.Module):
    """The seat's own cards attend to each other and to the history, which is far the longer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, own: Tensor, history: Tensor, present: Tensor) -> Tensor:
        normed = self.norms[0](own)
        parts = self.query(normed), *self.key_value(torch.cat([normed, history], 1)).chunk(2, 2)
        query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        read = nn.functional.scaled_dot_product_attention(query, key, value, present[:, None, None])
        own = own + self.out(read.transpose(1, 2).flatten(2))
        output: Tensor = own + self.mlp(self.norms[1](own))
        return output


class Transformer(nn.Module):
    strains: Tensor
    cards: Tensor
    slots: Tensor

    def __init__(self, width: int = 32, heads: int = 2, depth: int = 2) -> None:
        super().__init__()
        self.register_buffer("strains", torch.tensor([strain_of(name) for name in NAMES]))
        cards = [[suit_and_rank(name, trump) for name in NAMES] for trump in STRAINS]
        self.register_buffer("cards", torch.tensor(cards).flatten(0, 1))
        # A card's score goes to its slot, and the joker's to each way of leading it too.
        slots = [[slot.partition(":")[0] == name for slot in TOKENS.slots] for name in NAMES]
        self.register_buffer("slots", torch.tensor(slots).float())
        sizes = {"token": len(NAMES), "suit": 6, "rank": len(RANKS) + 3, "move": 5 * 5}
        sizes |= {"contract": len(NAMES), "bidder": 5, "phase": 4, "trick_size": 4}
        self.embed = nn.ModuleDict({name: nn.Embedding(n, width) for name, n in sizes.items()})
        for table in self.embed.parameters():
            table.data *= 0.2
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(depth))
        self.score = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, observation: Tensor) -> Tensor:
        part = {name: observation[:, span].long() for name, span in TOKENS.slices.items()}
        hand, moves, embed = part["hand"], part["moves"], self.embed
        # What each token means under each trump suit.
        meanings = embed["suit"](self.cards[:, 0]) + embed["rank"](self.cards[:, 1])
        meanings = meanings + torch.cat([*embed["token"].parameters()] * len(STRAINS))
        trump = len(NAMES) * self.strains[part["contract"]]

        # A move is marked with who made it, and with its place in the current trick, if it has one.
        lead = (moves > 0).sum(1, keepdim=True) - part["trick_size"]
        place = (torch.arange(moves.shape[1], device=moves.device) - lead + 1).clamp(0, 4)
        history = nn.functional.embedding(trump + moves, meanings)
        history = history + embed["move"](5 * part["movers"] + place)
        own = nn.functional.embedding(trump + hand, meanings)
        own = own + sum(embed[n](part[n]) for n in ("contract", "bidder", "phase", "trick_size"))
        present = torch.cat([hand, moves], 1) > 0
        for block in self.blocks:
            own = block(own, history, present)
        logits: Tensor = (self.score(own) * self.slots[hand]).sum(1)
        return logits


def report(when: str, agent: Agent, deals: int) -> None:
    result = env500.arena.compare(mix("rules", agent, agent), "rules", deals=deals, workers=1)
    low, high = result.ci95
    print(f"{when}: {result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


def main(
    scale: float | None = None,
    minutes: float | None = None,
    seed: int = 0,
    out: Path | None = None,
    resume: Path | None = None,
    deals: int = 2000,
) -> None:
    """Train in a new run folder, in the contracts that `rules` bids."""
    torch.manual_seed(seed)
    network = Transformer()
    stage: dict[str, Any] = {"method": "labels", "learn": "play", "iterations": 500, "hands": 64}
    stage |= {"bidder": "rules", "opponents": ["rules"], "learning_rate": [6e-3, 0]}
    recipe = {"encoding": TOKENS, "network": network, "stage": [stage]}
    recipe |= {"measures": 1, "measure_deals": 200}
    if not resume:
        untrained = torch.no_grad()(lambda observation, _: network(torch.from_numpy(observation)))
        report("Before", PolicyAgent(untrained, TOKENS), deals)
    with Progress() as bar:
        task = bar.add_task("Training", total=1)

        def show(metrics: dict[str, float]) -> None:
            bar.update(task, completed=metrics["done"])

        if resume:
            saved = resume_run(resume, recipe=recipe, callback=show)
        else:
            saved = train(recipe, out, seed=seed, scale=scale, minutes=minutes, callback=show)
    print(f"Saved {saved}")
    report("After", load(saved), deals)


if __name__ == "__main__":
    typer.run(main)
