"""The chance of winning a match from any score, worked out from how single hands go.

A table of odds is a win less a loss, by our score and theirs in tens from -490 to 490.
"""

import functools

import numpy as np

from env500.agents.players.club.player import club_player
from env500.agents.playouts import finish_hands
from env500.engine.deal import TABLE_STREAM, start_numbered
from env500.engine.jit import batch_kernel, inline
from env500.engine.native import Array
from env500.engine.rule_set import RuleSet
from env500.engine.scoring import TARGET, TRICK_VALUE, winning_side
from env500.engine.seats import NOBODY, TEAMS
from env500.engine.state import STATE
from env500.game.rules import Rules

REACH = TARGET // TRICK_VALUE - 1
SIZE = 2 * REACH + 1
_SWEEPS = 12
_SUREST = 0.999
_USUAL_HANDS = 8192


@inline
def _after(rules: RuleSet, odds: Array, bidders: int, defenders: int, made: bool) -> float:
    decided = winning_side(rules, bidders, defenders, made)
    return float(decided) if decided else _look_up(odds, bidders, defenders)


@inline
def _look_up(odds: Array, ours: int, theirs: int) -> float:
    row = max(-REACH, min(ours // TRICK_VALUE, REACH)) + REACH
    return float(odds[row, max(-REACH, min(theirs // TRICK_VALUE, REACH)) + REACH])


@batch_kernel
def _sweep(rule_sets: Array, results: Array, shares: Array, odds: Array) -> None:
    rules = rule_sets[0]
    for row, column in np.ndindex(SIZE, SIZE):
        ours, theirs = (row - REACH) * TRICK_VALUE, (column - REACH) * TRICK_VALUE
        total = 0.0
        for kind in range(len(results)):  # either team is as likely to be the bidder
            points, conceded = results[kind, 0], results[kind, 1]
            as_bidders = _after(rules, odds, ours + points, theirs + conceded, points > 0)
            as_defenders = -_after(rules, odds, theirs + points, ours + conceded, points > 0)
            total += shares[kind] * (as_bidders + as_defenders) / 2
        odds[row, column] = total


def odds_from(points: Array, bidders: Array, rules: Rules) -> Array:
    """The table if every hand went as one of these did, for any side."""
    rows, sides = np.arange(len(points)), points.shape[1]
    from_bidder = points[rows[:, None], (bidders[:, None] + np.arange(sides)) % sides]
    pairs = np.vstack([from_bidder[:, [0, defender]] for defender in range(1, sides)])
    results, counts = np.unique(pairs.astype(np.int64), axis=0, return_counts=True)
    odds, rule_sets = np.zeros((SIZE, SIZE)), rules._pack().reshape(1)
    for _ in range(_SWEEPS):
        _sweep(rule_sets, results, counts / max(1, len(pairs)), odds)
    return (odds - odds.T) / 2


@functools.cache
def usual_odds(rules: Rules) -> Array:
    """The table if every hand went as one between `rules` does from a level score."""
    hands = np.zeros(_USUAL_HANDS, STATE)
    hands["rules"] = rules._pack()
    start_numbered(hands, 0, TABLE_STREAM, np.arange(len(hands)))
    finish_hands(hands, club_player())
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
