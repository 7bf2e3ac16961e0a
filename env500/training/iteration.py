"""What a method is given to collect its decisions with."""

import dataclasses
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from torch import nn

from env500 import Collector, MatchOdds, OutcomeTable, Rollout
from env500.agents import Agent, mix
from env500.encodings import Encoding
from env500.engine.native import Array
from env500.game.rules import as_rules
from env500.game.scenario import as_scenario
from env500.training.critics import judge
from env500.training.networks import Columns, skills_of
from env500.training.settings import SELF, LeagueStage, PPOStage, Schedule, Stage

_HANDS_PER_TABLE = 4  # tables cost more than auctions, so each deal is bid several times
_LAST_DECISION = -1


@dataclasses.dataclass(frozen=True, repr=False)
class Iteration:
    """One round of playing hands and learning from them."""

    stage: Stage
    """The settings of the recipe's stage."""
    number: int
    """Within the stage, from 0."""
    progress: float
    """The share of the stage that is done."""
    random: np.random.Generator
    """Draw every random number from this, and a resumed run goes on exactly."""
    encoding: Encoding
    rules: str
    policy: Callable[[Array, Array], tuple[Array, Array]]
    """The network as it stands, for a `Collector`."""
    agent: Callable[[str], Agent]
    """Gives the agent that a recipe names. `"self"` plays at the recipe's temperature."""
    critics: nn.ModuleDict
    """By skill. There are none if the network gives its own values."""
    match_odds: Callable[[Rollout], MatchOdds]
    """Gives the run's odds, which it estimates afresh from the rollout now and then."""
    magnet: Callable[[Array, Array], tuple[Array, Array]] | None = None
    """The slowly moving copy of the network, if the stage has a `magnet_rate`."""
    cards: Agent | None = None
    """The recipe's card player for every seat, if it names one and only bidding is learned."""

    @property
    def players(self) -> int:
        """How many the recipe's rules are for."""
        return as_rules(self.rules).players

    def by_seat(self, partner: str, rival: str) -> list[str]:
        """The names of a line-up's players, with the learner at seat 0.

        Args:
            partner, rival: as `lineups` gives them.
        """
        if self.players == 4:
            return [SELF, rival, partner, rival]
        return [SELF, *[rival] * (self.players - 1)]

    def scheduled(self, schedule: Schedule) -> float:
        """Where a setting stands now.

        Args:
            schedule: its values at the start of the stage and at the end.
        """
        return schedule[0] + (schedule[1] - schedule[0]) * self.progress

    def lineups(self) -> list[tuple[str, str]]:
        """The names of a partner and opponents for each equal share of the hands."""
        stage = cast(LeagueStage, self.stage)
        lineups = _listed_lineups(stage)
        if stage.weights:
            shares = np.divide(stage.weights, sum(stage.weights))
            order = self.random.choice(len(lineups), stage.hands, p=shares)
        else:
            order = self.random.permutation(len(lineups))[: stage.hands]
        return [lineups[at] for at in order]

    def collector(self, hands: int | None = None, **settings: Any) -> Collector:
        """Fresh deals under the recipe's rules and encoding, and the stage's curriculum.

        Args:
            hands: by default, the stage's.
            settings: any further arguments of `Collector`.
        """
        stage, seed = self.stage, int(self.random.integers(2**63))
        hands = stage.hands if hands is None else hands
        scenario = as_scenario(stage.scenario or None)
        own: dict[str, Any] = {"rules": self.rules, "encoding": self.encoding}
        own |= {"must_bid": stage.must_bid, "trick_reward": getattr(stage, "trick_reward", 0)}
        own |= {"contracts": dict(stage.contracts), "scenario": scenario}
        collector = Collector(hands, seed, **own | settings)
        if stage.reward == "match" and not (scenario and scenario.scores):
            scores = MatchOdds.likely_scores(hands, self.random, self.rules)
            collector.reset(options={"scores": scores})
        return collector

    def on_policy(self) -> Columns:
        """Play the stage's hands by drawing from the policy, and estimate each decision's worth.

        Returns:
            `observation`, `action_mask`, `action`, `log_prob`, `returns`, `advantage`, which is
            normalised within each phase, and `hidden` if the trainer's own critic gave the values.
            For MMD there are also `last_logits`, `magnet_logits`, and the `spread` that each
            advantage was divided by.
        """
        stage, table = cast(PPOStage, self.stage), None
        if stage.outcome_tables:
            deals, seed = -(-stage.hands // _HANDS_PER_TABLE), int(self.random.integers(2**63))
            player = self.cards or "rules"
            table = OutcomeTable.compute(deals, player, seed=seed, rules=self.rules, workers=1)
        rollout = self.collector(outcomes=table, **self._seats(stage)).collect(self.policy)
        names = ("observation", "action_mask", "action", "log_prob")
        columns, value = {name: getattr(rollout, name) for name in names}, rollout.value
        if self.critics:
            columns["hidden"], value = judge(
                self.critics, rollout, self.encoding, stage.skills, stage.hints, table
            )
        advantage = self._advantages(stage, rollout, value)
        columns["returns"] = advantage + value
        spread = np.ones_like(advantage)
        for rows in filter(len, skills_of(rollout.action_mask).values()):
            spread[rows] = advantage[rows].std() + 1e-6
            advantage[rows] -= advantage[rows].mean()
        if any(stage.to_magnet + stage.to_last):
            seen = rollout.observation, rollout.action_mask
            last, _ = self.policy(*seen)
            magnet = self.magnet(*seen)[0] if self.magnet else np.zeros_like(last)
            columns |= {"last_logits": last, "magnet_logits": magnet, "spread": spread}
        return columns | {"advantage": advantage / spread}

    def _seats(self, stage: PPOStage) -> dict[str, Any]:
        """Calls are drawn even when they are not learned, to vary the contracts."""
        lineups = _listed_lineups(stage) if stage.weights else self.lineups()
        agents: dict[str, Any] = {name: self.agent(name) for pair in lineups for name in pair}
        seats: dict[str, Any] = {}
        if stage.learn == "bidding":
            seats = {"learn": "bidding", "fixed": self.cards or self.agent(SELF)}
            agents = {name: with_cards(agent, self.cards) for name, agent in agents.items()}
        elif stage.learn == "play" and stage.bidder != SELF:
            seats = {"learn": "play", "fixed": self.agent(stage.bidder)}
            agents = {name: mix(seats["fixed"], agent, agent) for name, agent in agents.items()}
        agents[SELF] = SELF
        partners, opponents = (
            [agents[name] for name in side] for side in zip(*lineups, strict=True)
        )
        return seats | {"partner": partners, "opponents": opponents, "weights": stage.weights}

    def _advantages(self, stage: PPOStage, rollout: Rollout, value: Array) -> Array:
        result = rollout.margin
        last = rollout.following == _LAST_DECISION
        if stage.reward == "match":
            # The run keeps one table of odds, which is no good for several sets of rules.
            odds = MatchOdds.of(rollout.hands) if stage.rule_sets else None
            gains = (odds or self.match_odds(rollout)).gains(rollout.hands)
            result = gains[rollout.hand, rollout.seat % gains.shape[1]]
        shaped = rollout.reward + last * (result - rollout.margin)
        advantage, _ = rollout.estimate(value, shaped, gae_lambda=stage.gae_lambda)
        if not stage.trick_reward:
            return advantage
        # Calls answer to the hand's result alone, or the trick reward would pay them to overbid.
        known = np.where(rollout.bidding, value, result)
        in_auction, _ = rollout.estimate(known, last * result, gae_lambda=stage.gae_lambda)
        return np.where(rollout.bidding, in_auction, advantage)


def _listed_lineups(stage: LeagueStage) -> list[tuple[str, str]]:
    against = [(SELF, name) for name in stage.opponents]
    return against + [(name, "rules") for name in stage.partners]


def with_cards(agent: Agent, cards: Agent | None) -> Agent:
    """Its own, by default. Every part is named, so a collector's `fixed` is only the learner's."""
    return mix(agent, cards or agent, cards or agent)
