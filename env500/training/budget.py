"""How long a training loop runs, how far it has come, and how long it has left."""

import datetime
import math
import time

from env500.support.checks import integer, real, shown

_REPORTS = 20
_MOST_STEPS = 10**18


class Budget:
    """The length of a run. One that is counted in steps alone never depends on the clock.

    Loop while `done` is below 1, and call `spend` after each iteration. The clocks start at the
    first call, so compiling is not counted.

    Args:
        steps: how many steps to make. A step is whatever the loop counts, such as a decision.
        minutes: of this process's CPU time. Given both, the run ends at whichever comes first.
    """

    def __init__(self, steps: int | None = None, minutes: float | None = None) -> None:
        if steps is None and minutes is None:
            raise ValueError("a run with no steps and no minutes would never end: give either")
        if minutes is not None and not 0 < real("minutes", minutes) < math.inf:
            raise ValueError(f"minutes must be a number above 0, not {shown(minutes)}")
        self._most_steps = math.inf if steps is None else integer("steps", steps, 1, _MOST_STEPS)
        self._most_seconds = math.inf if minutes is None else 60 * float(minutes)
        self.steps = 0
        """How many have been made."""
        self.done = 0.0
        """The share of the run that is over, from 0 to 1. Schedules should follow this."""
        self._start: tuple[float, float, float] | None = None  # CPU time, wall time and `done`
        self._next_report = 0.01

    def spend(self, steps: int) -> None:
        """Count an iteration.

        Args:
            steps: how many it made.
        """
        self.steps += integer("steps", steps, 0, _MOST_STEPS)
        counted = self.steps / self._most_steps
        self._start = self._start or (time.process_time(), time.monotonic(), counted)
        timed = (time.process_time() - self._start[0]) / self._most_seconds
        self.done = min(1.0, max(counted, timed))

    def report(self, status: str = "") -> None:
        """Print the progress and the time left, once in each twentieth of the run.

        Args:
            status: ends the line.
        """
        if not isinstance(status, str):
            raise TypeError(f"status must be text, not {shown(status)}")
        if self._start is None or self.done < self._next_report:
            return
        self._next_report = (math.floor(_REPORTS * self.done) + 1) / _REPORTS
        _, began, first_done = self._start
        line = f"{self.done:4.0%}  {self.steps:,} steps"
        if first_done < self.done < 1:
            seconds = (time.monotonic() - began) * (1 - self.done) / (self.done - first_done)
            line += f", {datetime.timedelta(seconds=round(seconds))} left"
        print(f"{line}  {status}".rstrip(), flush=True)

    def __repr__(self) -> str:
        return f"<budget: {self.steps:,} steps made, {self.done:.0%} done>"
