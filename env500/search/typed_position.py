"""A view from what one seat knows, with no need to invent the other hands."""

import copy
from collections.abc import Sequence

from env500.engine.actions import FIRST_CARD, MISERE
from env500.engine.cards import JOKER, JOKER_BIT, SUIT_CARDS, SUITS
from env500.engine.jit import kernel
from env500.engine.moves import ILLEGAL, try_move
from env500.engine.native import Array
from env500.engine.seats import NOBODY
from env500.engine.state import OVER
from env500.engine.views import is_exposed
from env500.game.deal import pack_fault, read_pile
from env500.game.game import Game
from env500.game.notation import ACTIONS, SUIT_WORDS, NotationError, card_names
from env500.game.refusals import refusal
from env500.game.rules import Rules, RulesLike, as_rules, starting_scores
from env500.game.typed import Cards, Moves, TypedMoves, read_cards, read_scores
from env500.game.view import View
from env500.search.sampler import has_deals
from env500.support.checks import integer


def position(
    hand: Cards,
    seat: int | None = None,
    dealer: int | None = None,
    moves: Moves = "",
    scores: Sequence[int] | str | None = None,
    rules: RulesLike = "australian",
    kitty: Cards | None = None,
    open_hand: Cards | None = None,
) -> View:
    """The view of a seat that was dealt these cards and has seen these moves.

    Args:
        hand: its cards as they were dealt, including any that it has since played.
        seat: whose view it is. By default it is the seat to act, or with `kitty` the bidder.
        dealer: by default the last seat, so that seat 0 calls first.
        moves: the calls, then the seat's own discards if it is the bidder, then the plays.
            Another seat's discards are left out, or each is marked by `?` or None.
        scores: before this hand: a pair, or with three players a triple.
        rules: a `Rules`, or a preset's name.
        kitty: its cards, once this seat has won the auction.
        open_hand: another seat's cards, once its open misère has shown them.
    """
    rules = as_rules(rules)
    last = rules.players - 1
    dealer = last if dealer is None else integer("dealer", dealer, 0, last)
    held = read_pile("the hand", hand, rules.hand_size, rules)
    taken = 0 if kitty is None else read_pile("the kitty", kitty, rules.kitty_size, rules)
    if held & taken:
        raise ValueError(f"{_named(held & taken)} cannot be in both the hand and the kitty")
    scores = read_scores(scores) if isinstance(scores, str) else scores
    start = rules, dealer, starting_scores(scores, rules)
    typed = TypedMoves("moves", moves)
    if seat is None:
        seat = _Replay(*start, NOBODY, 0, 0).next_seat(copy.copy(typed), bool(taken))
    replay = _Replay(*start, integer("seat", seat, 0, last), held, taken)
    replay.run(typed)
    return replay.view(None if open_hand is None else read_cards("open_hand", open_hand))


def _named(cards: int) -> str:
    return ", ".join(card_names(cards))


@kernel
def _is_exposed(states: Array) -> bool:
    return is_exposed(states[0])


