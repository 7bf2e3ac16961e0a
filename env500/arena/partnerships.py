"""Cross-play: how well agents do as each other's partners, beside how they do with their own."""

import dataclasses
import functools
import html
import itertools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from env500.agents.base import Agent
from env500.agents.composite import Partners, no_partners
from env500.agents.loading import AgentLike, load
from env500.arena.deal_file import read_deals
from env500.arena.hands_file import PairHands
from env500.arena.report import TextTable
from env500.arena.results import JSON_VERSION, Result, figure_text, plain, size_text, warning_lines
from env500.arena.running import ArenaOptions, Field, Run, by_name, checked_field, rules_for
from env500.arena.stats import LARGE_SWING, Estimate, Sums, lead_interval
from env500.arena.tally import Score, scores
from env500.engine.native import Array
from env500.engine.seats import SEATS, TEAMS
from env500.render.text import escaped
from env500.support.checks import function_or_none, integer, require_extra

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_MOST_AGENTS = 32


@dataclasses.dataclass(frozen=True, repr=False)
class CrossPlay:
    """What `crossplay` returns. Its figures are points per hand, or with `matches` win rates."""

    names: tuple[str, ...]
    results: tuple[tuple[Result, ...], ...]
    """By row and column: that team against the opponents. The row's agent sits at seat 0 or 1."""
    home: Estimate
    """The mean of the diagonal, where each agent has its own partner."""
    crossed: Estimate
    """The mean of the rest."""
    gap: Estimate
    """At home less crossed, compared deal by deal."""

    @property
    def matrix(self) -> Array:
        """Each team's result, shape (n, n)."""
        return np.array([[result.mean for result in row] for row in self.results])

    @property
    def ci95(self) -> Array:
        """The low and high end of each team's interval, shape (n, n, 2)."""
        return np.array([[result.ci95 for result in row] for row in self.results])

    @property
    def warnings(self) -> tuple[str, ...]:
        """Of agents that hardly bid at home."""
        found = (text for at, row in enumerate(self.results) for text in row[at].warnings)
        return tuple(dict.fromkeys(found))

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each team."""
        require_extra("a DataFrame", "analysis", "pandas")
        import pandas

        return pandas.DataFrame(self._teams())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        first = self.results[0][0]
        run = {"version": JSON_VERSION, "rules": first.rules, "scenario": first.scenario}
        run |= {
            "seed": first.seed,
            "deals": first.deals,
            "opponents": first.b,
            "cards": first.cards,
        }
        means = {name: getattr(self, name)._asdict() for name in ("home", "crossed", "gap")}
        found: dict[str, Any] = plain(
            run | means | {"teams": self._teams(), "warnings": self.warnings}
        )
        return found

    def _teams(self) -> list[dict[str, Any]]:
        return [
            {
                "first": first,
                "second": second,
                "win_rate" if result.in_matches else "points_per_hand": result.mean,
                "low": result.ci95[0],
                "high": result.ci95[1],
            }
            for first, row in zip(self.names, self.results, strict=True)
            for second, result in zip(self.names, row, strict=True)
        ]

    def plot(self) -> "Figure":
        """The matrix as a heat map, with each team's interval."""
        require_extra("a plot", "analysis", "matplotlib")
        from env500.arena import charts

        return charts.crossplay(self.names, self.results, self._summary()[0])

    def _table(self) -> TextTable:
        first = self.results[0][0]
        measure = "Win rate" if first.in_matches else "Points per hand"
        title = f"{measure} of each team against {escaped(first.b)}, with 95% intervals"
        title += f"\n{size_text(first)}; seed {first.seed}"
        if first.scenario:
            title += f"\nScenario: {first.scenario}"
        rows = [
            [f"{place} {escaped(name)}", *(figure_text(r.mean, r.ci95, r.in_matches) for r in row)]
            for place, (name, row) in enumerate(zip(self.names, self.results, strict=True), 1)
        ]
        return TextTable(title, ["", *(f"with {n + 1}" for n in range(len(rows)))], rows)

    def _summary(self) -> list[str]:
        matches = self.results[0][0].in_matches
        home, crossed, gap = (figure_text(*e, matches) for e in (self.home, self.crossed, self.gap))
        means = f"At home {home}, crossed {crossed}: a gap of {gap}"
        return [means, *warning_lines(self.warnings)]

    def __repr__(self) -> str:
        return "\n".join([self._table().text(), *self._summary()])

    def _repr_html_(self) -> str:
        return f"{self._table().html()}<p>{'<br>'.join(map(html.escape, self._summary()))}</p>"


def crossplay(
    agents: Field, opponents: AgentLike = "rules", **settings: Unpack[ArenaOptions]
) -> CrossPlay:
    """Play each agent as the partner of each, itself included, on the same deals.

    Args:
        agents: two or more, as `agents.load` takes them: a list, or a dict by their names.
        opponents: the agent that every team plays against.
        settings: those of `compare`, but for `sequential`.
    """
    count = integer("the number of agents", len(checked_field(agents)), 2, _MOST_AGENTS)
    function_or_none("progress", progress := settings.get("progress"))
    named, against = by_name(agents), load(opponents)
    settings |= _rules_and_deals([*named.values(), against], settings)
    matches = settings.get("matches") is not None

    results: list[Result] = []
    totals: dict[bool, Any] = {True: 0.0, False: 0.0}  # by whether the team is at home
    for first, second in itertools.product(named, repeat=2):
        if progress:
            settings["progress"] = functools.partial(_tell, progress, len(results), count**2)
        name = first if first == second else f"{first}+{second}"
        result, by_deal = _play(Partners(name, named[first], named[second]), against, settings)
        results.append(result)
        totals[first == second] += by_deal

    home, crossed = totals[True], totals[False]
    gaps = Sums().with_samples((count - 1) * home[0] - crossed[0])
    plays = TEAMS * count * (count - 1)
    return CrossPlay(
        names=tuple(named),
        results=tuple(tuple(results[row * count :][:count]) for row in range(count)),
        home=_mean(home, TEAMS * count, matches),
        crossed=_mean(crossed, plays, matches),
        gap=Estimate(gaps.mean / plays, lead_interval(gaps, plays, 1 if matches else LARGE_SWING)),
    )


def _rules_and_deals(agents: list[Agent], settings: ArenaOptions) -> ArenaOptions:
    """Settled once, so that every team plays the same."""
    deals = settings.get("deals")
    if isinstance(deals, str | os.PathLike):
        deals = read_deals(deals)
    rules = rules_for(agents, settings.get("rules"), deals)
    if rules.players != SEATS:
        raise no_partners("cross-play compares partners")
    return ArenaOptions(rules=rules, deals=deals)


def _tell(progress: Callable[[float], None], finished: int, teams: int, done: float) -> None:
    progress((finished + done) / teams)


def _play(team: Agent, against: Agent, settings: ArenaOptions) -> tuple[Result, Array]:
    """The result, and by deal what the team and its opponents each got."""
    parts = []

    def record(hands: PairHands) -> None:
        parts.append(np.array(scores(hands.played, settings.get("matches") is not None), float))

    run = Run([team, against], settings, record=record)
    result = dataclasses.replace(run.finish(run.result), b=against.name)
    return result, np.hstack(parts)


def _mean(totals: Array, plays: int, matches: bool) -> Estimate:
    score = Score(matches, plays)
    score.add(*totals)
    return Estimate(score.mean, score.interval())
