"""Playing out many hands with `rules`, and playing each ending only once.

The playouts of one deal often meet, having played the same cards in another order. Outside misère,
`rules` goes only by the cards that are left and by who has shown out. So two hands that agree in
those when a trick begins go the same way from there.
"""

import numpy as np

from env500.agents.players.rules.player import choose_card, play_out
from env500.engine.actions import is_misere
from env500.engine.cards import HAND_SIZE
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import legal_set, make_move
from env500.engine.native import Array, count, first_bit, local_array, local_copy
from env500.engine.packs import is_small
from env500.engine.scoring import score_hand
from env500.engine.seats import MOST_SIDES, SEATS
from env500.engine.state import OVER, PLAY, State
from env500.engine.views import look

_ENDING = np.dtype([("key", np.int64), ("tricks", np.int8, MOST_SIDES)], align=True)
_REMEMBERED = 4096  # several deals' worth
_ALL_COUNTS = HAND_SIZE * MOST_SIDES


def finish_by_rules(hands: Array) -> None:
    """Finish hands under one set of rules, whose auctions are over. Put a deal's hands together.

    Only their tricks and points are then to be read.
    """
    _finish_all(hands, np.zeros(_REMEMBERED, _ENDING))


@batch_kernel
def _finish_all(hands: Array, endings: Array) -> None:
    for row in range(len(hands)):
        hand = hands[row]
        if is_misere(hand.contract) or is_small(hand.rules):
            play_out(hand)
        else:
            _finish(hand, endings)


@kernel
def _finish(hand: State, endings: Array) -> None:
    view = local_copy(hand)
    keys = local_array(HAND_SIZE, np.int64)
    taken_before = local_array(_ALL_COUNTS, np.int8)
    met = 0
    while hand.phase != OVER:
        if hand.phase == PLAY and hand.trick_size == 0:
            keys[met] = _key(hand)
            known = endings[keys[met] & (_REMEMBERED - 1)]
            if known.key == keys[met]:
                for side in range(MOST_SIDES):
                    hand.tricks[side] += known.tricks[side]
                score_hand(hand)
                break
            for side in range(MOST_SIDES):
                taken_before[met * MOST_SIDES + side] = hand.tricks[side]
            met += 1
        make_move(hand, _next_card(hand, view))

    for index in range(met):
        ending = endings[keys[index] & (_REMEMBERED - 1)]
        ending.key = keys[index]
        for side in range(MOST_SIDES):
            ending.tricks[side] = hand.tricks[side] - taken_before[index * MOST_SIDES + side]


@inline
def _next_card(hand: State, view: State) -> int:
    """As in `play_out`, the seat sees only its own view."""
    first, legal = legal_set(hand)
    if count(legal) == 1:
        return first + first_bit(legal)
    look(hand, hand.seat, view)
    return choose_card(view)


@inline
def _key(hand: State) -> int:
    """A 64-bit hash of all that decides the rest of the play."""
    key = (hand.trump * SEATS + hand.bidder) * SEATS + hand.leader
    for seat in range(SEATS):
        key = (key << 8) | hand.voids[seat]
    key = draw(key, hand.discards)
    for seat in range(SEATS):
        key = draw(key, hand.hands[seat])
    return key
