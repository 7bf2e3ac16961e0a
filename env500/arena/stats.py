"""Intervals and the sequential test. One sample is one deal, played from every side."""

import dataclasses
import math
import statistics
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from env500.engine.native import Array
from env500.support.checks import real, shown

Interval = tuple[float, float]
ALPHA = 0.05
_MIXTURE_SAMPLES = 1000  # an interval that allows for stopping is tightest at eight times this
FEW_DEALS, _SOME_TIES = 20, 5
LARGE_SWING = 500.0  # points per hand
USUAL_MARGIN = {False: 2.0, True: 0.02}
"""The least gain worth finding, by whether matches are played: in points per hand, or win rate."""
_POWER = 0.8


@dataclasses.dataclass
class Sums:
    """Samples, summed. Integers sum exactly, so the order of adding cannot change a result."""

    count: int = 0
    total: int = 0
    squares: int = 0
    zeros: int = 0

    def add(self, samples: Array) -> None:
        self.count += len(samples)
        self.total += samples.sum().item()
        self.squares += (samples * samples).sum().item()
        self.zeros += int(np.count_nonzero(samples == 0))

    def with_samples(self, samples: ArrayLike) -> Self:
        sums = dataclasses.replace(self)
        sums.add(np.asarray(samples))
        return sums

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        if self.count < 2:
            return math.inf
        return max(0, self.count * self.squares - self.total**2) / (self.count * (self.count - 1))

    def interval(self, scale: float, comparisons: int = 1, any_time: bool = False) -> Interval:
        """Student's 95% interval for the mean over `scale`, shared among `comparisons`.

        With `any_time` it holds wherever sampling stopped: Robbins' normal mixture boundary.
        """
        from scipy.special import stdtrit

        alpha = ALPHA / comparisons  # Bonferroni's correction
        if any_time:
            growth = 1 + self.count / _MIXTURE_SAMPLES
            errors = math.sqrt(growth / (growth - 1) * math.log(growth / alpha**2))
        else:
            errors = float(stdtrit(max(1, self.count - 1), 1 - alpha / 2))
        reach = errors * math.sqrt(self.variance / self.count)
        return (self.mean - reach) / scale, (self.mean + reach) / scale


def samples_to_settle(deviation: float, difference: float, comparisons: int) -> int:
    """So that a true difference of this size gives an interval that excludes 0, usually."""
    quantile = statistics.NormalDist().inv_cdf
    errors = quantile(1 - ALPHA / comparisons / 2) + quantile(_POWER)
    return math.ceil((errors * deviation / difference) ** 2)


def mean_interval(samples: Array) -> Interval:
    return Sums().with_samples(samples).interval(1) if len(samples) else (-math.inf, math.inf)


def lead_interval(
    leads: Sums, scale: float, swing: float, comparisons: int = 1, any_time: bool = False
) -> Interval:
    """For a mean lead over `scale`, where many deals may tie.

    If few deals differ, the ties pass for evidence that swings are small, and Student's interval
    is too narrow. So it is widened to cover one more deal won by `swing`, and one more lost.
    """
    low, high = leads.interval(scale, comparisons, any_time)
    if leads.count - leads.zeros >= FEW_DEALS or leads.zeros < min(_SOME_TIES, leads.count):
        return low, high
    wider = leads.with_samples([-scale * swing, scale * swing])
    lower, higher = wider.interval(scale, comparisons, any_time)
    return min(low, lower), max(high, higher)


def share_interval(
    won: Sums, not_lost: Sums, matches: int, comparisons: int = 1, any_time: bool = False
) -> Interval:
    """For a share of matches won, `matches` to a sample, however the truncated ones would end.

    Two lost and two won samples are added, after Agresti and Coull, so that it still has width
    when one side wins everything.
    """
    added = [0, 0, matches, matches]
    low, _ = won.with_samples(added).interval(matches, comparisons, any_time)
    _, high = not_lost.with_samples(added).interval(matches, comparisons, any_time)
    return max(0.0, min(low, won.mean / matches)), min(1.0, max(high, not_lost.mean / matches))


@dataclasses.dataclass(frozen=True)
class SequentialTest:
    """Stop once it is settled whether A is better than B: Wald's test, as chess engines use it.

    Args:
        margin: the lead worth finding: in points per hand (2 by default) or, for matches, in win
            rate above par (0.02).
        alpha: an A that is no better is called better at most this often.
        beta: one that is better by `margin` is called not better at most this often.
    """

    margin: float | None = None
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, highest in (("margin", math.inf), ("alpha", 0.5), ("beta", 0.5)):
            value = getattr(self, name)
            if name == "margin" and value is None:
                continue
            if not 0 < (number := real(name, value)) < highest:
                raise ValueError(f"{name} must be above 0 and below {highest}, not {shown(value)}")
            object.__setattr__(self, name, number)


def decide(
    test: SequentialTest, before: Sums, samples: Array, margin: float, largest: float
) -> tuple[int, str | None]:
    """How many of `samples` it takes to settle the test, and the verdict if they do.

    The variance counts one imagined sample of the `largest` size. Between similar agents most
    deals tie, and a run of ties would otherwise look like certainty.
    """
    count = before.count + np.arange(1, len(samples) + 1)
    total = (before.total + np.cumsum(samples)).astype(float)
    squares = before.squares + np.cumsum(samples * samples)
    variance = (squares - total**2 / count + largest**2) / count
    evidence = margin * (total - count * margin / 2) / variance
    better, no_better = evidence >= -math.log(test.alpha), evidence <= math.log(test.beta)
    if not len(settled := np.flatnonzero(better | no_better)):
        return len(samples), None
    return int(settled[0]) + 1, "better" if better[settled[0]] else "not better"


class Estimate(NamedTuple):
    """A mean, or a difference between two, with its interval."""

    mean: float
    ci95: Interval

    @property
    def decimals(self) -> int:
        """Enough for two figures of the interval's reach."""
        reach = self.ci95[1] - self.mean
        return int(np.clip(1 - np.floor(np.log10(reach)), 1, 8)) if reach > 1e-12 else 3

    def __str__(self) -> str:
        return "{:+z.{p}f} [{:+z.{p}f}, {:+z.{p}f}]".format(self.mean, *self.ci95, p=self.decimals)
