"""What several seeds of one recipe came to, and how two such studies differ.

One sample is one seed's last measurement.
"""

import collections
import csv
import dataclasses
import io
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from scipy.special import stdtrit

from env500.arena.stats import ALPHA, Estimate, Interval, mean_interval
from env500.engine.native import Array
from env500.game.rules import as_rules, rules_text
from env500.support.checks import as_path, integer, real, shown, suggestion
from env500.support.shell import command_line
from env500.training import run_folder
from env500.training.recipe import read_toml, recipe_text
from env500.training.run_folder import RECIPE_FILE, STUDY_FILE, Launch

TABLE_FILE = "table.csv"
Metrics = str | Sequence[str] | None
_Lines = list[dict[str, float]]
_TABLE_VERSION = 1
_PLACE = ("stage", "iteration", "done", "seconds", "rows")
_DETAILS = ("bid/", "cards/", "table/")
_COLOURS = ("#2166ac", "#e08214")
_COLUMNS = 3  # of plots


class Study:
    """The measurements of several seeds. `train_seeds` and `Study.load` make one.

    Args:
        name: for tables and plots. That of a study on disk is its folder.
        runs: by seed, each measurement as a dict of numbers. `rows` counts the decisions so far.
        rules: what they were measured under, if that is known.
    """

    def __init__(
        self,
        name: str,
        runs: Mapping[int, Sequence[Mapping[str, float]]],
        rules: str | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"name must be text, not {shown(name)}")
        if not isinstance(runs, Mapping):
            raise TypeError(f"runs must be a dict of measurements by seed, not {shown(runs)}")
        if len(runs) < 2:
            raise ValueError(f"an interval over seeds needs 2 runs or more, not {len(runs)}")
        self.name = name
        self.rules = None if rules is None else rules_text(as_rules(rules))
        self.runs = {
            integer("a seed", seed, 0, 2**64 - 1): _checked(seed, lines)
            for seed, lines in runs.items()
        }
        lengths = [lines[-1]["rows"] for lines in self.runs.values()]
        if max(lengths) > 2 * min(lengths):
            warnings.warn(
                f"the runs of {name} end after {min(lengths):,.0f} to {max(lengths):,.0f} "
                "decisions, so their last figures may not compare",
                stacklevel=2,
            )
        self._points = _side_by_side(list(self.runs.values()))
        names = dict.fromkeys(name for point in self._points for name in point[0])
        self.metrics = tuple(n for n in names if n not in _PLACE and len(self._curves(n)[0]))
        """The names of all that every seed recorded."""
        if not self.metrics:
            raise ValueError(f"the runs of {name} have no metric in common")

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Study":
        """A study that has finished.

        Args:
            folder: of `train_seeds`, or `env500 train --seeds`.
        """
        path = as_path("folder", folder)
        run_folder.read_launch(path, STUDY_FILE)
        if not (path / TABLE_FILE).exists():
            command = command_line("env500", "train", "--resume", path)
            raise FileNotFoundError(f"{path} has no {TABLE_FILE} yet. To finish it: {command}")
        return read_study(path)

    def values(self, metric: str = "arena/whole") -> Array:
        """Each seed's last figure, in the order of `runs`.

        Args:
            metric: one of `metrics`.
        """
        last: Array = self._curves(_known(metric, self.metrics))[1][-1]
        return last

    def estimate(self, metric: str = "arena/whole") -> Estimate:
        """The mean of `values`, with Student's 95% interval.

        Args:
            metric: one of `metrics`.
        """
        values = self.values(metric)
        return Estimate(float(values.mean()), _interval(values))

    def table(self, metrics: Metrics = None) -> str:
        """The means, their intervals and each seed's figure, as text.

        Args:
            metrics: a name or several. By default they are the measures of strength.
        """
        rows = [["", "mean [95% interval]", "sd", *(f"seed {seed}" for seed in self.runs)]]
        for metric in _chosen(metrics, self.metrics):
            estimate, values = self.estimate(metric), self.values(metric)
            places = estimate.decimals
            each = (f"{value:+z.{places}f}" for value in values)
            rows.append([metric, str(estimate), f"{values.std(ddof=1):.{places}f}", *each])
        return _as_text(f"{self.name}: the last measurement, over {len(self.runs)} seeds", rows)

    def plot(self, metrics: Metrics = None) -> Figure:
        """For each metric: every seed's curve, their mean, and its 95% interval.

        Args:
            metrics: as for `table`.
        """
        return _plot([self], _chosen(metrics, self.metrics))

    def _curves(self, metric: str) -> tuple[Array, Array]:
        """Decisions and figures, by measurement and seed, wherever every seed has a figure."""
        points = [point for point in self._points if all(metric in line for line in point)]
        rows, values = (
            np.array([[line[key] for line in point] for point in points])
            for key in ("rows", metric)
        )
        return rows, values

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        return f"<study {self.name}: {len(self.runs)} seeds>"


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Two studies, side by side."""

    a: Study
    b: Study

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names of all that both recorded."""
        return tuple(metric for metric in self.a.metrics if metric in self.b.metrics)

    def difference(self, metric: str = "arena/whole") -> Estimate:
        """A's mean less B's, with Welch's 95% interval, which lets their spreads differ.

        Args:
            metric: one of `metrics`.
        """
        a, b = self.a.values(metric), self.b.values(metric)
        lead = float(a.mean() - b.mean())
        sizes = np.array([len(a), len(b)])
        variances = np.array([a.var(ddof=1), b.var(ddof=1)]) / sizes  # of the means
        if not variances.any():
            return Estimate(lead, (lead, lead))
        freedom = 1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()
        reach = float(stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(variances.sum()))
        return Estimate(lead, (lead - reach, lead + reach))

    def table(self, metrics: Metrics = None) -> str:
        """Both means and their difference, as text.

        Args:
            metrics: a name or several. By default they are the measures of strength.
        """
        both = (self.a, self.b)
        rows = [["", *(f"{study.name} ({len(study.runs)} seeds)" for study in both), "difference"]]
        for metric in _chosen(metrics, self.metrics):
            means = (str(study.estimate(metric)) for study in both)
            rows.append([metric, *means, str(self.difference(metric))])
        return _as_text("The last measurement: means over seeds [95% interval]", rows)

    def plot(self, metrics: Metrics = None) -> Figure:
        """Both studies' curves, on the same axes.

        Args:
            metrics: as for `table`.
        """
        return _plot([self.a, self.b], _chosen(metrics, self.metrics))

    def __str__(self) -> str:
        return self.table()


