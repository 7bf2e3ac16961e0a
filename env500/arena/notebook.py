"""A result's tables as HTML, for a notebook."""

import html
from collections.abc import Sequence

from env500.arena import summary
from env500.arena.figures import Pairing, Standings


def as_html(outcome: Pairing | Standings) -> str:
    title, *lines = map(html.escape, summary.headline(outcome))
    table = (
        summary.standings(outcome)
        if isinstance(outcome, Standings)
        else summary.habits(outcome.profiles)
    )
    rows = [_row("th", table.headings), *(_row("td", row) for row in table.rows)]
    heading = "<br>".join([f"<b>{title}</b>", *lines])
    return f"<p>{heading}</p><p><i>{html.escape(table.title)}</i></p><table>{''.join(rows)}</table>"


def _row(tag: str, cells: Sequence[str]) -> str:
    aligned = (
        f'<{tag} style="text-align:{"right" if place else "left"}">{html.escape(cell)}</{tag}>'
        for place, cell in enumerate(cells)
    )
    return f"<tr>{''.join(aligned)}</tr>"
