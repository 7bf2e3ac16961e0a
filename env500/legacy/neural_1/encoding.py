"""The `"neural-1"` encoding: what its bidding network sees, and the whole put together.

Its "terms" say which of the card network's outputs add up to each legal play's score.
"""

import dataclasses
import functools

from env500.encodings.cards import seat_bit
from env500.encodings.common import OTHER_HANDS, RELATIVE_SEATS, as_cards, as_seat
from env500.encodings.encoding import BuiltIn
from env500.encodings.feature import Feature, as_count, as_flag, some_of
from env500.encodings.kernels import Kernels
from env500.encodings.roles import OTHER_HANDS_BY_ROLE, read_hidden
from env500.encodings.slots import all_in, by_role, lane, suits_by_place
from env500.engine.actions import CALLS, FIRST_BID, FIRST_CARD, PASS
from env500.engine.bits import bar
from env500.engine.cards import BEATEN_BY, BY_DEPTH, CARDS, NO_TRUMP, SUITS, holds, suit_cards
from env500.engine.contracts import COLUMNS, column_of
from env500.engine.jit import inline, kernel
from env500.engine.moves import legal_set
from env500.engine.native import Array, count, first_bit, last_bit
from env500.engine.play import suit_led_by
from env500.engine.scoring import TARGET, winning_side
from env500.engine.seats import FOUR, SEATS, clockwise, side_of
from env500.engine.state import State
from env500.engine.values import value_of
from env500.game.notation import ACTIONS, SUIT_WORDS
from env500.legacy.neural_1.play import (
    MOST_PLAYS,
    NTH_LEGAL,
    PLAY_ARGUMENTS,
    PLAY_FEATURES,
    Rows,
    ViewReading,
    read_view,
)

_ACES = sum(1 << int(BY_DEPTH[NO_TRUMP, suit, 0]) for suit in range(SUITS))
_SCORE_STEP, _VALUE_STEP = 50, 20
_WINS, _LOSES = 1, -1
_feature = functools.partial(Feature, phase="bidding", read=as_count)


@inline
def _from_lowest(seen: ViewReading, suit: int) -> int:
    in_suit = suit_cards(NO_TRUMP, suit)
    return int(seen.state.hands[seen.me] & in_suit) >> first_bit(in_suit)


@inline
def _scores(view: State) -> tuple[int, int]:
    ours = side_of(FOUR, view.viewer)
    return view.scores[ours], view.scores[1 - ours]


@kernel
def _deciding_bids(view: State, outcome: int) -> int:
    """The bids that would win the match if we made them, or lose it if we were set."""
    ours, theirs = _scores(view)
    bids = 0
    for bid in range(FIRST_BID, CALLS):
        side = winning_side(
            view.rules, ours + outcome * value_of(view.rules, bid), theirs, outcome == _WINS
        )
        bids |= int(side == outcome) << (bid - FIRST_BID)
    return bids


@inline
def _their_bid_decides(view: State, outcome: int) -> bool:
    ours, theirs = _scores(view)
    is_theirs = view.contract != PASS and side_of(FOUR, view.bidder) != side_of(FOUR, view.viewer)
    change = outcome * value_of(view.rules, view.contract) * is_theirs
    return winning_side(view.rules, theirs + change, ours, outcome == _WINS) == outcome


