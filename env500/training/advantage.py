"""Advantage learning: label each move that was made by a critic that sees all hands."""

import dataclasses
from typing import cast

import numpy as np
import torch
from msgspec import structs

from env500 import MatchOdds, Rollout
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD
from env500.encodings import CALL_SLOTS
from env500.engine.native import Array
from env500.training import worth
from env500.training.critics import judge
from env500.training.iteration import Iteration, seats_for
from env500.training.methods import Loss, Method, stake_weights
from env500.training.networks import Batch, Columns
from env500.training.settings import AdvantageStage

_WHOLE_RETURNS = 3  # iterations at the start of a stage, when the critic may know nothing
_EXPLORED_WEIGHT = 0.3
_NONE = -1  # in place of a following decision


class Advantage(Method):
    """Bring the logit of each move that was made to what that move gained on the policy's average.

    Its labels are noisier than those of `Improve`, but they need no playouts. So nearly all of its
    work is in the networks, and a GPU can do it.
    """

    hands_per_thread = 16_384

    def collect(self, iteration: Iteration) -> list[Columns]:
        stage, random = cast(AdvantageStage, iteration.stage), iteration.random
        # One line-up at a time, and rare hands only now and then: small batches are slow.
        partner, rival = iteration.lineups()[0]
        rare_share = stage.rare_share**0.5 if stage.rare_hands else 0.0
        rare = int(stage.hands * rare_share) if random.random() < rare_share else 0
        learn = "play" if random.random() < stage.bidder_share else stage.learn
        dealing = dataclasses.replace(iteration, stage=structs.replace(stage, learn=learn))
        rollout, explored = _play(dealing, stage.hands - rare, partner, rival)
        odds = worth.match_odds(rollout, partner, rival)
        parts = [_labelled(iteration, rollout, explored, odds)]
        if rare:
            rollout, explored = _play(worth.with_rare_hands(iteration), rare, partner, rival)
            parts.append(_labelled(iteration, rollout, explored, odds))
            parts[-1]["weight"] *= rollout.seat == worth.RARE_SEAT
        return parts

    def loss(self, batch: Batch, iteration: Iteration) -> Loss:
        call_temperature, card_temperature = worth.temperatures(iteration)
        temperature = call_temperature if batch["bidding"] else card_temperature
        logits = batch["logits"]
        policy = (logits.detach() * (worth.LOGIT / temperature)).softmax(1)
        gain = logits.gather(1, batch["action"][:, None])[:, 0] - (policy * logits).sum(1)
        errors = gain / LOGITS_PER_REWARD - batch["advantage"]
        label_loss = (batch["weight"] * errors**2).mean() * LOGITS_PER_REWARD
        # The critic values the policy, and not its experiments.
        value_loss = (~batch["explored"] * (batch["values"] - batch["returns"]) ** 2).mean()
        figures = {"value_loss": value_loss, "entropy": torch.special.entr(policy).sum(1).mean()}
        return label_loss + value_loss, figures


def _play(iteration: Iteration, hands: int, partner: str, rival: str) -> tuple[Rollout, Array]:
    """The hands, and which calls were drawn at a far higher temperature than the stage's.

    Cards are not: their large errors would drown out the small ones that matter.
    """
    share = iteration.scheduled(cast(AdvantageStage, iteration.stage).explore_share)
    explored = [np.zeros(0, bool)]

    def exploring(observation: Array, action_mask: Array) -> Array:
        logits, _ = iteration.policy(observation, action_mask)
        is_call = action_mask[:, :CALL_SLOTS].any(axis=1)
        explored.append(is_call & (iteration.random.random(len(logits)) < share))
        points = np.where(is_call, *worth.temperatures(iteration))
        points[explored[-1]] = worth.doubts(iteration.random, is_call[explored[-1]])
        logits *= (worth.LOGIT / points).astype(np.float32)[:, None]
        return logits

    rollout = iteration.collector(hands, **seats_for(iteration, [(partner, rival)])).collect(
        exploring
    )
    return rollout, np.concatenate(explored)


def _labelled(iteration: Iteration, rollout: Rollout, explored: Array, odds: MatchOdds) -> Columns:
    stage = cast(AdvantageStage, iteration.stage)
    hidden, values = judge(iteration.critics, rollout, iteration.encoding, stage.skills)
    by_side = worth.rewards(stage, rollout.hands, odds)
    results = by_side[rollout.hand, rollout.seat % by_side.shape[1]]
    trace = 1.0 if iteration.number < _WHOLE_RETURNS else stage.gae_lambda
    gains = gains_by_turn(rollout, values, results, explored, trace)

    columns = {name: getattr(rollout, name) for name in ("observation", "action_mask", "action")}
    columns |= {"hidden": hidden, "explored": explored, "returns": gains + values}
    if stage.anchor:
        calls = np.flatnonzero(rollout.bidding)
        costs = worth.anchoring(iteration, rollout.positions[calls])
        gains[calls] += costs[np.arange(len(calls)), rollout.action[calls]]
    weights = stake_weights(rollout.positions) if stage.even_stakes else np.ones(len(rollout))
    weights[explored] *= _EXPLORED_WEIGHT
    return columns | {"advantage": gains, "weight": weights.astype(np.float32)}


def gains_by_turn(
    rollout: Rollout, values: Array, results: Array, explored: Array, gae_lambda: float
) -> Array:
    """Generalised advantage estimates that stop short of any later experiment.

    They run along every seat's turns, since what one side gains the other loses. Among three
    players that is not so, and they run along each seat's own.
    """
    following, signs = rollout.following, np.ones(len(rollout), np.float32)
    if rollout.positions.rules.sides == 2:
        order = np.argsort(rollout.game, kind="stable")
        goes_on = np.diff(rollout.game[order]) == 0
        following = np.full(len(rollout), _NONE)
        following[order[:-1][goes_on]] = order[1:][goes_on]
        signs[rollout.seat % 2 == 1] = -1
    values, is_last = signs * values, following == _NONE
    is_cut = ~is_last & explored[following]
    paid = is_last * signs * results + is_cut * values[following]
    linked = dataclasses.replace(rollout, following=np.where(is_cut, _NONE, following))
    gains: Array = signs * linked.estimate(values, paid, gae_lambda=gae_lambda)[0]
    return gains
