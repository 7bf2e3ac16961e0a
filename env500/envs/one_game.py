"""One game at a time, which keeps its finished hands. PettingZoo's environment is built on this."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from env500.engine.chance import match_key
from env500.engine.jit import kernel, unchecked
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.seats import NOBODY
from env500.engine.state import one_state
from env500.envs.episodes import (
    FORFEITED,
    MOST_EMPTY_HANDS,
    SAME_HAND,
    advance,
    end_step,
    fix_first_hands,
    is_allowed,
    no_decision,
    start_episode,
)
from env500.envs.lineups import OtherPlayers
from env500.envs.settings import FirstHands, Settings, Staging
from env500.game.game import Game, game_of
from env500.support.checks import seed_or_random

_ONLY_ROW = np.zeros(1, np.int64)


class OneGame:
    """Episodes one after another, each on a `Game` that waits at the learner's next decision.

    Args:
        game: of the episode in progress, if any.
        seed: of the episodes. It is drawn at the first reset, so that copies deal different cards.
        number: of that episode, among those of its seed.
        unpaid: what each seat has earned since the last decision.
    """

    def __init__(
        self,
        settings: Settings,
        others: OtherPlayers,
        game: Game | None = None,
        seed: int | None = None,
        number: int = -1,
        unpaid: list[float] | None = None,
    ) -> None:
        self.settings = settings
        self.others = others
        self.game = game
        self.states = one_state() if game is None else game.states
        self.seat = NOBODY
        """To act, after a reset or a step."""
        self.result = SAME_HAND
        """What the last move led to."""
        self._seed = seed
        self._number = number
        self._unpaid = np.array(unpaid or [0.0] * settings.rules.players)
        self._given = settings.setup, settings.outcomes, settings.staging

    def reset(self, seed: int | None, first_hands: FirstHands | None) -> None:
        """Start the next episode in which the learner has a decision, or a seed's first."""
        if seed is not None or self._seed is None:
            self._seed = seed_or_random(None) if seed is None else seed
            self._number = -1
        empty_hands = 0
        while empty_hands <= MOST_EMPTY_HANDS:
            self._number += 1
            self.states = one_state()
            self.seat = self._start(*self._given, self.states, self._seed, self._number)
            if first_hands is not None:
                fix_first_hands(self.settings, self.states, _ONLY_ROW, first_hands)
                self.seat = int(self.states["seat"][0])
            self.game = game_of(self.states, self.settings.max_hands)
            if not self.others.have_moves:
                return
            self._unpaid.fill(0)
            self._play_on()
            if self.seat != NOBODY:
                return
            empty_hands += len(self.game.finished)
            first_hands = None
        raise no_decision()

    def takes(self, action: int) -> bool:
        """Whether an action is allowed, or else is taken as a forfeit."""
        return self.settings.forfeits or self._allows(self.settings.setup, self.states, action)

    def step(self, action: int) -> list[float]:
        """Make the learner's move, and then everybody else's. Returns each seat's reward."""
        self._move(action)
        if self.others.have_moves:
            self._play_on()
        rewards: list[float] = self._unpaid.tolist()
        self._unpaid.fill(0)
        return rewards

    def _play_on(self) -> None:
        for _, actions in self.others.turns(self.states, self.settings.must_bid):
            self._move(int(actions[0]))

    def _move(self, action: int) -> None:
        finished = one_state()
        moved = self._advance(*self._given, self.states, action, self._unpaid, finished)
        self.result, self.seat = moved
        if self.game is not None and self.result not in (SAME_HAND, FORFEITED):
            self.game.finished.append(finished)

    # Checking a kernel's arguments would cost more than its work.

    @functools.cached_property
    def _start(self) -> Callable[..., int]:
        return unchecked(_start, *self._given, self.states, 0, 0)

    @functools.cached_property
    def _allows(self) -> Callable[..., bool]:
        return unchecked(_allows, self.settings.setup, self.states, 0)

    @functools.cached_property
    def _advance(self) -> Callable[..., tuple[int, int]]:
        is_plain = self.settings.moves_are_plain and not self.settings.forfeits
        chosen = _advance_plainly if is_plain else _advance
        return unchecked(chosen, *self._given, self.states, 0, self._unpaid, self.states)

    def saved(self) -> dict[str, Any]:
        """As plain data, for a pickle."""
        return {
            "settings": self.settings.saved(),
            "others": self.others.saved(),
            "game": self.game,
            "seed": self._seed,
            "number": self._number,
            "unpaid": self._unpaid.tolist(),
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        settings = Settings.restored(saved["settings"])
        others = OtherPlayers.restored(saved["others"], games=1)
        return cls(settings, others, saved["game"], saved["seed"], saved["number"], saved["unpaid"])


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


@kernel
def _advance_plainly(
    setups: Array,
    outcomes: Array,
    staging: Staging,
    states: Array,
    action: int,
    rewards: Array,
    finished: Array,
) -> tuple[int, int]:
    """As `_advance` under the usual settings, which are spared compiling all the others."""
    make_move(states[0], action)
    result = end_step(setups[0], outcomes, staging, states[0], rewards, finished[0])
    return result, int(states[0].seat)
