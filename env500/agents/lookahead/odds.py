"""The chance of winning a match from any score, worked out from how single hands go.

A table of odds is a win less a loss, by our score and theirs in tens from -490 to 490.
"""

import functools

import numpy as np

from env500.agents.players.club.player import club_player
from env500.agents.playouts import finish_hands
from env500.engine.cards import HAND_SIZE
from env500.engine.deal import TABLE_STREAM, start_numbered
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.scoring import TARGET, TRICK_VALUE, winning_side
from env500.engine.seats import NOBODY, TEAMS
from env500.engine.state import STATE
from env500.game.rules import Rules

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
    _decide(rules._pack().reshape(1), winners)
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
