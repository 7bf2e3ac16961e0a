"""Shortcuts through a hand: into a contract without an auction, or out of one without play."""

from env500.engine.actions import MISERE, PASS, STRAIN, bid_of, is_misere
from env500.engine.cards import HAND_SIZE, STRAINS
from env500.engine.jit import inline, kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.scoring import score_hand
from env500.engine.seats import team_of
from env500.engine.state import BID, State

# An outcome table's columns: the five strains, misère and open misère.
COLUMNS = STRAINS + 2
_TYPICAL_LEVEL = 8


@inline
def column_of(contract: int) -> int:
    return STRAINS + contract - MISERE if is_misere(contract) else int(STRAIN[contract])


@inline
def typical_contract(column: int) -> int:
    return MISERE + column - STRAINS if column >= STRAINS else bid_of(_TYPICAL_LEVEL, column)


@kernel
def force_contract(state: State, bidder: int, contract: int) -> None:
    """From a fresh deal, have `bidder` bid the contract, legal or not, and all others pass."""
    while state.phase == BID:
        make_move(state, contract if state.seat == bidder else PASS)


@inline
def settle(state: State, by_column: Array) -> None:
    """Score a hand whose auction has just ended, from the bidder's tricks in each column."""
    tricks = by_column[column_of(state.contract)]
    team = team_of(state.bidder)
    state.tricks[team] = tricks
    state.tricks[1 - team] = 0 if is_misere(state.contract) and tricks else HAND_SIZE - tricks
    score_hand(state)