def _score(seen: ViewReading, side: int) -> int:
    return bar((seen.state.scores[side_of(FOUR, seen.me + side)] + TARGET) // _SCORE_STEP)


# fmt: off
_OF_A_SUIT: Rows = (
    ("trumps", 8, "its length as trumps",
     lambda seen, suit: bar(count(seen.state.hands[seen.me] & suit_cards(suit, suit)))),
    ("length", 6, "its length", lambda seen, suit: bar(count(_from_lowest(seen, suit)))),
    ("lowest_two", 2, "own cards among its two lowest",
     lambda seen, suit: bar(count(_from_lowest(seen, suit) & 0b11))),
    ("lowest_four", 3, "among its four lowest",
     lambda seen, suit: bar(count(_from_lowest(seen, suit) & 0b1111))),
    ("high", 3, "above its six lowest",
     lambda seen, suit: bar(count(_from_lowest(seen, suit) >> 6))),
)
_BY_SUIT = [
    (_feature(f"{word}_{name}", width, meaning, bits), suit)
    for suit, word in enumerate(SUIT_WORDS)
    for name, width, meaning, bits in _OF_A_SUIT
]
_BID_ARGUMENTS = {feature.name: suit for feature, suit in _BY_SUIT}
_as_bids = some_of(ACTIONS[FIRST_BID:])

_BID_FEATURES = (
    _feature("hand", CARDS, "own cards", lambda seen: seen.state.hands[seen.me], read=as_cards),
    *(feature for feature, _ in _BY_SUIT),
    _feature("aces", SUITS, "own aces", lambda seen: bar(count(seen.state.hands[seen.me] & _ACES))),
    _feature("calls", CALLS, "every call that each seat has made",
             lambda seen, steps: seen.state.calls[clockwise(FOUR, seen.me, steps)],
             rows=RELATIVE_SEATS, read=some_of(ACTIONS)),
    _feature("standing_value", 26, "the standing bid's value in twenties",
             lambda seen: bar(value_of(seen.state.rules, seen.state.contract) // _VALUE_STEP)),
    _feature("standing_strain", COLUMNS, "its strain",
             lambda seen: int(seen.state.contract != PASS) << column_of(seen.state.contract),
             read=some_of(range(COLUMNS))),
    _feature("standing_bidder", SEATS, "who bid it",
             lambda seen: seat_bit(seen.state.bidder, seen.me), read=as_seat),
    _feature("dealer", SEATS, "who dealt",
             lambda seen: seat_bit(seen.state.dealer, seen.me), read=as_seat),
    _feature("score", 20, "each side's score in fifties from -500", _score, rows=("us", "them")),
    _feature("their_bid_wins", 1, "the opponents win the match if they make their bid",
             lambda seen: _their_bid_decides(seen.state, _WINS), read=as_flag),
    _feature("winning_bids", CALLS - FIRST_BID, "the bids that would win it for us",
             lambda seen: _deciding_bids(seen.state, _WINS), read=_as_bids),
    _feature("their_bid_loses", 1, "they lose it if they are set",
             lambda seen: _their_bid_decides(seen.state, _LOSES), read=as_flag),
    _feature("losing_bids", CALLS - FIRST_BID, "the bids that would lose it for us",
             lambda seen: _deciding_bids(seen.state, _LOSES), read=_as_bids),
)
# fmt: on


# Each place has four groups of outputs, and a card takes one from each.
_BY_DEPTH, _BY_HEIGHT, _IN_HAND, _IN_TRICK, _PER_PLACE = 0, 14, 22, 30, 36
_GROUPS = 4
_JOKER_OUTPUTS = SUITS * _PER_PLACE  # without trumps
_OUTPUTS = _JOKER_OUTPUTS + _PER_PLACE


@inline
def _write_card(seen: ViewReading, card: int, place: int, winners: int, terms: Array) -> None:
    rank = first_bit(lane(by_role(seen.roles, 1 << card), place))
    still_out, own = all_in(seen.roles, place), lane(seen.hand, place)
    lower, winning = (1 << rank) - 1, lane(winners, place)
    wins = holds(winning, rank)
    nearest = first_bit(winning) if wins else last_bit(own & ~winning)
    in_trick = 1 + 2 * wins + (rank == nearest) if seen.state.trick_size else 0
    base = place * _PER_PLACE
    terms[0] = base + _BY_DEPTH + count(still_out >> (rank + 1))
    terms[1] = base + _BY_HEIGHT + min(count(still_out & ~own & lower), 7)
    terms[2] = base + _IN_HAND + 2 * min(count(own & lower), 3) + (rank == last_bit(own))
    terms[3] = base + _IN_TRICK + in_trick


def _write_terms(seen: ViewReading, out: Array) -> None:
    view = seen.state
    first, plays = legal_set(view)
    if first != FIRST_CARD or view.seat != seen.me:
        plays = 0
    beating = BEATEN_BY[view.trump, view.winning_card] if view.trick_size else 0
    winners = by_role(seen.roles, plays & beating)
    for slot in range(MOST_PLAYS):
        play, terms = first_bit(plays), out[_GROUPS * slot :]
        suit = suit_led_by(view.trump, play) if plays else SUITS
        place = min(first_bit(suits_by_place(seen.roles, 1 << suit, 1)), SUITS)
        if place < SUITS and play < CARDS:
            _write_card(seen, play, place, winners, terms)
        else:
            for group in range(_GROUPS):
                terms[group] = _JOKER_OUTPUTS + _GROUPS * place + group
        plays &= plays - 1


_TERMS = Feature(
    "terms",
    _GROUPS,
    "for each card slot, the outputs that add up to its logit",
    fill=_write_terms,
    rows=[f"legal:{slot}" for slot in range(MOST_PLAYS)],
    high=_OUTPUTS - 1,
    phase="play",
)


_HIDDEN = (
    Feature(
        "kitty", CARDS, "the kitty", lambda seen: seen.state.kitty, read=as_cards, phase="bidding"
    ),
    dataclasses.replace(OTHER_HANDS, phase="bidding"),
    dataclasses.replace(OTHER_HANDS_BY_ROLE, name="other_hands_by_role", phase="play"),
)
_FEATURES = (*_BID_FEATURES, *PLAY_FEATURES, _TERMS)

NEURAL_1 = BuiltIn(
    "neural-1",
    Kernels(
        "neural_1",
        _FEATURES,
        NTH_LEGAL,
        __file__,
        read_view,
        _BID_ARGUMENTS | PLAY_ARGUMENTS,
        dtype="uint8",
    ),
    Kernels("neural_1_hidden", _HIDDEN, NTH_LEGAL, __file__, read_hidden),
    only_four=True,
    only_ten_cards=True,
)
