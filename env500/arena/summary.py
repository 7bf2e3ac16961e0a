"""A run's findings as sentences and tables of text, for the terminal and the report alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from env500.arena.figures import Pairing, Standings, escaped, figure_text, size_text
from env500.arena.profiles import MISTAKES, Contracts, Profile
from env500.arena.regret import KINDS, Cost, Lapse
from env500.engine.actions import CALLS, HIGHEST_LEVEL, LOWEST_LEVEL, MISERE
from env500.engine.seats import TEAMS
from env500.game.game import HandResult
from env500.game.notation import ACTIONS, STRAIN_NAMES
from env500.game.rules import side_name

_FEW_DEALS = 20


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def headline(outcome: Pairing | Standings) -> list[str]:
    result = outcome._pairings[0]
    size = f"{size_text(result)}, seed {result.seed}{'' if result.complete else ', stopped early'}"
    truncated = sum(pairing.truncated or 0 for pairing in outcome._pairings)
    if isinstance(outcome, Standings):
        lines = [f"Round robin of {len(outcome.ratings)} agents on {size}"]
        return lines + [f"{truncated:,} matches were truncated"] * result._matches + _method(result)
    measure = "of matches won" if result._matches else "points per hand"
    lines = [
        f"{result.a} against {result.b}: {size}",
        f"{figure_text(result._mean, result.ci95, result._matches)} {measure} (95% interval)",
    ]
    if result._matches:
        lines.append(f"{result.wins:,} won, {result.losses:,} lost, {truncated:,} truncated")
    elif (differing := result.deals - result.ties) < _FEW_DEALS:
        lines.append(f"They differed on {differing} of these: too few to trust the interval")
    if result.verdict == "undecided":
        lines.append("Sequential test: undecided so far")
    elif result.verdict:
        lines.append(f"Sequential test: {result.a} is {result.verdict}")
    return [escaped(line) for line in lines] + _method(result)


def _method(result: Pairing) -> list[str]:
    lines = [f"Scenario: {result.scenario}"] if result.scenario else []
    if result.rules.sides == TEAMS:
        return lines
    par = "a third of the matches" if result._matches else "0 points, or a third of matches"
    seating = "Three players: one agent takes each seat against two of the other"
    return [*lines, f"{seating}. Par is {par}"]


def standings(tournament: Standings) -> Table:
    """Ratings beside the cross-table. A star marks a pair that is told apart."""
    matches = tournament.results[0]._matches
    even, style = tournament.results[0]._par, ".0%" if matches else "+z.0f"
    cross, rows = tournament.cross_table(), []
    for place, rating in enumerate(tournament.ratings, 1):
        row = [f"{place} {escaped(rating.name)}", figure_text(rating.rating, rating.ci95, matches)]
        for rival in tournament.ratings:
            if rival.name == rating.name:
                row.append("")
            else:
                mean, (low, high) = cross[rating.name][rival.name]
                row.append(f"{mean:{style}}{' ' if low <= even <= high else '*'}")
        rows.append(row)
    measure = "Win rate" if matches else "Points per hand"
    title = f"{measure}, row against column (* differs at 95%, corrected for all pairs)"
    return Table(title, ["", "rating [95%]", *(f"{n + 1} " for n in range(len(rows)))], rows)


def _cost_text(cost: Cost, matches: bool) -> str:
    scale, style = (100, "z.1f") if matches else (1, "z.0f")
    return f"{scale * cost.mean:{style}} ± {scale * (cost.ci95[1] - cost.mean):{style}}"


def regrets(profiles: Sequence[Profile], matches: bool) -> list[Table]:
    """Each agent's regret by kind, and then its costliest calls. Nothing, if none was reviewed."""
    found = {index: p.regret for index, p in enumerate(profiles) if p.regret is not None}
    if not found:
        return []
    names = {index: escaped(profiles[index].name) for index in found}
    rows = [
        [names[index], *(_cost_text(cost, matches) for cost in (r.total, *r.by_kind.values()))]
        for index, r in found.items()
    ]
    unit = "per cent of a match" if matches else "points"
    hands = min(regret.hands for regret in found.values())
    title = f"Regret: {unit} a hand lost by avoidable calls, over {hands:,} hands"
    tables = [Table(title, ["", "all calls", *KINDS], rows)]
    for index, regret in found.items():
        examples = []
        for lapse in regret.examples:
            examples.append([lapse.hand, lapse.call, lapse.better, _cost_text(lapse.cost, matches)])
            examples.append([f"  {_setting(lapse)}", "", "", ""])
        headings = ["hand", "called", "better", "cost"]
        tables += [Table(f"Costliest calls of {names[index]}", headings, examples)] * bool(examples)
    return tables


def _setting(lapse: Lapse) -> str:
    own = lapse.seat % len(lapse.scores)
    score = " to ".join(map(str, lapse.scores[own:] + lapse.scores[:own]))
    calls = f"after {lapse.moves.replace('PASS', 'P')}" if lapse.moves else "first to call"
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


def habits(profiles: Sequence[Profile]) -> Table:
    rows = [[label, *map(read, profiles)] for label, read in _HABITS.items()]
    if profiles[0].left_on_table is not None:
        for kind in MISTAKES:
            points = [f"{(profile.left_on_table or {})[kind]:.1f}" for profile in profiles]
            rows.append([f"in hindsight: {kind}", *points])
    return Table("Bidding habits", ["", *(escaped(profile.name) for profile in profiles)], rows)


def contracts(profiles: Sequence[Profile]) -> Table:
    def cell(profile: Profile, line: Contracts | None) -> str:
        if line is None:
            return ""
        return f"{line.hands / profile.hands:5.1%} {line.make_rate:4.0%} {line.points:+z4.0f}"

    levels = map(str, range(LOWEST_LEVEL, HIGHEST_LEVEL + 1))
    rows = [[f"level {n}", *(cell(p, p.by_level.get(n)) for p in profiles)] for n in levels]
    for strain in (*STRAIN_NAMES, *ACTIONS[MISERE:CALLS]):
        rows.append([strain, *(cell(p, p.by_strain.get(strain)) for p in profiles)])
    rows = [row for row in rows if any(row[1:])]
    title = "Contracts: share of hands, made, mean margin"
    return Table(title, ["", *(escaped(profile.name) for profile in profiles)], rows)


def swings(result: Pairing) -> Table:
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
    tables = (f"A as {side_name(result.rules, side)}" for side in sides)
    return Table(title, ["deal", "swing", *tables], rows)
