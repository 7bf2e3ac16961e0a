"""The figures of an arena run, which its presenters read."""

import dataclasses
from typing import Any, NamedTuple

from env500.arena.profiles import Profile
from env500.arena.schedule import Played
from env500.arena.stats import Interval
from env500.engine.seats import TEAMS
from env500.engine.state import STATE
from env500.game.game import HandResult
from env500.game.rules import Rules
from env500.legacy.layouts import current


class CurvePoint(NamedTuple):
    deals: int
    mean: float
    low: float
    high: float


@dataclasses.dataclass(frozen=True)
class Swing:
    """A deal on which the tables differed most."""

    deal: int
    """Its number: `first=deal, deals=1` plays it again."""
    hand: int
    """In matches, which hand of the match, from 0."""
    points: int
    """A's margin over all its tables."""
    hands: tuple[HandResult, ...]
    """With A as team 0 and then 1, or at each of three seats. Each has the cards and every move."""


@dataclasses.dataclass(frozen=True, repr=False)
class Pairing:
    """Agent A against agent B. Every figure is A's."""

    a: str
    b: str
    rules: Rules
    seed: int
    deals: int
    """Deals, or in matches sequences of deals, each played once for each side."""
    ties: int
    """The deals on which A and B came out level."""
    points_per_hand: float | None
    win_rate: float | None
    """Of all matches. A truncated one is won by nobody."""
    ci95: Interval
    """For whichever of the two was measured."""
    wins: int | None
    losses: int | None
    truncated: int | None
    verdict: str | None
    """From a sequential test: "better", "not better" or "undecided"."""
    complete: bool
    """False if the run was stopped."""
    duplicate_saving: float | None
    """How many times more hands the same interval would take without duplicate play."""
    profiles: tuple[Profile, Profile]
    swings: tuple[Swing, ...]
    curve: tuple[CurvePoint, ...]
    _kept: list[Played] | None = dataclasses.field(compare=False)
    scenario: str | None = None

    @property
    def _pairings(self) -> tuple["Pairing", ...]:
        return (self,)

    @property
    def _par(self) -> float:
        """What an agent gets against itself."""
        return 1 / self.rules.sides if self._matches else 0.0

    def __setstate__(self, state: dict[str, Any]) -> None:
        kept = state["_kept"] and [
            p._replace(hands=current(p.hands, STATE)) for p in state["_kept"]
        ]
        vars(self).update(state, _kept=kept)

    @property
    def _matches(self) -> bool:
        return self.win_rate is not None

    @property
    def _mean(self) -> float:
        return self.win_rate or self.points_per_hand or 0.0

    def __repr__(self) -> str:
        measure = "of matches" if self._matches else "points per hand"
        figure = figure_text(self._mean, self.ci95, self._matches)
        return escaped(f"<{self.a} against {self.b}: {figure} {measure}, {size_text(self)}>")


class Rating(NamedTuple):
    """An agent's mean result against the rest of the field."""

    name: str
    rating: float
    ci95: Interval


@dataclasses.dataclass(frozen=True, repr=False)
class Standings:
    """A round robin on the same deals. Each set of intervals holds all at once, 95% of the time."""

    ratings: tuple[Rating, ...]
    """Best first."""
    results: tuple[Pairing, ...]
    """One for each pair. With three players, one for each agent alone against each other."""
    profiles: tuple[Profile, ...]
    """In the order of `ratings`."""

    @property
    def _pairings(self) -> tuple[Pairing, ...]:
        return self.results

    def cross_table(self) -> dict[str, dict[str, tuple[float, Interval]]]:
        """`table[x][y]` is x's result against y, with its interval."""
        table: dict[str, dict[str, tuple[float, Interval]]] = {r.name: {} for r in self.ratings}
        for result in self.results:
            low, high = result.ci95
            table[result.a][result.b] = result._mean, (low, high)
            if result.rules.sides > TEAMS:  # B had its own turn alone
                continue
            if result.losses is None:
                table[result.b][result.a] = 0.0 - result._mean, (0.0 - high, 0.0 - low)
            else:
                table[result.b][result.a] = result.losses / (2 * result.deals), (1 - high, 1 - low)
        return table

    def __repr__(self) -> str:
        matches = self.results[0]._matches
        ratings = (f"{r.name} {figure_text(r.rating, r.ci95, matches)}" for r in self.ratings)
        return escaped(f"<round robin on {size_text(self.results[0])}: {'; '.join(ratings)}>")


def escaped(text: str) -> str:
    """One line that may hold names, with its control characters spelled out as Python does."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def figure_text(mean: float, interval: Interval, matches: bool = False) -> str:
    style = ".1%" if matches else "+z.1f"
    return f"{mean:{style}} [{interval[0]:{style}}, {interval[1]:{style}}]"


def size_text(result: Pairing) -> str:
    group = "pair" if result.rules.sides == TEAMS else "trio"
    unit = f"{group}{{}} of matches" if result._matches else "duplicate deal{}"
    return f"{result.deals:,} {unit.format('' if result.deals == 1 else 's')}"
