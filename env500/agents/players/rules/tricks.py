"""Counting what a seat has not seen, and card play when the aim is to win tricks."""

from env500.engine.cards import (
    BEATEN_BY,
    CARDS,
    HIGHER,
    JOKER,
    JOKER_BIT,
    NO_CARD,
    NO_TRUMP,
    SUITS,
    highest,
    holds,
    lowest,
    suit_cards,
    suit_of,
    trumps,
)
from env500.engine.jit import inline, kernel
from env500.engine.native import count
from env500.engine.packs import pack_of
from env500.engine.play import is_attacking
from env500.engine.seats import EMPTY_SEAT, SEATS, clockwise, partner_of
from env500.engine.state import State


@inline
def still_out(view: State) -> int:
    """The cards that are not the seat's own and that it has not seen go."""
    gone = view.hands[view.viewer] | view.discards
    for seat in range(SEATS):
        gone |= view.played[seat]
    return int(pack_of(view.rules) & ~gone)


@inline
def ally(view: State) -> int:
    """The seat that plays with this one in this hand. A lone bidder's is the empty seat."""
    if view.rules.players == SEATS or view.viewer == view.bidder:
        return partner_of(view.rules, view.viewer)
    return int((0 + 1 + 2) - view.viewer - view.bidder)


@inline
def opponent(view: State, steps: int) -> int:
    """The seat to the left (1) or the right (-1). The empty seat stands in for an ally."""
    seat = clockwise(view.rules, view.viewer, steps)
    return EMPTY_SEAT if view.rules.players < SEATS and seat == ally(view) else seat


@inline
def may_hold(view: State, seat: int, suit: int, out: int) -> int:
    """The cards of a suit that another seat could still have."""
    has_none = holds(view.voids[seat], suit) | (seat >= view.rules.players)
    return 0 if has_none else out & suit_cards(view.trump, suit)


@inline
def above(trump: int, card: int, cards: int) -> int:
    """Those of `cards` in the same suit and higher."""
    return int(cards & HIGHER[trump, card])


@inline
def under(trump: int, card: int, cards: int) -> int:
    """Those of `cards` in the same suit and lower."""
    return int(
        cards & suit_cards(trump, suit_of(trump, card)) & ~HIGHER[trump, card] & ~(1 << card)
    )


@inline
def masters_over(trump: int, card: int, out: int) -> int:
    """How many cards must fall before this one is the highest of its suit."""
    return count(above(trump, card, out))


@inline
def cheapest_top(trump: int, cards: int, out: int) -> int:
    """The lowest of one suit's cards that does the same work as the highest."""
    blockers = under(trump, highest(trump, cards), out)
    return lowest(trump, above(trump, highest(trump, blockers), cards) if blockers else cards)


@inline
def _may_ruff(view: State, seat: int, suit: int, out: int) -> int:
    """The trumps that `seat` might play to this suit, being known to have none of it."""
    if view.trump == NO_TRUMP or may_hold(view, seat, suit, out):
        return 0
    return may_hold(view, seat, view.trump, out)


@kernel
def lead(view: State) -> int:
    """The play to lead."""
    me = view.viewer
    trump = view.trump
    out = still_out(view)
    hand = view.hands[me]
    own_trumps = hand & trumps(trump)
    if own_trumps and _should_draw_trumps(view, own_trumps, out):
        top = highest(trump, own_trumps)
        forces_a_master = count(own_trumps) > 1 and _is_sequence(trump, top, own_trumps, out)
        if me != view.bidder or forces_a_master or masters_over(trump, top, out) == 0:
            return cheapest_top(trump, own_trumps, out)
        return lowest(trump, own_trumps)

    best, best_merit = NO_CARD, -1000
    for suit in range(SUITS):
        cards = hand & suit_cards(trump, suit)
        if cards and suit != trump:
            card, merit = _side_suit_lead(view, suit, cards, out)
            if merit > best_merit:
                best, best_merit = card, merit
    if best != NO_CARD:
        return best
    if trump == NO_TRUMP:
        return CARDS  # the joker is the last card, so the suit it names cannot matter
    top = highest(trump, own_trumps)
    return top if masters_over(trump, top, out) == 0 else lowest(trump, own_trumps)


@inline
def _is_sequence(trump: int, top: int, cards: int, out: int) -> bool:
    return cheapest_top(trump, cards, out) != top


@inline
def _should_draw_trumps(view: State, own_trumps: int, out: int) -> bool:
    me, trump = view.viewer, view.trump
    left, right = opponent(view, 1), opponent(view, -1)
    theirs = may_hold(view, left, trump, out) | may_hold(view, right, trump, out)
    has_master = masters_over(trump, highest(trump, own_trumps), out) == 0
    if not is_attacking(view, me):
        return has_master and count(own_trumps) >= count(theirs) > 0
    if not theirs:
        return False
    # A lone master trump against us will take its trick whatever we do.
    return has_master or (count(theirs) > 1 and (me != view.bidder or count(own_trumps) > 2))


