"""The chance of winning the match from any score, worked out from how single hands go."""

from typing import Self

import numpy as np

from env500.engine.jit import batch_kernel, inline
from env500.engine.native import Array
from env500.engine.rule_set import RuleSet
from env500.engine.scoring import TARGET, TRICK_VALUE, winning_side
from env500.engine.seats import NOBODY, TEAMS
from env500.envs.ended import Hands
from env500.game.checks import integer, seed_or_random, shown
from env500.game.rules import RulesLike, as_rules

_REACH = TARGET // TRICK_VALUE - 1  # scores run from -490 to 490
_SIZE = 2 * _REACH + 1
_SWEEPS = 12
_SUREST = 0.999


@inline
def _after(rules: RuleSet, odds: Array, bidders: int, defenders: int, made: bool) -> float:
    decided = winning_side(rules, bidders, defenders, made)
    return float(decided) if decided else _look_up(odds, bidders, defenders)


@inline
def _look_up(odds: Array, ours: int, theirs: int) -> float:
    row = max(-_REACH, min(ours // TRICK_VALUE, _REACH)) + _REACH
    return float(odds[row, max(-_REACH, min(theirs // TRICK_VALUE, _REACH)) + _REACH])


@batch_kernel
def _sweep(rule_sets: Array, results: Array, shares: Array, odds: Array) -> None:
    rules = rule_sets[0]
    for row, column in np.ndindex(_SIZE, _SIZE):
        ours, theirs = (row - _REACH) * TRICK_VALUE, (column - _REACH) * TRICK_VALUE
        total = 0.0
        for kind in range(len(results)):  # either team is as likely to be the bidder
            points, conceded = results[kind, 0], results[kind, 1]
            as_bidders = _after(rules, odds, ours + points, theirs + conceded, points > 0)
            as_defenders = -_after(rules, odds, theirs + points, ours + conceded, points > 0)
            total += shares[kind] * (as_bidders + as_defenders) / 2
        odds[row, column] = total


class MatchOdds:
    """What the `"win"` reward is expected to be, from any score.

    Paying a hand the change in these odds teaches a learner to play for the match. Among three
    players they are an estimate, made from each pair's race as if the third were not there.

    Args:
        table: the odds by our score and theirs, in tens from -490 to 490. By default all are 0.
    """

    def __init__(self, table: Array | None = None) -> None:
        try:
            self.table = np.zeros((_SIZE, _SIZE)) if table is None else np.array(table, float)
        except (OverflowError, TypeError, ValueError):
            raise TypeError(f"table must be an array of numbers, not {shown(table)}") from None
        if self.table.shape != (_SIZE, _SIZE):
            raise ValueError(f"table must have shape ({_SIZE}, {_SIZE}), not {self.table.shape}")

    @classmethod
    def of(cls, hands: Hands, rules: RulesLike = "australian") -> Self:
        """The odds if every hand of a match went as one of these did, for any side.

        Args:
            hands: such as `rollout.hands`.
            rules: say how a match ends.
        """
        rows, sides = np.arange(len(_checked(hands))), hands.points.shape[1]
        by_turn = (hands.bidder[:, None] + np.arange(sides)) % sides
        from_bidder = hands.points[rows[:, None], by_turn]
        points = np.vstack([from_bidder[:, [0, defender]] for defender in range(1, sides)])
        results, counts = np.unique(points, axis=0, return_counts=True)
        odds, rule_sets = np.zeros((_SIZE, _SIZE)), as_rules(rules)._pack().reshape(1)
        for _ in range(_SWEEPS):
            _sweep(rule_sets, results, counts / max(1, len(points)), odds)
        return cls((odds - odds.T) / 2)

    def gains(self, hands: Hands) -> Array:
        """How far each hand moved each side's odds, shape (n, sides).

        Args:
            hands: such as `rollout.hands`.
        """
        sides = _checked(hands).points.shape[1]
        winner = hands.winner[:, None]
        decided = np.where(winner == np.arange(sides), 1, -1 / (sides - 1))
        after = np.where(winner == NOBODY, self._at(hands.scores), decided)
        gains: Array = (after - self._at(hands.scores - hands.points)).astype(np.float32)
        return gains

    def _at(self, scores: Array) -> Array:
        """Each side's odds."""
        places = np.clip(scores // TRICK_VALUE, -_REACH, _REACH) + _REACH
        if scores.shape[1] == TEAMS:
            odds = self.table[places[:, 0], places[:, 1]]
            return np.column_stack([odds, -odds])
        pairs = self.table[places[:, :, None], places[:, None, :]].clip(-_SUREST, _SUREST)
        chances = 1 / ((1 - pairs) / (1 + pairs)).sum(axis=2)  # Luce's rule of choice
        among_three: Array = 1.5 * chances / chances.sum(axis=1, keepdims=True) - 0.5
        return among_three

    @staticmethod
    def likely_scores(
        size: int, seed: int | np.random.Generator | None = None, rules: RulesLike = "australian"
    ) -> Array:
        """Scores to start hands from: two in five are level at 0, and the rest as in mid-match.

        Args:
            size: how many rows of them.
            seed: a number or a generator that decides them.
            rules: say how many sides keep a score.
        """
        size = integer("size", size, 0, 10**7)
        if not isinstance(seed, np.random.Generator):
            seed = np.random.default_rng(seed_or_random(seed) % 2**64)
        tens = seed.triangular(-_REACH, _REACH / 3, 1.4 * _REACH, (size, as_rules(rules).sides))
        tens = np.where(tens > _REACH, 2 * _REACH - tens, tens).round().astype(np.int64)
        scores: Array = TRICK_VALUE * tens * (seed.random((size, 1)) > 0.4)
        return scores


def _checked(hands: object) -> Hands:
    if not isinstance(hands, Hands):
        raise TypeError(f"hands must be Hands, as a rollout has, not {shown(hands)}")
    return hands
