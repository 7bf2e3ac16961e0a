"""The whole of `rules`."""

from env500.agents.players.club.bidding import choose_call, judgement_for
from env500.agents.players.club.cardplay import choose_card
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.state import BID


@batch_kernel
def choose_all(views: Array, actions: Array, judgements: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        if view.phase == BID:
            actions[row] = choose_call(judgement_for(judgements, view.rules), view)
        else:
            actions[row] = choose_card(view)
