"""The chance of winning the match from any score, worked out from how single hands go."""

from typing import Self

import numpy as np

from env500.agents.lookahead.odds import REACH, SIZE, chances, odds_from
from env500.engine.native import Array
from env500.engine.scoring import TRICK_VALUE
from env500.engine.seats import TEAMS
from env500.envs.ended import Hands
from env500.game.checks import integer, seed_or_random, shown
from env500.game.rules import RulesLike, as_rules


class MatchOdds:
    """What the `"win"` reward is expected to be, from any score.

    Paying a hand the change in these odds teaches a learner to play for the match. Among three
    players they are an estimate, made from each pair's race as if the third were not there.

    Args:
        table: the odds by our score and theirs, in tens from -490 to 490. By default all are 0.
    """

    def __init__(self, table: Array | None = None) -> None:
        try:
            self.table = np.zeros((SIZE, SIZE)) if table is None else np.array(table, float)
        except (OverflowError, TypeError, ValueError):
            raise TypeError(f"table must be an array of numbers, not {shown(table)}") from None
        if self.table.shape != (SIZE, SIZE):
            raise ValueError(f"table must have shape ({SIZE}, {SIZE}), not {self.table.shape}")

    @classmethod
    def of(cls, hands: Hands, rules: RulesLike = "australian", side: int | None = None) -> Self:
        """The odds if every hand of a match went as one of these did, for any side.

        Args:
            hands: such as `rollout.hands`.
            rules: say how a match ends.
            side: 0 to give team 0 its own results and the opponents theirs, so that the stronger
                team is ahead at a level score. It needs four players.
        """
        if side is not None:
            integer("side", side, 0, 0)
            if _checked(hands).points.shape[1] != TEAMS:
                raise ValueError("side is for two teams, but these hands had three players")
        return cls(odds_from(_checked(hands).points, hands.bidder, as_rules(rules), side))

    def gains(self, hands: Hands) -> Array:
        """How far each hand moved each side's odds, shape (n, sides).

        Args:
            hands: such as `rollout.hands`.
        """
        sides = _checked(hands).points.shape[1]
        before = chances(self.table, hands.scores - hands.points)
        after = chances(self.table, hands.scores, hands.winner)
        gains: Array = ((after - before) * sides / (sides - 1)).astype(np.float32)
        return gains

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
        tens = seed.triangular(-REACH, REACH / 3, 1.4 * REACH, (size, as_rules(rules).sides))
        tens = np.where(tens > REACH, 2 * REACH - tens, tens).round().astype(np.int64)
        scores: Array = TRICK_VALUE * tens * (seed.random((size, 1)) > 0.4)
        return scores


def _checked(hands: object) -> Hands:
    if not isinstance(hands, Hands):
        raise TypeError(f"hands must be Hands, as a rollout has, not {shown(hands)}")
    return hands
