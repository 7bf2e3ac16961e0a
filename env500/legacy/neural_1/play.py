"""What the card network of `"neural-1"` sees: each suit by its place, then the trick."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from env500.encodings.cards import seat_bit
from env500.encodings.common import OTHER_SEATS, RELATIVE_SEATS, as_seat
from env500.encodings.feature import Feature, as_count, some_of
from env500.encodings.slots import (
    PLACES,
    RANKS,
    Roles,
    Slots,
    arrange,
    by_role,
    from_bottom,
    lane,
    no_order,
    suits_by_place,
)
from env500.engine.actions import (
    FIRST_CARD,
    HIGHEST_LEVEL,
    LEVEL,
    LOWEST_LEVEL,
    MISERE,
    OPEN_MISERE,
    PASS,
    bid_of,
    card_of,
    is_misere,
)
from env500.engine.bits import bar
from env500.engine.cards import (
    BEATEN_BY,
    HAND_SIZE,
    HIGHER,
    JOKER,
    KITTY_SIZE,
    NO_CARD,
    NO_TRUMP,
    PACK,
    SUITS,
    beats,
    holds,
    suit_cards,
    suit_of,
)
from env500.engine.chance import nth_bit
from env500.engine.jit import inline, kernel, pasted
from env500.engine.moves import legal_set
from env500.engine.native import count, local_array
from env500.engine.play import cards_per_trick, suit_led_by, tricks_played
from env500.engine.seats import FOUR, SEATS, clockwise, side_of
from env500.engine.state import DISCARD, State
from env500.engine.views import call_count, is_exposed

MOST_PLAYS = HAND_SIZE + KITTY_SIZE
SEAT_BITS = 8
Rows = tuple[tuple[str, int, str, Callable[[Any, int], Any]], ...]
"""Features that repeat for each suit or seat: a name, a width, a meaning and the bits."""


class Shown(NamedTuple):
    """What the tricks have shown of each seat, clockwise from the viewer."""

    led: int
    """SEAT_BITS for each seat: the suits that it has led."""
    thrown: int
    """Likewise, those that it has played without following."""
    passed_over: tuple[int, int, int, int]
    """The cards that it would have preferred to one that it played, and so seems not to hold."""


class ViewReading(NamedTuple):
    state: State
    me: int
    roles: Roles
    hand: int
    """By role."""
    others: int
    """The engine's set of the cards still out that are not the seat's, with the trick's winner."""
    shown: Shown


@kernel
def _shown(view: State) -> Shown:
    passed_over = local_array(SEATS, np.int64)
    for steps in range(SEATS):
        passed_over[steps] = 0
    trump = view.trump
    size = cards_per_trick(view)
    first = call_count(view) + KITTY_SIZE
    led = thrown = suit = winning = 0
    for move in range(first, view.move_count):
        steps = clockwise(FOUR, view.movers[move], -view.viewer)
        play = view.moves[move] - FIRST_CARD
        card = card_of(play)
        if (move - first) % size == 0:
            suit, winning = suit_led_by(trump, play), card
            led |= 1 << (SEAT_BITS * steps + suit)
            continue
        own_suit = suit_of(trump, card)
        thrown |= int(own_suit != suit) << (SEAT_BITS * steps + own_suit)
        if beats(trump, card, winning):
            winning = card
        elif is_misere(view.contract):  # it would have played its highest loser
            passed_over[steps] |= HIGHER[trump, card] & ~BEATEN_BY[trump, winning]
        else:
            passed_over[steps] |= suit_cards(trump, own_suit) & ~HIGHER[trump, card]
    if is_exposed(view):
        passed_over[clockwise(FOUR, view.bidder, -view.viewer)] = ~view.hands[view.bidder]
    return Shown(led, thrown, (passed_over[0], passed_over[1], passed_over[2], passed_over[3]))


@inline
def _others(view: State, me: int) -> int:
    still_out = PACK & ~view.discards
    for seat in range(SEATS):
        still_out &= ~view.played[seat]
    winning = int(view.trick_size > 0) << max(0, view.winning_card)
    return int((still_out | winning) & ~view.hands[me])


@pasted
def read_view(view: State, me: int, roles: Roles) -> ViewReading:
    return ViewReading(view, me, roles, roles.hand, _others(view, me), _shown(view))


@inline
def _slots_of(state: State, roles: Roles, plays: int) -> int:
    return bar(count(plays))


@inline
def _play_of(state: State, order: int, slot: int) -> int:
    _, legal = legal_set(state)
    return nth_bit(legal, slot) if slot < count(legal) else NO_CARD


