"""Deals that fit the other seats' moves, by sequential Monte Carlo.

Weighting uniform deals by their likelihood leaves one or two that matter. So the likelihood is
brought in by stages. At each, the deals are resampled, and the copies are then drawn apart by
swapping cards, with Metropolis' rule for which swaps to keep.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from env500.engine.cards import CARDS, holds
from env500.engine.chance import draw, fraction
from env500.engine.jit import batch_kernel, kernel
from env500.engine.native import Array, overwrite
from env500.engine.seats import SEATS
from env500.engine.state import empty_states
from env500.game.view import join, take
from env500.search.evidence import EVERY_SEAT, Evidence, Model
from env500.search.sampler import count_ways, new_ways, sample, unseen_cards
from env500.search.swaps import PLACES, count_places, propose, sort_hidden_discards, tally

DEFAULT_SLIP = 0.02
_KEPT_SHARE = 0.5  # of the effective sample size, at each stage
_LEAST_RISE = 0.02  # so there are at most 50 stages
_SMALLEST, _LARGEST = 256, 1024  # populations
_FEWEST_POPULATIONS = 4


class Effort(NamedTuple):
    """Swaps that are tried on each deal."""

    per_stage: int
    at_the_end: int


THOROUGH = Effort(12, 48)


def uniform(view: Array, count: int, key: int) -> Array:
    states = empty_states(count)
    _sample_all(view, new_ways(), key, states)
    return states


def population(
    view: Array, count: int, key: int, model: Model, effort: Effort, slip: float = DEFAULT_SLIP
) -> Array:
    """Equally weighted deals, in no order. They are related, the more so the less the effort."""
    keys = (draw(draw(key, 1), number) for number in itertools.count())
    states = uniform(view, count, key)
    evidence = Evidence(view, states, model, slip)
    if not evidence.moves:
        return states
    sort_hidden_discards(view, states)
    fits, new_fits = np.zeros((2, count, SEATS))
    proposals, changed, rows = empty_states(count), *np.empty((2, count), np.int64)
    evidence.log_likelihoods(states, np.full(count, EVERY_SEAT), fits)
    heat = 0.0
    while heat < 1:
        heat = _resample(fits.sum(axis=1), heat, next(keys), rows)
        states, fits = take(states, rows), fits[rows]
        for _ in range(effort.per_stage if heat < 1 else effort.at_the_end):
            propose(view, states, next(keys), proposals, changed)
            new_fits[:] = 0
            evidence.log_likelihoods(proposals, changed, new_fits)
            _keep_or_not(proposals, changed, new_fits, heat, next(keys), states, fits)
    shuffle = np.random.default_rng(next(keys) % 2**64)
    states = take(states, shuffle.permutation(count))
    states["key"] = shuffle.integers(2**63, size=count)  # copies go on to different deals
    return states


def populations(
    view: Array, count: int, key: int, model: Model, effort: Effort, slip: float = DEFAULT_SLIP
) -> Iterator[Array]:
    """So many deals in all, a few at a time."""
    for start in range(0, count, _LARGEST):
        yield population(view, min(_LARGEST, count - start), key, model, effort, slip)
        key = draw(key, -1)


def populations_in(count: int) -> int:
    return max(_FEWEST_POPULATIONS, -(-count // _LARGEST))


def sample_deals(
    view: Array, count: int, key: int, model: Model, slip: float
) -> tuple[Array, float]:
    """Deals from several populations in turn, and how many independent ones they are worth."""
    groups = populations_in(count)
    share = -(-count // groups)
    parts = [
        population(view, max(share, _SMALLEST), draw(key, group), model, THOROUGH, slip)[:share]
        for group in range(groups)
    ]
    return in_turn(parts)[:count], max(1.0, count / _design_effect(view, parts))


def in_turn(parts: list[Array]) -> Array:
    """The first deal of each population, then the second of each, and so on."""
    rows = np.arange(len(parts) * len(parts[0])).reshape(len(parts), -1)
    return take(join(parts), rows.T.ravel())


def balanced_half(view: Array, states: Array) -> Array:
    """One of each two deals, chosen to keep each card's chances near those of them all."""
    rows = np.empty(len(states) // 2, np.int64)
    _balance(view, states, np.zeros((CARDS, PLACES), np.int64), rows)
    return take(states, rows)


def place_counts(view: Array, states: Array) -> Array:
    """How often each card lies unseen in each seat's hand, and then in the pile."""
    counts = np.zeros((CARDS, PLACES), np.int64)
    count_places(view, states, counts)
    return counts


def _design_effect(view: Array, parts: list[Array]) -> float:
    """How many times more the populations disagree about the cards than independent deals would."""
    size = len(parts[0])
    chances = np.array([place_counts(view, part) for part in parts]) / size
    mean = chances.mean(axis=0)
    expected = (mean * (1 - mean)).sum() / size
    found = chances.var(axis=0, ddof=1).sum()
    return max(1.0, float(found / expected)) if expected else 1.0


@batch_kernel
def _sample_all(views: Array, ways: Array, seed: int, states: Array) -> None:
    count_ways(views[0], ways)
    for row in range(len(states)):
        sample(views[0], ways, draw(draw(seed, 0), row), states[row])


@batch_kernel
def _balance(views: Array, states: Array, excess: Array, rows: Array) -> None:
    unseen = unseen_cards(views[0])
    for pair in range(len(rows)):
        lean = tally(states[2 * pair], unseen, excess, 0)
        lean -= tally(states[2 * pair + 1], unseen, excess, 0)
        rows[pair] = 2 * pair + (lean > 0)
        tally(states[rows[pair]], unseen, excess, 1)
        tally(states[rows[pair] ^ 1], unseen, excess, -1)


@kernel
def _weigh(fits: Array, best: float, rise: float) -> tuple[float, float]:
    """The weights' total, and their effective share."""
    total = squares = 0.0
    for fit in fits:
        weight = np.exp(rise * (fit - best))
        total, squares = total + weight, squares + weight * weight
    return total, total * total / squares / len(fits)


@batch_kernel
def _resample(fits: Array, heat: float, key: int, rows: Array) -> float:
    """Raise the likelihood's power as far as is safe, and choose rows in proportion. Returns it."""
    best = fits[0]
    for fit in fits:
        best = max(best, fit)
    rise = 1 - heat
    total, share = _weigh(fits, best, rise)
    while share < _KEPT_SHARE and rise > _LEAST_RISE:
        rise *= 0.8
        total, share = _weigh(fits, best, rise)
    offset, row, reached = fraction(key), -1, 0.0
    for place in range(len(rows)):
        while reached <= (place + offset) / len(rows) * total and row < len(fits) - 1:
            row += 1
            reached += np.exp(rise * (fits[row] - best))
        rows[place] = row
    return 1.0 if rise == 1 - heat else heat + rise


@batch_kernel
def _keep_or_not(
    proposals: Array,
    changed: Array,
    new_fits: Array,
    heat: float,
    key: int,
    states: Array,
    fits: Array,
) -> None:
    for row in range(len(states)):
        gain = 0.0
        for seat in range(SEATS):
            if holds(changed[row], seat):
                gain += new_fits[row, seat] - fits[row, seat]
        if gain >= 0 or fraction(draw(key, row)) < np.exp(heat * gain):
            overwrite(states[row], proposals[row])
            for seat in range(SEATS):
                if holds(changed[row], seat):
                    fits[row, seat] = new_fits[row, seat]
