"""`"roles"`: cards by what they can do, so that like positions look alike. This is version 1."""

import functools

import numpy as np

from env500.encodings.common import OTHER_SEATS, RELATIVE_SEATS, RULES_IN_FORCE, as_seat
from env500.encodings.encoding import BuiltIn
from env500.encodings.feature import Bar, Feature, Lanes, as_count, as_flag, one_among, some_of
from env500.encodings.kernels import Kernels
from env500.encodings.role_reading import OCCUPIED, Reading, position_bit, read_roles, seat_in
from env500.encodings.slots import (
    LANE,
    LAST,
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
    STRAIN,
    is_misere,
)
from env500.engine.cards import (
    BY_DEPTH,
    HAND_SIZE,
    HIGHER,
    JOKER,
    KITTY_SIZE,
    NO_TRUMP,
    STRAINS,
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
from env500.engine.scoring import TARGET, TRICK_VALUE
from env500.engine.seats import (
    LEFT,
    ME,
    RIGHT,
    SEATS,
    side_count,
    side_of,
)
from env500.engine.state import FIRST_LEAD, FIRST_THROW, LEADS, PLAY, State
from env500.engine.values import VALUES, scale_of, value_of
from env500.game.notation import ACTIONS, PHASES, STRAIN_NAMES, SUIT_WORDS

_LEVELS = range(LOWEST_LEVEL, HIGHEST_LEVEL + 1)
_EACH_LEVEL = sum(1 << (STRAINS * index) for index in range(len(_LEVELS))) * (
    1 + (1 << 32)
)  # twice
_SUIT_BIDS = (_EACH_LEVEL * ((1 << SUITS) - 1)) << FIRST_BID
_CALL_NAMES = (
    ACTIONS[PASS],
    *(f"{level} {place}" for level in _LEVELS for place in (*PLACES, "NT")),
    *ACTIONS[MISERE:CALLS],
)
_ACES = sum(1 << int(BY_DEPTH[NO_TRUMP, suit, 0]) for suit in range(SUITS))
_TOP_TRUMPS = np.array([sum(1 << int(c) for c in BY_DEPTH[s, s, :5]) for s in range(SUITS)])
_EVERY_PLACE = (1 << SUITS) - 1
_KIND_BITS = 1 << np.r_[STRAIN[:MISERE] == NO_TRUMP, 2, 3]
_VALUE_STEP = 20
_FIFTIES, _TENS = 20, 4  # a score's two bars, from -500
_SIDES = ("us", "them", "third")  # with three players: this seat, the left and the right

# By the scale of values and a number of points, in tens: the bids that are worth at least that.
_REACH = 100
_IS_WORTH = VALUES[:, None, FIRST_BID:] >= TRICK_VALUE * np.arange(_REACH + 1)[:, None]
_WORTH = _IS_WORTH @ (1 << np.arange(CALLS - FIRST_BID))


_SCORE_BITS = np.array(
    [2 ** (tens // 5) - 1 + ((2 ** (tens % 5) - 1) << _FIFTIES) for tens in range(101)]
)


@inline
def _bids_worth(seen: Reading, points: int) -> int:
    tens = max(0, min(points, TRICK_VALUE * _REACH)) // TRICK_VALUE
    return int(_WORTH[scale_of(seen.state.rules), tens])


@inline
def _own_cards(seen: Reading) -> int:
    return int(seen.state.hands[seen.me & 3])


@inline
def _own_side(seen: Reading) -> int:
    return side_of(seen.state.rules, seen.me & 3)


@inline
def _in_place(seen: Reading, place: int) -> int:
    return suit_cards(seen.roles.trump, seen.roles.suits[place])


@inline
def _voids(seen: Reading, position: int) -> int:
    return lane(seen.shown, position) & _EVERY_PLACE


@inline
def _tricks_needed(seen: Reading) -> int:
    view = seen.state
    return tricks_needed(view.rules, view.contract & 31) - bidders_tricks(view)


@inline
def _tricks_left(seen: Reading) -> int:
    return hand_size(seen.state.rules) - tricks_played(seen.state)


@inline
def _after_me(seen: Reading) -> int:
    """The positions that play to this trick later: those up to the leader's."""
    view = seen.state
    up_to_leader = (position_bit(seen, view.leader) & ~(1 << ME)) - 1
    absent = (1 << ME) | position_bit(seen, sitting_out(view))
    return int(up_to_leader & OCCUPIED[view.rules.players & 7] & ~absent)


@inline
def _opponents(seen: Reading) -> int:
    """As positions. The defenders of a bidder who plays alone have only one."""
    view = seen.state
    defends_one = (cards_per_trick(view) < SEATS) & (view.bidder != seen.me)
    beside = ((1 << LEFT) | (1 << RIGHT)) & OCCUPIED[view.rules.players & 7]
    return either(defends_one, position_bit(seen, view.bidder), beside)


def _calls(seen: Reading, position: int) -> int:
    """Two seats' are rearranged at once, and the compiler sees that their rows share that work."""
    view, first = seen.state, position & 2
    calls = view.calls[seat_in(view, seen.me, first)]
    calls |= view.calls[seat_in(view, seen.me, first + 1)] << 32
    in_places = suits_by_place(seen.roles, calls >> FIRST_BID, _EACH_LEVEL) << FIRST_BID
    return int(in_places | (calls & ~_SUIT_BIDS)) >> (32 * (position & 1))


def _score(seen: Reading, steps: int) -> int:
    view = seen.state
    if steps >= side_count(view.rules):
        return 0
    seat = seat_in(view, seen.me, (ME, LEFT, RIGHT)[steps])
    score = view.scores[side_of(view.rules, seat)]
    return int(_SCORE_BITS[max(0, min(score + TARGET, 2 * TARGET)) // TRICK_VALUE])


def _read_score(bits: Array) -> int:
    return 50 * as_count(bits[:_FIFTIES]) + 10 * as_count(bits[_FIFTIES:]) - TARGET


def _winning_bids(seen: Reading) -> int:
    return _bids_worth(seen, TARGET - seen.state.scores[_own_side(seen)])


def _losing_bids(seen: Reading) -> int:
    bids = _bids_worth(seen, TARGET + seen.state.scores[_own_side(seen)])
    return either(seen.state.rules.back_door, bids, 0)


def _stakes(seen: Reading) -> int:
    view = seen.state
    value = value_of(view.rules, view.contract & 31)
    bidders = view.scores[side_of(view.rules, view.bidder) & 3]
    wins = bidders + value >= TARGET
    loses = view.rules.back_door & (bidders - value <= -TARGET)
    return either(view.contract == PASS, 0, int(wins) | (int(loses) << 1))


def _top_cards(seen: Reading, place: int) -> int:
    best_unseen = last_bit(lane(seen.unseen, place))
    return count(lane(seen.roles.hand, place) >> (best_unseen + 1))


def _winning_card_beaten(seen: Reading) -> int:
    view, roles = seen.state, seen.roles
    card = either(view.trick_size > 0, view.winning_card, JOKER) & 63
    return count(HIGHER[roles.trump, card] & roles.still_out & ~_own_cards(seen))


def _joker_unseen(seen: Reading) -> bool:
    view = seen.state
    return holds(seen.roles.still_out & ~_own_cards(seen), JOKER) & (view.winning_card != JOKER)


def _ruffed(seen: Reading) -> bool:
    view = seen.state
    return (view.trick_size > 0) & (suit_of(seen.roles.trump, view.winning_card) != view.led_suit)


def _ruff_threats(seen: Reading) -> int:
    """An opponent still to play, void in a suit and not known to be out of trumps."""
    to_play, threats = _opponents(seen) & _after_me(seen), 0
    for position in (LEFT, RIGHT):
        voids = _voids(seen, position)
        threats |= either(holds(to_play, position) & (not holds(voids, LAST)), voids, 0)
    trumps_are_out = (seen.roles.trump != NO_TRUMP) & (lane(seen.unseen, LAST) != 0)
    return either(trumps_are_out, threats, 0)


def _opponents_voids(seen: Reading) -> int:
    opponents = _opponents(seen)
    voids = either(opponents == 0, 0, _EVERY_PLACE)
    for position in range(LEFT, SEATS):
        voids &= either(holds(opponents, position), _voids(seen, position), _EVERY_PLACE)
    for place in range(SUITS):
        voids |= int(lane(seen.unseen, place) == 0) << place
    return voids


def _discards(seen: Reading, place: int) -> int:
    view = seen.state
    return count(either(seen.me == view.bidder, view.discards, 0) & _in_place(seen, place))


def _played(seen: Reading, row: int) -> int:
    other, place = divmod(row, SUITS)
    return count(
        seen.state.played[seat_in(seen.state, seen.me, other + 1)] & _in_place(seen, place)
    )


def _spare_tricks(seen: Reading) -> int:
    spare = _tricks_left(seen) - _tricks_needed(seen)
    return either(is_misere(seen.state.contract), 0, max(0, spare + 1))


_bidding = functools.partial(Feature, phase="bidding")
_bidding_bar = functools.partial(Bar, phase="bidding")
_play = functools.partial(Feature, phase="play")
_play_bar = functools.partial(Bar, phase="play")
_play_lanes = functools.partial(Lanes, phase="play", stride=LANE)
_as_ranks = some_of(range(RANKS))
_as_places = some_of(PLACES)
_KINDS = ("suit", "NT", "MISERE", "OPEN_MISERE")

# These read the whole state, since erasing its hidden cards first would cost a tenth of a step.
# Tests hold them to the same bytes as a view gives.
# The auction's own features come first and the play's last, so each phase has one slice.
# An index is masked, as in `me & 3`, to spare the test for a negative one.
# fmt: off
_FEATURES = (
    _bidding_bar("trump_length", 7, "how many trumps the hand would hold in each suit, as a bar",
                 lambda seen, suit: count(_own_cards(seen) & suit_cards(suit, suit)),
                 rows=SUIT_WORDS),
    _bidding_bar("trump_honours", 4, "how many of those would be among the top five, as a bar",
                 lambda seen, suit: count(_own_cards(seen) & int(_TOP_TRUMPS[suit])),
                 rows=SUIT_WORDS),
    _bidding_bar("aces", SUITS, "own aces, as a bar", lambda seen: count(_own_cards(seen) & _ACES)),
    _bidding_bar("standing_value", 26, "the standing bid's value in twenties, as a bar",
                 lambda seen: value_of(seen.state.rules, seen.state.contract) // _VALUE_STEP),
    _bidding("standing_strain", COLUMNS, "its strain",
             lambda seen: int(seen.state.contract != PASS) << column_of(seen.state.contract),
             read=one_among((*STRAIN_NAMES, *ACTIONS[MISERE:CALLS]))),
    _bidding("winning_bids", CALLS - FIRST_BID, "the bids that would take our side to 500",
             _winning_bids, read=some_of(ACTIONS[FIRST_BID:])),
    _bidding("losing_bids", CALLS - FIRST_BID, "the bids that would put it out the back door",
             _losing_bids, read=some_of(ACTIONS[FIRST_BID:])),
    _bidding("dealer", SEATS, "who dealt",
             lambda seen: position_bit(seen, seen.state.dealer), read=as_seat),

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
            lambda seen: position_bit(seen, seen.state.bidder), read=as_seat),
    Lanes("hand", RANKS, "own cards by role, with the kitty while discarding",
          lambda seen: seen.roles.hand, rows=PLACES, stride=LANE, read=_as_ranks),
    Feature("low_cards", 6, "the same, counting up from the lowest card still out",
            lambda seen, place: from_bottom(seen.roles, seen.roles.hand, place),
            rows=PLACES, read=_as_ranks),
    Bar("length", 6, "how many of each suit the seat holds, as a bar",
        lambda seen, place: count(lane(seen.roles.hand, place)), rows=PLACES),
    Feature("joker", 1, "the seat holds the joker",
            lambda seen: holds(_own_cards(seen), JOKER), read=as_flag),

    _play("kind", len(_KINDS), "the kind of contract",
          lambda seen: _KIND_BITS[seen.state.contract & 31], read=one_among(_KINDS)),
    _play_bar("level", 4, "its tricks over six, as a bar",
              lambda seen: max(0, LEVEL[seen.state.contract & 31] - LOWEST_LEVEL)),
    _play("our_contract", 1, "our side holds it",
          lambda seen: is_attacking(seen.state, seen.me), read=as_flag),
    _play_bar("tricks_left", HAND_SIZE, "the tricks still to play, as a bar", _tricks_left),
    _play_bar("tricks_needed", HAND_SIZE, "those that the bidder's side still needs, as a bar",
              lambda seen: max(0, _tricks_needed(seen))),
    _play_bar("spare_tricks", 5, "how many more it must lose to be set, as a bar", _spare_tricks),
    _play("slam_alive", 1, "the defenders have no trick yet",
          lambda seen: bidders_tricks(seen.state) == tricks_played(seen.state), read=as_flag),
    _play_bar("own_tricks", 5, "the tricks that the seat's own side has won, as a bar",
              lambda seen: seen.state.tricks[_own_side(seen)]),
    _play_bar("to_discard", KITTY_SIZE, "the cards that the seat has yet to discard, as a bar",
              lambda seen: max(0, count(_own_cards(seen)) - hand_size(seen.state.rules))),
    _play_bar("discards", 2, "how many of each suit it has discarded, as a bar",
              _discards, rows=PLACES),
    _play_bar("unseen", 9, "how many of each suit are in other hands or the kitty, as a bar",
              lambda seen, place: count(lane(seen.unseen, place)), rows=PLACES),
    _play("joker_unseen", 1, "the joker is among those", _joker_unseen, read=as_flag),
    _play_bar("top_cards", 3, "own cards above all the unseen ones of their suit, as a bar",
              _top_cards, rows=PLACES),
    _play("trick_size", SEATS, "how many cards are in this trick",
          lambda seen: 1 << seen.state.trick_size, read=one_among(range(SEATS))),
    _play("to_follow", len(OTHER_SEATS), "the seats that play to it after this one",
          lambda seen: either(seen.state.phase == PLAY, _after_me(seen) >> LEFT, 0),
          read=some_of(OTHER_SEATS)),
    _play("led_suit", SUITS, "the place of the suit led",
          lambda seen: suits_by_place(seen.roles, 1 << seen.state.led_suit, 1),
          read=one_among(PLACES)),
    _play("winning_seat", SEATS, "who is winning the trick",
          lambda seen: position_bit(seen, seen.state.winning_seat), read=as_seat),
    _play("ruffed", 1, "the winning card is not of the suit led", _ruffed, read=as_flag),
    _play_bar("can_be_beaten", 4, "the unseen cards above it in its suit, as a bar",
              _winning_card_beaten),
    _play_lanes("winners", RANKS, "own cards that would beat it, in the first and last places",
                lambda seen: seen.winners, rows=(PLACES[0], PLACES[-1]), stride=LANE * LAST,
                read=_as_ranks),
    _play_bar("winner_count", 2, "how many of those there are, as a bar",
              lambda seen, row: count(lane(seen.winners, row * LAST)),
              rows=(PLACES[0], PLACES[-1])),
    _play_lanes("voids", SUITS, "the suits that each other seat has failed to follow",
                lambda seen: seen.shown >> LANE, rows=OTHER_SEATS, read=_as_places),
    _play("opponents_voids", SUITS, "the suits that no opponent can follow",
          _opponents_voids, read=_as_places),
    _play("ruff_threats", SUITS - 1, "the suits that an opponent yet to play may be able to ruff",
          _ruff_threats, read=_as_places),
    _play_lanes("leads", SUITS, "the suits that each seat has led",
                lambda seen: seen.shown >> (SUITS + LEADS), rows=RELATIVE_SEATS, read=_as_places),
    _play_lanes("first_lead", SUITS, "the one that each other seat led first",
                lambda seen: seen.shown >> (LANE + SUITS + FIRST_LEAD),
                rows=OTHER_SEATS, read=one_among(PLACES)),
    _play_lanes("first_throw", SUITS, "the suit that it played when it first could not follow",
                lambda seen: seen.shown >> (LANE + SUITS + FIRST_THROW),
                rows=OTHER_SEATS, read=one_among(PLACES)),
    _play_bar("played", 3, "how many of each suit each other seat has played, as a bar",
              _played, rows=[f"{seat} {place}" for seat in OTHER_SEATS for place in PLACES]),
    _play_lanes("open_hand", RANKS, "another seat's open misère hand by role, once it is shown",
                lambda seen: seen.open_hand, rows=PLACES, read=_as_ranks),
    _play("open_low_cards", 4, "the same, counting up from the lowest card still out",
          lambda seen, place: from_bottom(seen.roles, seen.open_hand, place),
          rows=PLACES, read=_as_ranks),
)


@inline
def _held_by(seen: Reading, other: int) -> int:
    return int(seen.state.hands[seat_in(seen.state, seen.me, other + 1)])


def _other_hand(seen: Reading, row: int) -> int:
    other, place = divmod(row, SUITS)
    return lane(by_role(seen.roles, _held_by(seen, other)), place)


OTHER_HANDS_BY_ROLE = Feature(
    "other_hands", RANKS, "the cards that each other seat holds, by role", _other_hand,
    rows=[f"{seat} {place}" for seat in OTHER_SEATS for place in PLACES], read=_as_ranks,
)
_HIDDEN = (
    OTHER_HANDS_BY_ROLE,
    Feature("joker_holder", 1, "which of them holds the joker",
            lambda seen, other: holds(_held_by(seen, other), JOKER),
            rows=OTHER_SEATS, read=as_flag),
)
# fmt: on


@pasted
def read_hidden(state: State, me: int, roles: Roles) -> Reading:
    return Reading(state, me, roles, 0, 0, 0, 0)


BY_ROLE = BuiltIn(
    "roles",
    Kernels("roles", _FEATURES, ROLE_SLOTS, __file__, read_roles, from_views=False),
    Kernels("roles_hidden", _HIDDEN, ROLE_SLOTS, __file__, read_hidden),
)
