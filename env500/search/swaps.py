"""Small changes to a sampled deal that keep it true to a view. Each is as likely as its reverse."""

from env500.engine.actions import FIRST_CARD
from env500.engine.cards import holds, suit_of
from env500.engine.chance import below, draw, nth_bit
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, first_bit, overwrite
from env500.engine.seats import NOBODY, SEATS
from env500.engine.state import State
from env500.engine.views import call_count, took_kitty
from env500.search.sampler import unseen_cards

PILE = SEATS  # the kitty during the auction, and afterwards another seat's discards
PLACES = PILE + 1
_MOST_SWAPS = 4
_KITTY_ONE_IN = 4


@inline
def kitty_is_taken(view: State) -> bool:
    return view.bidder != NOBODY and took_kitty(view, view.bidder)


@inline
def cards_in(state: State, place: int) -> int:
    if place == PILE:
        return state.discards if kitty_is_taken(state) else state.kitty
    return int(state.hands[place])


@inline
def _any_of(cards: int, bits: int) -> int:
    return nth_bit(cards, below(bits, count(cards)))


@inline
def _may_hold(view: State, place: int, card: int) -> bool:
    return place == PILE or not holds(view.voids[place], suit_of(view.trump, card))


@inline
def _exchanged(cards: int, pair: int) -> int:
    return cards ^ pair if count(cards & pair) == 1 else cards


@inline
def _list_discards(state: State) -> None:
    move, cards = call_count(state), state.discards
    while cards:
        state.moves[move] = FIRST_CARD + first_bit(cards)
        move, cards = move + 1, cards & (cards - 1)


@kernel
def _swap(view: State, state: State, key: int) -> int:
    """Returns a bit for each seat whose cards it changed."""
    unseen, open_places = unseen_cards(view), 0
    for place in range(PLACES):
        open_places |= int(cards_in(state, place) & unseen != 0) << place
    hidden_kitty = kitty_is_taken(view) and view.bidder != view.viewer
    if hidden_kitty and below(draw(key, 0), _KITTY_ONE_IN) == 0:
        thirteen = state.hands[view.bidder] | state.played[view.bidder] | state.discards
        was_dealt = _any_of(thirteen & ~state.kitty, draw(key, 1))
        state.kitty ^= (1 << was_dealt) | (1 << _any_of(state.kitty, draw(key, 2)))
        return 1 << view.bidder
    if count(open_places) < 2:
        return 0
    one = _any_of(open_places, draw(key, 1))
    other = _any_of(open_places ^ (1 << one), draw(key, 2))
    changed = 0
    for attempt in range(1 + below(draw(key, 3), _MOST_SWAPS)):
        given = _any_of(cards_in(state, one) & unseen, draw(key, 4 + 2 * attempt))
        taken = _any_of(cards_in(state, other) & unseen, draw(key, 5 + 2 * attempt))
        if _may_hold(view, other, given) and _may_hold(view, one, taken):
            pair = (1 << given) | (1 << taken)
            for seat in range(SEATS):
                state.hands[seat] = _exchanged(state.hands[seat], pair)
            state.kitty = _exchanged(state.kitty, pair)
            state.discards = _exchanged(state.discards, pair)
            changed = (1 << one) | (1 << other)
    if hidden_kitty and holds(changed, PILE):
        _list_discards(state)
        changed |= 1 << view.bidder
    return changed & ~(1 << PILE)


@batch_kernel
def propose(views: Array, states: Array, key: int, proposals: Array, changed: Array) -> None:
    for row in range(len(states)):
        overwrite(proposals[row], states[row])
        changed[row] = _swap(views[0], proposals[row], draw(key, row))


@batch_kernel
def sort_hidden_discards(views: Array, states: Array) -> None:
    """So that a deal has one history, however the swaps reached it."""
    if views[0].bidder != views[0].viewer:
        for row in range(len(states)):
            _list_discards(states[row])


@kernel
def tally(state: State, unseen: int, counts: Array, step: int) -> int:
    """Add `step` to the count of each unseen card in its place. Returns those counts' sum."""
    total = 0
    for place in range(PLACES):
        cards = cards_in(state, place) & unseen
        while cards:
            counts[first_bit(cards), place] += step
            total += counts[first_bit(cards), place]
            cards &= cards - 1
    return total


@batch_kernel
def count_places(views: Array, states: Array, counts: Array) -> None:
    for row in range(len(states)):
        tally(states[row], unseen_cards(views[0]), counts, 1)
