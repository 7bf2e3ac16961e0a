"""What the card network sees. Changing this needs a new input version in `weights.py`.

Cards are known by their role. The suits are put in order (the suit led, the seat's longest, and
trumps last), and a card is placed by its rank among those of its suit that are still in play.
"""

import numpy as np

from env500.agents.neural.bid_inputs import NO_CHOICE, seat_bit
from env500.engine import cards
from env500.engine.actions import (
    FIRST_CARD,
    HIGHEST_LEVEL,
    LEVEL,
    LOWEST_LEVEL,
    MISERE,
    OPEN_MISERE,
    bid_of,
    card_of,
    is_misere,
)
from env500.engine.bits import bar
from env500.engine.cards import (
    CARDS,
    HAND_SIZE,
    JOKER,
    KITTY_SIZE,
    NO_TRUMP,
    PACK,
    SUITS,
    beats,
    holds,
    suit_of,
)
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import legal_set
from env500.engine.native import Array, count, first_bit, gather, last_bit, local_array, write_bits
from env500.engine.play import cards_per_trick, suit_led_by, tricks_played
from env500.engine.seats import SEATS, clockwise, team_of
from env500.engine.state import DISCARD, State
from env500.engine.views import call_count, is_exposed
from env500.search.layout import MOVE_OF, lane_of, relabelled

INPUTS = 544
_RANKS = 13
# A play's score is the sum of four outputs, one from each group, for its suit's place in the order.
_BY_DEPTH, _BY_HEIGHT, _IN_HAND, _IN_TRICK, _PER_SUIT = 0, 14, 22, 30, 36
OUTPUTS = (SUITS + 1) * _PER_SUIT  # the last are for the joker without trumps
CHOICES, TERMS = HAND_SIZE + KITTY_SIZE, 4
_SUIT_WIDTH = 113

LANES = np.array(
    [[(s + SUITS - 1 - t) % SUITS * 16 for s in range(SUITS)] for t in range(NO_TRUMP + 1)]
)


@inline
def from_top(bits: int, live: int) -> int:
    """One suit's cards, with the highest live one at bit 12."""
    return int(gather(bits, live)) << _RANKS - count(live)


@inline
def suit_mask(trump: int, suit: int) -> int:
    return lane_of(LANES[trump, suit])


@kernel
def live_cards(view: State) -> int:
    """In the solver's layout: the cards not known to be gone, and the one winning this trick."""
    live = PACK & ~view.discards
    for seat in range(SEATS):
        live &= ~view.played[seat]
    return relabelled(view.trump, live | (view.trick_size > 0) << max(0, view.winning_card))


@kernel
def order_suits(view: State, hand: int, live: int, places: Array) -> None:
    """Fill in each suit's place."""
    keys = local_array(SUITS, np.int64)
    for suit in range(SUITS):
        mask = suit_mask(view.trump, suit)
        key = (count(hand & mask) << _RANKS | from_top(hand, live & mask)) << 4 | count(live & mask)
        key = (key | (suit == view.led_suit) << 24) << 2 | suit
        keys[suit] = -1 if suit == view.trump else key
    for suit in range(SUITS):
        places[suit] = 0
        for other in range(SUITS):
            places[suit] += keys[other] > keys[suit]


@kernel
def _read_play(view: State, led: Array, thrown: Array, passed_over: Array) -> None:
    """By seat: the suits it has led and thrown, and the cards that it would have preferred.

    Those lie between a losing card and the winner in misère, and else under any card it played.
    """
    for seat in range(SEATS):
        led[seat] = thrown[seat] = passed_over[seat] = 0
    trump, size, first = view.trump, cards_per_trick(view), call_count(view) + KITTY_SIZE
    suit = winning = 0
    for move in range(first, view.move_count):
        seat, play = view.movers[move], view.moves[move] - FIRST_CARD
        card = card_of(play)
        if (move - first) % size == 0:
            suit, winning = suit_led_by(trump, play), card
            led[seat] |= 1 << suit
            continue
        same_suit = cards.suit_cards(trump, suit_of(trump, card))
        thrown[seat] |= (suit_of(trump, card) != suit) << suit_of(trump, card)
        if beats(trump, card, winning):
            winning = card
        elif is_misere(view.contract):
            passed_over[seat] |= cards.HIGHER[trump, card] & ~cards.BEATEN_BY[trump, winning]
        else:
            passed_over[seat] |= same_suit & ~cards.HIGHER[trump, card]


@inline
def _levels_bid(view: State, seat: int, strain: int) -> int:
    """Three bits: the seat bid this strain at six, at seven, and higher."""
    levels = 0
    for level in range(LOWEST_LEVEL, HIGHEST_LEVEL + 1):
        levels |= holds(view.calls[seat], bid_of(level, strain)) << min(level - LOWEST_LEVEL, 2)
    return levels


