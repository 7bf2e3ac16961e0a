"""Misère: the bidder ducks, and the defenders try to make it win a trick."""

import numpy as np

from env500.agents.players.rules.tricks import above, ally, may_hold, still_out, under
from env500.engine.actions import FIRST_CARD, card_of
from env500.engine.cards import (
    BEATEN_BY,
    CARDS,
    JOKER,
    JOKER_BIT,
    KITTY_SIZE,
    NO_CARD,
    NO_TRUMP,
    SUITS,
    beats,
    holds,
    suit_cards,
)
from env500.engine.jit import inline, kernel
from env500.engine.native import count, first_bit, last_bit
from env500.engine.play import cards_per_trick
from env500.engine.state import State
from env500.engine.views import call_count, is_exposed

# How dangerous a card is, by how many lower cards outlast the holder's own lower ones.
_DANGER = np.array([0.0, 0.15, 0.6, 1.2, 1.8, 2.3, 2.7, 3.0, 3.2, 3.4, 3.5])
_LEAD_DANGER = np.array([0.0, 0.2, 0.9, 1.8, 2.7, 3.5, 4.2, 4.8, 5.3, 5.7, 6.0])


@kernel
def suit_danger(cards: int, out: int) -> float:
    """How likely one suit's cards are to be made to win a trick, as a penalty."""
    danger, rounds = 0.0, 0
    while cards:
        card = first_bit(cards)
        # Each round takes out two of the others' low cards, or finds them in the unplayed hand.
        danger += _DANGER[max(0, count(under(NO_TRUMP, card, out)) - 2 * rounds)]
        cards &= cards - 1
        rounds += 1
    return danger


@kernel
def bidder_play(view: State) -> int:
    hand, out = view.hands[view.viewer], still_out(view)
    if view.trick_size == 0:
        return _safest_loss(hand, out, True)
    following = hand & suit_cards(NO_TRUMP, view.led_suit)
    if not following:
        return _safest_loss(hand, out, False)
    ducks = following & ~BEATEN_BY[NO_TRUMP, view.winning_card]
    return last_bit(ducks) if ducks else first_bit(following)


@inline
def _safest_loss(hand: int, out: int, leading: bool) -> int:
    """The card whose loss leaves the safest hand. A lead must also not win."""
    best, least = CARDS if leading else JOKER, np.inf
    for suit in range(SUITS):
        cards = left = hand & suit_cards(NO_TRUMP, suit)
        before = suit_danger(cards, out)
        while left:
            card = first_bit(left)
            left &= left - 1
            danger = suit_danger(cards ^ (1 << card), out) - before
            if leading:
                danger += _LEAD_DANGER[count(under(NO_TRUMP, card, out))]
            else:
                danger -= 0.01 * count(under(NO_TRUMP, card, out))
            if danger < least:
                best, least = card, danger
    return best


_LACKS = 0.6 ** np.arange(CARDS)  # the chance that a hand has none of so many unseen cards


@kernel
def defender_play(view: State) -> int:
    hand, out = view.hands[view.viewer], still_out(view)
    theirs = _bidder_may_hold(view, out)
    if view.trick_size == 0:
        return _lead(view, hand, out, theirs)

    following = hand & suit_cards(NO_TRUMP, view.led_suit)
    bidder_has_played = count(view.played[view.bidder]) > count(view.played[view.viewer])
    if bidder_has_played:
        can_be_caught = view.winning_seat == view.bidder
    else:
        to_follow = theirs & suit_cards(NO_TRUMP, view.led_suit)
        best_hope = first_bit(to_follow) if is_exposed(view) else last_bit(to_follow)
        can_be_caught = to_follow != 0 and best_hope > view.winning_card

    if not following:
        if hand == JOKER_BIT or (holds(hand, JOKER) and not can_be_caught):
            return JOKER
        return _discard(hand, out, theirs)
    ducks = _lower(following, view.winning_card)
    if can_be_caught and ducks:
        return last_bit(ducks)
    if bidder_has_played or not to_follow:
        return last_bit(following)
    if not is_exposed(view):
        return first_bit(following) if can_be_caught else last_bit(following)
    # Stay under the bidder's next card, so that it cannot be dropped on this trick.
    next_card = first_bit((to_follow >> view.winning_card) << view.winning_card)
    covered = _lower(following, min(next_card, JOKER))
    return last_bit(covered or following)


