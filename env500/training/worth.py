"""What `improve` and `advantage` share. Under both, a logit estimates what a move is worth."""

import dataclasses
from typing import cast

import numpy as np
from msgspec import structs

from env500 import Hands, MatchOdds, Positions, Rollout
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD
from env500.encodings import CALL_SLOTS
from env500.engine.native import Array
from env500.engine.scoring import TARGET
from env500.training.iteration import Iteration
from env500.training.settings import SELF, WorthStage

LOGIT = TARGET / LOGITS_PER_REWARD  # points
RARE_SEAT = 0
"""It alone learns from rare hands. Any other would come to expect such cards of its neighbour."""
_CALL_DOUBT, _CARD_DOUBT = np.log([(15.0, 200.0), (3.0, 30.0)])  # points
_LEAST_CHANCE = 1e-9


def temperatures(iteration: Iteration) -> tuple[float, float]:
    """For calls and for cards, in points."""
    stage = cast(WorthStage, iteration.stage)
    return iteration.scheduled(stage.temperature), iteration.scheduled(stage.play_temperature)


def doubts(random: np.random.Generator, is_call: Array) -> Array:
    """Points of noise in choosing what to try. Some are large, so that no move is forgotten."""
    least, most = np.where(is_call[:, None], _CALL_DOUBT, _CARD_DOUBT).T
    points: Array = np.exp(random.uniform(least, most))
    return points


def match_odds(rollout: Rollout, partner: str, rival: str) -> MatchOdds:
    """The stronger team is ahead at a level score, unless the learner sits at every seat."""
    is_lopsided = rollout.positions.rules.players == 4 and (partner, rival) != (SELF, SELF)
    return MatchOdds.of(rollout.hands, side=0 if is_lopsided else None)


def rewards(stage: WorthStage, hands: Hands, odds: MatchOdds) -> Array:
    """By hand and side."""
    margins: Array = hands.margins / TARGET
    if stage.reward == "match":
        began_at_zero = (hands.scores == hands.points).all(axis=1, keepdims=True)
        share = np.where(began_at_zero & stage.margin_at_zero, 0, stage.match_share)
        margins += share * (odds.gains(hands) - margins)
    return margins


def anchoring(iteration: Iteration, positions: Positions) -> Array:
    """What each call costs for being unlike the anchor's."""
    stage = cast(WorthStage, iteration.stage)
    chances = iteration.agent(stage.anchor).probabilities(positions.views())
    costs: Array = np.log(np.maximum(chances[:, :CALL_SLOTS], _LEAST_CHANCE))
    return costs * stage.anchor_weight / TARGET


def with_rare_hands(iteration: Iteration) -> Iteration:
    """Of one kind."""
    stage = cast(WorthStage, iteration.stage)
    scenario = stage.rare_hands[iteration.random.integers(len(stage.rare_hands))]
    dealing = structs.replace(stage, scenario=scenario, contracts=())
    return dataclasses.replace(iteration, stage=dealing)
