"""`"roles"`: cards by what they can do, so that like positions look alike. This is version 1."""

import functools

import numpy as np

from env500.encodings.common import OTHER_SEATS, RELATIVE_SEATS, RULES_IN_FORCE, as_seat
from env500.encodings.encoding import BuiltIn
from env500.encodings.feature import Feature, as_count, as_flag, one_among, some_of
from env500.encodings.kernels import Kernels
from env500.encodings.role_reading import (
    FIRST_LEAD,
    FIRST_THROW,
    LEADS,
    VOIDS,
    Reading,
    own_discards,
    places_shown,
    read_roles,
)
from env500.encodings.slots import (
    PLACES,
    RANKS,
    ROLE_SLOTS,
    Roles,
    by_role,
    from_bottom,
    lane,
    suits_by_place,
)
from env500.engine.actions import (
    CALLS,
    FIRST_BID,
    HIGHEST_LEVEL,
    LEVEL,
    LOWEST_LEVEL,
    MISERE,
    PASS,
    is_misere,
)
from env500.engine.bits import bar
from env500.engine.cards import (
    BEATEN_BY,
    BY_DEPTH,
    HAND_SIZE,
    JOKER,
    KITTY_SIZE,
    NO_TRUMP,
    STRAINS,
    SUIT_CARDS,
    SUITS,
    holds,
    suit_cards,
    suit_of,
)
from env500.engine.contracts import COLUMNS, column_of
from env500.engine.jit import inline, pasted
from env500.engine.native import Array, count, either, last_bit
from env500.engine.packs import hand_size, tricks_needed
from env500.engine.play import (
    bidders_tricks,
    cards_per_trick,
    is_attacking,
    sitting_out,
    tricks_played,
)
from env500.engine.scoring import TARGET, TRICK_VALUE, winning_side
from env500.engine.seats import (
    LEFT,
    NOBODY,
    RIGHT,
    SEATS,
    TEAMS,
    clockwise,
    position_of,
    seat_at,
    side_after,
    side_count,
    side_of,
)
from env500.engine.state import PLAY, State
from env500.engine.values import VALUES, scale_of, value_of
from env500.engine.views import is_exposed
from env500.game.notation import ACTIONS, PHASES, STRAIN_NAMES, SUIT_WORDS

_LEVELS = range(LOWEST_LEVEL, HIGHEST_LEVEL + 1)
_EACH_LEVEL = sum(1 << (STRAINS * index) for index in range(len(_LEVELS)))
_SUIT_BIDS = (_EACH_LEVEL * ((1 << SUITS) - 1)) << FIRST_BID
_CALL_NAMES = (
    ACTIONS[PASS],
    *(f"{level} {place}" for level in _LEVELS for place in (*PLACES, "NT")),
    *ACTIONS[MISERE:CALLS],
)
_ACES = sum(1 << int(BY_DEPTH[NO_TRUMP, suit, 0]) for suit in range(SUITS))
_TOP_TRUMPS = np.array([sum(1 << int(c) for c in BY_DEPTH[s, s, :5]) for s in range(SUITS)])
_LAST = SUITS - 1
_VALUE_STEP = 20
_FIFTIES, _TENS = 20, 4  # a score's two bars, from -500
_SIDES = ("us", "them", "third")  # with three players: this seat, the left and the right

# By the scale of values and a number of points, in tens: the bids that are worth at least that.
_REACH = 100
_IS_WORTH = VALUES[:, None, FIRST_BID:] >= TRICK_VALUE * np.arange(_REACH + 1)[:, None]
_WORTH = _IS_WORTH @ (1 << np.arange(CALLS - FIRST_BID))


