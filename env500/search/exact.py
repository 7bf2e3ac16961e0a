"""The solver's public door."""

from collections.abc import Iterable

import numpy as np

from env500.engine.actions import ACTION_COUNT
from env500.engine.native import Array
from env500.engine.state import BID, DISCARD, OVER
from env500.game.game import Game
from env500.game.notation import card_names
from env500.game.view import join
from env500.search.solver import NOT_LEGAL, best_discards, solve_all
from env500.search.transpositions import thread_table
from env500.support.checks import each, integer, shown
from env500.support.threads import cores, in_parts


def solve(game: Game) -> dict[int, int]:
    """For each legal action, the tricks that the bidder's side ends with under perfect play.

    All hands are open. A misère gives 0 if it can be made, else 1. A discard's result assumes
    that the remaining discards are the best ones. With three players, both defenders try to hold
    the bidder down.

    Args:
        game: one whose auction is over.
    """
    (results,) = solve_states(_solvable(game, ""), threads=1)
    return {action: result for action, result in enumerate(results.tolist()) if result != NOT_LEGAL}


def solve_many(games: Iterable[Game], threads: int | None = None) -> Array:
    """`solve` for many games: shape (n, 75), with -1 where an action is illegal.

    Args:
        games: each past its auction.
        threads: by default, one for each core.
    """
    threads = cores() if threads is None else integer("threads", threads, 1, 4096)
    rows = enumerate(each(games, "solve_many takes a list of games"))
    return solve_states(join(_solvable(game, f"game {row}: ") for row, game in rows), threads)


def best_discard(game: Game) -> tuple[tuple[str, ...], int]:
    """The bidder's best remaining discards with all hands open, and the result that they give.

    Args:
        game: one in which the bidder is discarding.
    """
    packed = _solvable(game, "")
    if packed["phase"][0] != DISCARD:
        raise ValueError("the discards have been made: best_discard needs the discard phase")
    cards, result = best_discards(thread_table(), packed)
    return card_names(cards, packed["trump"][0]), result


def solve_states(states: Array, threads: int) -> Array:
    results = np.empty((len(states), ACTION_COUNT), np.int8)
    rows = iter(range(len(states)))  # shared, as one position can take a hundred times another

    def work(*_: int) -> None:
        for row in rows:
            solve_all(thread_table(), states[row : row + 1], results[row : row + 1])

    try:
        in_parts(work, len(states), min(threads, len(states)))
    finally:
        rows = iter(())
    return results


def _solvable(game: object, prefix: str) -> Array:
    if not isinstance(game, Game):
        raise TypeError(f"{prefix}the solver needs a Game, with every hand open, not {shown(game)}")
    if game.state["phase"] == BID:
        raise ValueError(
            f"{prefix}there is nothing to solve during the auction: it needs a contract"
        )
    if game.state["phase"] == OVER:
        raise ValueError(f"{prefix}there is nothing to solve: the game is over")
    return game.states
