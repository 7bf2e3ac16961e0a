"""Legal actions and moves in any phase."""

from env500.engine.actions import CALLS, FIRST_CARD, PLAYS
from env500.engine.auction import discard, legal_calls, make_call
from env500.engine.cards import holds
from env500.engine.chance import below, nth_bit
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, either, write_bits
from env500.engine.play import legal_plays, play_card
from env500.engine.state import BID, DISCARD, PLAY, State


@inline
def legal_set(state: State) -> tuple[int, int]:
    """The legal actions as (first, bits): action `first + n` is legal if bit n is set."""
    if state.phase == PLAY:
        return FIRST_CARD, legal_plays(state)
    if state.phase == BID:
        return 0, legal_calls(state)
    return FIRST_CARD, state.hands[state.seat] if state.phase == DISCARD else 0


@inline
def in_set(first: int, bits: int, action: int) -> bool:
    """Safe for any integer."""
    return (first <= action) & (action < first + PLAYS) and holds(bits, action - first)


@inline
def is_legal(state: State, action: int) -> bool:
    first, bits = legal_set(state)
    return in_set(first, bits, action)


@inline
def write_set(first: int, bits: int, mask: Array) -> None:
    write_bits(mask, 0, either(first == 0, bits, 0), CALLS)
    write_bits(mask, FIRST_CARD, either(first == 0, 0, bits), PLAYS)


@inline
def write_mask(state: State, seat: int, mask: Array) -> None:
    """The actions open to `seat`: none when it is another's turn."""
    first, bits = legal_set(state)
    write_set(first, bits if seat == state.seat else 0, mask)


@inline
def random_action(state: State, random_bits: int) -> int:
    first, bits = legal_set(state)
    return first + nth_bit(bits, below(random_bits, count(bits)))


@inline
def make_move(state: State, action: int) -> None:
    """Apply a legal action. A hand's last move scores it and leaves the phase OVER."""
    state.moves[state.move_count] = action
    state.movers[state.move_count] = state.seat
    state.move_count += 1
    if state.phase == PLAY:
        play_card(state, action - FIRST_CARD)
    elif state.phase == BID:
        make_call(state, action)
    else:
        discard(state, action - FIRST_CARD)


ILLEGAL = -2


@kernel
def try_move(states: Array, action: int) -> int:
    """Move in a single game. Returns the next seat, NOBODY after the hand, or ILLEGAL."""
    state = states[0]
    if not is_legal(state, action):
        return ILLEGAL
    make_move(state, action)
    return int(state.seat)


@batch_kernel
def write_masks(views: Array, masks: Array) -> None:
    for row in range(len(views)):
        write_mask(views[row], views[row].viewer, masks[row])


@batch_kernel
def first_illegal(states: Array, actions: Array) -> int:
    """The first row whose action is not legal, or -1."""
    for row in range(len(states)):
        if not is_legal(states[row], actions[row]):
            return row
    return -1
