"""`"tokens"`: own cards and the hand's whole history in order, as integers for sequence models."""

from typing import Any

from env500.encodings.common import RELATIVE_SEATS, RULES_IN_FORCE, Seen, from_seat
from env500.encodings.encoding import BuiltIn
from env500.encodings.feature import Feature
from env500.encodings.kernels import Kernels
from env500.engine.actions import ACTION_COUNT, FIRST_CARD, PASS
from env500.engine.cards import HAND_SIZE, KITTY_SIZE
from env500.engine.jit import inline
from env500.engine.native import Array, first_bit
from env500.engine.scoring import TARGET, TRICK_VALUE
from env500.engine.seats import (
    MOST_SIDES,
    NOBODY,
    SEATS,
    position_of,
    side_after,
    side_count,
)
from env500.engine.state import HIDDEN, MAX_MOVES, OVER
from env500.game.notation import ACTIONS, PHASES

# A token is 1 more than an index into ACTIONS, so that 0 can pad.
PADDING = 0
UNSEEN_DISCARD = ACTION_COUNT + 1
_TOKEN_NAMES = (None, *ACTIONS, "?")
_SEAT_NAMES = (None, *RELATIVE_SEATS)
_HIGHEST_SCORE = 2 * TARGET // TRICK_VALUE


@inline
def _list_cards(cards: int, out: Array) -> None:
    for index in range(len(out)):
        out[index] = FIRST_CARD + first_bit(cards) + 1 if cards else PADDING
        cards &= cards - 1


@inline
def _seat_token(seen: Seen, seat: int) -> int:
    return PADDING if seat == NOBODY else position_of(seen.state.rules, seen.me, seat) + 1


def _open_hand(seen: Seen, out: Array) -> None:
    bidder = seen.state.bidder
    _list_cards(seen.state.hands[bidder] if bidder != NOBODY and bidder != seen.me else 0, out)


def _moves(seen: Seen, out: Array) -> None:
    for index in range(MAX_MOVES):
        move = seen.state.moves[index]
        token = UNSEEN_DISCARD if move == HIDDEN else move + 1
        out[index] = token if index < seen.state.move_count else PADDING


def _movers(seen: Seen, out: Array) -> None:
    for index in range(MAX_MOVES):
        seat = seen.state.movers[index] if index < seen.state.move_count else NOBODY
        out[index] = _seat_token(seen, seat)


def _contract(seen: Seen, out: Array) -> None:
    out[0] = PADDING if seen.state.contract == PASS else seen.state.contract + 1


def _bidder(seen: Seen, out: Array) -> None:
    out[0] = _seat_token(seen, seen.state.bidder)


def _dealer(seen: Seen, out: Array) -> None:
    out[0] = _seat_token(seen, seen.state.dealer)


def _phase(seen: Seen, out: Array) -> None:
    out[0] = seen.state.phase


def _trick_size(seen: Seen, out: Array) -> None:
    out[0] = seen.state.trick_size


def _tricks(seen: Seen, out: Array) -> None:
    rules = seen.state.rules
    for steps in range(MOST_SIDES):
        tricks = seen.state.tricks[side_after(rules, seen.me, steps)]
        out[steps] = tricks if steps < side_count(rules) else 0


def _scores(seen: Seen, out: Array) -> None:
    rules = seen.state.rules
    for steps in range(MOST_SIDES):
        tens = (seen.state.scores[side_after(rules, seen.me, steps)] + TARGET) // TRICK_VALUE
        out[steps] = max(0, min(tens, _HIGHEST_SCORE)) if steps < side_count(rules) else 0


def _tokens(name: str, width: int, meaning: str, fill: Any, names: Any = _TOKEN_NAMES) -> Feature:
    def read(tokens: Array) -> list[str]:
        return [names[int(token)] for token in tokens if token != PADDING]

    return Feature(name, width, meaning, fill=fill, read=read, high=len(names) - 1)


# fmt: off
_FEATURES = (
    _tokens("hand", HAND_SIZE + KITTY_SIZE, "own cards, with the kitty while discarding",
            lambda seen, out: _list_cards(seen.state.hands[seen.me], out)),
    _tokens("kitty", KITTY_SIZE, "the kitty as dealt, if this seat took it",
            lambda seen, out: _list_cards(seen.state.kitty, out)),
    _tokens("open_hand", HAND_SIZE, "another seat's open misère hand, once shown", _open_hand),
    _tokens("moves", MAX_MOVES, "the hand's calls, discards and plays, in order", _moves),
    _tokens("movers", MAX_MOVES, "who made each: 1 for this seat, 2 left, 3 partner, 4 right",
            _movers, _SEAT_NAMES),
    _tokens("contract", 1, "the contract, or the standing bid", _contract),
    _tokens("bidder", 1, "who bid it", _bidder, _SEAT_NAMES),
    _tokens("dealer", 1, "who dealt", _dealer, _SEAT_NAMES),
    Feature("phase", 1, "0 to 3: bid, discard, play or over",
            fill=_phase, high=OVER, read=lambda phase: PHASES[int(phase[0])]),
    Feature("trick_size", 1, "how many of the last moves are in the current trick",
            fill=_trick_size, high=SEATS - 1),
    Feature("tricks", MOST_SIDES, "tricks won by our side, the next clockwise and any third",
            fill=_tricks, high=HAND_SIZE),
    Feature("score", MOST_SIDES, "their scores, in tens above -500",
            fill=_scores, high=_HIGHEST_SCORE),
    *RULES_IN_FORCE,
)
# fmt: on

TOKENS = BuiltIn("tokens", Kernels("tokens", _FEATURES, source=__file__, read=from_seat))
