"""The chance of winning the match from any score, worked out from how single hands go."""

from typing import Self

import numpy as np

from env500.engine.jit import batch_kernel, inline
from env500.engine.native import Array
from env500.engine.scoring import TARGET, TRICK_VALUE, winning_side
from env500.engine.seats import NOBODY, TEAMS
from env500.engine.state import RuleSet
from env500.envs.ended import Hands
from env500.game.checks import integer, seed_or_random, shown
from env500.game.rules import RulesLike, as_rules

_REACH = TARGET // TRICK_VALUE - 1  # scores run from -490 to 490
_SIZE = 2 * _REACH + 1
_SWEEPS = 12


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
    """The chance of winning the match less that of losing it, from any score.

    Paying a hand the change in these odds teaches a learner to play for the match.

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
        """The odds if every hand of a match went as one of these did, for either team.

        Args:
            hands: such as `rollout.hands`.
            rules: say how a match ends.
        """
        rows, bidders = np.arange(len(_checked(hands))), hands.bidder % TEAMS
        points = np.column_stack([hands.points[rows, bidders], hands.points[rows, 1 - bidders]])
        results, counts = np.unique(points, axis=0, return_counts=True)
        odds, rule_sets = np.zeros((_SIZE, _SIZE)), as_rules(rules)._pack().reshape(1)
        for _ in range(_SWEEPS):
            _sweep(rule_sets, results, counts / max(1, len(rows)), odds)
        return cls((odds - odds.T) / 2)

    def gains(self, hands: Hands) -> Array:
        """How far each hand moved each team's odds, shape (n, 2).

        Args:
            hands: such as `rollout.hands`.
        """
        decided = 1 - 2 * _checked(hands).winner
        after = np.where(hands.winner == NOBODY, self._at(hands.scores), decided)
        gain = after - self._at(hands.scores - hands.points)
        return np.column_stack([gain, -gain]).astype(np.float32)

    def _at(self, scores: Array) -> Array:
        ours, theirs = (np.clip(scores // TRICK_VALUE, -_REACH, _REACH) + _REACH).T
        odds: Array = self.table[ours, theirs]
        return odds

    @staticmethod
    def likely_scores(size: int, seed: int | np.random.Generator | None = None) -> Array:
        """Scores to start hands from: two in five are 0-0, and the rest spread as in mid-match.

        Args:
            size: how many pairs.
            seed: a number or a generator that decides them.
        """
        size = integer("size", size, 0, 10**7)
        if not isinstance(seed, np.random.Generator):
            seed = np.random.default_rng(seed_or_random(seed) % 2**64)
        tens = seed.triangular(-_REACH, _REACH / 3, 1.4 * _REACH, (size, TEAMS))
        tens = np.where(tens > _REACH, 2 * _REACH - tens, tens).round().astype(np.int64)
        scores: Array = TRICK_VALUE * tens * (seed.random((size, 1)) > 0.4)
        return scores


def _checked(hands: object) -> Hands:
    if not isinstance(hands, Hands):
        raise TypeError(f"hands must be Hands, as a rollout has, not {shown(hands)}")
    return hands
