"""Can a bidder with no partner take so many tricks from two defenders? The search for three."""

from env500.engine.jit import inline, kernel
from env500.engine.native import count
from env500.search.bounds import quick_tricks, sure_trumps
from env500.search.layout import beating, card_of, lane_of, leads, ranks_that_won, with_higher
from env500.search.ordering import next_card, next_lead, wanted_fourth, wanted_second, wanted_third
from env500.search.transpositions import UNKNOWN, WON, Table, lengths_of, recall, remember, slot_for
from env500.search.tricks import FREE, allowed, rule_out


@inline
def _certain(first: int, second: int, third: int, bidder: int, ruffs: int, need: int) -> int:
    own = first if bidder == 0 else second if bidder == 1 else third
    one = second if bidder == 0 else first
    other = second if bidder == 2 else third
    to_stop = count(own) - need + 1
    proof = sure_trumps(own & ruffs, (one | other) & ruffs, need)
    if proof == UNKNOWN and bidder == 0:
        proof = quick_tricks(own, one, 0, other, ruffs, need)
    if proof != UNKNOWN:
        return proof | WON
    proof = sure_trumps(one & ruffs, own & ruffs, to_stop)
    if proof == UNKNOWN:
        proof = sure_trumps(other & ruffs, own & ruffs, to_stop)
    if proof == UNKNOWN and bidder != 0:
        proof = quick_tricks(one, own, other, 0, ruffs, to_stop)
    return proof


@inline
def _next_lead(
    moves: int, first: int, second: int, third: int, bidder: int, ruffs: int, killer: int
) -> int:
    left = 0 if bidder == 2 else second
    right = 0 if bidder == 1 else third
    ally = (second | third) & ~(left | right)
    return next_lead(moves, first, left, ally, right, ruffs, killer)


@kernel
def can_take_alone(
    table: Table,
    first: int,
    second: int,
    third: int,
    bidder: int,
    ruffs: int,
    need: int,
    forced: int,
) -> int:
    """A proof of whether the bidder, in place 0, 1 or 2 from the leader, can take `need` more."""
    left = count(first)
    if need <= 0:
        return WON
    if need > left:
        return 0
    live = first | second | third
    own = first if bidder == 0 else second if bidder == 1 else third
    lengths = 0
    if forced == FREE:
        known = _certain(first, second, third, bidder, ruffs, need)
        if known == UNKNOWN and left > 1:
            lengths = lengths_of(first, second, third, 0) | (bidder << 12)
            known = recall(slot_for(table, lengths, live), live, second, third, need)
        if known != UNKNOWN:
            return known

    # A seat stops at a move whose result is the one it wants: `fails` is the other result.
    fails_1 = WON * (bidder != 0)
    fails_2 = WON * (bidder != 1)
    fails_3 = WON * (bidder != 2)
    proof = 0
    moves_1 = allowed(leads(first), forced, 0)
    ranks_1 = 0
    while moves_1:
        lead = _next_lead(moves_1, first, second, third, bidder, ruffs, table.killers[left])
        suit, card_1 = lane_of(lead), card_of(lead)
        moves_2, ranks_2 = allowed(second & suit or second, forced, 1), 0
        if bidder == 0:
            wanted_2 = wanted_second(second, 0, third, card_1, suit, ruffs)
        else:
            wanted_2 = wanted_third(second, third, card_1, bidder == 2, suit, ruffs)
        while moves_2:
            card_2 = next_card(moves_2, second, live, suit, ruffs, wanted_2)
            best_2 = card_2 if (beating(card_1, ruffs) >> card_2) & 1 else card_1
            moves_3, ranks_3 = allowed(third & suit or third, forced, 2), 0
            ally_wins = bidder != 2 and not (own >> best_2) & 1
            wanted_3 = wanted_fourth(third, best_2, ally_wins, suit, ruffs)
            while moves_3:
                card_3 = next_card(moves_3, third, live, suit, ruffs, wanted_3)
                best = card_3 if (beating(best_2, ruffs) >> card_3) & 1 else best_2
                trick = (1 << card_1) | (1 << card_2) | (1 << card_3)
                a = first & ~trick
                b = second & ~trick
                c = third & ~trick
                place = bidder
                for _ in range(((second >> best) & 1) + 2 * ((third >> best) & 1)):
                    a, b, c, place = b, c, a, (place + 2) % 3
                target = need - ((own >> best) & 1)
                proof = can_take_alone(table, a, b, c, place, ruffs, target, forced | FREE)
                proof |= ranks_that_won(best, trick)
                if (proof & WON) != fails_3:
                    break
                moves_3, ranks = rule_out(moves_3, card_3, third, live, proof)
                ranks_3 |= ranks
                proof = ranks_3 | fails_3
            if (proof & WON) != fails_2:
                break
            moves_2, ranks = rule_out(moves_2, card_2, second, live, proof)
            ranks_2 |= ranks
            proof = ranks_2 | fails_2
        if (proof & WON) != fails_1:
            table.killers[left] = lead
            break
        moves_1, ranks = rule_out(moves_1, lead, first, live, proof)
        ranks_1 |= ranks
        proof = ranks_1 | fails_1

    if lengths:
        remember(slot_for(table, lengths, live), live, second, third, need, with_higher(proof))
    return proof
