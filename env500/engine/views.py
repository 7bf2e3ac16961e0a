"""What one seat knows."""

from env500.engine.actions import OPEN_MISERE
from env500.engine.cards import KITTY_SIZE
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, overwrite
from env500.engine.packs import kitty_size
from env500.engine.play import tricks_played
from env500.engine.seats import SEATS
from env500.engine.state import HIDDEN, MAX_MOVES, State

_SEED_DRAW = -2  # hands draw from 0 upwards, the dealer from -1


@inline
def is_exposed(state: State) -> bool:
    """Whether the bidder's hand lies face up."""
    if state.contract != OPEN_MISERE:
        return False
    first_card_led = state.trick_size > 0 and not state.rules.expose_after_first_trick
    return first_card_led or tricks_played(state) > 0


@inline
def took_kitty(state: State, seat: int) -> bool:
    # Not by the phase: a forfeit can end the hand in mid-auction.
    return (seat == state.bidder) & (state.passes == state.rules.players - 1)


@inline
def call_count(state: State) -> int:
    """How many of the hand's moves are calls. The discards follow them."""
    calls = 0
    for seat in range(SEATS):
        calls += count(state.calls[seat])
    return calls


@inline
def discard_count(state: State) -> int:
    return min(state.move_count - call_count(state), kitty_size(state.rules))


@inline
def look(state: State, seat: int, view: State) -> None:
    """Fill `view` with the state, less all that `seat` cannot know."""
    overwrite(view, state)
    view.viewer = seat
    # Half of a hash: the same at each replay of this moment, but no way back to the deals' key.
    moment = state.hand_number * MAX_MOVES + state.move_count
    view.key = draw(draw(state.key, _SEED_DRAW), moment) & 0xFFFFFFFF
    shown = state.bidder if is_exposed(state) else seat
    # Masks, not branches: in a batch, whose turn it is cannot be predicted.
    for other in range(SEATS):
        view.hands[other] = 0
    view.hands[seat] = state.hands[seat]
    view.hands[shown] = state.hands[shown]
    knows_kitty = took_kitty(state, seat)
    view.kitty &= -int(knows_kitty)
    view.discards &= -int(knows_kitty)
    first, hidden = call_count(state), discard_count(state) * (not knows_kitty)
    for place in range(KITTY_SIZE):
        view.moves[first + place] |= HIDDEN * (place < hidden)


@kernel
def look_as(states: Array, seat: int, views: Array) -> None:
    for row in range(len(states)):
        look(states[row], seat, views[row])


@batch_kernel
def look_to_act(states: Array, rows: Array, views: Array) -> None:
    """The view of the seat to act in each of `rows`."""
    for index in range(len(rows)):
        state = states[rows[index]]
        look(state, state.seat, views[index])


@batch_kernel
def look_as_each(states: Array, seats: Array, views: Array) -> None:
    for row in range(len(states)):
        look(states[row], seats[row], views[row])
