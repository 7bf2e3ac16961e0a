"""The arena's charts, as Matplotlib figures."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import (
    FixedLocator,
    LogLocator,
    MaxNLocator,
    PercentFormatter,
    StrMethodFormatter,
)

from env500.arena.inferences import TRUMPS, UNSAFE, Meaning, fact_text
from env500.arena.profiles import Profile
from env500.arena.results import ArenaOutcome, Result, Tournament, figure_text
from env500.engine.actions import CALLS
from env500.engine.seats import TEAMS
from env500.game.notation import ACTIONS
from env500.game.rules import Rules, rules_text
from env500.render.charts import BLUE, GREY, ORANGE, label, new_figure
from env500.render.text import SYMBOLS, spelt

_MOST_WRITTEN = 8  # agents. With more, a cell has no room for its figures.
_NARROW = 4.0  # inches


def overview(outcome: ArenaOutcome) -> Figure:
    figure = _ratings(outcome) if isinstance(outcome, Tournament) else _curve(outcome.results[0])
    _name_rules(figure, outcome.results[0].rules)
    return figure


def _name_rules(figure: Figure, rules: Rules) -> None:
    figure.axes[0].set_title(f"Under {rules_text(rules)}", loc="left", fontsize=10, wrap=True)


def _curve(result: Result) -> Figure:
    """The estimate and its interval as the deals came in."""
    figure, (axes,) = new_figure(2.8)
    deals, mean, low, high = np.array(result.curve).T
    axes.fill_between(deals, low, high, color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(deals, mean, color=BLUE, marker="o" if len(deals) == 1 else None)
    axes.axhline(result.par, color=GREY, linewidth=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if deals[-1] < 1e5 else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    groups = "pairs" if result.rules.sides == TEAMS else "trios"
    axes.set_xlabel(f"{groups} of matches" if result.in_matches else "duplicate deals")
    _name_measure(axes.yaxis, result.in_matches)
    return figure


def _ratings(tournament: Tournament) -> Figure:
    names, ratings, intervals = zip(*tournament.ratings, strict=True)
    figure, axes = _bars([label(name) for name in names], ratings, *zip(*intervals, strict=True))
    axes.axvline(tournament.results[0].par, color=GREY, linewidth=0.8)
    _name_measure(axes.xaxis, tournament.results[0].in_matches, " against the field")
    return figure


def _bars(names: Sequence[str], means: Any, lows: Any, highs: Any) -> tuple[Figure, Axes]:
    """A row for each name, with its mean and interval."""
    figure, (axes,) = new_figure(1.3 + 0.3 * len(names))
    rows = range(len(names))
    axes.hlines(rows, lows, highs, color=BLUE, linewidth=2)
    axes.plot(means, rows, "o", color=BLUE, markersize=5)
    axes.set_yticks(rows, names)
    axes.set_ylim(len(names) - 0.3, -0.6)
    return figure, axes


def _name_measure(axis: Axis, matches: bool, more: str = "") -> None:
    axis.set_label_text(("win rate" if matches else "points per hand") + more)
    axis.grid(color="#e5e5e5")
    if matches:
        axis.set_major_formatter(PercentFormatter(1))


def contracts(profiles: Sequence[Profile]) -> Figure:
    """Each agent's contracts, made and set, as a share of all hands."""
    figure, panels = new_figure(0.5 + 1.8 * len(profiles), len(profiles))
    names = ACTIONS[1:CALLS]
    labels = [spelt(name).replace(" ", "\n") for name in names]
    places = np.arange(len(names), dtype=float)
    places[-2:] += 0.7, 1.3  # their labels are wider
    for axes, profile in zip(panels, profiles, strict=True):
        lines = [profile.by_contract.get(name, (0, 0, 0)) for name in names]
        hands, make_rate, _ = np.array(lines).T
        share = hands / profile.hands
        axes.bar(places, share * make_rate, color=BLUE, label="made")
        axes.bar(
            places, share * (1 - make_rate), bottom=share * make_rate, color=ORANGE, label="set"
        )
        axes.set_xticks(places, labels)
        axes.set_title(label(profile.name), loc="left", fontsize=10)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
        axes.tick_params(labelsize=7.5)
        axes.margins(x=0.01)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    return figure


def sweep(table: Any, parameters: Sequence[str], rules: Rules) -> Figure:
    """Curves along the first parameter if it is a number, and otherwise a row for each run."""
    measure = "win_rate" if "win_rate" in table else "points_per_hand"
    varied = [name for name in ("rules", "scenario") if name in table and table[name].nunique() > 1]
    keys = [*parameters, *varied]
    along = keys.pop(0) if parameters and table[parameters[0]].dtype.kind in "iuf" else None
    names = [
        label(", ".join(f"{k}={run[k]}" if k in parameters else run[k] for k in keys), 60)
        for run in table.to_dict("records")
    ]
    best = table[table.best]
    fresh: dict[str, Any] = {"fmt": "D", "color": "black", "markerfacecolor": "white"}
    reach = np.array([best.fresh - best.fresh_low, best.fresh_high - best.fresh])
    if along:
        figure, (axes,) = new_figure(3.6)
        for name, runs in table.assign(_name=names).sort_values(along).groupby("_name", sort=False):
            (line,) = axes.plot(runs[along], runs[measure], "o-", markersize=4, label=name)
            axes.fill_between(
                runs[along], runs.low, runs.high, color=line.get_color(), alpha=0.18, lw=0
            )
        axes.errorbar(best[along], best.fresh, reach, label="the best, on fresh deals", **fresh)
        axes.set_xlabel(label(along))
    else:
        figure, axes = _bars(names, table[measure], table.low, table.high)
        axes.errorbar(best.fresh, best.index + 0.3, xerr=reach, label="on fresh deals", **fresh)
    if "rules" not in varied:
        _name_rules(figure, rules)
    _name_measure(axes.yaxis if along else axes.xaxis, measure == "win_rate")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return figure


