"""What a recipe may say: a struct for the whole run, and one for a stage of each method.

Fields have the names, types, limits and defaults of the recipe's keys.
"""

from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, structs

from env500 import Rules

VERSION = 2
SELF, POOL = "self", "pool"
AGENT_KEYS = ("opponents", "partners", "bidder", "teacher", "anchor")
LONGEST_LIST = 64

Schedule = tuple[float, float]
"""A value at the start of a stage and at its end."""
Share = Annotated[float, Meta(ge=0, le=1)]
Seed = Annotated[int, Meta(ge=0, le=2**32 - 1)]
_Bonus = Annotated[float, Meta(ge=0, le=10)]
_Points = Annotated[float, Meta(ge=0.1, le=1000)]
_Price = Annotated[float, Meta(ge=0, le=10**4)]  # in points a nat
_Weight = Annotated[float, Meta(ge=0, le=1e12)]
_Tricks = Annotated[int, Meta(ge=0, le=10)]
_Names = Annotated[tuple[str, ...], Meta(max_length=LONGEST_LIST)]
_Weights = Annotated[tuple[_Weight, ...], Meta(max_length=LONGEST_LIST)]
_Widths = Annotated[tuple[Annotated[int, Meta(ge=1, le=8192)], ...], Meta(max_length=LONGEST_LIST)]
_SKILLS = {"all": ("bid", "cards"), "bidding": ("bid",), "play": ("cards",)}


class Stage(msgspec.Struct, frozen=True, kw_only=True):
    """Each iteration plays `hands` hands to the end, then learns from their decisions."""

    method: str = "ppo"
    """The tag that says which of `STAGES` this is."""
    learn: Literal["all", "bidding", "play"] = "all"
    iterations: Annotated[int, Meta(ge=0, le=10**9)] = 0
    seconds: Annotated[float, Meta(ge=0, le=10**8)] = 0.0
    hands: Annotated[int, Meta(ge=8, le=10**6)] = 2048
    minibatches: Annotated[int, Meta(ge=1, le=10**4)] = 8
    epochs: Annotated[int, Meta(ge=1, le=100)] = 1
    learning_rate: tuple[Share, Share] = (1e-3, 0.0)
    play_learning_rate: Annotated[float, Meta(ge=0, le=100)] = 1.0
    reward: Literal["margin", "match"] = "margin"
    must_bid: bool = False
    contracts: tuple[tuple[str, float], ...] = ()
    scenario: str = ""
    rule_sets: _Names = ()

    @property
    def skills(self) -> tuple[str, ...]:
        """The networks that learn: `"bid"`, `"cards"` or both."""
        return _SKILLS[self.learn]

    @property
    def agents(self) -> list[tuple[str, str]]:
        """The name of each agent that it asks for, after the key that does."""
        given = {key: value for key, value in chosen(self).items() if key in AGENT_KEYS}
        listed = {key: [names] if isinstance(names, str) else names for key, names in given.items()}
        return [(key, name) for key, names in listed.items() for name in names]

    def under(self, rules: Rules) -> Self:
        """Without the contracts and partners that these rules lack."""
        changes = {"contracts": tuple(p for p in self.contracts if has_contract(rules, p[0]))}
        if isinstance(self, LeagueStage) and rules.players < 4:
            changes |= {"partners": (), "partner_weights": ()}
        return structs.replace(self, **changes)

    @property
    def rough_seconds(self) -> float:
        """How long it takes on one core. Checkpoints of a run given `minutes` depend on this."""
        calls, cards = (1e-3, 3e-3) if self.method == "improve" else (1e-4, 1e-3)  # for a hand
        per_hand = cards if "cards" in self.skills else calls
        return self.seconds or self.iterations * self.hands * per_hand


class ImitateStage(Stage, frozen=True, kw_only=True):
    teacher: str = "rules"
    records: _Names = ()
    soft: bool = False


class LeagueStage(Stage, frozen=True, kw_only=True):
    """For the methods in which the learner plays beside and against others."""

    opponents: _Names = (SELF,)
    partners: _Names = ()
    opponent_weights: _Weights = ()
    partner_weights: _Weights = ()

    @property
    def weights(self) -> tuple[float, ...] | None:
        """Of the opponents and then the partners, or None if they share the hands equally."""
        if not (self.opponent_weights or self.partner_weights):
            return None
        against = self.opponent_weights or (1.0,) * len(self.opponents)
        beside = self.partner_weights or (1.0,) * len(self.partners)
        return against + beside


