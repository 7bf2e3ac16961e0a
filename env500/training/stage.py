"""A recipe's settings, with their types, limits and defaults."""

import dataclasses
from typing import Annotated, Literal, Self

from env500 import Rules
from env500.training.schema import SHORT, between

VERSION = 2
SELF, POOL = "self", "pool"

Schedule = tuple[float, float]
"""A value at the start of a stage and at its end."""

Share = Annotated[float, between(0, 1)]
_Bonus = Annotated[float, between(0, 10)]
_Points = Annotated[float, between(0.1, 1000)]
_Names = Annotated[tuple[str, ...], SHORT]
_Widths = Annotated[tuple[Annotated[int, between(1, 8192)], ...], SHORT]

# Checkpoints hold a digest of the fields below, so they keep their first names, order and defaults.
FIELD_OF = {
    "bidding_layers": "bid_layers",
    "play_layers": "card_layers",
    "outcome_tables": "play",
    "ent_coef": "entropy",
    "play_ent_coef": "card_entropy",
    "play_learning_rate": "card_learning_rate",
    "clip_range": "clip",
    "gae_lambda": "trace",
}
"""By the key that the manual gives. A recipe may use either spelling."""
LEARN = {"all": "both", "bidding": "bid", "play": "cards"}
"""Likewise for the values of `learn`."""


def has_contract(rules: Rules, kind: str) -> bool:
    exists = {"misere": rules.misere, "open_misere": rules.misere and rules.open_misere}
    return exists.get(kind.lower(), True)


def learners_parts(name: str) -> dict[str, str]:
    """By part, for a name such as `bid=rules,play=self` in which the learner has one."""
    pairs = (piece.partition("=") for piece in name.split(","))
    parts = {part.strip(): agent.strip() for part, _, agent in pairs}
    return parts if {SELF, POOL} & {*parts.values()} else {}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage:
    """Each iteration plays `hands` hands to the end, then learns from their decisions."""

    method: str = "ppo"
    learn: Literal["bid", "cards", "both"] = "both"
    iterations: Annotated[int, between(0, 10**9)] = 0
    seconds: Annotated[float, between(0, 10**8)] = 0.0
    hands: Annotated[int, between(8, 10**6)] = 2048
    minibatches: Annotated[int, between(1, 10**4)] = 8
    epochs: Annotated[int, between(1, 100)] = 1
    learning_rate: tuple[Share, Share] = (1e-3, 0.0)
    opponents: _Names = (SELF,)
    partners: _Names = ()
    bidder: str = SELF
    solver_tricks: Annotated[int, between(0, 10)] = 0
    play: Literal["cards", "table"] = "cards"
    reward: Literal["margin", "match"] = "margin"
    entropy: tuple[_Bonus, _Bonus] = (0.05, 0.01)
    card_entropy: tuple[_Bonus, _Bonus] = (0.01, 0.002)
    card_learning_rate: Annotated[float, between(0, 100)] = 1.0
    clip: Annotated[float, between(0.001, 10)] = 0.2
    trace: Share = 0.9
    hints: bool = True
    must_bid: bool = False
    trick_reward: Annotated[float, between(0, 500)] = 0.0
    contracts: tuple[tuple[str, float], ...] = ()
    scenario: str = ""
    teacher: str = "rules"
    records: _Names = ()
    soft: bool = False
    rule_sets: _Names = ()
    candidates: Annotated[int, between(2, 100)] = 4
    temperature: tuple[_Points, _Points] = (20.0, 10.0)
    play_share: Share = 1.0
    match_share: Share = 1.0
    margin_at_zero: bool = False
    rare_hands: _Names = ()
    rare_share: Annotated[float, between(0, 0.9)] = 0.1
    anchor: str = ""
    anchor_weight: Annotated[float, between(0, 1000)] = 20.0
    ending_tricks: Annotated[int, between(0, 10)] = 0

    @property
    def skills(self) -> tuple[str, ...]:
        """The networks that learn: `"bid"`, `"cards"` or both."""
        return ("bid", "cards") if self.learn == "both" else (self.learn,)

    @property
    def agents(self) -> tuple[str, ...]:
        """The names of all that take part."""
        named = (*self.opponents, *self.partners, self.bidder, self.teacher, self.anchor)
        return tuple(filter(None, named))

    def under(self, rules: Rules) -> Self:
        """Without the partners and contracts that these rules lack."""
        contracts = tuple(pair for pair in self.contracts if has_contract(rules, pair[0]))
        partners = self.partners if rules.players == 4 else ()
        return dataclasses.replace(self, contracts=contracts, partners=partners)

    @property
    def outcome_tables(self) -> bool:
        return self.play == "table"

    @property
    def ent_coef(self) -> Schedule:
        return self.entropy

    @property
    def play_ent_coef(self) -> Schedule:
        return self.card_entropy

    @property
    def play_learning_rate(self) -> float:
        return self.card_learning_rate

    @property
    def clip_range(self) -> float:
        return self.clip

    @property
    def gae_lambda(self) -> float:
        return self.trace


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    version: Annotated[int, between(1, VERSION)] = 1
    seed: Annotated[int, between(0, 2**32 - 1)] = 0
    rules: str = "australian"
    start_from: str = ""
    bid_layers: _Widths = (256, 256, 256)
    card_layers: _Widths = (384, 256, 256)
    critic_layers: _Widths = (128, 128)
    pool: Annotated[int, between(1, 64)] = 4
    snapshot_every: Annotated[int, between(1, 10**9)] = 200
    measures: Annotated[int, between(1, 10**4)] = 5
    measure_deals: Annotated[int, between(2, 10**7)] = 2000
    encoding: str = ""
    network: str = ""
    optimiser: str = ""
    stage: tuple[Stage, ...] = ()
