"""What an arena run returns."""

import dataclasses
import math
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from env500.arena.hands_file import HandsFile, PairHands, columns, frame
from env500.arena.profiles import Contracts, Profile
from env500.arena.regret import Cost
from env500.arena.schedule import Played
from env500.arena.split import Example, Part
from env500.arena.stats import FEW_DEALS, USUAL_MARGIN, Interval, samples_to_settle
from env500.engine.seats import TEAMS
from env500.engine.state import STATE
from env500.game.game import HandResult
from env500.game.rules import Rules, rules_text
from env500.legacy.layouts import current
from env500.render.text import escaped
from env500.support.checks import as_path, real, require_extra, shown

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

JSON_VERSION = 1
_NOT_IN_JSON = ("kept", "seconds")  # so that a seed gives the same line
_LEAST_MARGIN = 1e-6
_UNITS_OF_TIME = (("days", 86_400), ("hours", 3600), ("minutes", 60))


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


class Rating(NamedTuple):
    """An agent's mean result against the rest of the field."""

    name: str
    rating: float
    ci95: Interval


class Needed(NamedTuple):
    """What it would take to settle a difference."""

    margin: float
    more: int
    """Deals, or sequences of deals, beyond those played. It is 0 if there were enough."""
    seconds: float
    """For those, at the run's own pace."""
    in_matches: bool

    def __repr__(self) -> str:
        size = (
            f"{100 * self.margin:g}% of matches" if self.in_matches else f"{self.margin:g} a hand"
        )
        if not self.more:
            return f"These were enough to settle a difference of {size}"
        rounded = int(float(f"{self.more:.2g}"))
        more = f"{rounded:,} more {'matches from every side' if self.in_matches else 'deals'}"
        return f"To settle a difference of {size}: about {more}, in {_time_text(self.seconds)}"


def _time_text(seconds: float) -> str:
    for unit, size in _UNITS_OF_TIME:
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 2 else "a second or two"


class ArenaOutcome:
    """What a `Result` and a `Tournament` share."""

    results: tuple["Result", ...]
    profiles: tuple[Profile, ...]
    warnings: tuple[str, ...]

    def hands(self) -> "pandas.DataFrame":
        """One row for each hand. Needs `keep_hands=True`."""
        return frame(columns(self._kept_hands()))

    def save_hands(self, path: str | os.PathLike[str]) -> None:
        """Write `hands()` as `.csv` or `.parquet`.

        Args:
            path: its ending chooses the format. A file that is there is replaced.
        """
        with HandsFile(as_path("path", path)) as file:
            for part in self._kept_hands():
                file.add(part)

    def _kept_hands(self) -> list[PairHands]:
        if any(result.kept is None for result in self.results):
            raise ValueError("the hands were not kept: run with keep_hands=True")
        return [PairHands(r.a, r.b, played) for r in self.results for played in r.kept or []]

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page.

        Args:
            path: a file that is there is replaced.
        """
        from env500.arena import report

        report.save(self, as_path("path", path))

    def plot(self) -> "Figure":
        """The estimate as the deals came in, or a round robin's ratings, with their intervals."""
        require_extra("a plot", "analysis", "matplotlib")
        from env500.arena import charts

        return charts.overview(self)

    def _repr_html_(self) -> str:
        from env500.arena import report

        return report.for_notebook(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"version": JSON_VERSION, "rules": plain(self.results[0].rules), **plain(self)}