class LabelsStage(LeagueStage, frozen=True, kw_only=True):
    bidder: str = SELF
    teacher: str = "rules"
    solver_tricks: _Tricks = 0
    even_stakes: bool = False


class ImproveStage(LeagueStage, frozen=True, kw_only=True):
    outcome_tables: bool = False
    candidates: Annotated[int, Meta(ge=2, le=100)] = 4
    play_candidates: Annotated[int, Meta(ge=0, le=100)] = 0
    even_stakes: bool = False
    temperature: tuple[_Points, _Points] = (20.0, 10.0)
    play_share: Share = 1.0
    ending_tricks: _Tricks = 0
    match_share: Share = 1.0
    margin_at_zero: bool = False
    rare_hands: _Names = ()
    rare_share: Annotated[float, Meta(ge=0, le=0.9)] = 0.1
    anchor: str = ""
    anchor_weight: Annotated[float, Meta(ge=0, le=1000)] = 20.0


class PPOStage(LeagueStage, frozen=True, kw_only=True):
    bidder: str = SELF
    outcome_tables: bool = False
    ent_coef: tuple[_Bonus, _Bonus] = (0.05, 0.01)
    play_ent_coef: tuple[_Bonus, _Bonus] = (0.01, 0.002)
    clip_range: Annotated[float, Meta(ge=0.001, le=10)] = 0.2
    gae_lambda: Share = 0.9
    hints: bool = True
    trick_reward: Annotated[float, Meta(ge=0, le=500)] = 0.0
    to_magnet: tuple[_Price, _Price] = (0.0, 0.0)
    to_last: tuple[_Price, _Price] = (0.0, 0.0)
    magnet_rate: Share = 0.0


STAGES: dict[str, type[Stage]] = {
    "imitate": ImitateStage,
    "improve": ImproveStage,
    "labels": LabelsStage,
    "ppo": PPOStage,
}
_FIELDS = {field.name: field for kind in STAGES.values() for field in structs.fields(kind)}
OwnStage: Any = msgspec.defstruct(
    "OwnStage",
    [(name, field.type, field.default) for name, field in _FIELDS.items()],
    bases=(LeagueStage,),
    module=__name__,
    kw_only=True,
)
"""For a user's method, which may build on any of ours and so has the keys of them all."""


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    version: Annotated[int, Meta(ge=1, le=VERSION)] = VERSION
    seed: Seed = 0
    scale: Annotated[float, Meta(gt=0, le=10**6)] = 1.0
    threads: Annotated[int, Meta(ge=0, le=1024)] = 0
    temperature: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    rules: str = "australian"
    start_from: str = ""
    cards: str = ""
    bidding_layers: _Widths = (256, 256, 256)
    play_layers: _Widths = (384, 256, 256)
    critic_layers: _Widths = (128, 128)
    pool: Annotated[int, Meta(ge=1, le=64)] = 4
    snapshot_every: Annotated[int, Meta(ge=1, le=10**9)] = 200
    measures: Annotated[int, Meta(ge=1, le=10**4)] = 5
    measure_deals: Annotated[int, Meta(ge=2, le=10**7)] = 2000
    encoding: str = ""
    network: str = ""
    optimiser: str = ""
    stage: tuple[Stage, ...] = ()

    @property
    def agents(self) -> set[str]:
        """The name of each agent that it asks for."""
        return {self.cards, *(name for stage in self.stage for _, name in stage.agents)} - {""}


_RECIPE_DEFAULTS, _STAGE_DEFAULTS = structs.asdict(Recipe()), structs.asdict(OwnStage())


def chosen(settings: Recipe | Stage) -> dict[str, Any]:
    """The keys that are not at their defaults, leaving a recipe's stages out."""
    given = structs.asdict(settings)
    defaults = _RECIPE_DEFAULTS if isinstance(settings, Recipe) else _STAGE_DEFAULTS
    return {key: value for key, value in given.items() if key != "stage" and value != defaults[key]}


def has_contract(rules: Rules, kind: str) -> bool:
    exists = {"misere": rules.misere, "open_misere": rules.misere and rules.open_misere}
    return exists.get(kind.lower(), True) and not rules.is_small


def learners_parts(name: str) -> dict[str, str]:
    """By part, for a name such as `bid=rules,play=self` in which the learner has one."""
    pairs = (piece.partition("=") for piece in name.split(","))
    parts = {part.strip(): agent.strip() for part, _, agent in pairs}
    return parts if {SELF, POOL} & {*parts.values()} else {}