class _Replay:
    """A game in which the other seats are handed each card just as they play it."""

    def __init__(
        self, rules: Rules, dealer: int, scores: tuple[int, ...], seat: int, hand: int, kitty: int
    ) -> None:
        self._game = game = Game(rules, seed=0, scores=scores)
        self._state, self._seat = game.state, seat
        self._own = hand | kitty
        self._state["dealer"], self._state["seat"] = dealer, (dealer + 1) % rules.players
        self._state["hands"], self._state["kitty"] = 0, kitty
        self._state["hands"][seat] = hand
        self._number = 0

    def next_seat(self, moves: TypedMoves, is_bidder: bool) -> int:
        while moves and self._game.phase == "bid":
            self._next(moves)
        if not is_bidder:
            self.run(moves)
        return int(self._state["seat"])

    def run(self, moves: TypedMoves) -> None:
        while True:
            if self._game.phase == "discard":
                self._at_the_kitty(moves)
            if not moves:
                return
            self._next(moves)

    def _at_the_kitty(self, moves: TypedMoves) -> None:
        bidder, has_kitty = self._game.bidder, bool(self._state["kitty"])
        if bidder == self._seat:
            if not has_kitty:
                raise ValueError(f"seat {bidder} has won the auction, so give its kitty too")
            return
        if has_kitty:
            raise ValueError(f"seat {bidder} took the kitty, so seat {self._seat} cannot know it")
        discards = self._game.rules.kitty_size
        marked = sum(moves.skip_unseen() for _ in range(discards))
        self._number += marked
        for card in range(discards if moves else marked):
            self._state["hands"][bidder] = 1 << card  # any will do, since the view hides them
            try_move(self._game.states, FIRST_CARD + card)

    def _next(self, moves: TypedMoves) -> None:
        self._number += 1
        seat, packed = int(self._state["seat"]), self._game.states
        where = f"move {self._number}, by seat {seat}: "
        try:
            action = moves.take(self._game.bidding, not (self._game.trump or self._game.trick))
        except (NotationError, TypeError) as error:
            raise type(error)(f"{where}{error}") from None
        is_anothers_card = seat != self._seat and self._game.phase == "play"
        if is_anothers_card and action >= FIRST_CARD:
            card = 1 << min(action - FIRST_CARD, JOKER)
            if fault := self._cannot_hold(seat, card):
                raise ValueError(f"{where}it cannot have {_named(card)}, since {fault}")
            self._state["hands"][seat] = card
        elif is_anothers_card:
            raise ValueError(f"{where}{ACTIONS[action]} is a call, but the auction is over")
        if try_move(packed, action) == ILLEGAL:
            raise refusal(packed, action, where)
        if self._state["phase"] == OVER:
            raise ValueError(f"{where}{ACTIONS[action]} ends the hand, so nothing is left to ask")
        if is_anothers_card and self._seat != NOBODY and not has_deals(self._seen().states):
            raise ValueError(
                f"{where}no deal fits {ACTIONS[action]}, since the suits that the seats have "
                "failed to follow leave no room for the cards still out"
            )

    def _cannot_hold(self, seat: int, cards: int) -> str | None:
        if cards & self._own:
            return f"seat {self._seat} was dealt {_named(cards & self._own)}"
        for played in self._state["played"].tolist():
            if cards & played:
                return f"{_named(cards & played)} has been played"
        for suit in range(SUITS):
            lacks = (self._state["voids"][seat] >> suit) & 1
            if lacks and cards & int(SUIT_CARDS[self._state["trump"], suit]):
                return f"it failed to follow {SUIT_WORDS[suit]}"
        must_throw_joker = self._game.rules.strict_joker and self._state["contract"] >= MISERE
        if must_throw_joker and cards & JOKER_BIT and self._state["voids"][seat]:
            return "it would have had to play the joker when it failed to follow suit"
        return pack_fault(cards, self._game.rules)

    def _seen(self) -> View:
        return self._game.view(self._seat)

    def view(self, open_hand: int | None) -> View:
        bidder = self._game.bidder
        if self._game.phase == "bid" and self._state["kitty"]:
            raise ValueError("the auction is still on, so nobody knows the kitty yet")
        if bidder is None or bidder == self._seat or not _is_exposed(self._game.states):
            if open_hand is not None:
                raise ValueError("open_hand is given, but no other seat's cards are face up")
            return self._seen()
        played = int(self._state["played"][bidder])
        left = self._game.rules.hand_size - played.bit_count()
        if open_hand is None and left:
            raise ValueError(f"the cards of seat {bidder} are face up, so give them as open_hand")
        open_hand = (open_hand or 0) & ~played
        if fault := self._cannot_hold(bidder, open_hand):
            raise ValueError(f"seat {bidder} cannot have that open_hand, since {fault}")
        if (size := open_hand.bit_count()) != left:
            raise ValueError(f"open_hand has {size} unplayed cards, but seat {bidder} has {left}")
        self._state["hands"][bidder] = open_hand
        if not has_deals(self._seen().states):
            raise ValueError("with that open_hand, the other seats have no room for what is left")
        return self._seen()
