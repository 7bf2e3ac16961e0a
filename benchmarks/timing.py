"""Timing contenders side by side."""

import contextlib
import dataclasses
import platform
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from env500.support.threads import cores

Now = Callable[[], float]


class Clock:
    """The time since it was made, less its pauses."""

    def __init__(self, now: Now) -> None:
        self._now, self._start = now, now()

    @property
    def seconds(self) -> float:
        return self._now() - self._start

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        before = self._now()
        yield
        self._start += self._now() - before


@dataclasses.dataclass(frozen=True)
class Contender:
    name: str
    observation_size: int
    burst: Callable[[Clock], int]
    """Play for a moment. Returns how many decisions were made."""


def _rate(contender: Contender, seconds: float, now: Now) -> float:
    decisions, clock = 0, Clock(now)
    while (spent := clock.seconds) < seconds or not decisions:
        decisions += contender.burst(clock)
    return decisions / spent


def compare(
    title: str, field: list[Contender], seconds: float, rounds: int, now: Now = time.process_time
) -> None:
    """Print the first contender against the rest.

    They take short turns, and ratios are taken within a round, so that drift hits all alike.
    """
    for contender in field:
        contender.burst(Clock(now))  # compiles
    by_round = [[_rate(contender, seconds, now) for contender in field] for _ in range(rounds)]

    table = Table("Environment", title=title)
    for heading in ("Obs. size", "Decisions", "The first is", "Quartiles"):
        table.add_column(heading, justify="right")
    for contender, rates in zip(field, zip(*by_round, strict=True), strict=True):
        ratios = [each[0] / rate for each, rate in zip(by_round, rates, strict=True)]
        low, ratio, high = np.percentile(ratios, (25, 50, 75))
        table.add_row(
            contender.name,
            f"{contender.observation_size:,}" if contender.observation_size else "",
            f"{np.median(rates):,.0f}",
            *(() if contender is field[0] else (f"{ratio:.2f}x", f"{low:.2f} to {high:.2f}")),
        )
    Console(highlight=False).print(table)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    return f"{processor}, {cores()} cores, Python {platform.python_version()}"
