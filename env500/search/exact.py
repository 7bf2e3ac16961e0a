"""The solver's public functions: exact results, and a review of a played hand."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from env500.engine.actions import ACTION_COUNT
from env500.engine.native import Array
from env500.engine.state import BID, DISCARD, OVER
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS, card_names
from env500.game.view import join
from env500.search.solver import NOT_LEGAL, best_discards, solve_each
from env500.search.transpositions import thread_table
from env500.support.checks import each, integer, shown
from env500.support.threads import cores, in_chunks


def solve(game: Game) -> dict[int, int]:
    """For each legal action, the tricks that the bidder's side ends with under perfect play.

    All hands are open. A misère gives 0 if it can be made, else 1. A discard's result assumes
    that the remaining discards are the best ones. With three players, both defenders try to hold
    the bidder down.

    Args:
        game: one whose auction is over.
    """
    (results,) = solve_each(_solvable(game, ""))
    return {action: result for action, result in enumerate(results.tolist()) if result != NOT_LEGAL}


def solve_many(games: Iterable[Game], threads: int | None = None) -> Array:
    """`solve` for many games: shape (n, 75), with -1 where an action is illegal.

    Args:
        games: each past its auction.
        threads: by default, one for each core.
    """
    threads = cores() if threads is None else integer("threads", threads, 1, 4096)
    rows = enumerate(each(games, "solve_many takes a list of games"))
    states = join(_solvable(game, f"game {row}: ") for row, game in rows)
    results = np.empty((len(states), ACTION_COUNT), np.int8)

    def work(start: int, stop: int) -> None:
        results[start:stop] = solve_each(states[start:stop])

    # One at a time, as a position can take a hundred times another.
    in_chunks(work, len(states), min(threads, len(states)), chunk=1)
    return results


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


@dataclasses.dataclass(frozen=True)
class Verdict:
    """One discard or play, beside what every legal one would have led to with all hands open."""

    trick: int
    """From 1; 0 for a discard."""
    seat: int
    action: str
    results: dict[str, int]
    """The final tricks of the bidder's side, by action."""
    best: tuple[str, ...]
    lost: int
    """The tricks that it cost the attack, or the defence. In misère, 1 if it threw the contract."""


def review(hand: HandResult | Game) -> tuple[Verdict, ...]:
    """A verdict on each move after the auction.

    Args:
        hand: a finished hand, or a game, for its current one.
    """
    if not isinstance(hand, HandResult | Game):
        raise TypeError(f"review takes a Game or one of its results, not {shown(hand)}")
    game = Game(hand.rules, seed=0, deal=hand.deal, max_hands=1)
    positions = []
    moves = []
    for move in hand.history:
        if game.phase != "bid":
            positions.append(game.copy())
            moves.append(str(move.action))
        game.play(str(move.action))
    rows = solve_many(positions).tolist()
    return tuple(map(_verdict, positions, moves, rows))


def _verdict(position: Game, action: str, row: list[int]) -> Verdict:
    assert position.seat is not None
    assert position.bidder is not None
    results = {ACTIONS[legal]: row[legal] for legal in position.legal_actions()}
    bidding_side = (position.seat - position.bidder) % position.rules.sides == 0
    wants_more = bidding_side != ("MISERE" in str(position.contract))
    ideal = (max if wants_more else min)(results.values())
    trick = 0 if position.phase == "discard" else sum(position.tricks_won) + 1
    best = tuple(name for name, result in results.items() if result == ideal)
    return Verdict(trick, position.seat, action, results, best, abs(ideal - results[action]))
