"""A run's learning curve."""

import io
import itertools
from pathlib import Path

from matplotlib.figure import Figure

from env500.support.files import write_file

_LINES = {"whole": "#1d2329", "bidding": "#2166ac", "cards": "#e08214"}
_FLOOR = -100


def save_curve(metrics: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    minutes = [line["seconds"] / 60 for line in metrics]
    for part, colour in _LINES.items():
        points = [line[f"arena/{part}"] for line in metrics]
        low, high = (
            [p + sign * m[f"arena/{part}_ci"] for p, m in zip(points, metrics, strict=True)]
            for sign in (-1, 1)
        )
        axes.plot(
            minutes,
            points,
            color=colour,
            marker=".",
            label=part if part == "whole" else f"{part} alone",
        )
        axes.fill_between(minutes, low, high, color=colour, alpha=0.15, linewidth=0)
    for line, following in itertools.pairwise(metrics):
        if line["stage"] != following["stage"]:
            axes.axvline(line["seconds"] / 60, color="#cccccc", linewidth=0.8, zorder=0)
    axes.axhline(0, color="#777777", linewidth=0.8)
    axes.set(
        xlabel="minutes of training (lines divide the stages)",
        ylabel="points per hand against rules",
    )
    # An untrained start would flatten the rest, but the latest points must always show.
    floor = min(_FLOOR, *(1.2 * metrics[-1][f"arena/{part}"] for part in _LINES))
    axes.set_ylim(bottom=max(axes.get_ylim()[0], floor))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=len(_LINES))
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    write_file(path, picture.getvalue())