def crossplay(names: Sequence[str], results: Sequence[Sequence[Result]], summary: str) -> Figure:
    """A cell for each team. Those at home are framed."""
    first, places = results[0][0], range(len(names))
    means = np.array([[result.mean for result in row] for row in results])
    figure, (axes,) = new_figure(min(2.2 + 0.6 * len(names), 8))
    cells = axes.imshow(means, cmap="Blues", aspect="auto")
    _name_measure(figure.colorbar(cells).ax.yaxis, first.in_matches)
    for row, column in np.ndindex(means.shape) if len(names) <= _MOST_WRITTEN else ():
        result = results[row][column]
        text = figure_text(result.mean, result.ci95, result.in_matches).replace(" ", "\n", 1)
        ink = "white" if result.mean > means.min() + 0.62 * np.ptp(means) else "black"
        size = min(9, 42 / len(names))
        axes.text(column, row, text, ha="center", va="center", c=ink, size=size)
    for place in places:
        corner = place - 0.5, place - 0.5
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec=ORANGE, lw=2, clip_on=False))
    axes.set_xticks(places, [str(place + 1) for place in places])
    axes.set_yticks(places, [f"{place}: {label(name)}" for place, name in enumerate(names, 1)])
    axes.set_xlabel("its partner")
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    title = f"Against {label(first.b)}, under {rules_text(first.rules)}\n{summary}"
    figure.suptitle(title, fontsize=10, wrap=True)
    return figure


def meanings(
    cards: Sequence[tuple[str, dict[str, float], dict[str, Meaning]]], title: str
) -> Figure:
    """A panel for each agent, with any hand's figures and then each call's. Signals are framed."""
    read = [{call: m for call, m in calls.items() if m.holds} for _, _, calls in cards]
    heights = [len(calls) + 1 for calls in read]
    figure, _ = new_figure(0.5 + 0.75 * len(cards) + 0.24 * sum(heights))
    figure.clear()
    panels = figure.subplots(len(cards), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (agent, usual, _), calls in zip(panels, cards, read, strict=True):
        facts = list(usual)
        rows = [usual, *(meaning.holds for meaning in calls.values())]
        grid = np.array([[row[fact] for fact in facts] for row in rows])
        reach = [2.5 if fact in (*TRUMPS, UNSAFE) else 0.6 for fact in facts]
        shade = (grid - grid[0]) / reach
        axes.imshow(shade, cmap="RdBu_r", vmin=-1.2, vmax=1.2, aspect="auto")
        for (row, column), value in np.ndenumerate(grid):
            ink = "white" if abs(shade[row, column]) > 0.75 else "black"
            text = fact_text(facts[column], value)
            axes.text(column, row, text, ha="center", va="center", c=ink, size=8)
        for row, meaning in enumerate(calls.values(), 1):
            for card in meaning.signals.keys() & facts:
                corner = facts.index(card) - 0.5, row - 0.5
                axes.add_patch(Rectangle(corner, 1, 1, fill=False, lw=1.8, clip_on=False))
        names = [f"{spelt(call)}  {meaning.share:.1%}" for call, meaning in calls.items()]
        axes.set_yticks(range(len(rows)), ["any hand", *names])
        axes.set_xticks(range(len(facts)), map(_fact_heading, facts))
        axes.tick_params(length=0, labelsize=8.5)
        axes.spines[:].set_visible(False)
        axes.set_title(label(agent), loc="left", fontsize=10)
    legend = "Trumps, and % holding each card. Red is more than any hand, and a frame is a signal"
    figure.suptitle(f"{title}\n{legend}", fontsize=10, wrap=True)
    return figure


def _fact_heading(fact: str) -> str:
    if fact in TRUMPS:
        return f"{SYMBOLS[fact]}\ntrumps"
    return "unsafe\ncards" if fact == UNSAFE else spelt(fact)


def narrowed(figure: Figure) -> Figure:
    """For a phone. Shrinking the whole would shrink its text."""
    figure.set_figwidth(_NARROW)
    for axes in figure.axes:
        labels = [tick.get_text().replace("\n", " ") for tick in axes.get_xticklabels()]
        if len(labels) > _MOST_WRITTEN:
            axes.tick_params(axis="x", labelrotation=90)
        if isinstance(axes.xaxis.get_major_locator(), FixedLocator):
            axes.set_xticks(axes.get_xticks(), labels)
    return figure


def as_uri(figure: Figure) -> str:
    """For a page: as an image, in which no name can become markup."""
    svg = io.BytesIO()
    # Text is left for the browser to draw: its fonts cover more scripts than Matplotlib's.
    style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "env500"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
