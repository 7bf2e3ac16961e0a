"""What an arena run returns."""

import dataclasses
import math
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from env500.arena import rows
from env500.arena.hands_file import HandsFile
from env500.arena.profiles import Contracts, Profile
from env500.arena.schedule import Played
from env500.arena.stats import Interval
from env500.game.checks import as_path, require_extra
from env500.game.game import HandResult
from env500.game.rules import Rules

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

JSON_VERSION = 1


class CurvePoint(NamedTuple):
    deals: int
    mean: float
    low: float
    high: float


@dataclasses.dataclass(frozen=True)
class Swing:
    """A deal on which the two tables differed most."""

    deal: int
    """Its number: `first=deal, deals=1` plays it again."""
    hand: int
    """In matches, which hand of the match, from 0."""
    points: int
    """A's margin over both tables."""
    hands: tuple[HandResult, HandResult]
    """With A as team 0, then as team 1. Each has the cards and every move."""


class _Outputs:
    @property
    def _pairings(self) -> tuple["Result", ...]:
        raise NotImplementedError

    def _hands_played(self) -> list[rows.Hands]:
        if any(result._kept is None for result in self._pairings):
            raise ValueError("the hands were not kept: run with keep_hands=True")
        return [rows.Hands(r.a, r.b, played) for r in self._pairings for played in r._kept or []]

    def hands(self) -> "pandas.DataFrame":
        """One row for each hand. Needs `keep_hands=True`."""
        return rows.frame(rows.columns(self._hands_played()))

    def save_hands(self, path: str | os.PathLike[str]) -> None:
        """Write `hands()` as `.csv` or `.parquet`."""
        parts = self._hands_played()
        with HandsFile(as_path("path", path)) as file:
            for part in parts:
                file.add(part)
            file.finish()

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from env500.arena.report import save_report

        save_report(self, as_path("path", path))

    def plot(self) -> "Figure":
        """The estimate as the deals came in, or a round robin's ratings, with their intervals."""
        require_extra("a plot", "analysis", "matplotlib")
        from env500.arena import charts

        if isinstance(self, Tournament):
            return charts.ratings(self)
        return charts.curve(self._pairings[0])

    def _repr_html_(self) -> str:
        from env500.arena.notebook import as_html

        return as_html(self if isinstance(self, Tournament) else self._pairings[0])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"version": JSON_VERSION, **_plain(self)}


@dataclasses.dataclass(frozen=True, repr=False)
class Result(_Outputs):
    """Agent A against agent B. Every figure is A's."""

    a: str
    b: str
    rules: Rules
    seed: int
    deals: int
    """Deals, or in matches sequences of deals, each played twice."""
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

    @property
    def _pairings(self) -> tuple["Result", ...]:
        return (self,)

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
class Tournament(_Outputs):
    """A round robin on the same deals. Each set of intervals holds all at once, 95% of the time."""

    ratings: tuple[Rating, ...]
    """Best first."""
    results: tuple[Result, ...]
    """One for each pair."""
    profiles: tuple[Profile, ...]
    """In the order of `ratings`."""

    @property
    def _pairings(self) -> tuple[Result, ...]:
        return self.results

    def cross_table(self) -> dict[str, dict[str, tuple[float, Interval]]]:
        """`table[x][y]` is x's result against y, with its interval."""
        table: dict[str, dict[str, tuple[float, Interval]]] = {r.name: {} for r in self.ratings}
        for result in self.results:
            low, high = result.ci95
            table[result.a][result.b] = result._mean, (low, high)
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


def size_text(result: Result) -> str:
    unit = "pair{} of matches" if result._matches else "duplicate deal{}"
    return f"{result.deals:,} {unit.format('' if result.deals == 1 else 's')}"


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: _plain(getattr(value, name)) for name in names if name[0] != "_"}
    if isinstance(value, Contracts | CurvePoint | Rating):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and math.isinf(value) else value
