"""Can the defenders make a misère bidder take a trick? The same search, for three hands."""

from env500.engine.cards import SUITS
from env500.engine.jit import inline, kernel
from env500.engine.native import count, first_bit, last_bit
from env500.search.layout import (
    JOKER_BIT,
    JOKER_LEADS,
    LANE,
    RANKS,
    beating,
    before,
    card_of,
    lane_of,
    leads,
    limits_after,
    ranks_that_won,
    upwards,
    without,
)
from env500.search.transpositions import UNKNOWN, WON, Table, lengths_of, recall, remember
from env500.search.tricks import FREE, allowed, rule_out


@inline
def _untouchable(bidder: int, defenders: int) -> int:
    """A proof that the bidder, off lead, is under every card that could be led; or UNKNOWN."""
    proof = 0
    for lane in range(SUITS):
        own, theirs = bidder & (RANKS << (LANE * lane)), defenders & (RANKS << (LANE * lane))
        if own and theirs:
            if last_bit(own) > first_bit(theirs):
                return UNKNOWN
            proof |= theirs
    return proof


@inline
def _next_lead(moves: int, bidder: int, others: int, by_bidder: bool) -> int:
    """A low card; for a defender, in the suit where the bidder's cards are highest."""
    best, best_merit = first_bit(moves & JOKER_LEADS or moves), -100
    for lane in range(SUITS):
        suit = RANKS << (LANE * lane)
        if moves & suit:
            low, own = first_bit(moves & suit), bidder & suit
            if by_bidder:
                merit = -count(others & suit & ((1 << low) - 1))
            elif own:
                merit = 8 * (low < first_bit(own)) - count(others & suit)
                merit += 2 * count((moves | others) & suit & ((1 << last_bit(own)) - 1))
            else:
                merit = -50
            if merit > best_merit:
                best, best_merit = low, merit
    return best


@inline
def _next_card(moves: int, suit: int, winner: int, ceiling: int, live: int) -> int:
    """The highest card under the winner or the ceiling; when void, the most dangerous."""
    if moves & suit:
        ducks = moves & ~(beating(winner, JOKER_BIT) & ceiling)
        return last_bit(ducks or moves)
    best, most = first_bit(moves), -1
    for lane in range(SUITS):
        cards = moves & (RANKS << (LANE * lane))
        if cards:
            danger = count(live & (RANKS << (LANE * lane)) & ((1 << last_bit(cards)) - 1))
            danger += 20 - 3 * count(cards)
            if danger > most:
                best, most = last_bit(cards), danger
    return best


@inline
def _answers(hand: int, suit: int, limits: int) -> int:
    """The cards that may go on another's lead. A strict joker must, when the hand is void."""
    return hand & suit or (hand & JOKER_BIT if limits else 0) or hand


@kernel
def can_be_set(
    table: Table, first: int, second: int, third: int, bidder: int, limits: int, forced: int
) -> int:
    """A proof of whether the bidder, in place 0, 1 or 2 from the leader, must take a trick."""
    live = first | second | third
    own = first if bidder == 0 else second if bidder == 1 else third
    if own & JOKER_BIT:
        return WON
    lengths = 0
    if forced == FREE and (bidder != 0 or not live):
        known = _untouchable(own, live ^ own)
        if known == UNKNOWN:
            lengths = lengths_of(first, second, third, 0) | (bidder << 12)
            known = recall(table, lengths, second | limits, third, 1)
        if known != UNKNOWN:
            return known

    # A seat stops at a move whose result is the one it wants: `fails` is the other result.
    fails_1 = WON * (bidder == 0)
    fails_2 = WON * (bidder == 1)
    fails_3 = WON * (bidder == 2)
    proof = 0
    moves_1 = allowed(leads(first, limits), forced, 0)
    ranks_1 = 0
    while moves_1:
        lead = _next_lead(moves_1, own, live & ~own & ~first, bidder == 0)
        suit, card_1, later = lane_of(lead), card_of(lead), limits_after(limits, lead)
        moves_2, ranks_2 = allowed(_answers(second, suit, limits), forced, 1), 0
        ceiling = upwards(first_bit(own & suit)) if bidder == 2 and own & suit else -1
        while moves_2:
            card_2 = _next_card(moves_2, suit, card_1, ceiling, live)
            best_2 = card_2 if (beating(card_1, JOKER_BIT) >> card_2) & 1 else card_1
            moves_3, ranks_3 = allowed(_answers(third, suit, limits), forced, 2), 0
            must_duck = bidder == 2 or ((own >> best_2) & 1) == 1
            while moves_3:
                card_3 = _next_card(moves_3, suit, best_2, -int(must_duck), live)
                best = card_3 if (beating(best_2, JOKER_BIT) >> card_3) & 1 else best_2
                trick = (1 << card_1) | (1 << card_2) | (1 << card_3)
                proof = WON
                if not (own >> best) & 1:
                    a = without(first, trick, 3)
                    b = without(second, trick, 3)
                    c = without(third, trick, 3)
                    place = bidder
                    for _ in range(((second >> best) & 1) + 2 * ((third >> best) & 1)):
                        a, b, c, place = b, c, a, (place + 2) % 3
                    proof = can_be_set(table, a, b, c, place, later, forced | FREE)
                    proof = before(proof, trick, 3)
                proof |= ranks_that_won(best, trick)
                if (proof & WON) != fails_3:
                    break
                moves_3, ranks = rule_out(moves_3, card_3, third, proof)
                ranks_3 |= ranks
                proof = ranks_3 | fails_3
            if (proof & WON) != fails_2:
                break
            moves_2, ranks = rule_out(moves_2, card_2, second, proof)
            ranks_2 |= ranks
            proof = ranks_2 | fails_2
        if (proof & WON) != fails_1:
            break
        moves_1, ranks = rule_out(moves_1, lead, first, proof)
        ranks_1 |= ranks
        proof = ranks_1 | fails_1

    if lengths:
        remember(table, lengths, live, second | limits, third, 1, proof)
    return proof
