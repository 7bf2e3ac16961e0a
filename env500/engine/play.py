"""Playing tricks."""

from env500.engine.actions import JOKER_LEADS, card_of, is_misere
from env500.engine.cards import (
    CARDS,
    JOKER_BIT,
    NO_CARD,
    NO_SUIT,
    SUITS,
    beats,
    suit_cards,
    suit_of,
)
from env500.engine.jit import inline, kernel
from env500.engine.native import either
from env500.engine.packs import hand_size
from env500.engine.scoring import score_hand
from env500.engine.seats import NOBODY, SEATS, clockwise, partner_of, side_of
from env500.engine.state import FIRST_LEAD, FIRST_THROW, LEADS, State

_ANY_SUIT = (1 << SUITS) - 1


@inline
def playable(hand: int, trump: int, led_suit: int) -> int:
    """The plays open to a hand. On lead, `led_suit` is NO_SUIT."""
    following = hand & suit_cards(trump, led_suit)  # on lead: the joker, if it has no suit
    naming_a_suit = (hand ^ JOKER_BIT) | JOKER_LEADS
    return either(following == 0, hand, either(led_suit == NO_SUIT, naming_a_suit, following))


@inline
def suits_led(state: State) -> int:
    """So far in this hand, as a set."""
    shown = state.shown[0] | state.shown[1] | state.shown[2] | state.shown[3]
    return int(shown >> LEADS) & _ANY_SUIT


@inline
def must_throw_joker(state: State) -> bool:
    """Whether a seat that cannot follow suit has to play the joker, if it holds it."""
    return state.rules.strict_joker and is_misere(state.contract)


@kernel
def _with_strict_joker(state: State, plays: int) -> int:
    if tricks_played(state) < hand_size(state.rules) - 1:
        plays &= ~(suits_led(state) << CARDS)
    return JOKER_BIT if plays & JOKER_BIT and must_throw_joker(state) else plays


@inline
def legal_plays(state: State) -> int:
    plays = playable(state.hands[state.seat & 3], state.trump & 7, state.led_suit & 7)
    return _with_strict_joker(state, plays) if state.rules.strict_joker else plays


@inline
def suit_led_by(trump: int, play: int) -> int:
    return either(play >= CARDS, play - CARDS, suit_of(trump, card_of(play)))


@inline
def sitting_out(state: State) -> int:
    return either(is_misere(state.contract), partner_of(state.rules, state.bidder), NOBODY)


@inline
def next_player(state: State, seat: int) -> int:
    seat = clockwise(state.rules, seat, 1)
    return clockwise(state.rules, seat, int(seat == sitting_out(state)))


@inline
def cards_per_trick(state: State) -> int:
    return state.rules.players - (is_misere(state.contract) & (state.rules.players == SEATS))


@inline
def tricks_played(state: State) -> int:
    return int(state.tricks[0] + state.tricks[1] + state.tricks[2])


@inline
def bidders_tricks(state: State) -> int:
    return int(state.tricks[side_of(state.rules, state.bidder)])


@inline
def is_attacking(state: State, seat: int) -> bool:
    """Whether a seat is on the bidder's side."""
    return side_of(state.rules, seat) == side_of(state.rules, state.bidder)


@inline
def with_play(shown: int, suit: int, leads: bool, throws: bool) -> int:
    """What a seat has shown, after one more card."""
    played = (1 << suit) & _ANY_SUIT
    first = either(leads, FIRST_LEAD, FIRST_THROW)
    is_first = (leads | throws) & (((shown >> first) & _ANY_SUIT) == 0)
    return shown | ((played * leads) << LEADS) | ((played * is_first) << first)


@inline
def play_card(state: State, play: int) -> None:
    seat, trump, card = state.seat & 3, state.trump & 7, card_of(play)  # masked, to index quickly
    state.hands[seat] ^= 1 << card
    state.played[seat] |= 1 << card
    leads, suit = state.trick_size == 0, suit_led_by(trump, play)
    state.led_suit = either(leads, suit, state.led_suit)
    state.voids[seat] |= (suit != state.led_suit) << state.led_suit
    state.shown[seat] = with_play(state.shown[seat], suit, leads, suit != state.led_suit)
    takes_over = leads | beats(trump, card, state.winning_card)
    state.winning_seat = either(takes_over, seat, state.winning_seat)
    state.winning_card = either(takes_over, card, state.winning_card)
    state.trick[state.trick_size] = card
    state.trick_size += 1

    if state.trick_size == cards_per_trick(state):
        _gather_trick(state)
    else:
        state.seat = next_player(state, seat)


@inline
def _gather_trick(state: State) -> None:
    winner = state.winning_seat
    state.tricks[side_of(state.rules, winner)] += 1
    state.seat = state.leader = winner
    state.trick_size = 0
    state.led_suit = NO_SUIT
    state.winning_seat = NOBODY
    state.winning_card = NO_CARD
    misere_lost = is_misere(state.contract) and winner == state.bidder
    if misere_lost or tricks_played(state) == hand_size(state.rules):
        score_hand(state)
