"""One learning seat at many tables, with agents playing the rest inside."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from env500.agents.base import Agent
from env500.agents.loading import AgentLike, load
from env500.agents.seating import VACANT, Seating
from env500.engine.jit import batch_kernel
from env500.engine.native import Array, overwrite
from env500.engine.seats import SEATS, TEAMS
from env500.engine.state import BID, DISCARD, PLAY
from env500.envs.batch import check_actions
from env500.envs.episodes import DEFAULT_MAX_HANDS, pack_setup
from env500.envs.matches import RUNNING, TERMINATED, TRUNCATED, Matches, Seeds, advance, restart
from env500.envs.outcomes import OutcomesLike, table_rows
from env500.game.checks import action_array, integer, one_of
from env500.game.game import Game
from env500.game.rules import RulesLike
from env500.game.view import View, observations, take

LEARNED_PHASES = {"all": (BID, DISCARD, PLAY), "bidding": (BID,), "play": (DISCARD, PLAY)}
_MOST_EMPTY_HANDS = 2_000
_RESTING = -1  # in place of an ending, where the learner made no move


class Lineup(NamedTuple):
    """Who sits with the learner. `fixed` makes the learner's moves in the phases not learned."""

    partner: Agent
    opponents: Agent
    fixed: Agent
    learn: str

    @classmethod
    def load(cls, partner: AgentLike, opponents: AgentLike, fixed: AgentLike, learn: str) -> Self:
        one_of("learn", learn, LEARNED_PHASES)
        given = (partner, opponents, fixed)
        # Seats that share an agent are asked in one batch.
        named = {name: load(name) for name in given if isinstance(name, str)}
        first, second, third = (named[a] if isinstance(a, str) else load(a) for a in given)
        return cls(first, second, third, learn)


class SeatStep(NamedTuple):
    observation: Array
    action_mask: Array
    reward: Array
    terminated: Array
    truncated: Array


class SeatBatch:
    """Games that each wait at the learner's next decision, and restart as they end.

    An episode in which the learner never has a decision is passed over.
    """

    def __init__(
        self,
        size: int,
        seed: int | None = None,
        *,
        partner: AgentLike = "rules",
        opponents: AgentLike = "rules",
        learn: str = "all",
        fixed: AgentLike = "rules",
        seat: int = 0,
        rules: RulesLike = "australian",
        episode: str = "match",
        reward: str | None = None,
        illegal: str = "raise",
        max_hands: int = DEFAULT_MAX_HANDS,
        outcomes: OutcomesLike = None,
    ) -> None:
        if outcomes is not None and learn == "play":
            raise ValueError('with outcomes no card is played, so learn cannot be "play"')
        setup = pack_setup(rules, episode, reward, illegal, max_hands)
        self.matches = Matches(size, setup, seed, table_rows(outcomes))
        self.size = self.matches.size
        self.seat = integer("seat", seat, 0, SEATS - 1)
        self._forfeits = illegal == "forfeit"
        self._unpaid = np.zeros((self.size, SEATS), np.float32)  # earned since the last decision
        self._ready = False
        self.seat_agents([Lineup.load(partner, opponents, fixed, learn)])

    def seat_agents(self, lineups: Sequence[Lineup]) -> None:
        """Share the rows equally among line-ups, from their next moves on."""
        tables = []
        for lineup in lineups:
            table = [lineup.opponents] * SEATS
            table[self.seat], table[(self.seat + TEAMS) % SEATS] = lineup.fixed, lineup.partner
            tables.append(table)
        self._seating = Seating(tables)
        for chart, lineup in zip(self._seating.chart, lineups, strict=True):
            chart[self.seat, list(LEARNED_PHASES[lineup.learn])] = VACANT
        self._lineup_of = np.arange(self.size) * len(lineups) // self.size

    def reset(self, seed: Seeds, options: Mapping[str, Any], rows: Array | None = None) -> SeatStep:
        """Start a new episode in these rows, or in all."""
        with self.matches.lock:
            self.matches.reset(seed, options, rows)
            self._unpaid[slice(None) if rows is None else rows] = 0
            return self._run(np.zeros(0, np.int64), np.zeros(0, np.int64))

    def step(self, actions: Any, rows: Array | None = None) -> SeatStep:
        """Move in these rows, or in all. There is an action for every row, used or not."""
        with self.matches.lock:
            if not self._ready:
                raise RuntimeError("call reset() first")
            actions = action_array(actions, self.size)
            check_actions(self.matches.states, actions, self._forfeits, rows)
            if rows is None:
                return self._run(np.arange(self.size), actions)
            return self._run(rows, actions[rows])

    def _run(self, moving: Array, actions: Array) -> SeatStep:
        """Make the learner's moves in some rows, then everybody else's."""
        self._ready = False  # stays so if an agent fails, leaving rows between decisions
        m = self.matches
        endings = np.full(self.size, _RESTING, np.int8)
        endings[moving] = RUNNING
        reward = np.zeros(self.size, np.float32)
        hands = np.zeros(self.size, np.int64)
        arrays: Any = (*m.arrays, self._unpaid, reward, endings, hands, self.seat)
        _move(moving, actions, *arrays)
        for rows, moves in self._seating.turns(m.states, self._lineup_of):
            if _move(rows, moves, *arrays):
                raise RuntimeError(
                    f"the learner had no decision in {_MOST_EMPTY_HANDS:,} hands: "
                    'with learn="play", some agent at the table has to bid'
                )
        self._ready = True
        _pay_running(self._unpaid, reward, endings, self.seat)
        seen = observations(m.states, np.full(self.size, self.seat))
        return SeatStep(*seen, reward, endings == TERMINATED, endings == TRUNCATED)

    def observe(self, rows: Array, final: bool = False) -> tuple[Array, Array]:
        """The learner's observations and masks now, or as these rows' last episodes ended."""
        return observations(self._states(rows, final), np.full(len(rows), self.seat))

    def view(self, row: int, final: bool = False) -> View:
        return Game._of(self._states([row], final)).view(self.seat)

    def _states(self, rows: Any, final: bool) -> Array:
        self.matches.require_started()
        with self.matches.lock:
            return take(self.matches.finals if final else self.matches.states, rows)

    def close(self) -> None:
        self._seating.close()


@batch_kernel
def _move(
    rows: Array,
    actions: Array,
    setups: Array,
    outcomes: Array,
    states: Array,
    finals: Array,
    streams: Array,
    unpaid: Array,
    reward: Array,
    endings: Array,
    hands: Array,
    learner: int,
) -> bool:
    """Returns whether some row has gone through too many `hands` to hope for a decision."""
    stuck = False
    for index in range(len(rows)):
        row = rows[index]
        ending = advance(setups[0], outcomes, states[row], actions[index], unpaid[row])
        hands[row] += ending != RUNNING or states[row].move_count == 0
        stuck |= hands[row] > _MOST_EMPTY_HANDS + setups[0].max_hands
        if ending == RUNNING:
            continue
        if endings[row] == RUNNING:  # the episode that the learner was in
            endings[row] = ending
            reward[row] = unpaid[row, learner]
            overwrite(finals[row], states[row])
        for seat in range(SEATS):
            unpaid[row, seat] = 0
        restart(setups[0], outcomes, states[row], streams[row])
    return stuck


@batch_kernel
def _pay_running(unpaid: Array, reward: Array, endings: Array, learner: int) -> None:
    """A new episode's earnings before its first decision wait, to be paid with that decision."""
    for row in range(len(endings)):
        if endings[row] == RUNNING:
            reward[row] = unpaid[row, learner]
            for seat in range(SEATS):
                unpaid[row, seat] = 0
