"""Advantages along hands in which both teams' seats take turns."""

import numpy as np

from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.seats import team_of


def advantages(games: Array, seats: Array, values: Array, rewards: Array, trace: float) -> Array:
    """Generalised advantage estimates for decisions listed in the order that they were made.

    `values` are the critic's, for the deciding seat's team. `rewards` are team 0's, one for each
    game, paid at its end. The critic sees every hand, so one seat's value is a fair target for
    the seat before it, with the sign turned between teams.
    """
    out = np.empty(len(games), np.float32)
    _run_backwards(games, seats, values, rewards.astype(np.float64), trace, out)
    return out


@batch_kernel
def _run_backwards(
    games: Array, seats: Array, values: Array, targets: Array, trace: float, out: Array
) -> None:
    for index in range(len(games) - 1, -1, -1):
        game, sign = games[index], 1 - 2 * team_of(seats[index])
        out[index] = sign * targets[game] - values[index]
        targets[game] = trace * targets[game] + (1 - trace) * sign * values[index]
