"""The few shapes that a picture is made of, and drawing them as SVG or as pixels."""

import functools
import html
import math
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from env500.engine.native import Array

WIDTH, HEIGHT = 800, 470
CARD_WIDTH, CARD_HEIGHT = 36, 52
BACK = "back"
RED, BLACK = "#c5221f", "#16191d"
SVG_OPENING = (
    f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
    'style="max-width:100%;height:auto" role="img" aria-label="A table of 500" '
    'font-family="Helvetica,Arial,sans-serif">'
)
_PURPLE = "#6b2fa0"
_FINE = 2  # pixels are drawn larger and then reduced, for smooth edges
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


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
        rank, size, pip = "Jk", 14, Pip(10, 30, "*", 15, _PURPLE)
    else:
        rank = name[1].replace("T", "10")
        size, pip = 17 - 2 * len(rank), Pip(10, 30, name[0], 13, RED if name[0] in "DH" else BLACK)
    return [paper, Label(10, 18, rank, size, pip.fill, "middle"), pip]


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


def svg(picture: Picture) -> str:
    shapes = [shape for group in picture for shape in group]
    return f"{SVG_OPENING}{definitions(shapes)}{markup(shapes)}</svg>"


def definitions(shapes: Iterable[Shape]) -> str:
    """The pips, and each card in use. An id means the same in every picture on a page."""
    points = {suit: " ".join(f"{x:.2f},{y:.2f}" for x, y in xy) for suit, xy in OUTLINES.items()}
    parts = [f'<polygon id="{_pip_id(suit)}" points="{points[suit]}"/>' for suit in OUTLINES]
    cards = sorted({Card(0, 0, s.name, s.trump) for s in shapes if isinstance(s, Card)})
    parts += [f'<g id="{_card_id(c)}">{markup(face(c.name, c.trump))}</g>' for c in cards]
    return f"<defs>{''.join(parts)}</defs>"


def markup(shapes: Iterable[Shape]) -> str:
    return "".join(map(_element, shapes))


def _pip_id(suit: str) -> str:
    return f"e500-{suit.replace('*', 'star')}"


def _card_id(card: Card) -> str:
    return f"e500-{card.name}{'-trump' * card.trump}"


def _element(shape: Shape) -> str:
    x, y = f"{round(shape.x, 1):g}", f"{round(shape.y, 1):g}"
    match shape:
        case Card():
            return f'<use href="#{_card_id(shape)}" x="{x}" y="{y}"/>'
        case Pip():
            place = f"translate({x} {y}) scale({shape.size:g})"
            return f'<use href="#{_pip_id(shape.suit)}" transform="{place}" fill="{shape.fill}"/>'
        case Box():
            size = f'width="{shape.width:g}" height="{shape.height:g}" rx="4"'
            stroke = f' stroke="{shape.outline}" stroke-width=".8"' if shape.outline else ""
            return f'<rect x="{x}" y="{y}" {size} fill="{shape.fill}"{stroke}/>'
        case Label():
            style = f'font-size="{shape.size}" fill="{shape.fill}" text-anchor="{shape.anchor}"'
            return f'<text x="{x}" y="{y}" {style}>{html.escape(shape.text)}</text>'


def pixels(picture: Picture) -> Array:
    """For video: shape (HEIGHT, WIDTH, 3), uint8."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (WIDTH * _FINE, HEIGHT * _FINE))
    for group in picture:
        _paint(ImageDraw.Draw(image), group, 0, 0)
    return np.array(image.reduce(_FINE))


@functools.cache
def _font(size: int) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(_FINE * size)


def _paint(pen: Any, shapes: Iterable[Shape], left: float, top: float) -> None:
    for shape in shapes:
        x, y = _FINE * (left + shape.x), _FINE * (top + shape.y)
        match shape:
            case Card():
                _paint(pen, face(shape.name, shape.trump), shape.x, shape.y)
            case Pip():
                size = _FINE * shape.size
                points = [(x + a * size, y + b * size) for a, b in OUTLINES[shape.suit]]
                pen.polygon(points, shape.fill)
            case Box():
                corners = x, y, x + _FINE * shape.width, y + _FINE * shape.height
                pen.rounded_rectangle(corners, 4 * _FINE, shape.fill, shape.outline or None, _FINE)
            case Label():
                # Pillow's own font has no accents.
                text = unicodedata.normalize("NFKD", shape.text).encode("ascii", "ignore").decode()
                pen.text((x, y), text, shape.fill, _font(shape.size), _ANCHORS[shape.anchor])