def compare_studies(
    a: Study | str | os.PathLike[str], b: Study | str | os.PathLike[str]
) -> Comparison:
    """Find whether two recipes differ by more than their seeds do.

    Args:
        a, b: each a study, or its folder.
    """
    first, second = (each if isinstance(each, Study) else Study.load(each) for each in (a, b))
    both = Comparison(first, second)
    if not both.metrics:
        raise ValueError(f"{first.name} and {second.name} have no metric in common")
    if first.rules and second.rules and first.rules != second.rules:
        warnings.warn(
            f"{first.name} was measured under {first.rules}, but {second.name} under "
            f"{second.rules}, so their figures are of different games",
            stacklevel=2,
        )
    return both


def runs_of(folder: Path, launch: Launch) -> dict[int, Path]:
    seeds = range(launch.seed, launch.seed + launch.seeds)
    return {seed: folder / f"seed-{seed}" for seed in seeds}


def read_study(folder: Path) -> Study:
    runs = runs_of(folder, run_folder.read_launch(folder, STUDY_FILE))
    measured = {seed: run_folder.read_metrics(run) for seed, run in runs.items()}
    rules = read_toml(recipe_text(folder / RECIPE_FILE)).get("rules", "australian")
    return Study(str(folder), measured, rules)


def as_csv(study: Study) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    seeds = (f"seed_{seed}" for seed in study.runs)
    writer.writerow(["version", "metric", "mean", "low", "high", "sd", *seeds])
    for metric in study.metrics:
        (mean, interval), values = study.estimate(metric), study.values(metric)
        writer.writerow([_TABLE_VERSION, metric, mean, *interval, values.std(ddof=1), *values])
    return text.getvalue()


