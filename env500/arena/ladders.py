"""The ladder: fixed opponents on fixed deals, so that results from anywhere can be compared."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.agents.base import Agent
from env500.agents.loading import AgentLike, load, opened
from env500.arena.passivity import passivity
from env500.arena.results import figure_text, warning_lines
from env500.arena.running import ArenaOptions, Run, compare
from env500.arena.stats import Interval
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.game.rules import PRESETS, Rules
from env500.render.text import escaped
from env500.support.checks import each, function_or_none, integer, one_of

# A change to any of these is a new version, beside the others. Every opponent's moves are frozen.
DEALS, MATCHES = 4000, 1000
_PRESETS = ("australian", "basic", "club", "american")
_OPPONENTS = (
    "always_pass",
    "cautious",
    "aggressive",
    "point_count",
    "losing_tricks",
    "signals",
    "rules",
    "neural-1",
    "neural-2",
)
_RUNGS = {1: 8, 2: 9}  # by version: how many of the opponents it has
_FOR_FOUR_ONLY = ("signals", "neural-1")
_FIRST_SEED = 500_000
_MOST = 10**9
_MOST_NAMES = 20


@dataclasses.dataclass(frozen=True)
class Rung:
    """The agent against one opponent under one preset."""

    rules: str
    opponent: str
    points_per_hand: float
    points_ci95: Interval
    win_rate: float
    win_ci95: Interval


@dataclasses.dataclass(frozen=True, repr=False)
class Ladder:
    """One agent's results. They compare with others of the same version, deals and matches."""

    agent: str
    version: int
    deals: int
    matches: int
    rungs: tuple[Rung, ...]
    warnings: tuple[str, ...] = ()
    """A sentence for each preset under which it hardly ever bid, or threw in most of its hands."""

    @property
    def worst(self) -> Rung:
        """The pairing with the fewest points per hand."""
        return min(self.rungs, key=lambda rung: rung.points_per_hand)

    @property
    def ratings(self) -> dict[str, tuple[float, Interval]]:
        """By preset: the mean points per hand over its opponents, and the 95% interval."""
        presets = dict.fromkeys(rung.rules for rung in self.rungs)
        return {name: _mean([r for r in self.rungs if r.rules == name]) for name in presets}

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        ratings = {name: {"mean": mean, "ci95": ci} for name, (mean, ci) in self.ratings.items()}
        worst = dataclasses.asdict(self.worst)
        return dataclasses.asdict(self) | {"ratings": ratings, "worst": worst}

    def __repr__(self) -> str:
        ratings = "; ".join(f"{name} {figure_text(*each)}" for name, each in self.ratings.items())
        summary = escaped(f"<{self.agent} on ladder {self.version}: {ratings}>")
        return "\n".join([summary, *warning_lines(self.warnings)])


class Climbed(NamedTuple):
    rung: Rung
    counts: Array
    """Of the agent's auctions, on the rung's single hands."""


def ladder_of(
    agent: Agent, version: int, deals: int, matches: int, climbed: Sequence[Climbed]
) -> Ladder:
    rungs, warnings = tuple(rung for rung, _ in climbed), []
    for preset in dict.fromkeys(rung.rules for rung in rungs):
        counts = [counts for rung, counts in climbed if rung.rules == preset]
        name, rules = f"Under {preset}, {agent.name}", PRESETS[preset]
        warnings += passivity(name, agent, np.sum(counts, axis=0), deals * len(counts), rules)
    return Ladder(agent.name, int(version), int(deals), int(matches), rungs, tuple(warnings))


def _mean(rungs: list[Rung]) -> tuple[float, Interval]:
    """Each rung has deals of its own, so their errors are independent."""
    mean = sum(rung.points_per_hand for rung in rungs) / len(rungs)
    reach = math.hypot(*(r.points_ci95[1] - r.points_per_hand for r in rungs)) / len(rungs)
    return mean, (mean - reach, mean + reach)


def ladder(
    agent: AgentLike,
    rules: str | Sequence[str] | None = None,
    *,
    version: int = 1,
    deals: int = DEALS,
    matches: int = MATCHES,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    workers: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Ladder:
    """Rate an agent against a fixed set of opponents, in points per hand and in matches won.

    Args:
        agent: as `agents.load` takes one.
        rules: one preset or several. By default, all for which the agent has enough seats.
        version: 1, or 2, which adds `neural-2` to the opponents.
        deals: duplicate deals against each opponent.
        matches: against each opponent, from every side.
        time_limit: seconds that your agent gets for one view, or for one batch.
        workers: processes; by default all cores.
        progress: is told the share done.
    """
    function_or_none("progress", progress)
    with opened(agent) as climber:
        climbed = list(
            climb(climber, rules, version, deals, matches, time_limit, workers, progress)
        )
    return ladder_of(climber, version, deals, matches, climbed)


def _presets(agent: Agent, rules: str | Sequence[str] | None) -> list[str]:
    if rules is None:
        rules = [name for name in _PRESETS if _can_sit(agent, PRESETS[name])] or "australian"
    named = [rules] if isinstance(rules, str) else each(rules, "rules names presets")
    given = list(itertools.islice(named, _MOST_NAMES + 1))
    if not 0 < len(given) <= _MOST_NAMES:
        raise ValueError(f"rules must name at least one preset, and at most {_MOST_NAMES}")
    names = (name.strip().lower() if isinstance(name, str) else name for name in given)
    presets = list(dict.fromkeys(one_of("preset", name, _PRESETS) for name in names))
    for name in presets:
        agent.check_rules(PRESETS[name])
    return presets


def _can_sit(agent: Agent, rules: Rules) -> bool:
    try:
        agent.check_rules(rules)
    except ValueError:
        return False
    return True


def climb(
    agent: Agent,
    rules: str | Sequence[str] | None,
    version: int,
    deals: int,
    matches: int,
    time_limit: float | None,
    workers: int | None,
    progress: Callable[[float], None] | None,
) -> Iterator[Climbed]:
    """Each rung as it is finished. The arguments are `ladder`'s."""
    integer("deals", deals, 2, _MOST)
    integer("matches", matches, 2, _MOST)
    opponents = _OPPONENTS[: _RUNGS[integer("version", version, 1, max(_RUNGS))]]
    pairings = [
        (preset, name)
        for preset in _presets(agent, rules)
        for name in opponents
        if PRESETS[preset].players == SEATS or name not in _FOR_FOUR_ONLY
    ]
    for done, (preset, name) in enumerate(pairings, 1):
        opponent = load(name)
        opponent.warnings_for(PRESETS[preset])  # it is meant to play under rules that it never met
        seed = _FIRST_SEED + 100 * _PRESETS.index(preset) + _OPPONENTS.index(name)
        rung = ArenaOptions(rules=preset, seed=seed, time_limit=time_limit, workers=workers)
        run = Run([agent, opponent], rung | ArenaOptions(deals=deals))
        hands = run.finish(run.result)
        # This version's interval is Student's, however few deals differ.
        interval = run.tallies[0].score.own.interval(hands.rules.sides)
        wins = compare(agent, opponent, **rung | ArenaOptions(matches=matches))
        figures = Rung(preset, name, hands.mean, interval, wins.mean, wins.ci95)
        yield Climbed(figures, run.tallies[0].counts[0])
        if progress:
            progress(done / len(pairings))
