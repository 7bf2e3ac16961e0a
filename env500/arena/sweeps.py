"""Sweeps: one bidder over a grid of its parameters, scenarios and rules, on common deals."""

import dataclasses
import itertools
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from env500.agents.loading import AgentLike, load
from env500.arena.hands_file import PairHands
from env500.arena.results import Result
from env500.arena.running import DEFAULT_DEALS, ArenaOptions, Run, rules_for
from env500.arena.stats import LARGE_SWING, Sums, lead_interval
from env500.arena.tally import scores
from env500.engine.native import Array
from env500.game.rules import Rules, RulesLike, as_rules, rules_text
from env500.game.scenario import Scenario, ScenarioLike, as_scenario, conditions_of
from env500.support.checks import function_or_none, integer, require_extra, shown

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_MOST_RUNS, _MOST_DEALS = 10_000, 10**7
_FIGURES = ("low", "high", "behind", "behind_low", "behind_high", "best")
_FRESH = ("fresh", "fresh_low", "fresh_high")
_COLUMNS = ("rules", "scenario", "points_per_hand", "win_rate", *_FIGURES, *_FRESH)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """What `sweep` returns."""

    table: "pandas.DataFrame"
    """A row for each run."""
    best: dict[str, Any]
    """The winner's parameters, rules and scenario."""
    confirmed: Result
    """The winner again, on fresh deals. This is the figure to quote."""
    _parameters: tuple[str, ...]

    @property
    def edges(self) -> list[str]:
        """A sentence for each winner's number that is the least or the greatest of those tried."""
        numbers = self.table[list(self._parameters)].select_dtypes("number")
        return [
            f"{name}={value} wins at the edge of the grid: a value beyond it may do better"
            for name, tried in numbers.items()
            for value in tried[self.table.best].unique()
            if tried.nunique() > 1 and value in (tried.min(), tried.max())
        ]

    def plot(self) -> "Figure":
        """Each run with its interval, and each winner's result on fresh deals."""
        require_extra("a plot", "analysis", "matplotlib")
        from env500.arena import charts

        return charts.sweep(self.table, self._parameters, self.confirmed.rules)

    def __repr__(self) -> str:
        runs = self.table.drop(columns=list(_FRESH)).round(3).to_string(index=False)
        return "\n".join([runs, f"On fresh deals, the best is {self.confirmed!r}", *self.edges])


def sweep(
    bidder: AgentLike | Callable[..., AgentLike],
    against: AgentLike = "rules",
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    scenarios: Sequence[ScenarioLike] | None = None,
    rules: RulesLike | Sequence[RulesLike] | None = None,
    cards: AgentLike | None = None,
    deals: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[float], None] | None = None,
) -> Sweep:
    """Compare a bidder with another agent in every combination, then confirm the winners.

    With a grid, each scenario and rule set has a winner. Without one, the best of those wins.

    Args:
        bidder: with a grid, a function that makes an agent from one value of each parameter.
            Without one, an agent.
        against: its opponent.
        grid: by parameter, the values to try.
        scenarios: a list of them, in which None stands for ordinary deals.
        rules: one rule set, or a list of them. The default is as for `compare`.
        cards, deals, matches, seed, workers, executor: as for `compare`, for each run.
        progress: is told the share done.
    """
    require_extra("a sweep", "analysis", "pandas")
    import pandas

    function_or_none("progress", progress)
    if grid is not None and not callable(bidder):
        raise TypeError(f"with a grid, bidder is a function of its parameters, not {shown(bidder)}")
    points = _points({} if grid is None else grid)
    make: Any = bidder
    agents = [load(make if grid is None else _made(make, point)) for point in points]
    against, players = load(against), [] if cards is None else [load(cards)]
    if not isinstance(rules, list | tuple):
        rules = [rules_for([*agents, against, *players], cast("RulesLike | None", rules))]
    conditions = _conditions(rules, scenarios, len(points))
    given = "deals" if matches is None else "matches", deals if matches is None else matches
    count = integer(given[0], DEFAULT_DEALS if given[1] is None else given[1], 1, _MOST_DEALS)
    shared = ArenaOptions(
        deals=deals, matches=matches, seed=seed, workers=workers, executor=executor
    )
    shared["cards"] = next(iter(players), None)

    runs = [(condition, index) for condition in conditions for index in range(len(points))]
    rivals = len(runs) if grid is None else len(points)
    rows: list[dict[str, Any]] = []
    winners: list[tuple[float, dict[str, Any], Result]] = []
    for start in range(0, len(runs), rivals):
        group, measured = runs[start : start + rivals], []
        for (house, scenario), index in group:
            settings = shared | ArenaOptions(rules=house, scenario=scenario)
            measured.append(_measure(agents[index], against, settings))
            if progress:
                progress((start + len(measured)) / len(runs))
        best = int(np.argmax([result.mean for result, _ in measured]))
        (house, scenario), index = group[best]
        again = shared | ArenaOptions(rules=house, scenario=scenario, first=count)
        fresh, _ = _measure(agents[index], against, again)
        choice = points[index] | {"rules": house, "scenario": scenario}
        winners.append((measured[best][0].mean, choice, fresh))
        for place, ((_, index), (result, samples)) in enumerate(zip(group, measured, strict=True)):
            row = _row(result, measured[best][1] - samples, fresh if place == best else None)
            rows.append(points[index] | row)
    table = pandas.DataFrame(rows)
    if table.scenario.nunique() == 1:
        del table["scenario"]
    _, choice, fresh = max(winners, key=lambda winner: winner[0])
    found = Sweep(table, choice, fresh, tuple(grid or ()))
    for edge in found.edges:
        warnings.warn(edge, stacklevel=2)
    return found


