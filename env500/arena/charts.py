"""The arena's charts, as Matplotlib figures."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter, StrMethodFormatter

from env500.arena.figures import Pairing, Standings
from env500.arena.profiles import MISTAKES, Profile
from env500.engine.actions import CALLS
from env500.engine.seats import TEAMS
from env500.game.notation import ACTIONS

_BLUE, _ORANGE, _GREY = "#2166ac", "#e08214", "#777777"
_MISTAKE_COLOURS = ("#b2182b", "#ef8a62", "#998ec3", "#67a9cf", "#2166ac")
_WIDTH = 8.6
_LONGEST_LABEL = 32


def _label(name: str) -> str:
    """A name as plain text: Matplotlib would read dollar signs as mathematics."""
    short = name if len(name) <= _LONGEST_LABEL else f"…{name[1 - _LONGEST_LABEL :]}"
    return "".join(c if c.isprintable() else " " for c in short).replace("$", r"\$")


class _Chart(Figure):
    def _repr_png_(self) -> bytes:
        """So that a notebook shows it, even if pyplot has not been used."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def _figure(height: float, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = _Chart(figsize=(_WIDTH, height), layout=ConstrainedLayoutEngine(h_pad=0.08))
    axes = list(figure.subplots(rows, squeeze=False, sharey=True)[:, 0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curve(result: Pairing) -> Figure:
    """The estimate and its interval as the deals came in."""
    figure, (axes,) = _figure(2.8)
    deals, mean, low, high = np.array(result.curve).T
    axes.fill_between(deals, low, high, color=_BLUE, alpha=0.18, linewidth=0)
    axes.plot(deals, mean, color=_BLUE, marker="o" if len(deals) == 1 else None)
    axes.axhline(result._par, color=_GREY, linewidth=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if deals[-1] < 1e5 else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    groups = "pairs" if result.rules.sides == TEAMS else "trios"
    axes.set_xlabel(f"{groups} of matches" if result._matches else "duplicate deals")
    axes.set_ylabel("win rate" if result._matches else "points per hand")
    if result._matches:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def ratings(tournament: Standings) -> Figure:
    figure, (axes,) = _figure(0.9 + 0.3 * len(tournament.ratings))
    matches = tournament.results[0]._matches
    for row, rating in enumerate(tournament.ratings):
        axes.plot(rating.ci95, (row, row), color=_BLUE, linewidth=2)
        axes.plot(rating.rating, row, "o", color=_BLUE, markersize=5)
    axes.axvline(tournament.results[0]._par, color=_GREY, linewidth=0.8)
    axes.set_yticks(range(len(tournament.ratings)), [_label(r.name) for r in tournament.ratings])
    axes.set_ylim(len(tournament.ratings) - 0.5, -0.5)
    axes.grid(axis="y", color="#e5e5e5")
    if matches:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"{'win rate' if matches else 'points per hand'} against the field")
    return figure


def contracts(profiles: Sequence[Profile]) -> Figure:
    """Each agent's contracts, made and set, as a share of all hands."""
    figure, panels = _figure(0.5 + 1.8 * len(profiles), len(profiles))
    names = ACTIONS[1:CALLS]
    labels = [*names[:-2], "Misère", "Open\nmisère"]
    places = np.arange(len(names), dtype=float)
    places[-2:] += 0.7, 1.3  # their labels are wider
    for axes, profile in zip(panels, profiles, strict=True):
        lines = [profile.by_contract.get(name, (0, 0, 0)) for name in names]
        hands, make_rate, _ = np.array(lines).T
        share = hands / profile.hands
        axes.bar(places, share * make_rate, color=_BLUE, label="made")
        axes.bar(
            places, share * (1 - make_rate), bottom=share * make_rate, color=_ORANGE, label="set"
        )
        axes.set_xticks(places, labels)
        axes.set_title(_label(profile.name), loc="left", fontsize=10)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
        axes.tick_params(labelsize=7.5)
        axes.margins(x=0.01)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    return figure


def left_on_table(profiles: Sequence[Profile]) -> Figure:
    figure, (axes,) = _figure(1.3 + 0.35 * len(profiles))
    rows, start = np.arange(len(profiles)), np.zeros(len(profiles))
    for kind, colour in zip(MISTAKES, _MISTAKE_COLOURS, strict=True):
        points = np.array([(profile.left_on_table or {})[kind] for profile in profiles])
        axes.barh(rows, points, 0.65, left=start, color=colour, label=kind)
        start += points
    axes.set_yticks(rows, [_label(profile.name) for profile in profiles])
    axes.invert_yaxis()
    axes.set_xlabel("points per hand")
    figure.legend(loc="outside upper center", ncols=len(MISTAKES), frameon=False, fontsize=9)
    return figure
