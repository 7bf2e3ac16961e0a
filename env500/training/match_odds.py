"""The chance of winning the match from any score, worked out from how single hands go."""

import numpy as np

from env500.engine.jit import batch_kernel, inline
from env500.engine.native import Array
from env500.engine.scoring import TARGET, TRICK_VALUE, winning_side
from env500.engine.seats import NOBODY, team_of
from env500.engine.state import RuleSet

_REACH = TARGET // TRICK_VALUE - 1  # scores run from -490 to 490
SIZE = 2 * _REACH + 1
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
def _sweep(hands: Array, results: Array, shares: Array, odds: Array) -> None:
    rules = hands[0].rules
    for row, column in np.ndindex(SIZE, SIZE):
        ours, theirs = (row - _REACH) * TRICK_VALUE, (column - _REACH) * TRICK_VALUE
        total = 0.0
        for kind in range(len(results)):  # either team is as likely to be the bidder
            points, conceded = results[kind, 0], results[kind, 1]
            as_bidders = _after(rules, odds, ours + points, theirs + conceded, points > 0)
            as_defenders = -_after(rules, odds, theirs + points, ours + conceded, points > 0)
            total += shares[kind] * (as_bidders + as_defenders) / 2
        odds[row, column] = total


def _results(hands: Array) -> Array:
    """The bidders' and defenders' points in each hand."""
    rows, bidders = np.arange(len(hands)), hands["bidder"] % 2
    return np.column_stack([hands["points"][rows, bidders], hands["points"][rows, 1 - bidders]])


def match_odds(hands: Array) -> Array:
    """By our score and theirs: the chance of winning less that of losing, if hands go as these."""
    results, counts = np.unique(_results(hands).astype(np.int64), axis=0, return_counts=True)
    odds = np.zeros((SIZE, SIZE))
    for _ in range(_SWEEPS):
        _sweep(hands, results, counts / counts.sum(), odds)
    antisymmetric: Array = (odds - odds.T) / 2
    return antisymmetric


@batch_kernel
def odds_gained(hands: Array, odds: Array, gains: Array) -> None:
    """How far each finished hand moved team 0's odds."""
    for row in range(len(hands)):
        hand = hands[row]
        before = _look_up(odds, hand.scores[0] - hand.points[0], hand.scores[1] - hand.points[1])
        if hand.match_winner == NOBODY:
            gains[row] = _look_up(odds, hand.scores[0], hand.scores[1]) - before
        else:
            gains[row] = 1 - 2 * team_of(hand.match_winner) - before


def likely_scores(size: int, random: np.random.Generator) -> Array:
    """Starting scores: two in five are 0-0, and the rest spread as in mid-match."""
    scores = random.triangular(-_REACH, _REACH / 3, 1.4 * _REACH, (size, 2))
    scores = np.where(scores > _REACH, 2 * _REACH - scores, scores).round().astype(np.int64)
    started: Array = TRICK_VALUE * scores * (random.random((size, 1)) > 0.4)
    return started
