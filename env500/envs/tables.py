"""Many games in which agents make some of the moves, and a learner the rest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from env500.agents.base import Agent
from env500.agents.seating import VACANT, Seating
from env500.engine.jit import batch_kernel
from env500.engine.native import Array, overwrite
from env500.envs.curriculum import unless_thrown_in
from env500.envs.matches import Matches, Seeds
from env500.envs.settings import LEARNED_PHASES
from env500.envs.stepping import RUNNING, Staging, advance, restart
from env500.game.hands import REPORT, Hands, hands_from

MOST_EMPTY_HANDS = 2_000
_RESTING = -1  # in place of an ending, where the learner made no move
_NO_ROWS = np.zeros(0, np.int64)


class Lineup(NamedTuple):
    """Who sits at a table. At a learner's seat, the agent makes the moves that are not learned."""

    agents: Sequence[Agent]
    learners: Sequence[int]
    learn: str


def no_decision() -> RuntimeError:
    return RuntimeError(
        f'the learner had no decision in {MOST_EMPTY_HANDS:,} hands: with learn="play" some agent '
        'at the table has to bid, and with learn="bidding" not all hands can be put into contracts'
    )


class Tables:
    """Games that each wait at the learner's next decision, and restart as they end.

    An episode in which the learner never has a decision is passed over.
    """

    reports: Sequence[Array] = ()
    """Of the hands that ended in the latest step or reset, in order."""

    def __init__(self, matches: Matches, lineups: Sequence[Lineup]) -> None:
        self.matches, self.size = matches, matches.size
        # What each seat has earned since the last decision.
        self._unpaid = np.zeros((self.size, matches.rules.players), np.float32)
        self._ready = False
        self.seat_lineups(lineups)

    def seat_lineups(self, lineups: Sequence[Lineup]) -> None:
        """Share the rows equally among line-ups, from their next moves on."""
        self._seating = Seating([lineup.agents for lineup in lineups])
        for chart, lineup in zip(self._seating.chart, lineups, strict=True):
            chart[np.ix_(lineup.learners, LEARNED_PHASES[lineup.learn])] = VACANT
        self._lineup_of = np.arange(self.size) * len(lineups) // self.size

    def start(self, seed: Seeds, options: Mapping[str, Any], rows: Array | None = None) -> None:
        """Start a new episode in these rows, or in all."""
        with self.matches.lock:
            self.matches.reset(seed, options, rows)
            self._unpaid[slice(None) if rows is None else rows] = 0
            self.move(_NO_ROWS, _NO_ROWS)

    def require_ready(self) -> None:
        if not self._ready:
            raise RuntimeError("call reset() first")

    def move(self, moving: Array, actions: Array) -> tuple[Array, Array]:
        """Make the learner's allowed moves in some rows, then everybody else's.

        Returns each seat's reward in every row, and each row's ending.
        """
        self._ready = False  # stays so if an agent fails, leaving rows between decisions
        self.reports = reports = []
        matches = self.matches
        endings = np.full(self.size, _RESTING, np.int8)
        endings[moving] = RUNNING
        rewards = np.zeros_like(self._unpaid)
        hands = np.zeros(self.size, np.int64)
        arrays: Any = (*matches.arrays, self._unpaid, rewards, endings, hands)

        def make(rows: Array, moves: Array, by_agents: bool) -> None:
            ended = _move(rows, moves, by_agents, *arrays)
            if ended < 0:
                raise no_decision()
            if ended:
                reports.append(np.frombuffer(matches.reports[:ended].tobytes(), REPORT))

        make(moving, actions, by_agents=False)
        for rows, moves in self._seating.turns(matches.states, self._lineup_of):
            make(rows, moves, by_agents=True)
        self._ready = True
        _pay_running(self._unpaid, rewards, endings)
        return rewards, endings

    def ended_hands(self) -> Hands:
        return hands_from(self.reports, self.matches.rules)

    def forget_unpaid(self) -> None:
        """Drop what new episodes earned before their first decisions."""
        self._unpaid[:] = 0

    def close(self) -> None:
        self._seating.close()


@batch_kernel
def _move(
    rows: Array,
    actions: Array,
    by_agents: bool,
    setups: Array,
    outcomes: Array,
    staging: Staging,
    states: Array,
    finals: Array,
    streams: Array,
    reports: Array,
    unpaid: Array,
    rewards: Array,
    endings: Array,
    hands: Array,
) -> int:
    """Returns how many hands ended, which are the first `reports`.

    It is -1 if some row has gone through too many `hands` to hope for a decision.
    """
    setup = setups[0]
    ended = 0
    stuck = False
    for index in range(len(rows)):
        row = rows[index]
        action = actions[index]
        report = reports[ended]
        if by_agents and setup.must_bid:
            action = unless_thrown_in(states[row], action)
        report.fresh = False
        ending = advance(setup, outcomes, staging, states[row], action, unpaid[row], report)
        if report.fresh:
            report.row = row
            ended += 1
            hands[row] += 1
            stuck |= hands[row] > MOST_EMPTY_HANDS + setup.max_hands
        if ending == RUNNING:
            continue
        if endings[row] == RUNNING:  # the episode that the learner was in
            endings[row] = ending
            overwrite(finals[row], states[row])
            for seat in range(unpaid.shape[1]):
                rewards[row, seat] = unpaid[row, seat]
        for seat in range(unpaid.shape[1]):
            unpaid[row, seat] = 0
        restart(setup, outcomes, staging, states[row], streams[row])
    return -1 if stuck else ended


@batch_kernel
def _pay_running(unpaid: Array, rewards: Array, endings: Array) -> None:
    """A new episode's earnings before its first decision wait, to be paid with that decision."""
    for row in range(len(endings)):
        if endings[row] == RUNNING:
            for seat in range(unpaid.shape[1]):
                rewards[row, seat] = unpaid[row, seat]
                unpaid[row, seat] = 0
