"""Intervals and the sequential test, by drawing again and again from real arena results."""

import functools
import itertools

import numpy as np
import pytest
import scipy.stats

from env500.agents import load
from env500.arena import SequentialTest
from env500.arena.schedule import Schedule
from env500.arena.stats import LARGE_SWING, Sums, decide
from env500.arena.tally import Score, scores
from env500.game.rules import Rules

FIELD = ("rules", "cautious", "signals", "point_count")
slow = functools.partial(pytest.param, marks=pytest.mark.soak)


def population(agents, deals, max_hands=None):
    """For each pair of agents, what each got on every deal."""
    schedule = Schedule(tuple(map(load, agents)), Rules(), 5, max_hands, None, None)
    return [np.array(scores(p, max_hands is not None)) for p in schedule(0, deals)[0]]


@pytest.fixture(scope="module")
def hands():
    return population(FIELD, 5000)


@pytest.fixture(scope="module")
def matches():
    return population(FIELD[:2], 3000, max_hands=100)[0]


def covers(both, rows, in_matches=False, plays=2, comparisons=1):
    score = Score(in_matches, plays)
    score.add(*both[:, rows])
    low, high = score.interval(comparisons)
    return low <= both[0].mean() / plays <= high


def coverage(both, size, runs=2000, in_matches=False):
    rng = np.random.default_rng(size)
    draws = (rng.integers(both.shape[1], size=size) for _ in range(runs))
    return np.mean([covers(both, rows, in_matches) for rows in draws])


@pytest.mark.parametrize("freedom", [1, 2, 30, 100, 10**4])
@pytest.mark.parametrize("comparisons", [1, 2016])
def test_t_quantiles_are_scipys(comparisons, freedom):
    sums = Sums(
        count=freedom + 1, total=0, squares=freedom * (freedom + 1)
    )  # a standard error of 1
    expected = scipy.stats.t.ppf(1 - 0.05 / comparisons / 2, freedom)
    assert sums.interval(1, comparisons)[1] == pytest.approx(expected, rel=1e-12)


def test_an_interval_is_students():
    samples, sums = np.array([40, -300, 0, 0, 120, 760]), Sums()
    sums.add(samples[:2])
    sums.add(samples[2:])
    expected = scipy.stats.ttest_1samp(samples / 2, 0).confidence_interval()
    assert sums.interval(2) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("size", [slow(100), 2000])
@pytest.mark.parametrize("pair", [0, slow(1), slow(2)], ids=FIELD[1:])
def test_points_per_hand_are_covered(hands, pair, size):
    assert 0.93 < coverage(hands[pair], size) < 0.975


@pytest.mark.parametrize("size", [20, 400])
def test_points_are_covered_when_few_deals_differ(hands, size):
    rare = np.pad(hands[0], ((0, 0), (0, 100_000)))
    assert coverage(rare, size, 300) > 0.95
    assert coverage(hands[2], size, 300) > 0.92


@pytest.mark.parametrize(("size", "most"), [slow(10, 1.0), (100, 0.985), slow(1000, 0.97)])
def test_win_rates_are_covered(matches, size, most):
    assert 0.935 < coverage(matches, size, in_matches=True) <= most


@pytest.mark.parametrize("size", [10, 100])
def test_a_lopsided_win_rate_is_covered(size):
    won = np.repeat([2, 1], [97, 3])
    assert coverage(np.array([won, 2 - won]), size, 500, in_matches=True) > 0.94


def joint_coverage(hands, runs, corrected=True):
    """How often a round robin's pairs all hold, and how often its ratings all do."""
    totals = np.zeros((len(FIELD), *hands[0].shape), int)
    for (a, b), both in zip(itertools.combinations(range(len(FIELD)), 2), hands, strict=True):
        totals[a] += both
        totals[b] += both[::-1]
    held = []
    for rows in np.random.default_rng(0).integers(hands[0].shape[1], size=(runs, 500)):
        pairs = (covers(both, rows, comparisons=6 if corrected else 1) for both in hands)
        ratings = (covers(both, rows, plays=6, comparisons=4) for both in totals)
        held.append((all(pairs), all(ratings)))
    return np.mean(held, axis=0)


@pytest.mark.soak
def test_a_round_robins_intervals_hold_together(hands):
    assert all(0.93 < rate < 0.985 for rate in joint_coverage(hands, 1000))
    assert joint_coverage(hands, 300, corrected=False)[0] < 0.88


def ever_wrong(samples, runs, any_time):
    """How often some interval misses, looking at 40 sizes from 100 to 20,000 deals."""
    rng, looks, wrong = np.random.default_rng(0), np.geomspace(100, 20_000, 40).astype(int), 0
    truth = samples.mean()
    for _ in range(runs):
        sums, missed = Sums(), False
        for part in np.split(rng.choice(samples, looks[-1]), looks[:-1]):
            sums.add(part)
            low, high = sums.interval(1, any_time=any_time)
            missed |= not low <= truth <= high
        wrong += missed
    return wrong / runs


def test_the_any_time_interval_survives_peeking(hands):
    assert ever_wrong(hands[0][0], 400, any_time=True) < 0.05
    assert ever_wrong(hands[0][0], 100, any_time=False) > 0.2


def called_better(sizes, mean, in_matches, margin, runs, test=SequentialTest()):  # noqa: B008
    """The share of tests that say "better", on real swings whose signs are drawn to give `mean`."""
    rng, sizes, better = np.random.default_rng(1), np.abs(sizes), 0
    ahead = 0.5 + mean / sizes.mean() / 2
    for _ in range(runs):
        sums, verdict = Sums(), None
        while verdict is None:
            samples = rng.choice(sizes, 1000) * np.where(rng.random(1000) < ahead, 1, -1)
            _, verdict = decide(test, sums, samples, margin, 1.0 if in_matches else LARGE_SWING)
            sums.add(samples)
        better += verdict == "better"
    return better / runs


@pytest.mark.parametrize("kind", [slow("deals"), slow("mostly ties"), "matches"])
def test_the_sequential_test_keeps_both_error_rates(hands, matches, kind):
    own, theirs = matches if kind == "matches" else hands[0]
    sizes, margin = own - theirs, {"deals": 16, "mostly ties": 2, "matches": 0.12}[kind]
    if kind == "mostly ties":
        sizes = np.append(sizes, np.zeros(20 * len(sizes), int))
    assert 0.01 < called_better(sizes, 0, kind == "matches", margin, 1000) < 0.065
    assert 0.935 < called_better(sizes, margin, kind == "matches", margin, 1000) < 0.99


def test_alpha_and_beta_each_set_their_own_rate(hands):
    sizes, test = 2 * hands[0][0], SequentialTest(alpha=0.01, beta=0.3)
    assert called_better(sizes, 0, False, 16, 600, test) < 0.02
    assert 0.65 < called_better(sizes, 16, False, 16, 600, test) < 0.85


@pytest.mark.parametrize("given", [{"margin": 0}, {"alpha": 0.5}, {"beta": float("nan")}])
def test_a_senseless_test_is_refused(given):
    with pytest.raises(ValueError, match=f"{next(iter(given))} must be above 0"):
        SequentialTest(**given)
