"""What is to be played, and playing one piece of it.

Each deal is played once for each side, with agent A on that side and agent B on every other.
"""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from env500.agents.asking import SeatFailure
from env500.agents.base import Agent
from env500.agents.seating import Seating, finish
from env500.engine.conditions import arrange_all
from env500.engine.deal import (
    ARENA_STREAM,
    has_next_hand,
    next_hand,
    place_deals,
    start_numbered,
)
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.state import DISCARD, PLAY, STATE
from env500.game.deal import dealt
from env500.game.rules import Rules, rules_of
from env500.game.scenario import Scenario, conditions_of
from env500.game.view import View, clone, join, take
from env500.render.text import escaped

HANDS_IN_A_MATCH = 4  # roughly

Given = tuple[Array, Array]
"""One piece's cards and dealers, in place of the seed's."""


class Played(NamedTuple):
    """Finished hands between two agents, in order of deal, side and hand."""

    hands: Array
    deal: Array
    """The number of the deal, or in matches of the sequence of deals."""
    side: Array
    """The side that agent A played."""
    outcomes: Array | None = None
    """Only in the results that earlier releases pickled."""

    @property
    def sides(self) -> int:
        return rules_of(self.hands["rules"][0]).sides

    @property
    def margins(self) -> Array:
        """On each hand, A's points less B's."""
        own, theirs = self.by_agent("points")
        return own - theirs

    def by_agent(self, field: str) -> tuple[Array, Array]:
        """On each hand, A's "points" or "scores", and B's. With three, B's is the mean of two."""
        by_side = self.hands[field].astype(np.int64)
        own = by_side[np.arange(len(by_side)), self.side]
        others = by_side[:, 0] + by_side[:, 1] + by_side[:, 2] - own
        return own, others // (self.sides - 1)

    def between(self, start: int, stop: int) -> "Played":
        rows = slice(*np.searchsorted(self.deal, [start, stop]))
        return Played(self.hands[rows], self.deal[rows], self.side[rows])


class _Stopped(Exception):
    """Carries a `Failure`."""


class Failure(NamedTuple):
    """An agent's failure, on the deal with this number."""

    number: int
    message: str
    view: View | None
    hung: bool


@dataclasses.dataclass(frozen=True)
class Schedule:
    agents: tuple[Agent, ...]
    rules: Rules
    seed: int
    max_hands: int | None
    """For matches; None for single hands."""
    judge: Agent | None
    """Who plays the cards on the deals that regret imagines."""
    time_limit: float | None
    both_ways: bool = False
    """Whether B plays alone against two of A as well. With teams, that tells nothing new."""
    scenario: Scenario | None = None
    cards: str | None = None
    """The name of the card player that the agents have been given."""

    @property
    def pairs(self) -> list[tuple[int, int]]:
        choose = itertools.permutations if self.both_ways else itertools.combinations
        return [(a, b) for a, b in choose(range(len(self.agents)), 2)]

    @property
    def piece_size(self) -> int:
        size = self._seated([*self.agents]).deals_per_task
        hands = 1 if self.max_hands is None else HANDS_IN_A_MATCH
        return max(1, size // hands // max(1, len(self.pairs) // 4))

    @property
    def outsiders(self) -> list[Agent]:
        """The agents that make moves here and are not ours."""
        seated = self._seated([agent for agent in (*self.agents, self.judge) if agent])
        return [agent for agent in seated.agents if not agent.built_in]

    def keeps_its_cards(self, name: str, agent: int) -> list[str]:
        """A warning, if an agent names card play of its own and so was not given `cards`."""
        parts = itertools.product(range(self.rules.players), (DISCARD, PLAY))
        if self.cards and any(self.agents[agent].names_part(*part) for part in parts):
            return [escaped(f"{name} names its own discards or play, and keeps them")]
        return []

    def _seated(self, agents: list[Agent]) -> Seating:
        return Seating([[agent] * self.rules.players for agent in agents], self.rules)

    def __call__(
        self, start: int, stop: int, given: Given | None = None
    ) -> tuple[list[Played], Failure | None]:
        """The deals finished, for each pair of agents, and what stopped the rest."""
        failure = None
        while start < stop:
            try:
                return [self._play(pair, start, stop, given) for pair in self.pairs], failure
            except _Stopped as stopped:
                failure = stopped.args[0]
            # The deals advance together, so the ones before the failure are played again.
            stop = start if failure.hung else failure.number
        return [], failure

    def close(self) -> None:
        for agent in (*self.agents, self.judge):
            if agent is not None:
                agent.close()

    def _play(self, pair: tuple[int, int], start: int, stop: int, given: Given | None) -> Played:
        a, b = (self.agents[index] for index in pair)
        sides, seats = self.rules.sides, range(self.rules.players)
        lineups = [[a if seat % sides == side else b for seat in seats] for side in range(sides)]
        seating = Seating(lineups, self.rules, self.time_limit)
        games = np.arange(sides * start, sides * stop)  # each deal, once for each side
        states = self._dealt(games // sides, start, given)

        rounds = []
        while len(states):
            try:
                finish(states, seating, games % sides)
            except SeatFailure as error:
                number = int(games[error.row]) // sides
                message = (
                    f"agent {error.agent} failed on deal {number}: {error.cause}\n\n"
                    f"It saw:\n{error.view}\n\nThe cards: {dealt(states[error.row])!r}"
                )
                raise _Stopped(Failure(number, message, error.view, error.hung)) from None
            rounds.append((states, games))
            if self.max_hands is None:
                break
            states, going_on = clone(states), np.empty(len(states), bool)
            _deal_next(states, self.max_hands, going_on)
            states, games = take(states, going_on), games[going_on]

        hands, games = rounds[0]
        if len(rounds) > 1:
            games = np.concatenate([numbers for _, numbers in rounds])
            order = np.argsort(games, kind="stable")
            hands, games = take(join([part for part, _ in rounds]), order), games[order]
        return Played(hands, games // sides, games % sides)

    def _dealt(self, deals: Array, first: int, given: Given | None) -> Array:
        states = np.zeros(len(deals), STATE)
        states["rules"] = self.rules.packed()
        start_numbered(states, self.seed, ARENA_STREAM, deals)
        if given is not None:
            place_deals(states, *(part[deals - first] for part in given))
        if self.scenario is not None:
            arrange_all(conditions_of(self.scenario, self.rules), states)
        return states


@batch_kernel
def _deal_next(states: Array, max_hands: int, going_on: Array) -> None:
    for row in range(len(states)):
        going_on[row] = has_next_hand(states[row], max_hands)
        if going_on[row]:
            next_hand(states[row])