@kernel
def _write_suits(view: State, hand: int, live: int, places: Array, row: Array) -> None:
    me, trump = view.viewer, view.trump
    led, thrown = local_array(SEATS, np.int64), local_array(SEATS, np.int64)
    passed_over = local_array(SEATS, np.int64)
    _read_play(view, led, thrown, passed_over)

    if is_exposed(view):
        passed_over[view.bidder] = ~view.hands[view.bidder]
    for seat in range(SEATS):
        passed_over[seat] = relabelled(trump, passed_over[seat] & PACK)
    for suit in range(SUITS):
        at, lane = places[suit] * _SUIT_WIDTH, live & suit_mask(trump, suit)
        in_suit, unseen = cards.suit_cards(trump, suit), lane & ~hand
        write_bits(row, at, from_top(hand, lane), _RANKS)
        write_bits(row, at + 13, gather(hand, lane), 8)  # from the bottom
        write_bits(row, at + 21, bar(count(hand & lane)), 6)
        write_bits(row, at + 27, bar(count(unseen)), 10)
        write_bits(
            row, at + 37, bar(count(view.discards & in_suit)) << 1 | (suit == view.led_suit), 3
        )
        write_bits(row, at + 40, _levels_bid(view, me, suit) | holds(led[me], suit) << 3, 4)
        shown = unseen & ~passed_over[view.bidder] if view.bidder != me else 0
        write_bits(row, at + 44, from_top(shown, lane), _RANKS)
        write_bits(row, at + 57, gather(shown, lane), 8)
        write_bits(row, at + 65, bar(count(shown)) * is_exposed(view), 3)
        for steps in range(1, SEATS):
            seat, here = clockwise(me, steps), at + 68 + 15 * (steps - 1)
            marks = holds(view.voids[seat], suit) | holds(led[seat], suit) << 1
            write_bits(row, here, marks | holds(thrown[seat], suit) << 2, 3)
            write_bits(row, here + 3, _levels_bid(view, seat, suit), 3)
            write_bits(row, here + 6, bar(count(view.played[seat] & in_suit)), 4)
            write_bits(row, here + 10, bar(count(unseen & ~passed_over[seat])), 5)


@kernel
def _write_table(view: State, hand: int, live: int, places: Array, row: Array) -> int:
    me, trump, at = view.viewer, view.trump, SUITS * _SUIT_WIDTH
    kind = (trump == NO_TRUMP) | is_misere(view.contract) << 1 | (view.contract == OPEN_MISERE) << 2
    to_discard = KITTY_SIZE - count(view.discards) if view.phase == DISCARD else 0
    write_bits(row, at, kind | bar(to_discard) << 3, 6)
    write_bits(row, at + 6, bar(max(0, LEVEL[view.contract] - LOWEST_LEVEL)), 4)
    write_bits(
        row, at + 10, seat_bit(view, view.bidder) | seat_bit(view, view.winning_seat) << 4, 8
    )
    write_bits(row, at + 18, 1 << view.trick_size, SEATS)
    left = HAND_SIZE - tricks_played(view)
    need = LEVEL[view.contract] - view.rules.discard_tricks - view.tricks[team_of(view.bidder)]
    write_bits(row, at + 22, bar(left), HAND_SIZE)
    write_bits(row, at + 32, bar(max(0, need)), HAND_SIZE)
    write_bits(row, at + 42, bar(max(0, left - need + 1)) * (not is_misere(view.contract)), 5)
    joker = 1 << MOVE_OF[trump, JOKER]
    slam_is_on = view.tricks[1 - team_of(view.bidder)] == 0
    write_bits(
        row, at + 47, (hand & joker != 0) | (live & ~hand & joker != 0) << 1 | slam_is_on << 2, 3
    )
    winner = place = 0
    if view.trick_size and suit_of(trump, view.winning_card) < SUITS:
        suit = suit_of(trump, view.winning_card)
        winner = from_top(1 << MOVE_OF[trump, view.winning_card], live & suit_mask(trump, suit))
        place = 1 << places[suit]
    write_bits(row, at + 50, winner | place << _RANKS, 17)
    at += 67
    for steps in range(SEATS):
        seat = clockwise(me, steps)
        other_calls = (view.calls[seat] >> MISERE != 0) | (view.calls[seat] == 1) << 1
        has_played = count(view.played[seat]) > tricks_played(view)
        write_bits(
            row, at, _levels_bid(view, seat, NO_TRUMP) | other_calls << 3 | has_played << 5, 6
        )
        at += 6
    for spare in range(at, INPUTS):
        row[spare] = 0
    return at


@kernel
def _write_choices(
    view: State, hand: int, live: int, places: Array, terms: Array, actions: Array
) -> None:
    trump, plays = view.trump, legal_set(view)[1]
    winners = 0
    if view.trick_size:
        winners = relabelled(trump, plays & cards.BEATEN_BY[trump, view.winning_card])
    for choice in range(CHOICES):
        play = first_bit(plays)
        actions[choice] = FIRST_CARD + play if plays else NO_CHOICE
        if not plays or suit_led_by(trump, play) == SUITS or play >= CARDS:
            for term in range(TERMS):
                named = places[play - CARDS] if plays and play >= CARDS else SUITS
                terms[choice, term] = SUITS * _PER_SUIT + TERMS * named + term
        else:
            suit, card = suit_of(trump, play), MOVE_OF[trump, play]
            lane, base = live & suit_mask(trump, suit), places[suit] * _PER_SUIT
            lower, own = (1 << card) - 1, hand & lane
            terms[choice, 0] = base + _BY_DEPTH + count(lane >> card + 1)
            terms[choice, 1] = base + _BY_HEIGHT + min(count(lane & ~own & lower), 7)
            terms[choice, 2] = (
                base + _IN_HAND + 2 * min(count(own & lower), 3) + (card == last_bit(own))
            )
            wins = holds(winners, card)
            nearest = first_bit(winners & lane) if wins else last_bit(own & ~winners)
            terms[choice, 3] = (
                base + _IN_TRICK + (view.trick_size > 0) * (1 + 2 * wins + (card == nearest))
            )
        plays &= plays - 1


@batch_kernel
def encode(views: Array, inputs: Array, terms: Array, actions: Array) -> None:
    places = local_array(SUITS, np.int64)
    for row in range(len(views)):
        view = views[row]
        hand, live = relabelled(view.trump, view.hands[view.viewer]), live_cards(view)
        order_suits(view, hand, live, places)
        _write_suits(view, hand, live, places, inputs[row])
        _write_table(view, hand, live, places, inputs[row])
        _write_choices(view, hand, live, places, terms[row], actions[row])
