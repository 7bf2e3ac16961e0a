"""Deals that fit the other seats' moves, by sequential Monte Carlo.

Weighting uniform deals by their likelihood leaves one or two that matter. So the likelihood is
brought in by stages. At each, the deals are resampled, and the copies are then drawn apart by
swapping cards, with Metropolis' rule for which swaps to keep. A swap keeps a deal true to the
view, and is as likely as its reverse.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from env500.engine.actions import FIRST_CARD
from env500.engine.cards import CARDS, holds
from env500.engine.chance import below, draw, fraction
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, first_bit, overwrite
from env500.engine.seats import SEATS
from env500.engine.state import State, empty_states
from env500.engine.views import call_count
from env500.game.view import join, take
from env500.search.models import EVERY_SEAT, Evidence, Model
from env500.search.sampler import (
    any_of,
    count_ways,
    kitty_is_taken,
    may_hold,
    new_ways,
    sample,
    unseen_cards,
)

PILE = SEATS  # the kitty during the auction, and afterwards another seat's discards
PLACES = PILE + 1
_MOST_SWAPS = 4
_KITTY_ONE_IN = 4


@inline
def cards_in(state: State, place: int) -> int:
    if place == PILE:
        return state.discards if kitty_is_taken(state) else state.kitty
    return int(state.hands[place])


@inline
def _may_hold(view: State, place: int, card: int) -> bool:
    return place == PILE or may_hold(view, place, card)


@inline
def _exchanged(cards: int, pair: int) -> int:
    return cards ^ pair if count(cards & pair) == 1 else cards


@inline
def _list_discards(state: State) -> None:
    move, cards = call_count(state), state.discards
    while cards:
        state.moves[move] = FIRST_CARD + first_bit(cards)
        move, cards = move + 1, cards & (cards - 1)


@kernel
def _swap(view: State, state: State, key: int) -> int:
    """Returns a bit for each seat whose cards it changed."""
    unseen, open_places = unseen_cards(view), 0
    for place in range(PLACES):
        open_places |= int(cards_in(state, place) & unseen != 0) << place
    hidden_kitty = kitty_is_taken(view) and view.bidder != view.viewer
    if hidden_kitty and below(draw(key, 0), _KITTY_ONE_IN) == 0:
        thirteen = state.hands[view.bidder] | state.played[view.bidder] | state.discards
        was_dealt = any_of(thirteen & ~state.kitty, draw(key, 1))
        state.kitty ^= (1 << was_dealt) | (1 << any_of(state.kitty, draw(key, 2)))
        return 1 << view.bidder
    if count(open_places) < 2:
        return 0
    one = any_of(open_places, draw(key, 1))
    other = any_of(open_places ^ (1 << one), draw(key, 2))
    changed = 0
    for attempt in range(1 + below(draw(key, 3), _MOST_SWAPS)):
        given = any_of(cards_in(state, one) & unseen, draw(key, 4 + 2 * attempt))
        taken = any_of(cards_in(state, other) & unseen, draw(key, 5 + 2 * attempt))
        if _may_hold(view, other, given) and _may_hold(view, one, taken):
            pair = (1 << given) | (1 << taken)
            for seat in range(SEATS):
                state.hands[seat] = _exchanged(state.hands[seat], pair)
            state.kitty = _exchanged(state.kitty, pair)
            state.discards = _exchanged(state.discards, pair)
            changed = (1 << one) | (1 << other)
    if hidden_kitty and holds(changed, PILE):
        _list_discards(state)
        changed |= 1 << view.bidder
    return changed & ~(1 << PILE)


@batch_kernel
def propose(views: Array, states: Array, key: int, proposals: Array, changed: Array) -> None:
    for row in range(len(states)):
        overwrite(proposals[row], states[row])
        changed[row] = _swap(views[0], proposals[row], draw(key, row))


@batch_kernel
def sort_hidden_discards(views: Array, states: Array) -> None:
    """So that a deal has one history, however the swaps reached it."""
    if views[0].bidder != views[0].viewer:
        for row in range(len(states)):
            _list_discards(states[row])


@kernel
def tally(state: State, unseen: int, counts: Array, step: int) -> int:
    """Add `step` to the count of each unseen card in its place. Returns those counts' sum."""
    total = 0
    for place in range(PLACES):
        cards = cards_in(state, place) & unseen
        while cards:
            counts[first_bit(cards), place] += step
            total += counts[first_bit(cards), place]
            cards &= cards - 1
    return total


@batch_kernel
def count_places(views: Array, states: Array, counts: Array) -> None:
    for row in range(len(states)):
        tally(states[row], unseen_cards(views[0]), counts, 1)


DEFAULT_SLIP = 0.02
_KEPT_SHARE = 0.5  # of the effective sample size, at each stage
_LEAST_RISE = 0.02  # so there are at most 50 stages
_LARGEST = 1024  # deals in a population


class Effort(NamedTuple):
    """Swaps that are tried on each deal, and how the deals are divided."""

    per_stage: int
    at_the_end: int
    fewest_populations: int = 4
    smallest_population: int = 256

    def populations_in(self, count: int) -> int:
        return max(self.fewest_populations, -(-count // _LARGEST))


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


def sample_deals(
    view: Array, count: int, key: int, model: Model, effort: Effort, slip: float
) -> tuple[Array, float]:
    """Deals from several populations in turn, and how many independent ones they are worth."""
    groups = effort.populations_in(count)
    share = -(-count // groups)
    size = max(share, effort.smallest_population)
    keys = (draw(key, group) for group in range(groups))
    parts = [population(view, size, own, model, effort, slip)[:share] for own in keys]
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
