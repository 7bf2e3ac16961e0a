"""Who sits where in an environment, and which of the moves are the learner's."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from env500.agents.base import Agent
from env500.agents.composite import SharedCards, no_partners
from env500.agents.loading import AgentLike, load, loader
from env500.agents.seating import VACANT, Seating
from env500.engine.chance import draw, fraction
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.seats import SEATS, TEAMS
from env500.envs.curriculum import replace_throw_ins
from env500.envs.settings import LEARNED_PHASES, Settings
from env500.game.rules import Rules
from env500.support.checks import one_of, real, shown

LEARNER: Any = object()
"""In place of an agent, for a seat that the learner plays too."""
SELF = "self"
Seats = AgentLike | list[AgentLike]
Shares = Sequence[float] | Array
_LINEUP_DRAW = -6  # hands draw from 0 upwards, and the engine, curricula and policy take -1 to -5


class Lineup(NamedTuple):
    """Who plays with the learner. Its own seats' other decisions go to `fixed`."""

    partner: AgentLike | None = None
    opponents: AgentLike = "rules"
    fixed: AgentLike | None = None
    learn: str = "all"
    weight: float | None = None

    def by_seat(self, seat: int, players: int) -> list[AgentLike]:
        """With the learner at `seat`."""
        one_of("learn", self.learn, LEARNED_PHASES)
        seated = [self.opponents] * players
        seated[seat] = LEARNER
        if players == SEATS:
            seated[(seat + TEAMS) % SEATS] = "rules" if self.partner is None else self.partner
        elif self.partner is not None and self.partner is not LEARNER:
            raise no_partners("a partner is given")
        return seated

    def agent_at(self, seat: int, given: AgentLike, load: Callable[[AgentLike], Agent]) -> Agent:
        """Who makes the moves of a seat that `by_seat` has given to an agent or the learner."""
        if given is LEARNER:
            return load("rules" if self.fixed is None else self.fixed)
        agent = load(given)
        if self.fixed is None or self.learn != "bidding":
            return agent
        # Bidders can be compared only if every seat's cards are played alike.
        return SharedCards(agent.name, agent, load(self.fixed))


def self_play(settings: Settings) -> Lineup:
    return Lineup(LEARNER, LEARNER, settings.fixed, settings.learn)


def paired(
    partner: Any, opponents: Any, weights: object, settings: Settings, games: int
) -> list[Lineup]:
    """From one partner or a list, one agent or a list for the opponents, and any weights."""
    beside, against = (one if isinstance(one, list) else [one] for one in (partner, opponents))
    size = max(len(beside), len(against))
    if not size or {len(beside), len(against)} - {1, size}:
        raise ValueError(
            "partner and opponents are each one agent, or lists of the same length, "
            f"not lists of {len(beside)} and {len(against)}"
        )
    if weights is None and size > games:
        raise ValueError(
            f"{size} line-ups need as many games, not {games}. "
            "With weights, each episode draws one, and any number of games will do"
        )
    shares = [None] * size if weights is None else checked_weights(weights, size).tolist()
    rows = zip(itertools.cycle(beside), itertools.cycle(against), shares)
    return [Lineup(own, other, settings.fixed, settings.learn, share) for own, other, share in rows]


def checked_weights(weights: object, count: int, what: str = "line-up") -> Array:
    """A weight for each of so many things, as shares that sum to 1."""
    if not isinstance(weights, list | tuple | np.ndarray) or getattr(weights, "ndim", 1) != 1:
        raise TypeError(f"weights must be a list of numbers, not {shown(weights)}")
    if len(weights) != count:
        raise ValueError(f"give a weight for each of the {count} {what}s, not {len(weights)}")
    shares = np.array([real("a weight", weight) for weight in weights])
    for index, weight in enumerate(shares.tolist()):
        if not 0 <= weight < math.inf:
            fault = "negative" if weight < 0 else "infinite" if weight > 0 else "NaN"
            raise ValueError(
                f"the weight of {what} {index} is {fault}: "
                f"it must be a finite number from 0 up, not {weight}"
            )
    if not shares.any():
        raise ValueError("the weights sum to nothing: at least one must be above 0")
    shares /= shares.max()  # so that their sum cannot overflow
    shares /= shares.sum()
    return shares


