"""The chance of winning a match from any score, worked out from how single hands go.

A table of odds is a win less a loss, by our score and theirs in tens from -490 to 490.
"""

import functools
from typing import Self

import numpy as np

from env500.agents.players.rules.player import rules_player
from env500.agents.seating import Seating, finish
from env500.engine.cards import HAND_SIZE
from env500.engine.deal import TABLE_STREAM, start_numbered
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.scoring import TARGET, TRICK_VALUE, winning_side
from env500.engine.seats import NOBODY, TEAMS
from env500.engine.state import STATE
from env500.game.hands import Hands
from env500.game.rules import Rules, RulesLike, as_rules, rules_text
from env500.support.checks import integer, seed_or_random, shown

REACH = TARGET // TRICK_VALUE - 1
SIZE = 2 * REACH + 1
_SWEEPS = 24  # hands that a match is followed for
_LEAP = 60  # tens: further than one hand can move a score
_SUREST = 0.999
_USUAL_HANDS = 8192


@batch_kernel
def _decide(rule_sets: Array, winners: Array) -> None:
    """By whether the contract was made, and the bidders' and defenders' new scores."""
    for made, row, column in np.ndindex(winners.shape):
        bidders = (row - REACH - _LEAP) * TRICK_VALUE
        defenders = (column - REACH) * TRICK_VALUE
        winners[made, row, column] = winning_side(rule_sets[0], bidders, defenders, made == 1)


@batch_kernel
def _average(after: Array, results: Array, shares: Array, before: Array) -> None:
    """Add the bidders' odds after each result, times its share, to their odds at each score."""
    for kind in range(len(results)):
        points, conceded, share = results[kind, 0], results[kind, 1], shares[kind]
        for row in range(SIZE):
            source, target = after[int(points > 0), row + _LEAP + points][conceded:], before[row]
            for column in range(SIZE):
                target[column] += share * source[column]


def odds_from(points: Array, bidders: Array, rules: Rules, side: int | None = None) -> Array:
    """The table if every hand went as one of these did: for one of two teams, or for any side."""
    rows, sides = np.arange(len(points)), points.shape[1]
    from_bidder = points[rows[:, None], (bidders[:, None] + np.arange(sides)) % sides]
    pairs = np.vstack([from_bidder[:, [0, defender]] for defender in range(1, sides)])
    tens = (pairs.astype(np.int64) // TRICK_VALUE).clip((-_LEAP, 0), (_LEAP, HAND_SIZE))
    results, kinds = np.unique(tens, axis=0, return_inverse=True)
    ours = np.full(len(pairs), 0.5) if side is None else bidders % sides == side
    shares = [np.bincount(kinds, by, len(results)) / max(1, len(pairs)) for by in (ours, 1 - ours)]

    winners = np.empty((2, SIZE + 2 * _LEAP, SIZE + HAND_SIZE))
    _decide(rules.packed().reshape(1), winners)
    odds = np.zeros((SIZE, SIZE))
    for _ in range(_SWEEPS):
        as_bidders, as_defenders = found = np.zeros((2, SIZE, SIZE))
        for table, own_shares, before in zip((odds, -odds.T), shares, found, strict=True):
            undecided = np.pad(table, ((_LEAP, _LEAP), (0, HAND_SIZE)), "edge")
            _average(np.where(winners, winners, undecided), results, own_shares * 1.0, before)
        odds = as_bidders - as_defenders.T
    return odds


@functools.cache
def usual_odds(rules: Rules) -> Array:
    """The table if every hand went as one between `rules` does from a level score."""
    hands = np.zeros(_USUAL_HANDS, STATE)
    hands["rules"] = rules.packed()
    start_numbered(hands, 0, TABLE_STREAM, np.arange(len(hands)))
    finish(hands, Seating.of(rules_player(), rules))
    return odds_from(hands["points"][:, : rules.sides], hands["bidder"], rules)


def chances(odds: Array, scores: Array, winners: Array | None = None) -> Array:
    """Each side's chance of winning, for rows of scores whose match may have a winner already."""
    places = np.clip(scores // TRICK_VALUE, -REACH, REACH) + REACH
    sides = scores.shape[1]
    if sides == TEAMS:
        lead = odds[places[:, 0], places[:, 1]]
        shares: Array = (1 + np.column_stack([lead, -lead])) / 2
    else:
        pairs = odds[places[:, :, None], places[:, None, :]].clip(-_SUREST, _SUREST)
        shares = 1 / ((1 - pairs) / (1 + pairs)).sum(axis=2)  # Luce's rule of choice
        shares /= shares.sum(axis=1, keepdims=True)
    if winners is None:
        return shares
    return np.where(winners[:, None] == NOBODY, shares, winners[:, None] == np.arange(sides))


class MatchOdds:
    """What the `"win"` reward is expected to be, from any score.

    Paying a hand the change in these odds teaches a learner to play for the match. Among three
    players they are an estimate, made from each pair's race as if the third were not there.

    Args:
        table: the odds by our score and theirs, in tens from -490 to 490. By default all are 0.
        rules: those that the table is for, if it is to refuse hands played under any others.
    """

    rules: Rules | None = None

    def __init__(self, table: Array | None = None, rules: RulesLike | None = None) -> None:
        self.rules = None if rules is None else as_rules(rules)
        try:
            self.table = np.zeros((SIZE, SIZE)) if table is None else np.array(table, float)
        except (OverflowError, TypeError, ValueError):
            raise TypeError(f"table must be an array of numbers, not {shown(table)}") from None
        if self.table.shape != (SIZE, SIZE):
            raise ValueError(f"table must have shape ({SIZE}, {SIZE}), not {self.table.shape}")

    @classmethod
    def of(cls, hands: Hands, rules: RulesLike | None = None, side: int | None = None) -> Self:
        """The odds if every hand of a match went as one of these did, for any side.

        Args:
            hands: such as `rollout.hands`.
            rules: needed only for hands that do not carry their own.
            side: 0 to give team 0 its own results and the opponents theirs, so that the stronger
                team is ahead at a level score. It needs two sides.
        """
        played_under = _rules_of(hands, None if rules is None else as_rules(rules))
        if played_under is None:
            raise ValueError("these hands do not say what rules they were played under: give rules")
        if side is not None:
            integer("side", side, 0, 0)
            if played_under.sides != TEAMS:
                raise ValueError("side is for two teams, but these hands had three players")
        return cls(odds_from(hands.points, hands.bidder, played_under, side), played_under)

    def gains(self, hands: Hands) -> Array:
        """How far each hand moved each side's odds, shape (n, sides).

        Args:
            hands: such as `rollout.hands`.
        """
        _rules_of(hands, self.rules)
        sides = hands.points.shape[1]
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


def _rules_of(hands: object, expected: Rules | None) -> Rules | None:
    """The hands' own rules, or else the expected ones. Hands that contradict those are refused."""
    if not isinstance(hands, Hands):
        raise TypeError(f"hands must be Hands, as a rollout has, not {shown(hands)}")
    if expected is None:
        return hands.rules
    if hands.rules is not None and hands.rules != expected:
        played = f"under {rules_text(hands.rules)!r}"
    elif hands.points.shape[1] != expected.sides:
        played = f"by {hands.points.shape[1]} sides"
    else:
        return expected
    raise ValueError(
        f"these hands were played {played}, so they do not fit odds for "
        f"{rules_text(expected)!r}: use MatchOdds.of(hands), which takes their own rules"
    )
