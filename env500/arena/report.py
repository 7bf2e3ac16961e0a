"""One self-contained HTML page about a run."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

from env500.arena import summary
from env500.arena.figures import Pairing, Standings, escaped
from env500.engine.cards import KITTY_SIZE
from env500.engine.seats import SEATS
from env500.game.game import HandResult
from env500.game.rules import Rules
from env500.render.text import SYMBOLS, result_text
from env500.support.checks import require_extra
from env500.support.files import write_file

_SWINGS_SHOWN = 10
_OPENING = 2**16  # bytes
_MARKS = (
    b'<meta name="generator" content="env500 arena report',
    b'<p class="note">Every deal is played twice, with the teams swapped, under ',  # unversioned
)


def check_libraries() -> None:
    require_extra("a report", "analysis", "jinja2", "matplotlib")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        opening = file.read(_OPENING)
    return opening.startswith(b"<!doctype html>") and any(mark in opening for mark in _MARKS)


def save_report(outcome: Any, path: Path) -> None:
    check_libraries()
    import jinja2

    from env500.arena import charts

    pages = jinja2.Environment(loader=jinja2.PackageLoader("env500.arena"), autoescape=True)
    pages.filters |= {"chart": _chart, "suits": _suits, "outcome": result_text, "moves": _moves}
    pages.filters["escaped"] = escaped
    results: tuple[Pairing, ...] = outcome._pairings
    tournament, profiles = isinstance(outcome, Standings), outcome.profiles
    swings = [(result, swing) for result in results for swing in result.swings]
    regrets = summary.regrets(profiles, results[0]._matches)
    page = pages.get_template("report.html").render(
        headline=summary.headline(outcome),
        first=results[0],
        matches=results[0]._matches,
        house_rules=results[0].rules != Rules(),
        overview=charts.ratings(outcome) if tournament else charts.curve(outcome),
        standings=summary.standings(outcome) if tournament else None,
        regrets=regrets,
        regret_chart=charts.regret(profiles, results[0]._matches) if regrets else None,
        habits=summary.habits(profiles),
        contracts=summary.contracts(profiles),
        contracts_chart=charts.contracts(profiles),
        mistakes_chart=charts.left_on_table(profiles) if profiles[0].left_on_table else None,
        swings=sorted(swings, key=lambda pair: -abs(pair[1].points))[:_SWINGS_SHOWN],
    )
    write_file(path, page.encode("utf-8", "replace"))


def _chart(figure: Any) -> str:
    """As an image, in which no name can become markup."""
    import matplotlib

    svg = io.BytesIO()
    # Text is left for the browser to draw: its fonts cover more scripts than Matplotlib's.
    style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "env500"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _suits(cards: tuple[str, ...]) -> list[tuple[str, str]]:
    """A hand as (symbol, ranks) for each suit that it holds."""
    groups = [("", "Joker")] * ("JOKER" in cards)
    for suit, symbol in SYMBOLS.items():
        if ranks := [card[1] for card in cards if card[0] == suit]:
            groups.append((symbol, "".join(ranks)))
    return groups


def _moves(hand: HandResult) -> dict[str, str]:
    names = [str(move.action) for move in hand.history]
    calls = len(hand.calls)
    plays = [f"{move.seat}:{move.action}" for move in hand.history[calls + KITTY_SIZE :]]
    size = SEATS - 1 if "MISERE" in str(hand.contract) else hand.rules.players
    return {
        "Auction": "  ".join(f"{move.seat}:{move.action}" for move in hand.calls),
        "Discards": " ".join(names[calls : calls + KITTY_SIZE]),
        "Tricks": "\n".join("  ".join(plays[i : i + size]) for i in range(0, len(plays), size)),
    }
