"""Reviewing a played hand with the solver."""

import dataclasses

from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS
from env500.search.exact import solve_many
from env500.support.checks import shown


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
