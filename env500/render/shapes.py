"""The few shapes that a picture is made of. The SVG and the pixel renderer both draw these."""

import math
from typing import NamedTuple

WIDTH, HEIGHT = 800, 470
CARD_WIDTH, CARD_HEIGHT = 36, 52
BACK = "back"
RED, BLACK = "#c5221f", "#16191d"


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str = ""


class Label(NamedTuple):
    """Text, with y at its baseline."""

    x: float
    y: float
    text: str
    size: int
    fill: str
    anchor: str = "start"


class Pip(NamedTuple):
    """A suit's symbol or the joker's star, by its centre. Drawn, since fonts differ."""

    x: float
    y: float
    suit: str
    size: float
    fill: str


class Card(NamedTuple):
    x: float
    y: float
    name: str
    trump: bool = False


Shape = Box | Label | Pip | Card
Picture = list[list[Shape]]
"""Groups of shapes, each a part of the table that changes as one."""


def face(name: str, trump: bool) -> list[Shape]:
    """A card at the origin. Its left edge says all, since hands overlap."""
    if name == BACK:
        edge = Box(0, 0, CARD_WIDTH, CARD_HEIGHT, "#f4f1ea", "#26323c")
        return [edge, Box(2.5, 2.5, CARD_WIDTH - 5, CARD_HEIGHT - 5, "#35598a")]
    paper = Box(0, 0, CARD_WIDTH, CARD_HEIGHT, "#ffefb8" if trump else "#ffffff", "#26323c")
    if name == "JOKER":
        return [
            paper,
            Label(10, 18, "Jk", 14, "#6b2fa0", "middle"),
            Pip(10, 30, "*", 15, "#6b2fa0"),
        ]
    ink, rank = RED if name[0] in "DH" else BLACK, name[1].replace("T", "10")
    return [
        paper,
        Label(10, 18, rank, 17 - len(rank) * 2, ink, "middle"),
        Pip(10, 30, name[0], 13, ink),
    ]


def _arc(x: float, y: float, radius: float, start: int, stop: int) -> list[tuple[float, float]]:
    angles = (math.radians(start + (stop - start) * step / 10) for step in range(11))
    return [(x + radius * math.cos(angle), y - radius * math.sin(angle)) for angle in angles]


_STEM = [(-0.04, 0.2), (-0.17, 0.5), (0.17, 0.5), (0.04, 0.2)]
OUTLINES = {
    "H": [(0, 0.5), *_arc(0.245, -0.2, 0.255, -38, 165), *_arc(-0.245, -0.2, 0.255, 15, 218)],
    "D": [(0, -0.54), (0.42, 0), (0, 0.54), (-0.42, 0)],
    "S": [
        (0, -0.54),
        *_arc(-0.24, 0.12, 0.23, 135, 330),
        *_STEM,
        *_arc(0.24, 0.12, 0.23, -150, 45),
    ],
    "C": [
        *_arc(0, -0.28, 0.23, -50, 230),
        *_arc(-0.28, 0.12, 0.23, 55, 335),
        *_STEM,
        *_arc(0.28, 0.12, 0.23, -155, 125),
    ],
    "*": [_arc(0, 0, 0.22 if k % 2 else 0.52, 90 + 36 * k, 0)[0] for k in range(10)],
}
"""Each pip's outline, about one unit across."""
