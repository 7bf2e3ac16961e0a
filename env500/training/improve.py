"""Policy iteration: try a few moves in each position, and let the players finish the true deal."""

import dataclasses
import functools
from typing import cast

import numpy as np
import torch
from msgspec import structs

from env500 import Hands, MatchOdds, Positions, Rollout
from env500.agents import Agent, by_seat
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD
from env500.encodings import CALL_SLOTS
from env500.engine.native import Array
from env500.engine.scoring import TARGET
from env500.training.iteration import Iteration, with_cards
from env500.training.methods import TRICK_BONUS, Loss, Method, label_loss, with_even_stakes
from env500.training.networks import Batch, Columns, joined
from env500.training.settings import SELF, ImproveStage

_LOGIT = TARGET / LOGITS_PER_REWARD  # points
_LINEUPS = 3  # in an iteration, or one under each set of rules: more would make the batches small
_CARD_TEMPERATURE = 3.0  # points
_CALL_DOUBT, _CARD_DOUBT = (15.0, 200.0), (3.0, 30.0)  # points of noise in choosing what to try
_CALL_SPREAD = 0.1
_LEAST_CHANCE = 1e-9


class Improve(Method):
    """Score the likeliest calls and cards by what the learner and its rivals would make of them.

    Each round of labels comes from the latest network, so it is not limited by a teacher.
    """

    def collect(self, iteration: Iteration) -> Columns:
        stage = cast(ImproveStage, iteration.stage)
        lineups = iteration.lineups()[: 1 if stage.rule_sets else _LINEUPS]
        rare = int(stage.hands * stage.rare_share) if stage.rare_hands else 0
        parts = []
        for lineup in lineups:
            labeller = _Labeller(iteration, *lineup)
            rollout = labeller.play(iteration, max(1, (stage.hands - rare) // len(lineups)))
            odds = MatchOdds.of(rollout.hands, side=labeller.side)
            parts.append(labeller.label(rollout, np.ones(len(rollout), bool), odds))
        if rare:
            scenario = stage.rare_hands[iteration.random.integers(len(stage.rare_hands))]
            dealing = structs.replace(stage, scenario=scenario, contracts=())
            rollout = labeller.play(dataclasses.replace(iteration, stage=dealing), rare)
            # Any other seat would learn to expect such cards of its neighbour.
            parts.append(labeller.label(rollout, rollout.seat == 0, odds))
        return joined(parts)

    def loss(self, batch: Batch, iteration: Iteration) -> Loss:
        if not batch["bidding"]:
            return label_loss(batch, batch["tried"])
        focus = _LOGIT / (2 * _temperature(iteration))
        return label_loss(batch, batch["tried"], min(1.0, focus), _CALL_SPREAD)


def _temperature(iteration: Iteration) -> float:
    return iteration.scheduled(cast(ImproveStage, iteration.stage).temperature)


class _Labeller:
    """The learner at seat 0, with one partner and one kind of opponent."""

    def __init__(self, iteration: Iteration, partner: str, rival: str) -> None:
        self._iteration, self._partner, self._rival = iteration, partner, rival
        self._stage = cast(ImproveStage, iteration.stage)
        self._agent = functools.cache(self._seated)
        self.side = 0 if iteration.players == 4 and (partner, rival) != (SELF, SELF) else None

    def _seated(self, name: str) -> Agent:
        agent, cards = self._iteration.agent(name), self._iteration.cards
        if cards is None and self._stage.outcome_tables:
            cards = self._iteration.agent("rules")
        return with_cards(agent, cards)

    def play(self, dealing: Iteration, hands: int) -> Rollout:
        names = {"partner": self._partner, "opponents": self._rival}
        seats = {seat: SELF if name == SELF else self._agent(name) for seat, name in names.items()}
        learn = "bidding" if self._stage.learn == "bidding" else "all"
        collector = dealing.collector(hands, learn=learn, fixed=self._agent(SELF), **seats)
        return collector.collect(self._exploring)

    def _exploring(self, observation: Array, action_mask: Array) -> Array:
        iteration = self._iteration
        logits, _ = iteration.policy(observation, action_mask)
        logits[:, :CALL_SLOTS] *= _LOGIT / _temperature(iteration)
        logits[:, CALL_SLOTS:] *= _LOGIT / _CARD_TEMPERATURE
        return logits

    def label(self, rollout: Rollout, wanted: Array, odds: MatchOdds) -> Columns:
        iteration, stage = self._iteration, self._stage
        cards = iteration.random.random(len(rollout)) < stage.play_share
        if stage.ending_tricks:
            cards |= _tricks_left(rollout.positions) <= stage.ending_tricks
        cards &= "cards" in stage.skills
        rows = np.flatnonzero(wanted & np.where(rollout.bidding, "bid" in stage.skills, cards))
        stands_for = rollout.positions[rows].touching()
        distinct = (stands_for == np.arange(stands_for.shape[1])) & (rollout.action_mask[rows] != 0)
        has_choice = distinct.sum(axis=1) > 1
        rows, stands_for, distinct = rows[has_choice], stands_for[has_choice], distinct[has_choice]

        seen = {name: getattr(rollout, name)[rows] for name in ("observation", "action_mask")}
        logits, _ = iteration.policy(*seen.values())
        is_call = rollout.bidding[rows]
        counts = np.where(is_call, stage.candidates, stage.play_candidates or stage.candidates)
        tried = _candidates(iteration.random, counts, logits, distinct, is_call)
        labels = np.zeros(tried.shape, np.float32)
        at, slots = np.nonzero(tried)
        labels[at, slots] = self._rewards(rollout, rows[at], slots, odds)
        if stage.anchor:
            labels[is_call, :CALL_SLOTS] += self._anchoring(rollout.positions[rows[is_call]])
        found = {"labels": labels, "tried": tried}
        seen |= {name: np.take_along_axis(by, stands_for, 1) for name, by in found.items()}
        if stage.even_stakes:
            return with_even_stakes(seen, seen["tried"], rollout.positions[rows])
        return seen

    def _rewards(self, rollout: Rollout, rows: Array, slots: Array, odds: MatchOdds) -> Array:
        iteration, stage = self._iteration, self._stage
        players = by_seat(*map(self._agent, iteration.by_seat(self._partner, self._rival)))
        hands = rollout.positions[rows].finish(slots, players, threads=torch.get_num_threads())
        own = np.arange(len(rows)), rollout.seat[rows] % hands.points.shape[1]
        rewards: Array = hands.margins[own] / TARGET
        if stage.reward == "match":
            began_at_zero = (hands.scores == hands.points).all(axis=1)
            share = np.where(began_at_zero & stage.margin_at_zero, 0, stage.match_share)
            rewards += share * (odds.gains(hands)[own] - rewards)
        rewards += ~rollout.bidding[rows] * _tricks(hands, own[1]) * TRICK_BONUS / TARGET
        return rewards

    def _anchoring(self, positions: Positions) -> Array:
        """What each call costs for being unlike the anchor's."""
        stage = self._stage
        chances = self._iteration.agent(stage.anchor).probabilities(positions.views())
        costs: Array = np.log(np.maximum(chances[:, :CALL_SLOTS], _LEAST_CHANCE))
        return costs * stage.anchor_weight / TARGET


def _candidates(
    random: np.random.Generator, counts: Array, logits: Array, allowed: Array, bidding: Array
) -> Array:
    """The best few by a noisy score. The noise is sometimes large, so that no move is forgotten."""
    least, most = np.log(np.where(bidding[:, None], _CALL_DOUBT, _CARD_DOUBT)).T
    doubt = np.exp(random.uniform(least, most)) / _LOGIT
    scores = np.where(allowed, logits, -np.inf)
    best = scores.argmax(axis=1)
    rows, slots = np.nonzero(allowed)
    scores[rows, slots] += doubt[rows] * random.gumbel(size=len(rows))
    scores[np.arange(len(scores)), best] = np.inf
    last = np.take_along_axis(np.sort(scores), -counts.clip(max=scores.shape[1])[:, None], 1)
    chosen: Array = allowed & (scores >= last)
    return chosen


def _tricks_left(positions: Positions) -> Array:
    tricks: Array = positions.rules.hand_size - positions.states["tricks"].sum(axis=1)
    return tricks


def _tricks(hands: Hands, sides: Array) -> Array:
    """The bidder's tricks outside misère, for its side and against the others."""
    count = hands.points.shape[1]
    signs = np.where(hands.bidder % count == sides, 1, -1 / (count - 1))
    tricks: Array = signs * hands.tricks * (hands.contract < CALL_SLOTS - 2)
    return tricks
