"""Thousands of games in one call."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from env500.agents.loading import AgentLike, load
from env500.encodings import Encoding
from env500.encodings.encoding import EncodingLike
from env500.engine.jit import batch_kernel, inline
from env500.engine.moves import in_set
from env500.engine.native import Array, overwrite
from env500.engine.state import OVER, State, empty_states
from env500.engine.views import look_to_act
from env500.envs.episodes import DEFAULT_MAX_HANDS, Setup
from env500.envs.matches import Matches
from env500.envs.refusing import checked_actions
from env500.envs.settings import check_settings, reset_options
from env500.envs.stepping import (
    RUNNING,
    TERMINATED,
    TRUNCATED,
    Staging,
    advance,
    allowed_set,
    restart,
)
from env500.envs.tables import Lineup, Tables
from env500.game.game import Game, game_of
from env500.game.hands import Hands, hands_from
from env500.game.notation import action_array
from env500.game.rules import RulesLike
from env500.game.scenario import ScenarioLike
from env500.game.view import Views, take, views_of
from env500.lookahead.outcomes import OutcomesLike
from env500.support.checks import flag, integer
from env500.support.threads import cores, in_chunks

_GAMES_PER_THREAD = 4096  # fewer do not repay waking a thread
_CHUNK = 2048


class Step(NamedTuple):
    """Every game after a step. A game that ended shows the start of its next episode."""

    observation: Array
    """(n, the encoding's size), for the seat to act."""
    action_mask: Array
    """(n, slots) int8."""
    seat: Array
    """(n,) int64: the seat to act."""
    rewards: Array
    """(n, players) float32: what the step paid each seat."""
    terminated: Array
    """(n,) bool."""
    truncated: Array
    """(n,) bool."""


class BatchEnv:
    """Independent games, stepped together and reset automatically.

    Args:
        num_games: how many.
        seed: decides every deal of every game.
        threads: the most threads to use; by default, all cores.
        copy: if False, each step overwrites the last one's arrays, which is faster.
        rules, episode, reward, illegal, max_hands, outcomes, encoding, learn, fixed, must_bid,
            trick_reward, contracts, skip_forced, relative_state, scenario: as for `env500.env`.
    """

    _tables: Tables | None = None  # only where an agent makes some of the moves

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
        encoding: EncodingLike = "roles",
        learn: str = "all",
        fixed: AgentLike = "rules",
        must_bid: bool = False,
        trick_reward: float = 0,
        contracts: Mapping[str, float] | None = None,
        skip_forced: bool = False,
        relative_state: bool = False,
        scenario: ScenarioLike = None,
    ) -> None:
        settings = check_settings(
            rules, episode, reward, illegal, max_hands, outcomes, encoding, learn, fixed,
            must_bid, trick_reward, contracts, skip_forced, relative_state, scenario,
        )  # fmt: skip
        threads = cores() if threads is None else integer("threads", threads, 1, 4096)
        self._matches = Matches(num_games, settings, seed)
        self._threads = max(1, min(threads, len(self) // _GAMES_PER_THREAD))
        # Each game's legal set, so that checking actions need not bring every state from memory.
        self._legal = np.zeros((len(self), 2), np.int64)
        self._reused = None if flag("copy", copy) else self._empty_step()
        stand_in = load(fixed)
        if learn != "all":
            seats = range(settings.rules.players)
            self._tables = Tables(self._matches, [Lineup([stand_in] * len(seats), seats, learn)])

    def __len__(self) -> int:
        return self._matches.size

    @property
    def encoding(self) -> Encoding:
        """Of its observations and actions, with their sizes, spaces and slices."""
        return self._matches.encoding

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start a new episode in every game.

        Args:
            seed: starts again from the first deals of that seed.
            options: may fix these episodes' first `"deal"` and starting `"scores"`: one for all
                games, or a list with one for each.
        """
        options = reset_options(options)
        with self._matches.lock:
            self._legal[:] = 0  # allows nothing, should the reset be interrupted
            if self._tables is None:
                self._matches.reset(seed, options)
            else:
                self._tables.start(seed, options)
            step = self._reused or self._empty_step()
            step.rewards[:] = step.terminated[:] = step.truncated[:] = 0
            return self._shown(step)

    def step(self, actions: Any) -> Step:
        """Make one move in every game. If any action is refused, no game changes.

        Args:
            actions: for each game, a slot that its action mask allows.
        """
        matches = self._matches
        matches.require_started()
        slots = action_array(actions, matches.size)
        with matches.lock:
            if self._tables is not None:
                self._tables.require_ready()
            actions = matches.encoding._actions(matches.states, slots)
            if not _all_legal(self._legal, actions):
                checked_actions(matches.setup, matches.encoding, matches.states, slots)
            step = self._reused or self._empty_step()
            if self._tables is None:
                return self._step_all(actions, step)
            step.rewards[:], endings = self._tables.move(np.arange(len(self)), actions)
            step.terminated[:], step.truncated[:] = endings == TERMINATED, endings == TRUNCATED
            return self._shown(step)

    def _step_all(self, actions: Array, step: Step) -> Step:
        matches = self._matches
        arrays = (*matches.arrays, self._legal, actions, *step[2:])
        seen = matches.states, step.seat, step.observation, step.action_mask

        def work(start: int, stop: int) -> None:
            _step(start, stop, *arrays)
            matches.observe_into(*(array[start:stop] for array in seen))

        if len(self) <= _CHUNK:  # slicing costs as much as a dozen games' steps
            _step(0, len(self), *arrays)
            matches.observe_into(*seen)
        else:
            in_chunks(work, len(self), self._threads, _CHUNK)
        return step

    def _shown(self, step: Step) -> Step:
        matches = self._matches
        _note_turns(matches.setup, matches.states, self._legal, step.seat)
        matches.observe_into(matches.states, step.seat, step.observation, step.action_mask)
        return step

    def _empty_step(self) -> Step:
        size = self._matches.size
        return Step(
            *self._matches.encoding._empty(size),
            np.empty(size, np.int64),
            np.empty((size, self._matches.rules.players), np.float32),
            np.empty(size, np.bool_),
            np.empty(size, np.bool_),
        )

    def ended_hands(self) -> Hands:
        """The hands that ended in the latest step, with their contracts, tricks and points."""
        with self._matches.lock:
            if self._tables is not None:
                return self._tables.ended_hands()
            rows = np.flatnonzero(self._matches.reports["fresh"])
            reports = self._matches.reports[rows]
        reports["row"] = rows
        return hands_from([reports], self._matches.rules)

    def views(self) -> Views:
        """The view of the seat to act in every game, to hand to an agent."""
        self._matches.require_started()
        views = empty_states(len(self))
        with self._matches.lock:
            look_to_act(self._matches.states, np.arange(len(self)), views)
        return views_of(views)

    def state(self) -> Array:
        """Every game's all-seeing state, as the AEC environment's `state()` gives it."""
        matches = self._matches
        matches.require_started()
        with matches.lock:
            return matches.state(matches.states, matches.states["seat"])

    def game(self, row: int) -> Game:
        """A copy of one game from its current hand on, to read or to play ahead.

        Args:
            row: which game.
        """
        self._matches.require_started()
        with self._matches.lock:
            packed = take(self._matches.states, [integer("row", row, 0, len(self) - 1)])
        return game_of(packed, self._matches.setup["max_hands"].item())

    def final_observation(self, row: int) -> Array:
        """What each seat saw when a game's last episode ended: a row for each seat.

        Args:
            row: which game.
        """
        players = self._matches.rules.players
        with self._matches.lock:
            finals = take(self._matches.finals, [integer("row", row, 0, len(self) - 1)] * players)
        if finals["phase"][0] != OVER:
            raise ValueError(f"no episode has ended in row {row} yet")
        return self._matches.observe(finals, np.arange(players))[0]

    def close(self) -> None:
        """Release what the `fixed` agent holds, such as a process."""
        if self._tables is not None:
            self._tables.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # So that a shallow copy shares no games, and none lies in an unpickler's read-only memory.
        self.__dict__.update(deepcopy(state))

    def __repr__(self) -> str:
        return f"BatchEnv({len(self)})"


@inline
def _note_turn(setup: Setup, state: State, legal: Array) -> int:
    """Note what the seat to act may do. Returns that seat."""
    legal[0], legal[1] = allowed_set(setup, state)
    return int(state.seat)


@batch_kernel
def _note_turns(setups: Array, states: Array, legal: Array, seats: Array) -> None:
    for row in range(len(states)):
        seats[row] = _note_turn(setups[0], states[row], legal[row])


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
    staging: Staging,
    states: Array,
    finals: Array,
    streams: Array,
    reports: Array,
    legal: Array,
    actions: Array,
    seats: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    setup = setups[0]
    rewards[start:stop] = 0
    for row in range(start, stop):
        state = states[row]
        reports[row].fresh = False
        ending = advance(setup, outcomes, staging, state, actions[row], rewards[row], reports[row])
        terminated[row] = ending == TERMINATED
        truncated[row] = ending == TRUNCATED
        if ending != RUNNING:
            overwrite(finals[row], state)
            restart(setup, outcomes, staging, state, streams[row])
        seats[row] = _note_turn(setup, state, legal[row])
