"""An outcome table's columns, and scoring a contract without playing it."""

from env500.engine.actions import MISERE, STRAIN, is_misere
from env500.engine.cards import STRAINS
from env500.engine.jit import inline
from env500.engine.packs import hand_size
from env500.engine.scoring import score_hand
from env500.engine.seats import side_after, side_of
from env500.engine.state import State

# An outcome table's columns: the five strains, misère and open misère.
COLUMNS = STRAINS + 2


@inline
def column_of(contract: int) -> int:
    return STRAINS + contract - MISERE if is_misere(contract) else int(STRAIN[contract])


@inline
def settle(state: State, tricks: int, left_tricks: int) -> None:
    """Score a hand whose auction has just ended, as if the bidder's side had taken `tricks`.

    With three players, `left_tricks` of the rest go to the defender on the bidder's left.
    """
    rules = state.rules
    lost = 0 if is_misere(state.contract) and tricks else hand_size(rules) - tricks
    left_tricks = min(left_tricks, lost)
    state.tricks[side_of(rules, state.bidder)] = tricks
    state.tricks[side_after(rules, state.bidder, 1)] += left_tricks
    state.tricks[side_after(rules, state.bidder, -1)] += lost - left_tricks
    score_hand(state)
