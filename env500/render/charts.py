"""What every Matplotlib chart shares, and the chart of where the unseen cards lie."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from env500.render.drawing import RED
from env500.render.text import SYMBOLS

BLUE, ORANGE, GREY = "#2166ac", "#e08214", "#777777"
_WIDTH = 8.6
_LONGEST_LABEL = 32


def label(name: str, longest: int = _LONGEST_LABEL) -> str:
    """A name as plain text: Matplotlib would read dollar signs as mathematics."""
    short = name if len(name) <= longest else f"…{name[1 - longest :]}"
    return "".join(c if c.isprintable() else " " for c in short).replace("$", r"\$")


def as_png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


class _Chart(Figure):
    def _repr_png_(self) -> bytes:
        """So that a notebook shows it, even if pyplot has not been used."""
        return as_png(self)


def new_figure(height: float, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = _Chart(figsize=(_WIDTH, height), layout=ConstrainedLayoutEngine(h_pad=0.08))
    axes = list(figure.subplots(rows, squeeze=False, sharey=True)[:, 0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def card_chances(places: Sequence[str], chances: Mapping[str, Mapping[str, float]]) -> Figure:
    figure, (axes,) = new_figure(0.9 + 0.3 * len(places))
    grid = np.array([list(by_place.values()) for by_place in chances.values()]).T
    axes.imshow(grid.reshape(len(places), -1), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), chance in np.ndenumerate(grid):
        ink = "white" if chance > 0.55 else "black"
        axes.text(column, row, f"{100 * chance:.0f}", ha="center", va="center", c=ink, size=8)
    names = [
        "Jkr" if card == "JOKER" else f"{card[1].replace('T', '10')}\n{SYMBOLS[card[0]]}"
        for card in chances
    ]
    axes.set_xticks(range(len(names)), names)
    for tick, card in zip(axes.get_xticklabels(), chances, strict=True):
        tick.set_color(RED if card[0] in "DH" else "black")
    axes.set_yticks(range(len(places)), places)
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    axes.set_title("Where the unseen cards lie, in per cent", loc="left", fontsize=10)
    return figure