@inline
def _side_suit_lead(view: State, suit: int, cards: int, out: int) -> tuple[int, int]:
    """The card to lead from a suit that is not trumps, and how attractive that is."""
    me, trump = view.viewer, view.trump
    top, length = highest(trump, cards), count(cards)
    missing = masters_over(trump, top, out)
    ruffed_by_left = _may_ruff(view, opponent(view, 1), suit, out) != 0
    ruffed_by_right = _may_ruff(view, opponent(view, -1), suit, out) != 0
    if ruffed_by_left or ruffed_by_right:
        # Making the bidder ruff is safe; letting anyone else do so gives a trick away.
        ruffer = opponent(view, 1 if ruffed_by_left else -1)
        only_bidder = ruffed_by_left != ruffed_by_right and ruffer == view.bidder
        return lowest(trump, cards), 15 if only_bidder else -20
    if missing == 0:
        solid = masters_over(trump, lowest(trump, cards), out) == 0
        sets_up_first = trump == NO_TRUMP and not solid and length < 3 and count(view.hands[me]) > 6
        return top, 5 if sets_up_first and me == view.bidder else 100 + length
    if _may_ruff(view, ally(view), suit, out):
        return lowest(trump, cards), 80
    if missing == 1 and _is_sequence(trump, top, cards, out):
        return top, 30 + length
    if length == 1 and view.hands[me] & trumps(trump) and me != view.bidder:
        return top, 20 if missing > 1 else 0
    leads_away_from_a_king = missing == 1 and length < 4
    return lowest(trump, cards), 3 * length + (0 if leads_away_from_a_king else 5)


@inline
def _threats(view: State, out: int) -> int:
    """The cards that an opponent who has yet to play could put on this trick."""
    if view.trick_size == view.rules.players - 1:
        return 0
    left = opponent(view, 1)
    return may_hold(view, left, view.led_suit, out) | _may_ruff(view, left, view.led_suit, out)


@kernel
def follow(view: State) -> int:
    """The card to play to another's lead."""
    me = view.viewer
    to_come = view.rules.players - 1 - view.trick_size
    trump = view.trump
    out = still_out(view)
    hand = view.hands[me]
    following = hand & suit_cards(trump, view.led_suit)
    ruffing = hand & (JOKER_BIT if trump == NO_TRUMP else trumps(trump))
    winners = (following or ruffing) & BEATEN_BY[trump, view.winning_card]
    threats = _threats(view, out)
    partner_leads = view.winning_seat == ally(view)
    partner_is_safe = partner_leads and not threats & BEATEN_BY[trump, view.winning_card]
    saves_joker = partner_leads and not following and trump == NO_TRUMP
    second_hand_low = (
        to_come == 2
        and view.led_suit == trump
        and masters_over(trump, view.winning_card, out) > 0
        and threats != 0
    )

    if winners and not (partner_is_safe or saves_joker or second_hand_low):
        secure = _secure(trump, winners, threats)
        if secure:
            return lowest(trump, secure)
        if not following:
            return lowest(trump, winners)
        if to_come == 1:  # third hand high, unless partner's card does the same work
            high = cheapest_top(trump, winners, out)
            if not partner_leads or under(trump, high, above(trump, view.winning_card, threats)):
                return high
    return lowest(trump, following) if following else _throw_away(view, hand, out)


@inline
def _secure(trump: int, winners: int, threats: int) -> int:
    """Those of one suit's cards that no threat can beat."""
    while winners and threats & BEATEN_BY[trump, lowest(trump, winners)]:
        winners ^= 1 << lowest(trump, winners)
    return winners


@inline
def _throw_away(view: State, hand: int, out: int) -> int:
    """The card that will be missed least."""
    trump = view.trump
    best, least = NO_CARD, 1000
    for suit in range(SUITS):
        cards = hand & suit_cards(trump, suit)
        if not cards or suit == trump:
            continue
        card, length = lowest(trump, cards), count(cards)
        missing = masters_over(trump, highest(trump, cards), out)
        worth = -masters_over(trump, card, out)
        if worth == 0:
            worth = 50 - length
        elif length == missing + 1 and missing < 3:  # it guards a king or a queen
            worth += 30 - 10 * missing
        if hand & trumps(trump) or (trump == NO_TRUMP and view.viewer == view.bidder):
            worth += 2 * length  # shorten a suit to ruff it; keep a long one to run it
        if worth < least:
            best, least = card, worth
    if best != NO_CARD:
        return best
    return JOKER if trump == NO_TRUMP and holds(hand, JOKER) else lowest(trump, hand)
