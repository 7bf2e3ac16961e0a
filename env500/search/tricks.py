"""Can the side on lead take so many tricks? A zero-window search, one call for each trick."""

from env500.engine.jit import inline, kernel
from env500.engine.native import count
from env500.search.bounds import partners_quick_tricks, quick_tricks, sure_trumps
from env500.search.layout import (
    beating,
    card_of,
    equals,
    lane_of,
    leads,
    ranks_that_won,
    with_higher,
)
from env500.search.ordering import next_card, next_lead, wanted_fourth, wanted_second, wanted_third
from env500.search.transpositions import UNKNOWN, WON, Table, lengths_of, recall, remember, slot_for

FREE = -1
_CHOICE = 8  # bits for each forced move


@inline
def force(forced: int, place: int, move: int) -> int:
    """Add a move to those fixed for the first trick. Start from FREE."""
    return (forced & ~(0xFF << (_CHOICE * place))) | (move << (_CHOICE * place))


@inline
def allowed(moves: int, forced: int, place: int) -> int:
    move = (forced >> (_CHOICE * place)) & 0xFF
    return moves if move == 0xFF else 1 << move


@inline
def rule_out(moves: int, move: int, hand: int, live: int, proof: int) -> tuple[int, int]:
    """After a move has failed: the moves still worth trying, and the ranks that this relies on.

    Touching cards fail alike. So do all of a suit's cards below the ranks that mattered.
    """
    same, ranks = equals(move, hand, live) & moves, proof & ~WON
    lane = lane_of(move)
    if not same & lane:
        return moves ^ same, ranks
    mattered = ranks & lane
    small = lane & ((mattered & -mattered) - 1)
    if same & ~small:
        return moves ^ same, ranks | same
    return moves & ~small, ranks


@inline
def _certain(first: int, second: int, third: int, fourth: int, ruffs: int, need: int) -> int:
    ours, theirs = (first | third) & ruffs, (second | fourth) & ruffs
    to_stop = count(first) - need + 1
    proof = sure_trumps(first & ruffs, theirs, need)
    if proof == UNKNOWN:
        proof = sure_trumps(third & ruffs, theirs, need)
    if proof != UNKNOWN:
        return proof | WON
    proof = sure_trumps(second & ruffs, ours, to_stop)
    if proof == UNKNOWN:
        proof = sure_trumps(fourth & ruffs, ours, to_stop)
    if proof != UNKNOWN:
        return proof
    proof = quick_tricks(first, second, third, fourth, ruffs, need)
    if proof == UNKNOWN:
        proof = partners_quick_tricks(first, second, third, fourth, ruffs, need)
    return proof if proof == UNKNOWN else proof | WON


@kernel
def can_take(
    table: Table,
    first: int,
    second: int,
    third: int,
    fourth: int,
    ruffs: int,
    need: int,
    forced: int,
) -> int:
    """A proof of whether `first`, on lead, and `third` can take `need` of the tricks left."""
    left = count(first)
    if need <= 0:
        return WON
    if need > left:
        return 0
    live = first | second | third | fourth
    odd = second | fourth
    far = third | fourth
    lengths = 0
    if forced == FREE:
        known = _certain(first, second, third, fourth, ruffs, need)
        if known == UNKNOWN and left > 1:
            lengths = lengths_of(first, second, third, fourth)
            known = recall(slot_for(table, lengths, live), live, odd, far, need)
        if known != UNKNOWN:
            return known

    # Each seat's loop ends on a move that succeeds for it, or with the ranks that refute them all.
    proof = 0
    moves_1 = allowed(leads(first), forced, 0)
    ranks_1 = 0
    while moves_1:
        lead = next_lead(moves_1, first, second, third, fourth, ruffs, table.killers[left])
        suit, card_1 = lane_of(lead), card_of(lead)
        moves_2, ranks_2 = allowed(second & suit or second, forced, 1), 0
        wanted_2 = wanted_second(second, third, fourth, card_1, suit, ruffs)
        while moves_2:
            card_2 = next_card(moves_2, second, live, suit, ruffs, wanted_2)
            best_2 = card_2 if (beating(card_1, ruffs) >> card_2) & 1 else card_1
            moves_3, ranks_3 = allowed(third & suit or third, forced, 2), 0
            wanted_3 = wanted_third(third, fourth, best_2, best_2 == card_1, suit, ruffs)
            while moves_3:
                card_3 = next_card(moves_3, third, live, suit, ruffs, wanted_3)
                best_3 = card_3 if (beating(best_2, ruffs) >> card_3) & 1 else best_2
                moves_4, ranks_4 = allowed(fourth & suit or fourth, forced, 3), 0
                wanted_4 = wanted_fourth(fourth, best_3, best_3 == card_2, suit, ruffs)
                while moves_4:
                    card_4 = next_card(moves_4, fourth, live, suit, ruffs, wanted_4)
                    best = card_4 if (beating(best_3, ruffs) >> card_4) & 1 else best_3
                    trick = (1 << card_1) | (1 << card_2) | (1 << card_3) | (1 << card_4)
                    a = first & ~trick
                    b = second & ~trick
                    c = third & ~trick
                    d = fourth & ~trick
                    if (far >> best) & 1:
                        a, b, c, d = c, d, a, b
                    lost = (odd >> best) & 1
                    if lost:
                        a, b, c, d = b, c, d, a
                    target = left - need if lost else need - 1
                    proof = can_take(table, a, b, c, d, ruffs, target, forced | FREE)
                    for_this_side = proof ^ (WON * lost)  # the next leader may be an opponent
                    proof = for_this_side | ranks_that_won(best, trick)
                    if proof >= 0:
                        break
                    moves_4, ranks = rule_out(moves_4, card_4, fourth, live, proof)
                    ranks_4 |= ranks
                    proof = ranks_4 | WON
                if proof < 0:
                    break
                moves_3, ranks = rule_out(moves_3, card_3, third, live, proof)
                ranks_3 |= ranks
                proof = ranks_3
            if proof >= 0:
                break
            moves_2, ranks = rule_out(moves_2, card_2, second, live, proof)
            ranks_2 |= ranks
            proof = ranks_2 | WON
        if proof < 0:
            table.killers[left] = lead
            break
        moves_1, ranks = rule_out(moves_1, lead, first, live, proof)
        ranks_1 |= ranks
        proof = ranks_1

    if lengths:
        remember(slot_for(table, lengths, live), live, odd, far, need, with_higher(proof))
    return proof
