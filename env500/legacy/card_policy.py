"""`CardPolicy`, which SB3 models and pickles of earlier releases name. It reads `"cards"`.

Each card is described by its standing among the cards still out, and a small network weighs
those descriptions. The names of its classes and parameters are fixed by what was saved.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from env500 import encodings
from env500.agents.outside.sb3_file import SB3Agent
from env500.engine import cards
from env500.engine.actions import ACTION_COUNT, CALLS, MISERE
from env500.engine.cards import CARDS, JOKER, NO_TRUMP, STRAINS, SUITS
from env500.engine.seats import SEATS

_TRAITS, _SITUATION = 18, 21
_CARDS = encodings.get("cards")


def _as_bits(sets: Any) -> Tensor:
    return torch.as_tensor(
        (np.asarray(sets)[..., None] >> np.arange(CARDS)) & 1, dtype=torch.float32
    )


class _Describer(nn.Module):
    """Observations to each card's traits, (n, 43, traits), and the situation, (n, situation)."""

    higher: Tensor
    same_suit: Tensor
    suits: Tensor
    power: Tensor

    def __init__(self) -> None:
        super().__init__()
        by_trump = np.arange(STRAINS)[:, None]
        tables = {
            "higher": _as_bits(cards.HIGHER),
            "same_suit": _as_bits(cards.SUIT_CARDS[by_trump, cards.SUIT_OF]),
            "suits": _as_bits(cards.SUIT_CARDS[:, :SUITS]),
            "power": torch.as_tensor(20.0 - cards.DEPTH, dtype=torch.float32),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        part = {name: observation[:, span] for name, span in _CARDS.slices.items()}
        hand = part["hand"]
        trumps = part["trumps"]
        rows = torch.arange(len(observation))
        played = part["played"].reshape(-1, SEATS, CARDS)
        out = 1 - hand - part["discards"] - played.sum(1)
        trump = torch.where(trumps.any(1), (trumps @ self.suits[NO_TRUMP].T).argmax(1), NO_TRUMP)

        def among(table: Tensor, held: Tensor) -> Tensor:
            """For each card, how many of `held` its row of the table names."""
            return (held @ table.flatten(0, 1).T).reshape(-1, STRAINS, CARDS)[rows, trump]

        suits = self.suits[trump]
        follows = (part["led_suit"][:, None] @ suits)[:, 0]
        ruffs = trumps.clone()
        ruffs[:, JOKER] = 1
        power = self.power[trump] * (follows + 4 * ruffs)
        on_table = power * part["trick"].reshape(-1, SEATS - 1, CARDS).sum(1)
        top = on_table.max(1, keepdim=True).values
        winning = (on_table == top) & (top > 0)
        wins = ((power > top) & (top > 0)).float()

        over, mine_over = among(self.higher, out), among(self.higher, hand)
        left, length = among(self.same_suit, out), among(self.same_suit, hand)
        master = over == 0
        lowest = mine_over == length - 1
        highest = mine_over == 0
        cheapest_win = wins * (among(self.higher.transpose(1, 2), hand * wins) == 0)
        highest_loss = (1 - wins) * (among(self.higher, hand * (1 - wins)) == 0)
        voids = part["voids"].reshape(-1, SEATS, SUITS) @ suits
        traits = [
            *(trumps, master, over == 1, over / 5, (left - over) / 5, lowest, highest),
            *(length / 3, length == 1, wins, cheapest_win, highest_loss, wins * master),
            *(trumps * master, trumps * lowest, voids[:, 2], voids[:, 1] + voids[:, 3]),
            among(self.higher.transpose(1, 2), part["open_hand"]).clamp(max=1),
        ]
        situation = [
            *(part["bidder"], part["leader"], part["phase"][:, 1:2]),
            part["contract"][:, MISERE - 1 :].sum(1, keepdim=True),
            (trump == NO_TRUMP)[:, None],
            (played * winning[:, None]).sum(2),
            (winning * master).sum(1, keepdim=True),
            *((held * of).sum(1, keepdim=True) / 5 for held, of in ((hand, trumps), (out, trumps))),
            *((hand * follows).amax(1, keepdim=True), (trumps * follows).amax(1, keepdim=True)),
            hand.sum(1, keepdim=True) / 10,
        ]
        return torch.stack([t.float() for t in traits], 2), torch.cat(situation, 1)


def _mlp(*sizes: int) -> nn.Sequential:
    layers = [m for a, b in itertools.pairwise(sizes) for m in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers)


class _Networks(nn.Module):
    """The actor, whose latent vector is already the logits, and the critic."""

    latent_dim_pi = ACTION_COUNT

    def __init__(self, actor: Sequence[int], critic: Sequence[int]) -> None:
        super().__init__()
        self.describe = _Describer()
        self.plain = _mlp(_CARDS.size, *actor, ACTION_COUNT)[:-1]  # no ReLU on the outputs
        self.weigh = _mlp(_SITUATION, *actor, _TRAITS)[:-1]
        self.critic = _mlp(_CARDS.size, *critic)
        self.latent_dim_vf = (_CARDS.size, *critic)[-1]

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observation), self.forward_critic(observation)

    def forward_actor(self, observation: Tensor) -> Tensor:
        with torch.no_grad():
            traits, situation = self.describe(observation)
        by_card = (traits * self.weigh(situation)[:, None]).sum(2)
        by_play = torch.cat([by_card, by_card[:, JOKER:].expand(-1, SUITS)], 1)
        plain = self.plain(observation)
        # The plain network chooses the calls, and has only a small say in the cards.
        return torch.cat([plain[:, :CALLS], 0.1 * plain[:, CALLS:] + by_play], 1)

    def forward_critic(self, observation: Tensor) -> Tensor:
        latent: Tensor = self.critic(observation)
        return latent


class CardPolicy(MaskableActorCriticPolicy):
    """Takes its layers from the weights that it loads, since 0.1.0 ignored its `net_arch`."""

    def load_state_dict(self, state_dict: Mapping[str, Any], *others: Any, **named: Any) -> Any:
        def widths(network: str) -> list[int]:
            own = (name for name in state_dict if name.startswith(f"mlp_extractor.{network}."))
            return [len(state_dict[name]) for name in own if name.endswith("bias")]

        if not isinstance(self.mlp_extractor, _Networks):
            device, rate = self.device, self.optimizer.param_groups[0]["lr"]
            networks = _Networks(widths("plain")[:-1], widths("critic"))
            self.mlp_extractor = networks  # type: ignore[assignment]
            self.action_net = nn.Identity()
            self.value_net = nn.Linear(networks.latent_dim_vf, 1)
            optimizer: Any = self.optimizer_class
            self.optimizer = optimizer(self.to(device).parameters(), rate, **self.optimizer_kwargs)
        return super().load_state_dict(state_dict, *others, **named)


class FirstSB3Agent(SB3Agent):
    """An agent that 0.1.0 pickled, with no encoding or scaling of its own."""

    _encoding, _scaling = _CARDS, None
