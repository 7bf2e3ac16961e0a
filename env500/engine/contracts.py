"""Shortcuts through a hand: into a contract without an auction, or out of one without play."""

from env500.engine.actions import MISERE, PASS, STRAIN, bid_of, is_misere
from env500.engine.cards import HAND_SIZE, STRAINS
from env500.engine.jit import inline, kernel
from env500.engine.moves import make_move
from env500.engine.scoring import score_hand
from env500.engine.seats import side_after, side_of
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
def settle(state: State, tricks: int, left_tricks: int) -> None:
    """Score a hand whose auction has just ended, as if the bidder's side had taken `tricks`.

    With three players, `left_tricks` of the rest go to the defender on the bidder's left.
    """
    rules = state.rules
    lost = 0 if is_misere(state.contract) and tricks else HAND_SIZE - tricks
    left_tricks = min(left_tricks, lost)
    state.tricks[side_of(rules, state.bidder)] = tricks
    state.tricks[side_after(rules, state.bidder, 1)] += left_tricks
    state.tricks[side_after(rules, state.bidder, -1)] += lost - left_tricks
    score_hand(state)
