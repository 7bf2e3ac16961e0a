"""Which move to try first. Only speed depends on this; the merits were tuned on node counts.

Within a suit, a higher card is a larger number, so `a > b` says that `a` has the top card.
"""

from env500.engine.cards import SUITS
from env500.engine.jit import inline
from env500.engine.native import count, first_bit, last_bit
from env500.search.layout import JOKER_LEADS, LANE, RANKS, beating, lane_of

_WORST = -10_000


@inline
def next_lead(
    moves: int, hand: int, left: int, partner: int, right: int, ruffs: int, killer: int
) -> int:
    best, best_merit = first_bit(moves), _WORST
    for lane in range(SUITS):
        suit = RANKS << (LANE * lane)
        if not moves & suit:
            continue
        move, merit = _suit_lead(moves & suit, suit, hand, left, partner, right, ruffs)
        # The fewer answers the opponents have, the smaller the proof.
        lefts, rights = count(left & suit), count(right & suit)
        merit -= 8 * (lefts or 10) + 9 * (rights or 11)
        merit += 11 * (lane_of(killer) == suit) - 2 * count(hand & suit)
        if suit == ruffs:  # drawing two trumps with one, and from the longer hand
            longest = max(count(hand & suit), count(partner & suit))
            merit += 38 * (lefts * rights > 0) + 4 * (longest - max(lefts, rights))
        if merit > best_merit:
            best, best_merit = move, merit
    return first_bit(moves & JOKER_LEADS) if moves & JOKER_LEADS and best_merit < 0 else best


@inline
def _suit_lead(
    cards: int, suit: int, hand: int, left: int, partner: int, right: int, ruffs: int
) -> tuple[int, int]:
    """The card to try from one suit, and its merit."""
    low = first_bit(cards)
    high = last_bit(cards)
    is_trumps = suit == ruffs
    mine = hand & suit
    partners = partner & suit
    theirs = (left | right) & suit
    their_ruffs = (0 if left & suit else left & ruffs) | (0 if right & suit else right & ruffs)
    if not partners and (partner & ruffs) > their_ruffs:
        return low, 48
    if their_ruffs:
        return low, 0
    if (1 << high) > (theirs | partners):  # cash a master
        unblocks = 12 + 60 * (count(partners) > count(mine)) if partners > theirs else 0
        may_be_ruffed_later = not is_trumps and ((left | right) & ruffs) != 0
        return high, 44 - 40 * is_trumps - 13 * (theirs == 0) + 19 * may_be_ruffed_later + unblocks
    if partners > theirs:  # lead to partner's master
        unblocks = (1 << high) > theirs and count(mine) <= count(partners)
        return high if unblocks else low, 68 - 32 * is_trumps

    merit = 0 if partners > (right & suit) else -20 if (right & suit) > (left & suit) else -10
    merit -= 37 * is_trumps
    their_second, my_second = theirs & ~(1 << last_bit(theirs | 1)), cards ^ (1 << high)
    if (1 << high) > (their_second | partners):
        bare_master = count(max(left & suit, right & suit)) == 1
        if my_second > their_second or partners > their_second or bare_master:  # force it out
            return high if my_second > (their_second | partners) else low, merit + 22
        return low, merit - 17
    return low, merit + 25 * (partners > their_second)


@inline
def next_card(moves: int, hand: int, live: int, suit: int, ruffs: int, wanted: int) -> int:
    """The `wanted` card if it is still untried, else the least valuable."""
    if moves & wanted:
        return first_bit(wanted)
    return first_bit(moves) if moves & suit else _discard(moves, hand, live, ruffs)


@inline
def _discard(moves: int, hand: int, live: int, ruffs: int) -> int:
    best, best_merit = first_bit(moves), _WORST
    for lane in range(SUITS):
        suit = (RANKS << (LANE * lane)) & ~ruffs
        if moves & suit:
            low = first_bit(moves & suit)
            mine = hand & suit
            others = live & ~hand & suit
            is_master = (others >> low) == 0
            is_guard = count(others >> last_bit(mine)) + 1 == count(mine)
            merit = 9 * count(mine) - 2 * count(others) + 19 * (mine > others) + 18 * (others == 0)
            merit -= 48 * ((moves & suit) != mine) + 30 * is_master + 24 * is_guard
            merit += 11 * (count(mine) == 1 and (hand & ruffs) != 0)
            if merit > best_merit:
                best, best_merit = low, merit
    return best


@inline
def _able(hand: int, suit: int, ruffs: int) -> int:
    """The cards with which a hand could win a trick in this suit."""
    return hand & suit or hand & ruffs


@inline
def _over_all(rivals: int, ruffs: int) -> int:
    return beating(last_bit(rivals), ruffs) if rivals else -1


@inline
def wanted_second(hand: int, third: int, fourth: int, lead: int, suit: int, ruffs: int) -> int:
    """As a set of one card or none: the cheapest way to win the trick, if partner cannot."""
    beats_lead = beating(lead, ruffs)
    to_win = beats_lead & _over_all(_able(third, suit, ruffs), ruffs)
    if _able(fourth, suit, ruffs) & to_win:
        return 0
    cards = _able(hand, suit, ruffs) & to_win
    if not cards and third & suit and not fourth & suit & beats_lead:  # cover
        cards = hand & suit & beats_lead
    return cards & -cards


@inline
def wanted_third(hand: int, fourth: int, winner: int, ours: bool, suit: int, ruffs: int) -> int:
    last = _able(fourth, suit, ruffs)
    if ours and not last & beating(winner, ruffs):
        return 0
    ahead = _able(hand, suit, ruffs) & beating(winner, ruffs)
    cards = ahead & _over_all(last, ruffs)
    if not cards and fourth & suit:  # at least make the last hand spend its best
        cards = ahead & _over_all(last ^ (1 << last_bit(last)), ruffs) or (0 if ours else ahead)
    return cards & -cards


@inline
def wanted_fourth(hand: int, winner: int, ours: bool, suit: int, ruffs: int) -> int:
    cards = 0 if ours else _able(hand, suit, ruffs) & beating(winner, ruffs)
    return cards & -cards
