"""What the bidding network of `"neural-1"` sees."""

import functools

from env500.encodings.cards import seat_bit
from env500.encodings.feature import Feature, as_count, as_flag, some_of
from env500.encodings.hidden import RELATIVE_SEATS, as_cards, as_seat
from env500.engine.actions import CALLS, FIRST_BID, PASS
from env500.engine.bits import bar
from env500.engine.cards import BY_DEPTH, CARDS, NO_TRUMP, SUITS, suit_cards
from env500.engine.contracts import COLUMNS, column_of
from env500.engine.jit import inline, kernel
from env500.engine.native import count, first_bit
from env500.engine.scoring import TARGET, winning_side
from env500.engine.seats import FOUR, SEATS, clockwise, side_of
from env500.engine.state import State
from env500.engine.values import value_of
from env500.game.notation import ACTIONS, SUIT_WORDS
from env500.legacy.neural_1.reading import Reading, Rows

_ACES = sum(1 << int(BY_DEPTH[NO_TRUMP, suit, 0]) for suit in range(SUITS))
_SCORE_STEP, _VALUE_STEP = 50, 20
_WINS, _LOSES = 1, -1
_feature = functools.partial(Feature, phase="bidding", read=as_count)


@inline
def _from_lowest(seen: Reading, suit: int) -> int:
    in_suit = suit_cards(NO_TRUMP, suit)
    return int(seen.state.hands[seen.me] & in_suit) >> first_bit(in_suit)


@kernel
def _deciding_bids(view: State, outcome: int) -> int:
    """The bids that would win the match if we made them, or lose it if we were set."""
    ours, theirs = (
        view.scores[side_of(FOUR, view.viewer)],
        view.scores[side_of(FOUR, view.viewer + 1)],
    )
    bids = 0
    for bid in range(FIRST_BID, CALLS):
        side = winning_side(
            view.rules, ours + outcome * value_of(view.rules, bid), theirs, outcome == _WINS
        )
        bids |= int(side == outcome) << (bid - FIRST_BID)
    return bids


@inline
def _their_bid_decides(view: State, outcome: int) -> bool:
    ours, theirs = (
        view.scores[side_of(FOUR, view.viewer)],
        view.scores[side_of(FOUR, view.viewer + 1)],
    )
    is_theirs = view.contract != PASS and side_of(FOUR, view.bidder) != side_of(FOUR, view.viewer)
    change = outcome * value_of(view.rules, view.contract) * is_theirs
    return winning_side(view.rules, theirs + change, ours, outcome == _WINS) == outcome


def _score(seen: Reading, side: int) -> int:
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
ARGUMENTS = {feature.name: suit for feature, suit in _BY_SUIT}
_as_bids = some_of(ACTIONS[FIRST_BID:])

FEATURES = (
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
