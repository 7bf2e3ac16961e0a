"""Thousands of games in one call."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from env500.engine.actions import ACTION_COUNT
from env500.engine.jit import batch_kernel, inline
from env500.engine.moves import first_illegal, in_set, legal_set, write_set
from env500.engine.native import Array, overwrite
from env500.engine.seats import SEATS
from env500.engine.state import OVER, State, empty_states
from env500.engine.threads import cores, in_chunks
from env500.engine.views import look_to_act
from env500.envs.aec import reset_options
from env500.envs.episodes import DEFAULT_MAX_HANDS, pack_setup, refused_step
from env500.envs.matches import RUNNING, TERMINATED, TRUNCATED, Matches, advance, restart
from env500.envs.outcomes import OutcomesLike, table_rows
from env500.game.checks import action_array, flag, integer
from env500.game.game import Game
from env500.game.observation import OBSERVATION_SIZE, STATE_SIZE, encode, encode_states
from env500.game.rules import RulesLike
from env500.game.view import Views, observations, take

_GAMES_PER_THREAD = 4096  # fewer do not repay waking a thread
_CHUNK = 2048


class Step(NamedTuple):
    """Every game after a step. A game that ended shows the start of its next episode."""

    observation: Array
    """(n, OBSERVATION_SIZE) int8, for the seat to act."""
    action_mask: Array
    """(n, 75) int8."""
    seat: Array
    """(n,) int64: the seat to act."""
    rewards: Array
    """(n, 4) float32: what the step paid each seat."""
    terminated: Array
    """(n,) bool."""
    truncated: Array
    """(n,) bool."""


class BatchEnv:
    """`num_games` independent games, stepped together and reset automatically.

    Args:
        rules, episode, reward, illegal, max_hands, outcomes: as for `env500.env`.
        seed: decides every deal of every game.
        threads: the most threads to use; by default, all cores.
        copy: if False, each step overwrites the last one's arrays, which is faster.
    """

    def __init__(
        self,
        num_games: int,
        seed: int | None = None,
        *,
        rules: RulesLike = "australian",
        episode: str = "match",
        reward: str | None = None,
        illegal: str = "raise",
        max_hands: int = DEFAULT_MAX_HANDS,
        outcomes: OutcomesLike = None,
        threads: int | None = None,
        copy: bool = True,
    ) -> None:
        setup = pack_setup(rules, episode, reward, illegal, max_hands)
        threads = cores() if threads is None else integer("threads", threads, 1, 4096)
        self._matches = Matches(num_games, setup, seed, table_rows(outcomes))
        self._threads = max(1, min(threads, len(self) // _GAMES_PER_THREAD))
        self._forfeits = illegal == "forfeit"
        # Each game's legal set, so that checking actions need not bring every state from memory.
        self._legal = np.zeros((len(self), 2), np.int64)
        self._reused = None if flag("copy", copy) else _empty_step(len(self))

    def __len__(self) -> int:
        return self._matches.size

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start a new episode in every game.

        `options` may fix these episodes' first `"deal"` and starting `"scores"`: one for all
        games, or a list with one for each.
        """
        options = reset_options(options)
        with self._matches.lock:
            self._legal[:] = 0  # allows nothing, should the reset be interrupted
            self._matches.reset(seed, options)
            step = self._reused or _empty_step(len(self))
            states = self._matches.states
            _show_all(states, self._legal, step.observation, step.action_mask, step.seat)
            step.rewards[:] = step.terminated[:] = step.truncated[:] = 0
        return step

    def step(self, actions: Any) -> Step:
        """Make one move in every game. If any action is refused, no game changes."""
        matches = self._matches
        matches.require_started()
        actions = action_array(actions, matches.size)
        with matches.lock:
            if not _all_legal(self._legal, actions):
                check_actions(matches.states, actions, self._forfeits)
            step = self._reused or _empty_step(matches.size)
            arrays = (*matches.arrays, self._legal, actions, *step)
            in_chunks(lambda *rows: _step(*rows, *arrays), matches.size, self._threads, _CHUNK)
        return step

    def views(self) -> Views:
        """The view of the seat to act in every game, to hand to an agent."""
        self._matches.require_started()
        views = empty_states(len(self))
        with self._matches.lock:
            look_to_act(self._matches.states, np.arange(len(self)), views)
        return Views._of(views)

    def state(self) -> Array:
        """Every game's all-seeing state, as the AEC environment's `state()` gives it."""
        self._matches.require_started()
        state = np.empty((len(self), STATE_SIZE), np.int8)
        with self._matches.lock:
            encode_states(self._matches.states, state)
        return state

    def game(self, row: int) -> Game:
        """A copy of one game from its current hand on, to read or to play ahead."""
        self._matches.require_started()
        with self._matches.lock:
            packed = take(self._matches.states, [integer("row", row, 0, len(self) - 1)])
        return Game._of(packed, self._matches.setup["max_hands"].item())

    def final_observation(self, row: int) -> Array:
        """What each seat saw when a game's last episode ended, shape (4, OBSERVATION_SIZE)."""
        with self._matches.lock:
            finals = take(self._matches.finals, [integer("row", row, 0, len(self) - 1)] * SEATS)
        if finals["phase"][0] != OVER:
            raise ValueError(f"no episode has ended in row {row} yet")
        return observations(finals, np.arange(SEATS))[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # So that a shallow copy shares no games, and none lies in an unpickler's read-only memory.
        self.__dict__.update(deepcopy(state))

    def __repr__(self) -> str:
        return f"BatchEnv({len(self)})"


def check_actions(states: Array, actions: Array, forfeits: bool, rows: Array | None = None) -> None:
    """Raise for the first of these rows whose action is refused. Only a real action can forfeit."""
    if rows is not None:
        states, actions = take(states, rows), actions[rows]
    if forfeits:
        unknown = (actions < 0) | (actions >= ACTION_COUNT)
        index = int(unknown.argmax()) if unknown.any() else -1
    else:
        index = first_illegal(states, actions)
    if index >= 0:
        row = index if rows is None else rows[index]
        raise refused_step(take(states, [index]), int(actions[index]), f"row {row}: ")


def _empty_step(size: int) -> Step:
    return Step(
        np.empty((size, OBSERVATION_SIZE), np.int8),
        np.empty((size, ACTION_COUNT), np.int8),
        np.empty(size, np.int64),
        np.empty((size, SEATS), np.float32),
        np.empty(size, np.bool_),
        np.empty(size, np.bool_),
    )


@inline
def _show(state: State, legal: Array, observation: Array, mask: Array) -> int:
    """Write what the seat to act sees and may do. Returns that seat."""
    first, bits = legal_set(state)
    legal[0], legal[1] = first, bits
    write_set(first, bits, mask)
    encode(state, state.seat, observation)
    return int(state.seat)


@batch_kernel
def _show_all(states: Array, legal: Array, observation: Array, masks: Array, seats: Array) -> None:
    for row in range(len(states)):
        seats[row] = _show(states[row], legal[row], observation[row], masks[row])


@batch_kernel
def _all_legal(legal: Array, actions: Array) -> bool:
    allowed = True
    for row in range(len(actions)):
        allowed &= in_set(legal[row, 0], legal[row, 1], actions[row])
    return allowed


@batch_kernel
def _step(
    start: int,
    stop: int,
    setups: Array,
    outcomes: Array,
    states: Array,
    finals: Array,
    streams: Array,
    legal: Array,
    actions: Array,
    observation: Array,
    action_mask: Array,
    seats: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    setup = setups[0]
    for row in range(start, stop):
        state = states[row]
        for seat in range(SEATS):
            rewards[row, seat] = 0
        ending = advance(setup, outcomes, state, actions[row], rewards[row])
        terminated[row] = ending == TERMINATED
        truncated[row] = ending == TRUNCATED
        if ending != RUNNING:
            overwrite(finals[row], state)
            restart(setup, outcomes, state, streams[row])
        seats[row] = _show(state, legal[row], observation[row], action_mask[row])