def read_lineups(lineups: object) -> list[Lineup]:
    """From a user's list of dicts."""
    given = lineups if isinstance(lineups, list | tuple) else ()
    if not (given and all(isinstance(lineup, Mapping) for lineup in given)):
        raise TypeError(f"lineups must be a list of dicts, not {shown(lineups)}")
    for lineup in given:
        for key in lineup:
            one_of("key of a line-up", key, Lineup._fields)
    return [Lineup(**lineup) for lineup in given]


class OtherPlayers:
    """The agents that make all moves but the learner's.

    Line-ups share the games equally. If they have weights, each episode draws one by its key.

    Args:
        names: of who sits at each seat of each line-up.
        limits: the running total of the line-ups' shares, if they have any.
    """

    def __init__(
        self,
        seating: Seating,
        games: int,
        names: tuple[tuple[str, ...], ...],
        limits: Array | None,
    ) -> None:
        self._seating, self.names, self._limits = seating, names, limits
        self._lineup_of = np.arange(games) * len(seating.chart) // games
        self.have_moves = bool((seating.chart != VACANT).any())

    @classmethod
    def seated(cls, lineups: Sequence[Lineup], rules: Rules, games: int, seat: int = 0) -> Self:
        seats = [lineup.by_seat(seat, rules.players) for lineup in lineups]
        limits, load_once = _limits_of(lineups), loader()
        seating = Seating(
            [
                [lineup.agent_at(place, given, load_once) for place, given in enumerate(agents)]
                for lineup, agents in zip(lineups, seats, strict=True)
            ],
            rules,
        )
        for chart, lineup, agents in zip(seating.chart, lineups, seats, strict=True):
            learners = [place for place, agent in enumerate(agents) if agent is LEARNER]
            chart[np.ix_(learners, LEARNED_PHASES[lineup.learn])] = VACANT
        names = tuple(
            tuple(SELF if agent is LEARNER else load_once(agent).name for agent in agents)
            for agents in seats
        )
        return cls(seating, games, names, limits)

    def lineups_in(self, rows: Array, keys: Array) -> Array:
        """Which line-up plays in each of these games, during the episode that has this key."""
        lineups: Array = self._lineup_of[rows]
        if self._limits is not None:
            _draw_lineups(np.ascontiguousarray(keys), self._limits, lineups)
        return lineups

    def _seat_anew(self, states: Array, rows: Array | None = None) -> None:
        """Any move may have begun an episode."""
        if self._limits is not None:
            rows = np.arange(len(states)) if rows is None else rows
            self._lineup_of[rows] = self.lineups_in(rows, states["key"][rows])

    def turns(self, states: Array, must_bid: bool) -> Iterator[tuple[Array, Array]]:
        """Yield (rows, actions) for the caller to apply, until every game waits or is over."""
        self._seat_anew(states)
        for rows, actions in self._seating.turns(states, self._lineup_of):
            if must_bid:
                actions = actions.copy()  # it may be the agent's own array
                replace_throw_ins(states, rows, actions)
            yield rows, actions
            self._seat_anew(states, rows)

    def close(self) -> None:
        self._seating.close()

    def saved(self) -> dict[str, Any]:
        """As plain data, for a pickle."""
        seating = {"agents": self._seating.agents, "chart": self._seating.chart}
        return seating | {"names": self.names, "limits": self._limits}

    @classmethod
    def restored(cls, saved: dict[str, Any], games: int) -> Self:
        seating = Seating.of(load("rules"), Rules())
        seating.agents, seating.chart = saved["agents"], saved["chart"].copy()
        limits = copy.copy(saved.get("limits"))  # an unpickled array can lie in read-only memory
        return cls(seating, games, saved.get("names", ()), limits)


def _limits_of(lineups: Sequence[Lineup]) -> Array | None:
    weights = [lineup.weight for lineup in lineups if lineup.weight is not None]
    if not weights:
        return None
    totals = checked_weights(weights, len(lineups)).cumsum()
    limits: Array = totals / totals[-1]  # exactly 1 from the last line-up that has any weight
    return limits


@batch_kernel
def _draw_lineups(keys: Array, limits: Array, lineups: Array) -> None:
    for row in range(len(keys)):
        point, lineup = fraction(draw(keys[row], _LINEUP_DRAW)), 0
        while limits[lineup] <= point:
            lineup += 1
        lineups[row] = lineup