@kernel
def _bidder_may_hold(view: State, out: int) -> int:
    """The open hand, or else the unseen cards less those that the bidder's play denies."""
    if is_exposed(view):
        return int(view.hands[view.bidder])
    cards = out & ~JOKER_BIT
    size = cards_per_trick(view)
    winning = NO_CARD
    first = call_count(view) + KITTY_SIZE
    for move in range(first, view.move_count):
        card = card_of(view.moves[move] - FIRST_CARD)
        led = (move - first) % size == 0
        if view.movers[move] == view.bidder and not led and winning != JOKER:
            # A bidder plays the highest card that loses, and so has none nearer the winner.
            cards &= ~above(NO_TRUMP, card, under(NO_TRUMP, winning, cards))
        if led or beats(NO_TRUMP, card, winning):
            winning = card
    for suit in range(SUITS):
        if holds(view.voids[view.bidder], suit):
            cards &= ~suit_cards(NO_TRUMP, suit)
    return int(cards)


@inline
def _lead(view: State, hand: int, out: int, theirs: int) -> int:
    best, best_merit = CARDS, -np.inf  # with only the joker left, any suit will do
    for suit in range(SUITS):
        mine = left = hand & suit_cards(NO_TRUMP, suit)
        weak = theirs & suit_cards(NO_TRUMP, suit)
        partners = may_hold(view, ally(view), suit, out)
        while left:
            card = first_bit(left)
            left &= left - 1
            if not weak:
                merit = -10.0 + count(under(NO_TRUMP, card, out)) / 10  # a free discard
            elif is_exposed(view):
                merit = _merit_against_open_hand(card, mine, weak, partners & ~weak)
            else:
                shown = view.played[view.bidder] & suit_cards(NO_TRUMP, suit)
                merit = _merit_against_hidden_hand(card, mine, weak, partners, shown)
            if merit > best_merit:
                best, best_merit = card, merit
    return best


@inline
def _lower(cards: int, card: int) -> int:
    return cards & ((1 << card) - 1)


@inline
def _partner_ducks(partners: int, card: int) -> float:
    """The chance that partner need not beat `card`."""
    return float(1 - _LACKS[count(_lower(partners, card))] * (1 - _LACKS[count(partners >> card)]))


# The weights in these two were fitted to the results of playing out every lead.
@kernel
def _merit_against_open_hand(card: int, mine: int, theirs: int, partners: int) -> float:
    guard = first_bit(theirs)
    spent = last_bit(_lower(theirs, card)) if card > guard else guard
    mine_after, theirs_after = mine ^ (1 << card), theirs ^ (1 << spent)
    danger = suit_danger(theirs, mine | partners)
    merit = 2.0 * suit_danger(theirs_after, mine_after | partners) + 0.5 * danger * (card > guard)
    merit += 2.4 * (card == first_bit(mine)) + 2.5 * (spent != guard)
    # A suit that partner is out of lets them throw the cards that would rescue the bidder.
    merit += 3.0 * _LACKS[count(partners)] + count(theirs) - 0.5 * count(mine)
    if card < guard:
        caught = _partner_ducks(partners, guard)
        merit += 2.5 * caught + (1 - caught) * (-2.4 if theirs_after else 0.4)
    if theirs_after and _lower(mine_after, first_bit(theirs_after)):  # the next round may catch
        merit += 4.0 * _LACKS[max(0, count(partners >> first_bit(theirs_after)) - 1)]
    return float(merit)


@kernel
def _merit_against_hidden_hand(
    card: int, mine: int, theirs: int, partners: int, shown: int
) -> float:
    must_win = _LACKS[count(_lower(theirs, card))] * (1 - _LACKS[count(theirs >> card)])
    merit = must_win * (2.0 * _partner_ducks(partners, card) + 2.2 * count(shown))
    merit += 2.4 * (card == first_bit(mine)) + 1.2 * _LACKS[count(partners)]
    merit += 0.4 * count(theirs) - 0.8 * count(mine) - 0.7 * count(_lower(partners | theirs, card))
    if shown:  # the suits that the bidder has been shedding are the weak ones
        merit += 1.2 * count(_lower(theirs, last_bit(shown)))
    if mine != (1 << card):
        merit += 1.5 * _LACKS[count(_lower(theirs, first_bit(mine ^ (1 << card))))]
    return float(merit)


@inline
def _discard(hand: int, out: int, theirs: int) -> int:
    """The card most likely to rescue the bidder later."""
    best, worst = NO_CARD, -np.inf
    for suit in range(SUITS):
        cards = hand & suit_cards(NO_TRUMP, suit)
        if cards:
            card, weak = last_bit(cards), theirs & suit_cards(NO_TRUMP, suit)
            harm = 0.0
            if weak and card > first_bit(weak):
                harm = 1 + suit_danger(weak, (out | hand) & ~weak) + suit_danger(cards, out)
                harm /= count(cards)
            elif weak:
                harm = -1.0  # a low card that could yet trap the bidder
            if harm > worst:
                best, worst = card, harm
    return best
