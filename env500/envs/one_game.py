"""One episode on a `Game`, which keeps its finished hands. PettingZoo's environment plays these."""

from typing import Any, Self

import numpy as np

from env500.engine.chance import match_key
from env500.engine.jit import kernel
from env500.engine.native import Array
from env500.engine.seats import NOBODY
from env500.engine.state import one_state
from env500.envs.episodes import (
    FORFEITED,
    MOST_EMPTY_HANDS,
    SAME_HAND,
    TERMINATED,
    TRUNCATED,
    advance,
    fix_first_hands,
    is_allowed,
    no_decision,
    start_episode,
)
from env500.envs.lineups import OtherPlayers
from env500.envs.settings import Settings, Staging
from env500.game.game import Game, game_of

_ONLY_ROW = np.zeros(1, np.int64)


class Episode:
    """A game that waits at a learner's decision, or is over.

    Args:
        number: among the episodes of its seed.
        unpaid: what each seat has earned since the last decision.
    """

    def __init__(self, game: Game, number: int, unpaid: list[float] | Array) -> None:
        self.game = game
        self.number = number
        self.seat = NOBODY
        """To act, after `start` or `step`."""
        self._unpaid = np.asarray(unpaid, float)
        self.is_over = False
        self.is_truncated = False

    @classmethod
    def start(
        cls, settings: Settings, others: OtherPlayers, seed: int, number: int, options: object
    ) -> Self:
        """The first episode, from this number on, in which a learner has a decision."""
        empty_hands = 0
        while empty_hands <= MOST_EMPTY_HANDS:
            states = one_state()
            seat = _start(settings.setup, settings.outcomes, settings.staging, states, seed, number)
            if options is not None:
                fix_first_hands(settings, states, _ONLY_ROW, settings.first_hands(options, 1))
                seat = int(states["seat"][0])
            game = game_of(states, settings.max_hands)
            episode = cls(game, number, np.zeros(settings.rules.players))
            episode.seat = seat
            episode._play_on(settings, others)
            if not episode.is_over:
                return episode
            empty_hands += len(game.finished)
            number += 1
            options = None
        raise no_decision()

    def takes(self, settings: Settings, action: int) -> bool:
        """Whether an action is allowed, or else is taken as a forfeit."""
        return settings.forfeits or _allows(settings.setup, self.game.states, action)

    def step(self, settings: Settings, others: OtherPlayers, action: int) -> list[float]:
        """Make the learner's move, and then everybody else's. Returns each seat's reward."""
        self._move(settings, action)
        self._play_on(settings, others)
        rewards: list[float] = self._unpaid.tolist()
        self._unpaid.fill(0)
        return rewards

    def _play_on(self, settings: Settings, others: OtherPlayers) -> None:
        if others.have_moves:
            for _, actions in others.turns(self.game.states, settings.must_bid):
                self._move(settings, int(actions[0]))

    def _move(self, settings: Settings, action: int) -> None:
        finished = one_state()
        given = settings.setup, settings.outcomes, settings.staging
        result, self.seat = _advance(*given, self.game.states, action, self._unpaid, finished)
        if result not in (SAME_HAND, FORFEITED):
            self.game.finished.append(finished)
        self.is_over = result >= TERMINATED
        self.is_truncated = result == TRUNCATED

    def saved(self) -> dict[str, Any]:
        """Its arguments, as plain data for a pickle."""
        return {"game": self.game, "number": self.number, "unpaid": self._unpaid.tolist()}


@kernel
def _start(
    setups: Array, outcomes: Array, staging: Staging, states: Array, seed: int, number: int
) -> int:
    start_episode(setups[0], outcomes, staging, states[0], match_key(seed, 0, number))
    return int(states[0].seat)


@kernel
def _allows(setups: Array, states: Array, action: int) -> bool:
    return is_allowed(setups[0], states[0], action)


@kernel
def _advance(
    setups: Array,
    outcomes: Array,
    staging: Staging,
    states: Array,
    action: int,
    rewards: Array,
    finished: Array,
) -> tuple[int, int]:
    result = advance(setups[0], outcomes, staging, states[0], action, rewards, finished[0])
    return result, int(states[0].seat)
