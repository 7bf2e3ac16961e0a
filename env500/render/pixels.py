"""A picture as an RGB array, for video."""

import functools
import unicodedata
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from env500.engine.native import Array
from env500.render.shapes import (
    HEIGHT,
    OUTLINES,
    WIDTH,
    Box,
    Card,
    Label,
    Picture,
    Pip,
    Shape,
    face,
)

_FINE = 2  # drawn larger and then reduced, for smooth edges
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}
_font = functools.cache(ImageFont.load_default)


def pixels(picture: Picture) -> Array:
    """Shape (HEIGHT, WIDTH, 3), uint8."""
    image = Image.new("RGB", (WIDTH * _FINE, HEIGHT * _FINE))
    for group in picture:
        _draw(ImageDraw.Draw(image), group, 0, 0)
    return np.array(image.reduce(_FINE))


def _draw(pen: ImageDraw.ImageDraw, shapes: Iterable[Shape], left: float, top: float) -> None:
    for shape in shapes:
        x, y = _FINE * (left + shape.x), _FINE * (top + shape.y)
        match shape:
            case Card():
                _draw(pen, face(shape.name, shape.trump), shape.x, shape.y)
            case Pip():
                size = _FINE * shape.size
                pen.polygon(
                    [(x + a * size, y + b * size) for a, b in OUTLINES[shape.suit]], shape.fill
                )
            case Box():
                corners = x, y, x + _FINE * shape.width, y + _FINE * shape.height
                pen.rounded_rectangle(corners, 4 * _FINE, shape.fill, shape.outline or None, _FINE)
            case Label():
                # Pillow's own font has no accents.
                text = unicodedata.normalize("NFKD", shape.text).encode("ascii", "ignore").decode()
                pen.text(
                    (x, y), text, shape.fill, _font(_FINE * shape.size), _ANCHORS[shape.anchor]
                )
