"""Timing contenders side by side."""

import contextlib
import dataclasses
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Console
from rich.table import Table

from env500.engine.threads import cores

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
    """Print the first contender against the rest. They take turns, so that drift hits all alike."""
    for contender in field:
        contender.burst(Clock(now))  # compiles
    by_round = [[_rate(contender, seconds, now) for contender in field] for _ in range(rounds)]
    first = statistics.median(rates[0] for rates in by_round)

    table = Table("Environment", title=title)
    for heading in ("Obs. size", "Decisions", "Spread", "The first is"):
        table.add_column(heading, justify="right")
    for contender, rates in zip(field, zip(*by_round, strict=True), strict=True):
        median = statistics.median(rates)
        table.add_row(
            contender.name,
            f"{contender.observation_size:,}" if contender.observation_size else "",
            f"{median:,.0f}",
            f"{(max(rates) - min(rates)) / median:.0%}",
            "" if contender is field[0] else f"{first / median:.2f}x",
        )
    Console(highlight=False).print(table)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    return f"{processor}, {cores()} cores, Python {platform.python_version()}"
