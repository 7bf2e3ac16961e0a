"""A MaskablePPO policy that judges cards by their role, not by their name.

A plain network must learn 43 times over, and again for every trump suit, that a master card is
worth cashing. Here each card is described by its standing among the cards still out, and one
small network weighs those descriptions for the situation. It reads only the observation.

Saved models name `CardPolicy` and its parameters, so its place and their names are fixed.
"""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from env500 import OBSERVATION_SIZE, OBSERVATION_SLICES
from env500.engine import cards
from env500.engine.actions import ACTION_COUNT, CALLS, MISERE, PASS
from env500.engine.cards import CARDS, JOKER, NO_TRUMP, STRAINS, SUITS
from env500.engine.seats import SEATS
from env500.engine.values import VALUES

_TRAITS, _SITUATION = 18, 21
_DEFAULT_LAYERS = (128, 128)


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
        part = {name: observation[:, span] for name, span in OBSERVATION_SLICES.items()}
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
        self.plain = _mlp(OBSERVATION_SIZE, *actor, ACTION_COUNT)[:-1]  # no ReLU on the outputs
        self.weigh = _mlp(_SITUATION, *actor, _TRAITS)[:-1]
        self.critic = _mlp(OBSERVATION_SIZE, *critic)
        self.latent_dim_vf = (OBSERVATION_SIZE, *critic)[-1]
        # Uniform bidding only ever reaches the ten level, so start out favouring cheap calls.
        prior = np.pad(-VALUES[0] / 80.0, (0, ACTION_COUNT - CALLS))
        prior[PASS] = 1.5
        list(self.plain.parameters())[-1].data[:] = torch.as_tensor(prior)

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


def _shapes(weights: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    prefix = "mlp_extractor."
    return {name.removeprefix(prefix): w.shape for name, w in weights.items() if prefix in name}


class CardPolicy(MaskableActorCriticPolicy):
    """Use it in place of `"MlpPolicy"`.

    Args:
        net_arch: the hidden widths, as a list or as `{"pi": [...], "vf": [...]}`. By default
            they are `[128, 128]`. `"pi"` shapes both the network that reads the observation and
            the one that weighs the cards.
        activation_fn: always ReLU. Another gets a warning.
        ortho_init: always off, which keeps the starting bias towards cheap bids.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        activation_fn: type[nn.Module] = nn.ReLU,
        ortho_init: bool = False,
        *others: Any,
        **named: Any,
    ) -> None:
        if activation_fn is not nn.ReLU:
            warnings.warn("CardPolicy ignores activation_fn: it uses ReLU", stacklevel=2)
        if ortho_init:
            warnings.warn("CardPolicy ignores ortho_init: it has its own start", stacklevel=2)
        layers = list(_DEFAULT_LAYERS) if net_arch is None else net_arch
        super().__init__(
            observation_space, action_space, lr_schedule, layers, nn.ReLU, False, *others, **named
        )

    def _build(self, lr_schedule: Any) -> None:
        layers = self.net_arch
        if not isinstance(layers, dict):
            layers = {"pi": layers, "vf": layers}
        networks = _Networks(layers.get("pi", []), layers.get("vf", []))
        self.mlp_extractor = networks  # type: ignore[assignment]
        self.action_net = nn.Identity()
        self.value_net = nn.Linear(networks.latent_dim_vf, 1)
        optimizer: Any = self.optimizer_class
        self.optimizer = optimizer(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)

    def load_state_dict(self, state_dict: Mapping[str, Any], *others: Any, **named: Any) -> Any:
        """env500 0.1.0 saved the default layers, whatever `net_arch` it saved beside them."""
        saved = _shapes(state_dict)
        if saved != _shapes(self.state_dict()) and saved == _default_shapes():
            warnings.warn(
                f"these weights have layers of {list(_DEFAULT_LAYERS)}, which are used in place "
                f"of net_arch={self.net_arch}",
                stacklevel=2,
            )
            device, rate = self.device, self.optimizer.param_groups[0]["lr"]
            self.net_arch = list(_DEFAULT_LAYERS)
            self._build(lambda _: rate)
            self.to(device)
        return super().load_state_dict(state_dict, *others, **named)


def _default_shapes() -> dict[str, torch.Size]:
    return _shapes(_Networks(_DEFAULT_LAYERS, _DEFAULT_LAYERS).state_dict(prefix="mlp_extractor."))
