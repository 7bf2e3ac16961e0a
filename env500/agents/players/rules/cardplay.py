"""`rules` after the auction, and playing hands out with it."""

from env500.agents.players.rules import misere, misere_defence, tricks
from env500.agents.players.rules.kitty import choose_discard
from env500.engine.actions import FIRST_CARD, is_misere
from env500.engine.jit import kernel
from env500.engine.moves import legal_set, make_move
from env500.engine.native import count, first_bit, local_copy
from env500.engine.play import legal_plays
from env500.engine.state import DISCARD, OVER, State
from env500.engine.views import look


@kernel
def choose_card(view: State) -> int:
    """The action for a discard or a play."""
    if view.phase == DISCARD:
        return FIRST_CARD + choose_discard(view)
    legal = legal_plays(view)
    if count(legal) == 1:
        play = first_bit(legal)
    elif not is_misere(view.contract):
        play = tricks.follow(view) if view.trick_size else tricks.lead(view)
    elif view.viewer == view.bidder:
        play = misere.bidder_play(view)
    else:
        play = misere_defence.defender_play(view)
    return FIRST_CARD + play


@kernel
def play_out(state: State) -> None:
    """Finish a hand whose auction is over. Each seat still sees only its own view."""
    view = local_copy(state)
    while state.phase != OVER:
        first, legal = legal_set(state)
        action = first + first_bit(legal)
        if count(legal) > 1:
            look(state, state.seat, view)
            action = choose_card(view)
        make_move(state, action)