# A card slot is a place in the list of legal plays.
NTH_LEGAL = Slots(
    tuple(f"legal:{n}" for n in range(MOST_PLAYS)), arrange, _slots_of, no_order, _play_of
)


_feature = functools.partial(Feature, phase="play")
_as_ranks = some_of(range(RANKS))

# Most features take a `spot`: a suit's place, plus SUITS for each seat clockwise from the viewer.


@inline
def _suit(seen: ViewReading, spot: int) -> int:
    return seen.roles.suits[spot % SUITS]


@inline
def _seat(seen: ViewReading, spot: int) -> int:
    return clockwise(FOUR, seen.me, spot // SUITS)


@inline
def _in_suit(seen: ViewReading, cards: int, spot: int) -> int:
    """How many of the cards are of the spot's suit, as a bar."""
    return bar(count(cards & suit_cards(seen.roles.trump, _suit(seen, spot))))


@inline
def _marked(seen: ViewReading, suits: int, spot: int) -> bool:
    return holds(suits, SEAT_BITS * (spot // SUITS) + _suit(seen, spot))


@inline
def _levels_bid(calls: int, strain: int) -> int:
    levels = 0
    for level in range(LOWEST_LEVEL, HIGHEST_LEVEL + 1):
        levels |= int(holds(calls, bid_of(level, strain))) << min(level - LOWEST_LEVEL, 2)
    return levels


@inline
def _bidder_may_hold(seen: ViewReading) -> int:
    steps = clockwise(FOUR, seen.state.bidder, -seen.me)
    return seen.others & ~seen.shown.passed_over[steps] if steps else 0


@inline
def _tricks_needed(seen: ViewReading) -> int:
    view = seen.state
    return int(
        LEVEL[view.contract] - view.rules.discard_tricks - view.tricks[side_of(FOUR, view.bidder)]
    )


def _spare_tricks(seen: ViewReading) -> int:
    spare = HAND_SIZE - tricks_played(seen.state) - _tricks_needed(seen)
    return 0 if is_misere(seen.state.contract) else bar(spare + 1)


def _to_discard(seen: ViewReading) -> int:
    return bar(KITTY_SIZE - count(seen.state.discards)) if seen.state.phase == DISCARD else 0


def _winning_rank(seen: ViewReading) -> int:
    if seen.state.trick_size == 0:
        return 0
    card = by_role(seen.roles, 1 << seen.state.winning_card)
    return lane(card, 0) | lane(card, 1) | lane(card, 2) | lane(card, 3)


def _winning_place(seen: ViewReading) -> int:
    view = seen.state
    suit = suit_of(view.trump, view.winning_card) if view.trick_size else SUITS
    return suits_by_place(seen.roles, 1 << suit, 1)


# fmt: off
_BID = ("bid", 3, "it bid the suit at six, at seven, and higher",
        lambda seen, spot: _levels_bid(seen.state.calls[_seat(seen, spot)], _suit(seen, spot)))
_LED = ("led", 1, "it has led the suit", lambda seen, spot: _marked(seen, seen.shown.led, spot))
_OF_A_SUIT: Rows = (
    ("hand", RANKS, "own cards by role", lambda seen, place: lane(seen.hand, place)),
    ("low_cards", 8, "the same, counting up from the lowest card still out",
     lambda seen, place: from_bottom(seen.roles, seen.hand, place)),
    ("length", 6, "how many there are", lambda seen, place: bar(count(lane(seen.hand, place)))),
    ("others", 10, "how many other cards of the suit are still out",
     lambda seen, place: _in_suit(seen, seen.others, place)),
    ("is_led", 1, "it is the suit to follow",
     lambda seen, place: _suit(seen, place) == seen.state.led_suit),
    ("discards", 2, "own discards from it",
     lambda seen, place: _in_suit(seen, seen.state.discards, place)),
    _BID,
    _LED,
    ("bidders", RANKS, "the cards that another seat's contract may still hold",
     lambda seen, place: lane(by_role(seen.roles, _bidder_may_hold(seen)), place)),
    ("bidders_low", 8, "the same, counting up",
     lambda seen, at: from_bottom(seen.roles, by_role(seen.roles, _bidder_may_hold(seen)), at)),
    ("open_length", 3, "how many those are, in an open hand",
     lambda seen, place: _in_suit(seen, _bidder_may_hold(seen), place) * is_exposed(seen.state)),
)
_OF_ANOTHER_SEAT: Rows = (
    ("void", 1, "it failed to follow the suit",
     lambda seen, spot: holds(seen.state.voids[_seat(seen, spot)], _suit(seen, spot))),
    _LED,
    ("thrown", 1, "it threw the suit", lambda seen, spot: _marked(seen, seen.shown.thrown, spot)),
    _BID,
    ("played", 4, "how many it has played",
     lambda seen, spot: _in_suit(seen, seen.state.played[_seat(seen, spot)], spot)),
    ("may_hold", 5, "how many it may still hold",
     lambda seen, spot: _in_suit(seen, seen.others & ~seen.shown.passed_over[spot // SUITS], spot)),
)
_OF_A_SEAT: Rows = (
    ("bid_no_trump", 3, "it bid no-trump at six, at seven, and higher",
     lambda seen, steps: _levels_bid(seen.state.calls[clockwise(FOUR, seen.me, steps)], NO_TRUMP)),
    ("bid_misere", 1, "it bid a misère",
     lambda seen, steps: (seen.state.calls[clockwise(FOUR, seen.me, steps)] >> MISERE) != 0),
    ("only_passed", 1, "it made no bid",
     lambda seen, steps: seen.state.calls[clockwise(FOUR, seen.me, steps)] == (1 << PASS)),
    ("has_played", 1, "it has played to this trick",
     lambda seen, at: count(seen.state.played[clockwise(FOUR, seen.me, at)])
     > tricks_played(seen.state)),
)
_TABLE = (
    _feature("no_trump", 1, "there are no trumps", lambda seen: seen.state.trump == NO_TRUMP),
    _feature("misere", 1, "the contract is a misère", lambda seen: is_misere(seen.state.contract)),
    _feature("open_misere", 1, "an open one", lambda seen: seen.state.contract == OPEN_MISERE),
    _feature("to_discard", KITTY_SIZE, "the cards yet to discard", _to_discard, read=as_count),
    _feature("level", 4, "the contract's tricks over six",
             lambda seen: bar(LEVEL[seen.state.contract] - LOWEST_LEVEL), read=as_count),
    _feature("bidder", SEATS, "who holds it",
             lambda seen: seat_bit(seen.state.bidder, seen.me), read=as_seat),
    _feature("winning_seat", SEATS, "who is winning the trick",
             lambda seen: seat_bit(seen.state.winning_seat, seen.me), read=as_seat),
    _feature("trick_size", SEATS, "how many cards are in it",
             lambda seen: 1 << seen.state.trick_size),
    _feature("tricks_left", HAND_SIZE, "the tricks still to play",
             lambda seen: bar(HAND_SIZE - tricks_played(seen.state)), read=as_count),
    _feature("tricks_needed", HAND_SIZE, "those that the bidder's side still needs",
             lambda seen: bar(_tricks_needed(seen)), read=as_count),
    _feature("spare_tricks", 5, "how many more it must lose to be set",
             _spare_tricks, read=as_count),
    _feature("joker", 1, "the seat holds the joker",
             lambda seen: holds(seen.state.hands[seen.me], JOKER)),
    _feature("joker_out", 1, "it is still out elsewhere", lambda seen: holds(seen.others, JOKER)),
    _feature("slam_alive", 1, "the defenders have no trick yet",
             lambda seen: seen.state.tricks[side_of(FOUR, seen.state.bidder + 1)] == 0),
    _feature("winning_rank", RANKS, "the winning card's rank", _winning_rank, read=_as_ranks),
    _feature("winning_place", SUITS, "its suit's place", _winning_place, read=some_of(PLACES)),
)
# fmt: on


def _by_suit() -> Iterator[tuple[Feature, int]]:
    for place, suit in enumerate(PLACES):
        for name, width, meaning, bits in _OF_A_SUIT:
            yield _feature(f"{suit}_{name}", width, meaning, bits), place
        for steps, seat in enumerate(OTHER_SEATS, 1):
            for name, width, meaning, bits in _OF_ANOTHER_SEAT:
                yield _feature(f"{suit}_{seat}_{name}", width, meaning, bits), place + SUITS * steps


def _by_seat() -> Iterator[tuple[Feature, int]]:
    for steps, seat in enumerate(RELATIVE_SEATS):
        for name, width, meaning, bits in _OF_A_SEAT:
            yield _feature(f"{seat}_{name}", width, meaning, bits), steps


PLAY_ARGUMENTS = {feature.name: number for feature, number in (*_by_suit(), *_by_seat())}
PLAY_FEATURES = (
    *(feature for feature, _ in _by_suit()),
    *_TABLE,
    *(feature for feature, _ in _by_seat()),
    _feature("padding", 1, "always 0", lambda seen: 0),
)
