"""A run's findings as sentences and tables, for the terminal, a notebook and the HTML report."""

import html
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from env500.arena.profiles import Contracts, Profile
from env500.arena.regret import KINDS, Cost, Lapse
from env500.arena.results import (
    ArenaOutcome,
    Result,
    Tournament,
    figure_text,
    size_text,
    warning_lines,
)
from env500.arena.split import Part
from env500.arena.stats import FEW_DEALS
from env500.engine.actions import CALLS, HIGHEST_LEVEL, LOWEST_LEVEL, MISERE
from env500.engine.seats import SEATS, TEAMS
from env500.game.game import HandResult
from env500.game.notation import ACTIONS, STRAIN_NAMES
from env500.game.rules import side_name
from env500.render.text import SYMBOLS, escaped, result_text, spelt
from env500.support.checks import require_extra
from env500.support.files import write_file

Spelling = Callable[[str], str]
"""How cards and calls are shown. The terminal leaves them as commands take them."""

_SWINGS_SHOWN = 10
_CALLS_SHOWN, _FEWEST_SHOWN = 3, 5
_MARK = b'<meta name="generator" content="env500 arena report'


class TextTable(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        lines = [self.headings, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        rows = ([label.ljust(first), *map(str.rjust, figures, widths)] for label, *figures in lines)
        return "\n".join([self.title, *map("  ".join, rows)])

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            label, *figures = map(html.escape, cells)
            others = "".join(f"<{tag}>{figure}</{tag}>" for figure in figures)
            return f'<tr><{tag} style="text-align:left">{label}</{tag}>{others}</tr>'

        lines = "".join([row("th", self.headings), *(row("td", cells) for cells in self.rows)])
        return f"<table><caption>{html.escape(self.title)}</caption>{lines}</table>"


def headline(outcome: ArenaOutcome) -> list[str]:
    result = outcome.results[0]
    size = f"{size_text(result)}; seed {result.seed}{'' if result.complete else ', stopped early'}"
    truncated = sum(pairing.truncated or 0 for pairing in outcome.results)
    if isinstance(outcome, Tournament):
        lines = [f"Round robin of {len(outcome.ratings)} agents on {size}"]
        if result.in_matches:
            lines.append(f"{truncated:,} matches were truncated")
        return lines + _method(result) + warning_lines(outcome.warnings)
    measure = "of matches won" if result.in_matches else "points per hand"
    surety = "one deal gives no interval" if math.isinf(result.ci95[0]) else "95% interval"
    lines = [
        f"{result.a} against {result.b}: {size}",
        f"{figure_text(result.mean, result.ci95, result.in_matches)} {measure} ({surety})",
    ]
    if result.in_matches:
        lines.append(f"{result.wins:,} won, {result.losses:,} lost, {truncated:,} truncated")
    elif result.deals > 1 and (differing := result.deals - result.ties) < FEW_DEALS:
        lines.append(f"They differed on only {differing} of these, so the interval is rough")
    if result.verdict == "undecided":
        lines.append("Sequential test: undecided so far")
    elif result.verdict:
        lines.append(f"Sequential test: {result.a} is {result.verdict}")
    return [escaped(line) for line in lines] + _method(result) + warning_lines(outcome.warnings)


def _method(result: Result) -> list[str]:
    lines = [f"Scenario: {result.scenario}"] if result.scenario else []
    if result.rules.sides == TEAMS:
        return lines
    par = "a third of the matches" if result.in_matches else "0 points, or a third of matches"
    seating = "Three players: one agent takes each seat against two of the other"
    return [*lines, f"{seating}. Par is {par}"]


def standings(tournament: Tournament) -> TextTable:
    """Ratings beside the cross-table. A star marks a pair that is told apart."""
    matches = tournament.results[0].in_matches
    even, style = tournament.results[0].par, ".0%" if matches else "+z.0f"
    cross, rows = tournament.cross_table(), []
    for place, rating in enumerate(tournament.ratings, 1):
        row = [f"{place} {escaped(rating.name)}", figure_text(rating.rating, rating.ci95, matches)]
        for rival in tournament.ratings:
            if rival.name == rating.name:
                row.append("")
            else:
                mean, (low, high) = cross[rating.name][rival.name]
                row.append(f"{'' if low <= even <= high else '*'}{mean:{style}}")
        rows.append(row)
    measure = "Win rate" if matches else "Points per hand"
    title = f"{measure}, row against column (* differs at 95%, corrected for all pairs)"
    return TextTable(title, ["", "rating [95%]", *(str(n + 1) for n in range(len(rows)))], rows)


def _cost_text(cost: Cost, matches: bool) -> str:
    scale, style = (100, "z.1f") if matches else (1, "z.0f")
    mean, reach = scale * cost.mean, scale * (cost.ci95[1] - cost.mean)
    return f"{mean:{style}}" if math.isinf(reach) else f"{mean:{style}} ± {reach:{style}}"


def regrets(outcome: ArenaOutcome, spell: Spelling = str) -> list[TextTable]:
    """Each agent's regret by kind, and then its costliest calls. Nothing, if none was reviewed."""
    matches = outcome.results[0].in_matches
    found = [(escaped(each.name), each.regret) for each in outcome.profiles if each.regret]
    if not found:
        return []
    unit = "per cent of a match" if matches else "points"
    hands = min(regret.hands for _, regret in found)
    title = f"Regret: {unit} a hand lost by avoidable calls, over {hands:,} hands"
    totals, tables = [], []
    for name, regret in found:
        if regret.stand_in:
            title += f"\nOn the sampled deals, {escaped(regret.stand_in)} bid in place of {name}"
        costs = (regret.total, *regret.by_kind.values())
        totals.append([name, *(_cost_text(cost, matches) for cost in costs)])
        examples = []
        for lapse in regret.examples:
            cells = map(spell, (lapse.hand, lapse.call, lapse.better))
            examples.append([*cells, _cost_text(lapse.cost, matches)])
            examples.append([f"  {_setting(lapse, spell)}", "", "", ""])
        if examples:
            headings = ["hand", "called", "better", "cost"]
            tables.append(TextTable(f"Costliest calls of {name}", headings, examples))
    return [TextTable(title, ["", "all calls", *KINDS], totals), *tables]


def _setting(lapse: Lapse, spell: Spelling) -> str:
    own = lapse.seat % len(lapse.scores)
    score = " to ".join(map(str, lapse.scores[own:] + lapse.scores[:own]))
    calls = f"after {spell(lapse.moves).replace('PASS', 'P')}" if lapse.moves else "first to call"
    return f"{calls}, on {score}" if any(lapse.scores) else calls


_HABITS: dict[str, Callable[[Profile], str]] = {
    "wins the auction": lambda p: f"{p.auction_rate:.1%}",
    "makes its contract": lambda p: f"{p.make_rate:.1%}" if p.auction_rate else "-",
    "tricks short when set": lambda p: f"{p.tricks_short:.2f}" if p.tricks_short else "-",
    "contracts underbid": lambda p: f"{p.underbid_rate:.1%}" if p.auction_rate else "-",
    "points a hand lost by that": lambda p: f"{p.underbid_points:.1f}",
    "outbids them and goes down": lambda p: f"{p.sacrifice_rate:.1%}",
    "the same, to save the match": lambda p: f"{p.match_saving_rate:.1%}",
    "hands thrown in": lambda p: f"{p.throw_in_rate:.1%}",
}


def habits(profiles: Sequence[Profile]) -> TextTable:
    rows = [[label, *map(read, profiles)] for label, read in _HABITS.items()]
    return TextTable("Bidding habits", ["", *(escaped(profile.name) for profile in profiles)], rows)


def contracts(profiles: Sequence[Profile], spell: Spelling = str) -> TextTable:
    def cell(profile: Profile, line: Contracts | None) -> str:
        if line is None:
            return ""
        return f"{line.hands / profile.hands:5.1%} {line.make_rate:4.0%} {line.points:+z4.0f}"

    levels = map(str, range(LOWEST_LEVEL, HIGHEST_LEVEL + 1))
    rows = [[f"level {n}", *(cell(p, p.by_level.get(n)) for p in profiles)] for n in levels]
    for strain in (*STRAIN_NAMES, *ACTIONS[MISERE:CALLS]):
        rows.append([spell(strain), *(cell(p, p.by_strain.get(strain)) for p in profiles)])
    rows = [row for row in rows if any(row[1:])]
    title = "Contracts: share of hands, made, mean margin"
    return TextTable(title, ["", *(escaped(profile.name) for profile in profiles)], rows)


def _gain_text(result: Result, part: Part) -> str:
    scale = 100 if result.in_matches else 1
    return figure_text(scale * part.gain, (scale * part.ci95[0], scale * part.ci95[1]))


def _largest(kind: Part) -> list[Part]:
    return [part for part in kind.parts if part.deals >= _FEWEST_SHOWN][:_CALLS_SHOWN]


def split(result: Result, spell: Spelling = str) -> TextTable:
    """Each kind of difference, with its largest calls."""

    def row(part: Part, indent: str = "") -> list[str]:
        figures = f"{part.deals:,}", _gain_text(result, part), str(part.examples[0].deal)
        return [indent + spell(part.what), *figures]

    rows = []
    for kind in result.split:
        rows += [row(kind), *(row(part, "  ") for part in _largest(kind))]
    unit = "% of matches" if result.in_matches else "a hand"
    title = f"Where A ({result.a}) gains on B ({result.b})"
    headings = [
        "A first...",
        "matches" if result.in_matches else "deals",
        f"{unit} [95%]",
        "example",
    ]
    return TextTable(f"{escaped(title)}\nPlay an example again with --first", headings, rows)


def swings(result: Result) -> TextTable:
    sides = range(result.rules.sides)

    def cell(hand: HandResult, side: int) -> str:
        if hand.bidder is None:
            return "thrown in"
        bidder = "A" if hand.bidder % len(sides) == side else "B"
        margin = hand.points[side] - (sum(hand.points) - hand.points[side]) // (len(sides) - 1)
        return f"{hand.contract} by {bidder}, took {hand.tricks:>2}: {margin:+4}"

    rows = [
        [str(swing.deal), f"{swing.points:+}", *map(cell, swing.hands, sides)]
        for swing in result.swings
    ]
    title = escaped(f"Largest swings, for A ({result.a}) against B ({result.b})")
    seatings = (f"A as {side_name(result.rules, side)}" for side in sides)
    return TextTable(title, ["deal", "swing", *seatings], rows)


def for_notebook(outcome: ArenaOutcome) -> str:
    title, *lines = map(html.escape, headline(outcome))
    table = standings(outcome) if isinstance(outcome, Tournament) else habits(outcome.profiles)
    return f"<p>{'<br>'.join([f'<b>{title}</b>', *lines])}</p>{table.html()}"


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(1000)


def save(outcome: ArenaOutcome, path: Path) -> None:
    require_extra("a report", "analysis", "jinja2", "matplotlib")
    import jinja2

    from env500.arena import charts

    pages = jinja2.Environment(loader=jinja2.PackageLoader("env500.arena"), autoescape=True)
    pages.filters |= {"symbols": _in_symbols, "story": _story, "escaped": escaped}
    pages.filters["largest"] = _largest
    found = [(result, swing) for result in outcome.results for swing in result.swings]
    page = pages.get_template("report.html").render(
        charts=charts,
        outcome=outcome,
        first=outcome.results[0],
        headline=headline(outcome),
        standings=standings(outcome) if isinstance(outcome, Tournament) else None,
        split=split(outcome.results[0], _in_symbols) if outcome.results[0].split else None,
        regrets=regrets(outcome, _in_symbols),
        habits=habits(outcome.profiles),
        contracts=contracts(outcome.profiles, _in_symbols),
        swings=sorted(found, key=lambda pair: -abs(pair[1].points))[:_SWINGS_SHOWN],
    )
    write_file(path, page.encode("utf-8", "replace"))


def _in_symbols(codes: str) -> str:
    """Cards, calls or strains, as players write them. Other words stay as they are."""
    words = (spelt(code) if code in ACTIONS else SYMBOLS.get(code, code) for code in codes.split())
    return " ".join(words)


def _story(hand: HandResult) -> dict[str, str]:
    moves = [f"{move.seat}:{spelt(str(move.action))}" for move in hand.history]
    calls = len(hand.calls)
    lead = calls + hand.rules.kitty_size
    discards, plays = hand.history[calls:lead], moves[lead:]
    partner_sits_out = "MISERE" in str(hand.contract) and hand.rules.players == SEATS
    size = hand.rules.players - partner_sits_out
    return {
        "Result": result_text(hand, spelt).replace(": ", "\n"),
        "Auction": "  ".join(moves[:calls]),
        "Discards": " ".join(spelt(str(move.action)) for move in discards),
        "Tricks": "\n".join("  ".join(plays[i : i + size]) for i in range(0, len(plays), size)),
    }