def _conditions(
    rules: object, scenarios: object, points: int
) -> list[tuple[Rules, Scenario | None]]:
    """All are checked before any is played."""
    given: Any = [None] if scenarios is None else scenarios
    houses = [as_rules(each) for each in _some("rules", rules)]
    scenes = [as_scenario(each) for each in _some("scenarios", given)]
    integer("the number of runs", points * len(houses) * len(scenes), 1, _MOST_RUNS)
    conditions = list(itertools.product(houses, scenes))
    for house, scenario in conditions:
        conditions_of(scenario, house)
    return conditions


def _some(what: str, values: object) -> list[Any]:
    if not isinstance(values, list | tuple | range | np.ndarray) or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"{what} must be a list, not {shown(values)}")
    if not 0 < len(values[: _MOST_RUNS + 1]) <= _MOST_RUNS:
        raise ValueError(f"{what} must have from 1 to {_MOST_RUNS:,} entries")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _points(grid: object) -> list[dict[str, Any]]:
    if not isinstance(grid, Mapping):
        raise TypeError(f"grid must be a dict of lists, not {shown(grid)}")
    for name in grid:
        if not isinstance(name, str) or name in _COLUMNS:
            raise ValueError(
                f"a parameter cannot be called {shown(name)}: the table needs the name"
            )
    values = [_some(f"the values of {name}", each) for name, each in grid.items()]
    integer("the number of runs", math.prod(map(len, values)), 1, _MOST_RUNS)
    return [dict(zip(grid, point, strict=True)) for point in itertools.product(*values)]


def _made(make: Callable[..., AgentLike], point: dict[str, Any]) -> AgentLike:
    try:
        return make(**point)
    except TypeError as error:
        raise TypeError(f"bidder cannot make an agent from {shown(point)}: {error}") from error


def _measure(agent: AgentLike, against: AgentLike, settings: ArenaOptions) -> tuple[Result, Array]:
    """The result, and each deal's part in it."""
    parts = []

    def record(hands: PairHands) -> None:
        own, _ = scores(hands.played, settings.get("matches") is not None)
        parts.append(own / hands.played.sides)

    run = Run([agent, against], settings, record=record)
    return run.finish(run.result), np.concatenate(parts)


def _row(result: Result, gaps: Array, fresh: Result | None) -> dict[str, Any]:
    """`gaps` is how far it trails the winner on each deal. Only the winner has a `fresh` result."""
    swing = 1 if result.in_matches else LARGE_SWING
    behind = (0.0, 0.0) if fresh else lead_interval(Sums().with_samples(gaps), 1, swing)
    figures = (*result.ci95, gaps.mean(), *behind, fresh is not None)
    confirmed = (math.nan,) * len(_FRESH) if fresh is None else (fresh.mean, *fresh.ci95)
    return {
        "rules": rules_text(result.rules),
        "scenario": result.scenario or "any deal",
        "win_rate" if result.in_matches else "points_per_hand": result.mean,
        **dict(zip(_FIGURES + _FRESH, figures + confirmed, strict=True)),
    }