@dataclasses.dataclass(frozen=True, repr=False)
class Result(ArenaOutcome):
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
    kept: list[Played] | None = dataclasses.field(compare=False)
    """With `keep_hands`, what `hands()` reads."""
    scenario: str | None = None
    warnings: tuple[str, ...] = ()
    """A sentence for each agent that hardly ever bid, or threw in most of its hands."""
    cards: str | None = None
    """The card player that both were given, if any."""
    split: tuple[Part, ...] = ()
    """Its gain, by the first move at which the tables parted. A round robin's pairs have none."""
    deviation: float | None = None
    """Of one deal's result, with two large swings imagined. `needed` goes by it."""
    comparisons: int = 1
    """How many pairs share the 5% that their intervals may miss."""
    seconds: float = dataclasses.field(default=0.0, compare=False)
    """How long the run's deals took to play."""

    def needed(self, margin: float | None = None) -> Needed:
        """How many more deals would settle a difference of some size, and how long they would take.

        With that many in all, a true difference of that size gives an interval that excludes par
        four times in five. It errs high where few deals differ.

        Args:
            margin: in points per hand (2 by default) or, for matches, in win rate (0.02).
        """
        size = checked_margin(margin, self.in_matches)
        if self.deviation is None:
            raise ValueError("an earlier release made this result, and kept no deviation")
        if self.deals < FEW_DEALS:
            raise ValueError(f"it takes {FEW_DEALS} deals to tell how many more are needed")
        more = max(0, samples_to_settle(self.deviation, size, self.comparisons) - self.deals)
        return Needed(size, more, self.seconds * more / self.deals, self.in_matches)

    @property
    def results(self) -> tuple["Result", ...]:  # type: ignore[override]
        """Itself, as a round robin's one pair."""
        return (self,)

    @property
    def in_matches(self) -> bool:
        return self.win_rate is not None

    @property
    def mean(self) -> float:
        """The win rate or the points per hand, whichever was measured."""
        return self.win_rate or self.points_per_hand or 0.0

    @property
    def par(self) -> float:
        """What an agent gets against itself."""
        return 1 / self.rules.sides if self.in_matches else 0.0

    def __setstate__(self, state: dict[str, Any]) -> None:
        kept = state.pop("_kept", state.get("kept"))  # as earlier releases named it
        kept = kept and [played._replace(hands=current(played.hands, STATE)) for played in kept]
        vars(self).update(state, kept=kept)

    def __repr__(self) -> str:
        measure = "of matches" if self.in_matches else "points per hand"
        figure = figure_text(self.mean, self.ci95, self.in_matches)
        summary = f"<{self.a} against {self.b}: {figure} {measure}, {size_text(self)}>"
        return "\n".join([escaped(summary), *warning_lines(self.warnings)])


@dataclasses.dataclass(frozen=True, repr=False)
class Tournament(ArenaOutcome):
    """A round robin on the same deals. Each set of intervals holds all at once, 95% of the time."""

    ratings: tuple[Rating, ...]
    """Best first."""
    results: tuple[Result, ...]
    """One for each pair. With three players, one for each agent alone against each other."""
    profiles: tuple[Profile, ...]
    """In the order of `ratings`."""
    warnings: tuple[str, ...] = ()
    """As a `Result` has them, from all of each agent's hands."""

    def cross_table(self) -> dict[str, dict[str, tuple[float, Interval]]]:
        """`table[x][y]` is x's result against y, with its interval."""
        table: dict[str, dict[str, tuple[float, Interval]]] = {r.name: {} for r in self.ratings}
        for result in self.results:
            low, high = result.ci95
            table[result.a][result.b] = result.mean, (low, high)
            if result.rules.sides > TEAMS:  # B had its own turn alone
                continue
            if result.losses is None:
                table[result.b][result.a] = 0.0 - result.mean, (0.0 - high, 0.0 - low)
            else:
                table[result.b][result.a] = result.losses / (2 * result.deals), (1 - high, 1 - low)
        return table

    def __repr__(self) -> str:
        matches = self.results[0].in_matches
        ratings = (f"{r.name} {figure_text(r.rating, r.ci95, matches)}" for r in self.ratings)
        summary = f"<round robin on {size_text(self.results[0])}: {'; '.join(ratings)}>"
        return "\n".join([escaped(summary), *warning_lines(self.warnings)])


def checked_margin(margin: float | None, matches: bool) -> float:
    size = USUAL_MARGIN[matches] if margin is None else real("margin", margin)
    if not _LEAST_MARGIN <= size < (1 if matches else math.inf):
        unit = "a share of matches, such as 0.02" if matches else "in points per hand"
        raise ValueError(f"margin must be above 0, and {unit}, not {shown(margin)}")
    return size


def warning_lines(warnings: tuple[str, ...]) -> list[str]:
    return [f"Warning: {warning}" for warning in warnings]


def figure_text(mean: float, interval: Interval, matches: bool = False) -> str:
    style = ".1%" if matches else "+z.1f"
    if math.isinf(interval[0]):  # one sample gives none
        return f"{mean:{style}}"
    return f"{mean:{style}} [{interval[0]:{style}}, {interval[1]:{style}}]"


def size_text(result: Result) -> str:
    """How much was played, and under which rules."""
    group = "pair" if result.rules.sides == TEAMS else "trio"
    unit = f"{group}{{}} of matches" if result.in_matches else "duplicate deal{}"
    plural = "" if result.deals == 1 else "s"
    cards = f", with the cards played by {escaped(result.cards)}" if result.cards else ""
    return f"{result.deals:,} {unit.format(plural)} under {rules_text(result.rules)}{cards}"


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, Rules):
        return value.as_stored()
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: plain(getattr(value, name)) for name in names if name not in _NOT_IN_JSON}
    if isinstance(value, Contracts | Cost | CurvePoint | Example | Rating):
        return plain(value._asdict())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and math.isinf(value) else value
