"""The arena's charts, as Matplotlib figures."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter, StrMethodFormatter

from env500.arena.profiles import Profile
from env500.arena.regret import KINDS
from env500.arena.results import Outcome, Result, Tournament
from env500.engine.actions import CALLS
from env500.engine.seats import TEAMS
from env500.game.notation import ACTIONS
from env500.game.rules import Rules, rules_text
from env500.render.charts import BLUE, GREY, ORANGE, label, new_figure
from env500.render.text import spelt

_REGRET_COLOURS = ("#b2182b", "#ef8a62", "#998ec3", "#67a9cf")


def overview(outcome: Outcome) -> Figure:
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
    axes.set_ylabel("win rate" if result.in_matches else "points per hand")
    if result.in_matches:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _ratings(tournament: Tournament) -> Figure:
    figure, (axes,) = new_figure(1.2 + 0.3 * len(tournament.ratings))
    matches = tournament.results[0].in_matches
    for row, rating in enumerate(tournament.ratings):
        axes.plot(rating.ci95, (row, row), color=BLUE, linewidth=2)
        axes.plot(rating.rating, row, "o", color=BLUE, markersize=5)
    axes.axvline(tournament.results[0].par, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(tournament.ratings)), [label(r.name) for r in tournament.ratings])
    axes.set_ylim(len(tournament.ratings) - 0.5, -0.5)
    axes.grid(axis="y", color="#e5e5e5")
    if matches:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"{'win rate' if matches else 'points per hand'} against the field")
    return figure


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


def regret(outcome: Outcome) -> Figure:
    """Each kind's bar, and the interval of their total."""
    profiles, matches = outcome.profiles, outcome.results[0].in_matches
    figure, (axes,) = new_figure(1.3 + 0.35 * len(profiles))
    found = [profile.regret for profile in profiles if profile.regret is not None]
    rows, start = np.arange(len(found)), np.zeros(len(found))
    for kind, colour in zip(KINDS, _REGRET_COLOURS, strict=True):
        costs = np.array([max(0, each.by_kind[kind].mean) for each in found])
        axes.barh(rows, costs, 0.65, left=start, color=colour, label=kind)
        start += costs
    for row, each in enumerate(found):
        axes.plot(each.total.ci95, (row, row), "|-", color="black", linewidth=1)
    axes.set_yticks(rows, [label(profile.name) for profile in profiles])
    axes.invert_yaxis()
    axes.set_xlabel(f"{'chance of the match' if matches else 'points'} per hand")
    if matches:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=len(KINDS), frameon=False, fontsize=9)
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
    figure, (axes,) = new_figure(3.6 if along else 1.3 + 0.3 * len(table))
    if along:
        for name, runs in table.assign(_name=names).sort_values(along).groupby("_name", sort=False):
            (line,) = axes.plot(runs[along], runs[measure], "o-", markersize=4, label=name)
            axes.fill_between(
                runs[along], runs.low, runs.high, color=line.get_color(), alpha=0.18, lw=0
            )
        axes.errorbar(best[along], best.fresh, reach, label="the best, on fresh deals", **fresh)
        axes.set_xlabel(label(along))
    else:
        axes.hlines(table.index, table.low, table.high, color=BLUE, linewidth=2)
        axes.plot(table[measure], table.index, "o", color=BLUE, markersize=5)
        axes.errorbar(best.fresh, best.index + 0.3, xerr=reach, label="on fresh deals", **fresh)
        axes.set_yticks(table.index, names)
        axes.set_ylim(len(table) - 0.3, -0.6)
    if "rules" not in varied:
        _name_rules(figure, rules)
    axis = axes.yaxis if along else axes.xaxis
    axis.set_label_text(measure.replace("_", " "))
    axis.grid(color="#e5e5e5")
    if measure == "win_rate":
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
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
