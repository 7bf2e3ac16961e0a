"""Following each seat's own decisions through games whose turns fall in any order."""

from collections.abc import Mapping

import numpy as np

from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.support.checks import one_of, real, shown

LAST, OPEN = -1, -2
"""In place of a seat's next decision: the episode ended first, or the rollout did."""
NO_HAND = -1
Lambdas = float | Mapping[str, float]


def fraction(name: str, value: object) -> float:
    if not 0 <= (checked := real(name, value)) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {shown(value)}")
    return checked


def by_phase(gae_lambda: Lambdas) -> tuple[float, float]:
    """For calls, and for discards and plays."""
    if not isinstance(gae_lambda, Mapping):
        return fraction("gae_lambda", gae_lambda), fraction("gae_lambda", gae_lambda)
    for phase in gae_lambda:
        one_of("phase in gae_lambda", phase, ("bidding", "play"))
    if len(gae_lambda) != 2:
        raise ValueError('gae_lambda must be one number, or one each for "bidding" and "play"')
    return fraction("gae_lambda", gae_lambda["bidding"]), fraction("gae_lambda", gae_lambda["play"])


def link_decisions(
    games: Array, seats: Array, paid: Array, ended: Array, closed: Array
) -> tuple[Array, Array, Array]:
    """Each decision's reward, its seat's next decision, and its hand.

    Decisions come in the order that they were made. Each has what all the seats were `paid`
    before that game's next one, whether the episode `ended`, and the first hand that `closed`.
    """
    size = int(games.max(initial=-1)) + 1
    owed = np.zeros((size, paid.shape[1]), np.float32)
    upcoming = np.full((size, paid.shape[1]), OPEN, np.int64)
    current_hand = np.full(size, NO_HAND, np.int64)
    reward = np.empty(len(games), np.float32)
    following, hands = np.empty((2, len(games)), np.int64)
    _link(games, seats, paid, ended, closed, owed, upcoming, current_hand, reward, following, hands)
    return reward, following, hands


@batch_kernel
def _link(
    games: Array,
    seats: Array,
    paid: Array,
    ended: Array,
    closed: Array,
    owed: Array,
    upcoming: Array,
    current_hand: Array,
    reward: Array,
    following: Array,
    hands: Array,
) -> None:
    for index in range(len(games) - 1, -1, -1):
        game, seat = games[index], seats[index]
        for each in range(paid.shape[1]):
            if ended[index]:
                owed[game, each] = 0
                upcoming[game, each] = LAST
            owed[game, each] += paid[index, each]
        if closed[index] != NO_HAND or ended[index]:
            current_hand[game] = closed[index]
        reward[index] = owed[game, seat]
        following[index] = upcoming[game, seat]
        hands[index] = current_hand[game]
        owed[game, seat] = 0
        upcoming[game, seat] = index


def advantages(
    reward: Array, value: Array, following: Array, cut_value: Array, gamma: float, lambdas: Array
) -> Array:
    """Generalised advantage estimates. `cut_value` stands in for what an OPEN decision led to."""
    out = np.empty(len(reward), np.float32)
    _run_backwards(reward, value, following, cut_value, gamma, lambdas, out)
    return out


@batch_kernel
def _run_backwards(
    reward: Array,
    value: Array,
    following: Array,
    cut_value: Array,
    gamma: float,
    lambdas: Array,
    out: Array,
) -> None:
    for index in range(len(reward) - 1, -1, -1):
        after = following[index]
        to_come = cut_value[index] if after < 0 else value[after] + lambdas[index] * out[after]
        out[index] = reward[index] + gamma * to_come - value[index]
