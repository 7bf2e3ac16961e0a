"""Choosing moves with two networks on `"neural-1"`: one for the auction, one for the cards."""

import functools
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from env500 import encodings
from env500.agents.base import Agent, turns_of, warn_of_unmet_rules
from env500.agents.players.neural.shapes import Layers, Shape, forward
from env500.engine.actions import ACTION_COUNT
from env500.engine.jit import batch_kernel
from env500.engine.moves import legal_set
from env500.engine.native import Array, count, first_bit
from env500.engine.rule_set import RULE_SET
from env500.engine.state import BID
from env500.game.rules import Rules, rules_of
from env500.game.view import Views, take, views_of
from env500.legacy.neural_1 import encoding as _  # noqa: F401

NO_CHOICE = -1
_ENCODING = encodings.get("neural-1")
_SHAPES = Shape.of_both(_ENCODING)
_FORCED, _BIDDING, _CARDS = range(3)
_ROWS_AT_ONCE = 1024  # stays within the processor's cache
_RULE_BYTES = np.dtype((np.void, RULE_SET.itemsize))


class Encoded(NamedTuple):
    """Decisions of one skill."""

    inputs: Array
    terms: Array
    """(n, choices, terms): the outputs that add up to each choice's score."""
    actions: Array
    """(n, choices): each choice's action, or NO_CHOICE."""


def encode(skill: str, views: Array) -> Encoded:
    shape, encoded = _SHAPES[skill], views_of(views).encode(_ENCODING)
    observation, actions = encoded.observation, encoded.actions[:, shape.slots]
    terms = np.ascontiguousarray(shape.terms(observation))
    return Encoded(observation[:, shape.inputs], terms, np.ascontiguousarray(actions))


@batch_kernel
def _sort_turns(views: Array, kinds: Array, actions: Array) -> None:
    for row in range(len(views)):
        first, legal = legal_set(views[row])
        actions[row] = first + first_bit(legal)
        kinds[row] = (
            _FORCED if count(legal) == 1 else _BIDDING if views[row].phase == BID else _CARDS
        )


def decisions(views: Array, actions: Array) -> Iterator[tuple[str, Array, Encoded]]:
    """Fill in the forced moves, and yield the rest by skill, as (skill, rows, encoding)."""
    kinds = np.empty(len(views), np.int8)
    _sort_turns(views, kinds, actions)
    for skill, kind in zip(_SHAPES, (_BIDDING, _CARDS), strict=True):
        if len(rows := np.flatnonzero(kinds == kind)):
            yield (
                skill,
                rows,
                encode(skill, views if len(rows) == len(views) else take(views, rows)),
            )


@batch_kernel
def add_terms(outputs: Array, terms: Array, actions: Array, scores: Array) -> None:
    for row in range(len(outputs)):
        for choice in range(terms.shape[1]):
            total = 0.0
            for term in range(terms.shape[2]):
                total += outputs[row, terms[row, choice, term]]
            scores[row, choice] = -np.inf if actions[row, choice] == NO_CHOICE else total


@functools.cache
def _rules_from(packed: bytes) -> Rules:
    return rules_of(np.frombuffer(packed, RULE_SET)[0])


class NeuralAgent(Agent):
    """Makes the move that its network scores highest."""

    built_in = True
    deals_per_task = 512
    _shipped_as: str | None = None
    _rules_met = frozenset({Rules()})  # the shipped networks', and those already warned of

    def __init__(self, name: str, networks: dict[str, Layers]) -> None:
        self.name, self._networks = name, networks

    def _shipped(self) -> Self:
        self._shipped_as = self.name
        return self

    def check_players(self, players: int) -> None:
        _ENCODING.check_players(players, self.name)

    def warnings_for(self, rules: Rules) -> list[str]:
        if self._shipped_as is None or rules in self._rules_met:
            return []
        self._rules_met |= {rules}
        options = ", ".join(f"{name}={value}" for name, value in rules.changes().items())
        return [
            f"{self._shipped_as} was trained under the default rules and never met {options}: "
            "it will play legally, but may play badly"
        ]

    def _turns_of(self, views: Views) -> Array:
        packed = turns_of(views)
        _ENCODING._require_table(packed, self.name)
        if self._shipped_as is not None:
            for rules in set(packed["rules"].view(_RULE_BYTES).tolist()):
                warn_of_unmet_rules([self], _rules_from(rules))
        return packed

    def act(self, views: Views) -> Array:
        actions = np.empty(len(self._turns_of(views)), np.int64)
        for skill, rows, encoded in decisions(views.states, actions):
            chosen = self._scores(skill, encoded).argmax(axis=1)
            actions[rows] = encoded.actions[np.arange(len(rows)), chosen]
        return actions

    def probabilities(self, views: Views) -> Array:
        forced = np.empty(len(self._turns_of(views)), np.int64)
        chances = np.zeros((len(forced), ACTION_COUNT))
        for skill, rows, encoded in decisions(views.states, forced):
            scores = self._scores(skill, encoded)
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            row, choice = np.nonzero(encoded.actions != NO_CHOICE)
            chances[rows[row], encoded.actions[row, choice]] = odds[row, choice] / odds.sum(1)[row]
        unasked = np.flatnonzero(~chances.any(axis=1))
        chances[unasked, forced[unasked]] = 1
        return chances

    def _scores(self, skill: str, encoded: Encoded) -> Array:
        """Each choice's logit, or minus infinity where there is none."""
        scores = np.empty(encoded.actions.shape, np.float32)
        for start in range(0, len(scores), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            outputs = forward(self._networks[skill], encoded.inputs[part])
            add_terms(outputs, encoded.terms[part], encoded.actions[part], scores[part])
        return scores
