"""Can a side take so many tricks? A zero-window search, one call for each trick.

First come the tricks that are certain without searching, each as a proof or UNKNOWN. Then the
search for two teams, and for a lone bidder against two defenders.
"""

from env500.engine.cards import SUITS
from env500.engine.jit import inline, kernel
from env500.engine.native import count, last_bit
from env500.search.layout import (
    LANE,
    RANKS,
    beating,
    before,
    card_of,
    equals,
    lane_of,
    leads,
    limits_after,
    ranks_that_won,
    suits_headed_by,
    upwards,
    without,
)
from env500.search.ordering import next_card, next_lead, wanted_fourth, wanted_second, wanted_third
from env500.search.transpositions import UNKNOWN, WON, Table, lengths_of, recall, remember


@inline
def sure_trumps(hand: int, against: int, need: int) -> int:
    """One hand's trumps each win a trick, unless a higher trump of the opponents is spent on it."""
    if count(hand) - count(against) >= need:
        return 0
    if count(hand) < need:
        return UNKNOWN
    left, won = hand, 0
    while left:
        card = last_bit(left)
        left ^= 1 << card
        won += 1
        if won - count(against >> card) >= need:
            return upwards(card)
    return UNKNOWN


@inline
def _top(suit: int, number: int) -> int:
    """The highest `number` of a suit's live cards."""
    return suit & ~(suit >> number)


@inline
def _runs(cards: int, left: int, partner: int, right: int) -> tuple[int, int]:
    """In one suit: the tricks that `cards` can cash, and the rounds that the others follow."""
    rounds = max(count(left), count(partner), count(right))
    masters = count(cards >> (last_bit(left | partner | right) + 1))
    return count(cards) if masters >= rounds else masters, rounds


@inline
def quick_tricks(hand: int, left: int, partner: int, right: int, ruffs: int, need: int) -> int:
    """The hand on lead cashes its top trumps, then the winners that nobody can ruff.

    A joker that may not be led yet still counts, since it takes a trick whenever it is played.
    """
    if count(hand & suits_headed_by(hand)) < need:
        return UNKNOWN
    won, rounds = _runs(hand & ruffs, left & ruffs, partner & ruffs, right & ruffs)
    proof = _top(ruffs, min(won, rounds, need))
    if won >= need:
        return proof
    left_ruffs, right_ruffs = count(left & ruffs) > won, count(right & ruffs) > won
    partner_must_ruff = count(partner & ruffs) > won and won + count(partner & ~ruffs) < need
    if partner_must_ruff and (left_ruffs or right_ruffs):  # and would then have to lead
        return UNKNOWN
    for lane in range(SUITS):
        suit = (RANKS << (LANE * lane)) & ~ruffs
        tricks, rounds = _runs(hand & suit, left & suit, partner & suit, right & suit)
        tricks = min(tricks, count(left & suit)) if left_ruffs else tricks
        tricks = min(tricks, count(right & suit)) if right_ruffs else tricks
        proof |= _top(suit, min(tricks, rounds, need - won))
        won += tricks
        if won >= need:
            return proof
    return UNKNOWN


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
def rule_out(moves: int, move: int, hand: int, proof: int) -> tuple[int, int]:
    """After a move has failed: the moves still worth trying, and the ranks that this relies on.

    Touching cards fail alike. So do all of a suit's cards below the ranks that mattered.
    """
    same, ranks = equals(move, hand) & moves, proof & ~WON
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
    return proof if proof == UNKNOWN else proof | WON


@kernel
def can_take(
    table: Table,
    first: int,
    second: int,
    third: int,
    fourth: int,
    ruffs: int,
    limits: int,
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
            known = recall(table, lengths, odd | limits, far, need)
        if known != UNKNOWN:
            return known

    # Each seat's loop ends on a move that succeeds for it, or with the ranks that refute them all.
    proof = 0
    moves_1 = allowed(leads(first, limits), forced, 0)
    ranks_1 = 0
    while moves_1:
        lead = next_lead(moves_1, first, second, third, fourth, ruffs, table.killers[left])
        suit, card_1, later = lane_of(lead), card_of(lead), limits_after(limits, lead)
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
                    a = without(first, trick, 4)
                    b = without(second, trick, 4)
                    c = without(third, trick, 4)
                    d = without(fourth, trick, 4)
                    if (far >> best) & 1:
                        a, b, c, d = c, d, a, b
                    lost = (odd >> best) & 1
                    if lost:
                        a, b, c, d = b, c, d, a
                    target = left - need if lost else need - 1
                    proof = can_take(table, a, b, c, d, ruffs, later, target, forced | FREE)
                    for_this_side = proof ^ (WON * lost)  # the next leader may be an opponent
                    proof = before(for_this_side, trick, 4) | ranks_that_won(best, trick)
                    if proof >= 0:
                        break
                    moves_4, ranks = rule_out(moves_4, card_4, fourth, proof)
                    ranks_4 |= ranks
                    proof = ranks_4 | WON
                if proof < 0:
                    break
                moves_3, ranks = rule_out(moves_3, card_3, third, proof)
                ranks_3 |= ranks
                proof = ranks_3
            if proof >= 0:
                break
            moves_2, ranks = rule_out(moves_2, card_2, second, proof)
            ranks_2 |= ranks
            proof = ranks_2 | WON
        if proof < 0:
            table.killers[left] = lead
            break
        moves_1, ranks = rule_out(moves_1, lead, first, proof)
        ranks_1 |= ranks
        proof = ranks_1

    if lengths:
        remember(table, lengths, live, odd | limits, far, need, proof)
    return proof


@inline
def _certain_alone(first: int, second: int, third: int, bidder: int, ruffs: int, need: int) -> int:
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
def _next_lead_of_three(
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
    limits: int,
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
        known = _certain_alone(first, second, third, bidder, ruffs, need)
        if known == UNKNOWN and left > 1:
            lengths = lengths_of(first, second, third, 0) | (bidder << 12)
            known = recall(table, lengths, second | limits, third, need)
        if known != UNKNOWN:
            return known

    # A seat stops at a move whose result is the one it wants: `fails` is the other result.
    fails_1 = WON * (bidder != 0)
    fails_2 = WON * (bidder != 1)
    fails_3 = WON * (bidder != 2)
    proof = 0
    moves_1 = allowed(leads(first, limits), forced, 0)
    ranks_1 = 0
    while moves_1:
        lead = _next_lead_of_three(
            moves_1, first, second, third, bidder, ruffs, table.killers[left]
        )
        suit, card_1, later = lane_of(lead), card_of(lead), limits_after(limits, lead)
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
                a = without(first, trick, 3)
                b = without(second, trick, 3)
                c = without(third, trick, 3)
                place = bidder
                for _ in range(((second >> best) & 1) + 2 * ((third >> best) & 1)):
                    a, b, c, place = b, c, a, (place + 2) % 3
                target = need - ((own >> best) & 1)
                proof = can_take_alone(table, a, b, c, place, ruffs, later, target, forced | FREE)
                proof = before(proof, trick, 3) | ranks_that_won(best, trick)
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
            table.killers[left] = lead
            break
        moves_1, ranks = rule_out(moves_1, lead, first, proof)
        ranks_1 |= ranks
        proof = ranks_1 | fails_1

    if lengths:
        remember(table, lengths, live, second | limits, third, need, proof)
    return proof