@inline
def _bids_worth(seen: Reading, points: int) -> int:
    return int(_WORTH[scale_of(seen.state.rules), max(0, min(points // TRICK_VALUE, _REACH))])


@inline
def _seat(seen: Reading, position: int) -> int:
    return seat_at(seen.state.rules, seen.me, position)


@inline
def _seat_bit(seen: Reading, seat: int) -> int:
    return int(seat != NOBODY) << position_of(seen.state.rules, seen.me, seat)


@inline
def _own_side(seen: Reading) -> int:
    return side_of(seen.state.rules, seen.me)


@inline
def _in_place(seen: Reading, place: int) -> int:
    return suit_cards(seen.roles.trump, seen.roles.suits[place])


@inline
def _open_hand(seen: Reading) -> int:
    view = seen.state
    is_shown = is_exposed(view) and view.bidder != seen.me
    return by_role(seen.roles, view.hands[view.bidder]) if is_shown else 0


@inline
def _discards(seen: Reading) -> int:
    return own_discards(seen.state, seen.me)


@inline
def _tricks_needed(seen: Reading) -> int:
    view = seen.state
    return tricks_needed(view.rules, view.contract) - bidders_tricks(view)


@inline
def _tricks_left(seen: Reading) -> int:
    return hand_size(seen.state.rules) - tricks_played(seen.state)


@inline
def _plays_after_me(seen: Reading, position: int) -> bool:
    view, seat = seen.state, _seat(seen, position)
    last = position_of(view.rules, seen.me, clockwise(view.rules, view.leader, -1))
    return (position <= last) & (seat < view.rules.players) & (seat != sitting_out(view))


def _to_follow(seen: Reading) -> int:
    seats = 0
    for position in range(LEFT, SEATS):
        seats |= int(_plays_after_me(seen, position)) << (position - LEFT)
    return either(seen.state.phase == PLAY, seats, 0)


def _calls(seen: Reading, position: int) -> int:
    calls = int(seen.state.calls[_seat(seen, position)])
    in_places = suits_by_place(seen.roles, calls >> FIRST_BID, _EACH_LEVEL) << FIRST_BID
    return in_places | (calls & ~_SUIT_BIDS)


def _score(seen: Reading, steps: int) -> int:
    rules = seen.state.rules
    if steps >= side_count(rules):
        return 0
    tens = max(0, min((seen.state.scores[side_after(rules, seen.me, steps)] + TARGET) // 10, 100))
    fifties, rest = divmod(np.uint32(tens), np.uint32(5))
    return bar(int(fifties)) | (bar(int(rest)) << _FIFTIES)


def _read_score(bits: Array) -> int:
    return 50 * as_count(bits[:_FIFTIES]) + 10 * as_count(bits[_FIFTIES:]) - TARGET


def _winning_bids(seen: Reading) -> int:
    return _bids_worth(seen, TARGET - seen.state.scores[_own_side(seen)])


def _losing_bids(seen: Reading) -> int:
    bids = _bids_worth(seen, TARGET + seen.state.scores[_own_side(seen)])
    return either(seen.state.rules.back_door, bids, 0)


def _stakes(seen: Reading) -> int:
    view = seen.state
    value = value_of(view.rules, view.contract)
    bidders = view.scores[side_of(view.rules, view.bidder)]
    wins = winning_side(view.rules, bidders + value, 0, True) > 0
    loses = winning_side(view.rules, bidders - value, 0, False) < 0
    return either(view.contract == PASS, 0, int(wins) | (int(loses) << 1))


def _top_cards(seen: Reading, place: int) -> int:
    best_unseen = last_bit(lane(seen.unseen, place))
    return bar(count(lane(seen.hand, place) >> (best_unseen + 1)))


def _winners(seen: Reading, row: int) -> int:
    return lane(seen.hand & seen.winners, row * _LAST)


def _winning_card_beaten(seen: Reading) -> int:
    view = seen.state
    of_its_suit = suit_cards(view.trump, suit_of(view.trump, view.winning_card))
    higher = BEATEN_BY[view.trump, view.winning_card] & of_its_suit & seen.unseen_cards
    return either(view.trick_size > 0, bar(count(higher)), 0)


def _ruffed(seen: Reading) -> bool:
    view = seen.state
    return (view.trick_size > 0) & (suit_of(view.trump, view.winning_card) != view.led_suit)


def _ruff_threats(seen: Reading) -> int:
    """An opponent still to play, void in a suit and not known to be out of trumps."""
    view, threats = seen.state, 0
    for position in (LEFT, RIGHT):
        voids = places_shown(seen, VOIDS, position)
        opposes = is_attacking(view, seen.me) != is_attacking(view, _seat(seen, position))
        may_ruff = opposes & _plays_after_me(seen, position) & (not holds(voids, _LAST))
        threats |= either(may_ruff, voids, 0)
    trumps_are_out = (seen.roles.trump != NO_TRUMP) & (lane(seen.unseen, _LAST) != 0)
    return either(trumps_are_out, threats, 0)


def _opponents_voids(seen: Reading) -> int:
    """The defenders of a bidder who plays alone have only one opponent."""
    view = seen.state
    other = either(view.rules.players == TEAMS, LEFT, RIGHT)
    both = places_shown(seen, VOIDS, LEFT) & places_shown(seen, VOIDS, other)
    bidders = places_shown(seen, VOIDS, position_of(view.rules, seen.me, view.bidder))
    plays_alone = cards_per_trick(view) < SEATS
    none_left = 0
    for place in range(SUITS):
        none_left |= int(lane(seen.unseen, place) == 0) << place
    return none_left | either(plays_alone & (view.bidder != seen.me), bidders, both)


def _played(seen: Reading, row: int) -> int:
    other, place = divmod(row, SUITS)
    return bar(count(seen.state.played[_seat(seen, other + 1)] & _in_place(seen, place)))


def _spare_tricks(seen: Reading) -> int:
    spare = _tricks_left(seen) - _tricks_needed(seen)
    return either(is_misere(seen.state.contract), 0, bar(spare + 1))


_bidding = functools.partial(Feature, phase="bidding")
_play = functools.partial(Feature, phase="play")
_as_ranks = some_of(range(RANKS))
_as_places = some_of(PLACES)
_KINDS = ("suit", "NT", "MISERE", "OPEN_MISERE")

# These read the whole state, since erasing its hidden cards first would cost a tenth of a step.
# Tests hold them to the same bytes as a view gives.
# The auction's own features come first and the play's last, so each phase has one slice.
# fmt: off
_FEATURES = (
    _bidding("trump_length", 7, "how many trumps the hand would hold in each suit, as a bar",
             lambda seen, suit: bar(count(seen.state.hands[seen.me] & SUIT_CARDS[suit, suit])),
             rows=SUIT_WORDS, read=as_count),
    _bidding("trump_honours", 4, "how many of those would be among the top five, as a bar",
             lambda seen, suit: bar(count(seen.state.hands[seen.me] & _TOP_TRUMPS[suit])),
             rows=SUIT_WORDS, read=as_count),
    _bidding("aces", SUITS, "own aces, as a bar",
             lambda seen: bar(count(seen.state.hands[seen.me] & _ACES)), read=as_count),
    _bidding("standing_value", 26, "the standing bid's value in twenties, as a bar",
             lambda seen: bar(value_of(seen.state.rules, seen.state.contract) // _VALUE_STEP),
             read=as_count),
    _bidding("standing_strain", COLUMNS, "its strain",
             lambda seen: int(seen.state.contract != PASS) << column_of(seen.state.contract),
             read=one_among((*STRAIN_NAMES, *ACTIONS[MISERE:CALLS]))),
    _bidding("winning_bids", CALLS - FIRST_BID, "the bids that would take our side to 500",
             _winning_bids, read=some_of(ACTIONS[FIRST_BID:])),
    _bidding("losing_bids", CALLS - FIRST_BID, "the bids that would put it out the back door",
             _losing_bids, read=some_of(ACTIONS[FIRST_BID:])),
    _bidding("dealer", SEATS, "who dealt",
             lambda seen: _seat_bit(seen, seen.state.dealer), read=as_seat),

    Feature("phase", len(PHASES), "bid, discard, play or over",
            lambda seen: 1 << seen.state.phase, read=one_among(PHASES)),
    *RULES_IN_FORCE,
    Feature("score", _FIFTIES + _TENS, "each side's score from -500, as bars of fifties and tens",
            _score, rows=_SIDES, read=_read_score),
    Feature("stakes", 2, "the contract wins the match if it is made; it loses it if it is set",
            _stakes, read=some_of(("wins", "loses"))),
    Feature("calls", CALLS, "every call that each seat has made, with suits by their places",
            _calls, rows=RELATIVE_SEATS, read=some_of(_CALL_NAMES)),
    Feature("bidder", SEATS, "who holds the contract, or the standing bid",
            lambda seen: _seat_bit(seen, seen.state.bidder), read=as_seat),
    Feature("hand", RANKS, "own cards by role, with the kitty while discarding",
            lambda seen, place: lane(seen.hand, place), rows=PLACES, read=_as_ranks),
    Feature("low_cards", 6, "the same, counting up from the lowest card still out",
            lambda seen, place: from_bottom(seen.roles, seen.hand, place),
            rows=PLACES, read=_as_ranks),
    Feature("length", 6, "how many of each suit the seat holds, as a bar",
            lambda seen, place: bar(count(lane(seen.hand, place))), rows=PLACES, read=as_count),
    Feature("joker", 1, "the seat holds the joker",
            lambda seen: holds(seen.state.hands[seen.me], JOKER), read=as_flag),

    _play("kind", len(_KINDS), "the kind of contract",
          lambda seen: 1 << max(0, column_of(seen.state.contract) - _LAST), read=one_among(_KINDS)),
    _play("level", 4, "its tricks over six, as a bar",
          lambda seen: bar(LEVEL[seen.state.contract] - LOWEST_LEVEL), read=as_count),
    _play("our_contract", 1, "our side holds it",
          lambda seen: is_attacking(seen.state, seen.me), read=as_flag),
    _play("tricks_left", HAND_SIZE, "the tricks still to play, as a bar",
          lambda seen: bar(_tricks_left(seen)), read=as_count),
    _play("tricks_needed", HAND_SIZE, "those that the bidder's side still needs, as a bar",
          lambda seen: bar(_tricks_needed(seen)), read=as_count),
    _play("spare_tricks", 5, "how many more it must lose to be set, as a bar",
          _spare_tricks, read=as_count),
    _play("slam_alive", 1, "the defenders have no trick yet",
          lambda seen: bidders_tricks(seen.state) == tricks_played(seen.state), read=as_flag),
    _play("own_tricks", 5, "the tricks that the seat's own side has won, as a bar",
          lambda seen: bar(seen.state.tricks[_own_side(seen)]), read=as_count),
    _play("to_discard", KITTY_SIZE, "the cards that the seat has yet to discard, as a bar",
          lambda seen: bar(count(seen.state.hands[seen.me]) - hand_size(seen.state.rules)),
          read=as_count),
    _play("discards", 2, "how many of each suit it has discarded, as a bar",
          lambda seen, place: bar(count(_discards(seen) & _in_place(seen, place))),
          rows=PLACES, read=as_count),
    _play("unseen", 9, "how many of each suit are in other hands or the kitty, as a bar",
          lambda seen, place: bar(count(lane(seen.unseen, place))), rows=PLACES, read=as_count),
    _play("joker_unseen", 1, "the joker is among those",
          lambda seen: holds(seen.unseen_cards, JOKER), read=as_flag),
    _play("top_cards", 3, "own cards above all the unseen ones of their suit, as a bar",
          _top_cards, rows=PLACES, read=as_count),
    _play("trick_size", SEATS, "how many cards are in this trick",
          lambda seen: 1 << seen.state.trick_size, read=one_among(range(SEATS))),
    _play("to_follow", len(OTHER_SEATS), "the seats that play to it after this one",
          _to_follow, read=some_of(OTHER_SEATS)),
    _play("led_suit", SUITS, "the place of the suit led",
          lambda seen: suits_by_place(seen.roles, 1 << seen.state.led_suit, 1),
          read=one_among(PLACES)),
    _play("winning_seat", SEATS, "who is winning the trick",
          lambda seen: _seat_bit(seen, seen.state.winning_seat), read=as_seat),
    _play("ruffed", 1, "the winning card is not of the suit led", _ruffed, read=as_flag),
    _play("can_be_beaten", 4, "the unseen cards above it in its suit, as a bar",
          _winning_card_beaten, read=as_count),
    _play("winners", RANKS, "own cards that would beat it, in the first and last places",
          _winners, rows=(PLACES[0], PLACES[-1]), read=_as_ranks),
    _play("winner_count", 2, "how many of those there are, as a bar",
          lambda seen, row: bar(count(lane(seen.hand & seen.winners, row * _LAST))),
          rows=(PLACES[0], PLACES[-1]), read=as_count),
    _play("voids", SUITS, "the suits that each other seat has failed to follow",
          lambda seen, other: places_shown(seen, VOIDS, other + 1),
          rows=OTHER_SEATS, read=_as_places),
    _play("opponents_voids", SUITS, "the suits that no opponent can follow",
          _opponents_voids, read=_as_places),
    _play("ruff_threats", SUITS - 1, "the suits that an opponent yet to play may be able to ruff",
          _ruff_threats, read=_as_places),
    _play("leads", SUITS, "the suits that each seat has led",
          lambda seen, steps: places_shown(seen, LEADS, steps),
          rows=RELATIVE_SEATS, read=_as_places),
    _play("first_lead", SUITS, "the one that each other seat led first",
          lambda seen, other: places_shown(seen, FIRST_LEAD, other + 1),
          rows=OTHER_SEATS, read=one_among(PLACES)),
    _play("first_throw", SUITS, "the suit that it played when it first could not follow",
          lambda seen, other: places_shown(seen, FIRST_THROW, other + 1),
          rows=OTHER_SEATS, read=one_among(PLACES)),
    _play("played", 3, "how many of each suit each other seat has played, as a bar",
          _played, rows=[f"{seat} {place}" for seat in OTHER_SEATS for place in PLACES],
          read=as_count),
    _play("open_hand", RANKS, "another seat's open misère hand by role, once it is shown",
          lambda seen, place: lane(_open_hand(seen), place), rows=PLACES, read=_as_ranks),
    _play("open_low_cards", 4, "the same, counting up from the lowest card still out",
          lambda seen, place: from_bottom(seen.roles, _open_hand(seen), place),
          rows=PLACES, read=_as_ranks),
)


def _other_hand(seen: Reading, row: int) -> int:
    other, place = divmod(row, SUITS)
    return lane(by_role(seen.roles, seen.state.hands[_seat(seen, other + 1)]), place)


OTHER_HANDS_BY_ROLE = Feature(
    "other_hands", RANKS, "the cards that each other seat holds, by role", _other_hand,
    rows=[f"{seat} {place}" for seat in OTHER_SEATS for place in PLACES], read=_as_ranks,
)
_HIDDEN = (
    OTHER_HANDS_BY_ROLE,
    Feature("joker_holder", 1, "which of them holds the joker",
            lambda seen, other: holds(seen.state.hands[_seat(seen, other + 1)], JOKER),
            rows=OTHER_SEATS, read=as_flag),
)
# fmt: on


@pasted
def read_hidden(state: State, me: int, roles: Roles) -> Reading:
    return Reading(state, me, roles, 0, 0, 0, 0, 0, 0)


BY_ROLE = BuiltIn(
    "roles",
    Kernels("roles", _FEATURES, ROLE_SLOTS, __file__, read_roles, from_views=False),
    Kernels("roles_hidden", _HIDDEN, ROLE_SLOTS, __file__, read_hidden),
)
