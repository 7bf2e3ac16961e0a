"""The arrays of many games, and the kernels that step them."""

from typing import Annotated, NamedTuple

import numpy as np

from env500.encodings.kernels import UNKNOWN_ORDER
from env500.engine.chance import draw, stream_key
from env500.engine.jit import batch_kernel, inline
from env500.engine.moves import in_set
from env500.engine.native import Array, local_copy, overwrite, record_dtype
from env500.engine.state import Flag
from env500.envs.episodes import (
    FORFEITED,
    MOST_EMPTY_HANDS,
    SAME_HAND,
    TERMINATED,
    TRUNCATED,
    advance,
    allowed_set,
    start_episode,
)
from env500.envs.settings import Staging
from env500.game.hands import write_report

# Who makes a move. A learner that is alone makes them all, so nothing is ever left unpaid.
LEARNER_ALONE, LEARNER_AMONG_AGENTS, AGENT = range(3)
_ANY_ROW = 2**32 - 1  # as a mask, it spares each index the test for a negative one


class Payout(NamedTuple):
    """What a step pays each seat of each game, and whether it ends the episode."""

    rewards: Array
    terminated: Array
    truncated: Array


class Progress:
    """Where a game is among its episodes."""

    key: Annotated[int, np.int64]  # with the episode's number, it decides the deals
    episode: Annotated[int, np.int64]
    empty_hands: Annotated[int, np.int32]  # since the learner's last move
    has_moved: Flag  # the learner has, in this episode


PROGRESS = record_dtype(Progress)


class GameArrays(NamedTuple):
    """What the kernels work on. All but the settings have a row for each game."""

    setup: Array
    outcomes: Array
    staging: Staging
    states: Array
    finals: Array  # how the last episode ended
    progress: Array
    unpaid: Array  # what each seat earned before the learner's first decision
    reports: Array  # room for the hands that one kernel ends
    seats: Array  # to act
    allowed: (
        Array  # the first action and the set above it, so that a check need not read the states
    )
    orders: Array  # of the slots, if the seat to act has observed them


@batch_kernel
def move_rows(
    games: GameArrays,
    payout: Payout,
    rows: Array,
    actions: Array,
    mover: int,
    first_report: int,
) -> int:
    """Make a move in each of these rows, and add to a payout that began as zeros.

    Returns how many hands ended, or -1 if a game has gone on too long to hope for a decision.
    """
    setup = games.setup[0]
    finished = local_copy(games.states[0])  # only as room
    count = 0
    is_stuck = False
    for index in range(len(rows)):
        row = rows[index] & _ANY_ROW
        state, progress = games.states[row], games.progress[row]
        if mover == LEARNER_AMONG_AGENTS:
            _open_payout(games, payout, row)
        is_learners_episode = mover == LEARNER_ALONE or progress.has_moved
        rewards = payout.rewards[row] if is_learners_episode else games.unpaid[row]
        result = advance(
            setup, games.outcomes, games.staging, state, actions[index], rewards, finished
        )
        if result != SAME_HAND and result != FORFEITED:
            report = games.reports[first_report + count]
            write_report(finished, report)
            report.row = row
            count += 1
            progress.empty_hands += mover == AGENT
            is_stuck |= progress.empty_hands > MOST_EMPTY_HANDS + setup.max_hands
        if result >= TERMINATED:
            if is_learners_episode:
                payout.terminated[row] = result != TRUNCATED
                payout.truncated[row] = result == TRUNCATED
                overwrite(games.finals[row], state)
            _restart(games, row)
        _note_turn(games, row)
    return -1 if is_stuck else count


@inline
def _open_payout(games: GameArrays, payout: Payout, row: int) -> None:
    """A new episode's earnings before its first decision are paid with that decision."""
    for seat in range(games.unpaid.shape[1]):
        payout.rewards[row, seat] = games.unpaid[row, seat]
        games.unpaid[row, seat] = 0
    games.progress[row].has_moved = True
    games.progress[row].empty_hands = 0


@inline
def _restart(games: GameArrays, row: int) -> None:
    progress = games.progress[row]
    progress.episode += 1
    progress.has_moved = False
    for seat in range(games.unpaid.shape[1]):
        games.unpaid[row, seat] = 0
    key = draw(progress.key, progress.episode)
    start_episode(games.setup[0], games.outcomes, games.staging, games.states[row], key)


@inline
def _note_turn(games: GameArrays, row: int) -> None:
    state = games.states[row]
    games.seats[row] = state.seat
    games.orders[row] = UNKNOWN_ORDER
    first, bits = allowed_set(games.setup[0], state)
    games.allowed[row] = (bits << 8) | first


@batch_kernel
def restart_rows(games: GameArrays, rows: Array) -> None:
    for row in rows:
        games.progress[row].empty_hands = 0
        _restart(games, row)


@batch_kernel
def note_turns(games: GameArrays) -> None:
    for row in range(len(games.states)):
        _note_turn(games, row)


@batch_kernel
def open_streams(progress: Array, seed: int, rows: Array) -> None:
    for row in rows:
        progress[row].key = stream_key(seed, row)
        progress[row].episode = -1


@batch_kernel
def first_refused(allowed: Array, actions: Array) -> int:
    for row in range(len(actions)):
        if not in_set(allowed[row] & 0xFF, allowed[row] >> 8, actions[row]):
            return row
    return -1
