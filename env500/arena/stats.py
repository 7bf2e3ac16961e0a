"""Intervals and the sequential test. One sample is one deal, played from every side."""

import dataclasses
import math
from typing import Self

import numpy as np

from env500.engine.native import Array
from env500.support.checks import real, shown

Interval = tuple[float, float]
ALPHA = 0.05
_MIXTURE_SAMPLES = 1000  # an interval that allows for stopping is tightest at eight times this


@dataclasses.dataclass
class Sums:
    """Integer samples, summed exactly, so the order of adding cannot change a result."""

    count: int = 0
    total: int = 0
    squares: int = 0

    def add(self, samples: Array) -> None:
        self.count += len(samples)
        self.total += int(samples.sum())
        self.squares += int((samples * samples).sum())

    def with_samples(self, *samples: int) -> Self:
        sums = dataclasses.replace(self)
        sums.add(np.array(samples))
        return sums

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        if self.count < 2:
            return math.inf
        return (self.count * self.squares - self.total**2) / (self.count * (self.count - 1))

    def interval(self, scale: float, comparisons: int = 1, any_time: bool = False) -> Interval:
        """A 95% interval for the mean over `scale`, shared among `comparisons` by Bonferroni.

        With `any_time` it holds wherever sampling stopped: Robbins' normal mixture boundary.
        """
        alpha = ALPHA / comparisons
        if any_time:
            growth = 1 + self.count / _MIXTURE_SAMPLES
            errors = math.sqrt(growth / (growth - 1) * math.log(growth / alpha**2))
        else:
            errors = _student(self.count, alpha)
        reach = errors * math.sqrt(self.variance / self.count)
        return (self.mean - reach) / scale, (self.mean + reach) / scale


def _student(count: int, alpha: float = ALPHA) -> float:
    """How many standard errors an interval on `count` samples reaches, by Student's t."""
    from scipy.special import stdtrit

    return float(stdtrit(max(1, count - 1), 1 - alpha / 2))


def mean_interval(samples: Array) -> Interval:
    """For samples that need not be whole numbers."""
    if len(samples) < 2:
        return -math.inf, math.inf
    reach = _student(len(samples)) * samples.std(ddof=1) / math.sqrt(len(samples))
    return float(samples.mean() - reach), float(samples.mean() + reach)


def share_interval(
    won: Sums, not_lost: Sums, matches: int, comparisons: int = 1, any_time: bool = False
) -> Interval:
    """For a share of matches won, `matches` to a sample, however the truncated ones would end.

    Two lost and two won samples are added, after Agresti and Coull, so that it still has width
    when one side wins everything.
    """
    low, high = (
        sums.with_samples(0, 0, matches, matches).interval(matches, comparisons, any_time)[end]
        for end, sums in enumerate((won, not_lost))
    )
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