def _checked(seed: int, lines: object) -> _Lines:
    def is_line(line: object) -> bool:
        return isinstance(line, Mapping) and "rows" in line and {*map(type, line)} == {str}

    if not (isinstance(lines, list | tuple) and lines and all(map(is_line, lines))):
        raise ValueError(
            f'seed {seed} needs a list of dicts such as {{"rows": 1000, "loss": 0.5}}, '
            f"not {shown(lines)}"
        )
    return [{name: real(name, value) for name, value in line.items()} for line in lines]


def _side_by_side(runs: list[_Lines]) -> list[tuple[dict[str, float], ...]]:
    """Each measurement of all the seeds. A timed stage may skip some, so they pair from its end."""
    stages: list[dict[float, _Lines]] = [collections.defaultdict(list) for _ in runs]
    for lines, by_stage in zip(runs, stages, strict=True):
        for line in lines:
            by_stage[line.get("stage", 1)].append(line)
    points: list[tuple[dict[str, float], ...]] = []
    for stage in list(stages[0]):
        backwards = zip(*(reversed(by_stage[stage]) for by_stage in stages), strict=False)
        points += reversed(list(backwards))
    return points


def _interval(values: Array) -> Interval:
    """About the mean, since a sum of squares of floats would lose a small spread."""
    mean = float(values.mean())
    if not math.isfinite(mean):  # a seed that diverged must show
        return math.nan, math.nan
    low, high = mean_interval(values - mean)
    return mean + low, mean + high


def _known(metric: object, known: tuple[str, ...]) -> str:
    if not (isinstance(metric, str) and metric in known):
        raise ValueError(f"the runs have no metric {shown(metric)}{suggestion(metric, known)}")
    return metric


def _chosen(metrics: Metrics, known: tuple[str, ...]) -> list[str]:
    if metrics is None:
        main = [name for name in known if not (name.startswith(_DETAILS) or name.endswith("_ci"))]
        return main or list(known)
    names = metrics if isinstance(metrics, list | tuple) and metrics else [metrics]
    return [_known(name, known) for name in names]


def _as_text(title: str, rows: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, rest, others)]) for name, *rest in rows)
    return "\n".join([title, *lines])


def _plot(studies: list[Study], metrics: list[str]) -> Figure:
    columns = min(_COLUMNS, len(metrics))
    lines = math.ceil(len(metrics) / columns)
    figure = Figure(figsize=(max(7, 4 * columns), 0.6 + 3.2 * lines), layout="constrained")
    for place, metric in enumerate(metrics, 1):
        axes = figure.add_subplot(lines, columns, place)
        means = []
        for study, colour in zip(studies, _COLOURS, strict=False):
            rows, values = study._curves(metric)  # noqa: SLF001
            low, high = np.array([_interval(point) for point in values]).T
            middle = rows.mean(axis=1)
            axes.plot(rows, values, color=colour, linewidth=0.6, alpha=0.5)
            axes.fill_between(middle, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.vlines(middle[-1], low[-1], high[-1], color=colour)  # one point has no band
            means += axes.plot(middle, values.mean(axis=1), color=colour, linewidth=2, marker=".")
        axes.set_title(metric, parse_math=False)
        axes.set_xlabel("decisions")
        axes.set_ylabel("points per hand against rules" if metric.startswith("arena/") else "")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    labels = [f"{study.name}: mean of {len(study.runs)} seeds, 95% interval" for study in studies]
    legend = figure.legend(means, labels, frameon=False, loc="outside upper center")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
