"""A picture as SVG."""

import html
from collections.abc import Iterable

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

OPENING = (
    f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
    'style="max-width:100%;height:auto" role="img" aria-label="A table of 500" '
    'font-family="Helvetica,Arial,sans-serif">'
)


def svg(picture: Picture) -> str:
    shapes = [shape for group in picture for shape in group]
    return f"{OPENING}{definitions(shapes)}{markup(shapes)}</svg>"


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
