"""Who sits where in an environment, and which of the moves are the learner's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from env500.agents.base import Agent
from env500.agents.composite import Parts, no_partners
from env500.agents.loading import AgentLike, load, loader
from env500.agents.seating import VACANT, Seating
from env500.engine.native import Array
from env500.engine.seats import SEATS, TEAMS
from env500.engine.state import DISCARD, PLAY
from env500.envs.curriculum import replace_throw_ins
from env500.envs.settings import LEARNED_PHASES, Settings
from env500.support.checks import one_of, shown

LEARNER: Any = object()
"""In place of an agent, for a seat that the learner plays too."""


class Lineup(NamedTuple):
    """Who plays with the learner. Its own seats' other decisions go to `fixed`."""

    partner: AgentLike | None = None
    opponents: AgentLike = "rules"
    fixed: AgentLike | None = None
    learn: str = "all"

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
        cards = [agent if agent.names_part(seat, p) else load(self.fixed) for p in (DISCARD, PLAY)]
        return Parts(agent.name, agent, *cards)


def self_play(settings: Settings) -> Lineup:
    return Lineup(LEARNER, LEARNER, settings.fixed, settings.learn)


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
    """The agents that make all moves but the learner's. Line-ups share the games equally."""

    def __init__(self, seating: Seating, games: int) -> None:
        self._seating = seating
        self._lineup_of = np.arange(games) * len(seating.chart) // games
        self.have_moves = bool((seating.chart != VACANT).any())

    @classmethod
    def seated(cls, lineups: Sequence[Lineup], players: int, games: int, seat: int = 0) -> Self:
        seats = [lineup.by_seat(seat, players) for lineup in lineups]
        load_once = loader()
        seating = Seating(
            [
                [lineup.agent_at(place, given, load_once) for place, given in enumerate(agents)]
                for lineup, agents in zip(lineups, seats, strict=True)
            ]
        )
        for chart, lineup, agents in zip(seating.chart, lineups, seats, strict=True):
            learners = [place for place, agent in enumerate(agents) if agent is LEARNER]
            chart[np.ix_(learners, LEARNED_PHASES[lineup.learn])] = VACANT
        return cls(seating, games)

    def turns(self, states: Array, must_bid: bool) -> Iterator[tuple[Array, Array]]:
        """Yield (rows, actions) for the caller to apply, until every game waits or is over."""
        for rows, actions in self._seating.turns(states, self._lineup_of):
            if must_bid:
                actions = actions.copy()  # it may be the agent's own array
                replace_throw_ins(states, rows, actions)
            yield rows, actions

    def close(self) -> None:
        self._seating.close()

    def saved(self) -> dict[str, Any]:
        """As plain data, for a pickle."""
        return {"agents": self._seating.agents, "chart": self._seating.chart}

    @classmethod
    def restored(cls, saved: dict[str, Any], games: int) -> Self:
        seating = Seating([[load("rules")] * SEATS])
        seating.agents, seating.chart = saved["agents"], saved["chart"].copy()
        return cls(seating, games)
