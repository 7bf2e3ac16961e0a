"""Playing a single `Game` under an environment's settings, between a learner's decisions."""

from typing import Any

import numpy as np

from env500.agents.asking import ask
from env500.agents.base import Agent
from env500.engine.conditions import NO_CONDITIONS
from env500.engine.jit import kernel
from env500.engine.native import Array
from env500.engine.seats import NOBODY
from env500.engine.state import OVER
from env500.envs.curriculum import unless_thrown_in
from env500.envs.settings import LEARNED_PHASES
from env500.envs.stepping import begin_hand, begin_match, is_allowed, pay_hand, play_move
from env500.game.game import Game
from env500.game.rules import stored_scores

_ONLY_ROW = np.zeros(1, np.int64)


@kernel
def _allows(setups: Array, states: Array, action: int) -> bool:
    return is_allowed(setups[0], states[0], action)


@kernel
def _begin(setups: Array, outcomes: Array, conditions: Array, states: Array) -> None:
    begin_hand(setups[0], outcomes, conditions, states[0])


@kernel
def _begin_match(setups: Array, outcomes: Array, conditions: Array, states: Array) -> None:
    begin_match(setups[0], outcomes, conditions, states[0])


@kernel
def _move(setups: Array, outcomes: Array, states: Array, action: int, rewards: Array) -> bool:
    """Returns whether the hand is over."""
    setup, state = setups[0], states[0]
    if setup.must_bid:
        action = unless_thrown_in(state, action)
    play_move(setup, outcomes, state, action, rewards)
    if state.phase == OVER:
        pay_hand(setup, state, rewards)
    return bool(state.phase == OVER)


class Dealer:
    """Makes the moves that are not the learner's, and keeps what they all earn until it is paid."""

    def __init__(self, setup: Array, outcomes: Array, fixed: Agent | None, learn: str) -> None:
        self._setup, self._outcomes, self._fixed = setup, outcomes, fixed
        self._phases = LEARNED_PHASES[learn]
        self._unpaid = np.zeros(setup["rules"]["players"].item())
        if fixed is not None:
            fixed.check_players(len(self._unpaid))

    def begin(self, game: Game, conditions: Array, scores: tuple[int, ...] | None) -> bool:
        """Go on to a new game's first decision. Returns whether it has one."""
        self._unpaid = np.zeros_like(self._unpaid)
        _begin_match(self._setup, self._outcomes, conditions, game.states)
        if scores is not None:  # in place of a scenario's
            game.states["scores"] = stored_scores(scores)
        return self._play_on(game)

    def allows(self, game: Game, action: int) -> bool:
        return _allows(self._setup, game.states, action)

    def move(self, game: Game, action: int) -> None:
        """Make an allowed move, and go on to the next decision or to the end."""
        self._make(game, action)
        self._play_on(game)

    def pay(self) -> list[float]:
        rewards: list[float] = self._unpaid.tolist()
        self._unpaid = np.zeros_like(self._unpaid)
        return rewards

    def _play_on(self, game: Game) -> bool:
        packed = game.states
        while self._fixed is not None and packed["phase"].item() not in (*self._phases, OVER):
            self._make(game, ask(self._fixed, packed, _ONLY_ROW, None).item())
        return game.seat is not None

    def _make(self, game: Game, action: int) -> None:
        hand_over = _move(self._setup, self._outcomes, game.states, action, self._unpaid)
        if hand_over and game._close_hand() != NOBODY:
            _begin(self._setup, self._outcomes, NO_CONDITIONS, game.states)

    def close(self) -> None:
        if self._fixed is not None:
            self._fixed.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled array can lie in read-only memory that other processes share.
        vars(self).update(state, _unpaid=state["_unpaid"].copy())
