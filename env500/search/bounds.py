"""Tricks that are certain without searching. Each function returns a proof, or UNKNOWN."""

from env500.engine.cards import SUITS
from env500.engine.jit import inline
from env500.engine.native import count, last_bit, scatter
from env500.search.layout import LANE, RANKS, upwards
from env500.search.transpositions import UNKNOWN


@inline
def sure_trumps(hand: int, against: int, need: int) -> int:
    """One hand's trumps each win a trick, unless a higher trump of the opponents is spent on it."""
    if count(hand) - count(against) >= need:
        return 0
    left, won = hand, 0
    while left:
        card = last_bit(left)
        left ^= 1 << card
        won += 1
        if won - count(against >> card) >= need:
            return upwards(card)
    return UNKNOWN


@inline
def _top(cards: int, number: int) -> int:
    """The highest `number` of one suit's cards."""
    return int(scatter(-1 << (count(cards) - number), cards))


@inline
def _runs(cards: int, left: int, partner: int, right: int) -> tuple[int, int]:
    """In one suit: the tricks that `cards` can cash, and the rounds that the others follow."""
    rounds = max(count(left), count(partner), count(right))
    masters = count(cards >> (last_bit(left | partner | right) + 1))
    return count(cards) if masters >= rounds else masters, rounds


@inline
def quick_tricks(hand: int, left: int, partner: int, right: int, ruffs: int, need: int) -> int:
    """The hand on lead cashes its top trumps, then the winners that nobody can ruff."""
    won, rounds = _runs(hand & ruffs, left & ruffs, partner & ruffs, right & ruffs)
    proof = _top(hand & ruffs, min(won, rounds, need))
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
        proof |= _top(hand & suit, min(tricks, rounds, need - won))
        won += tricks
        if won >= need:
            return proof
    return UNKNOWN


@inline
def partners_quick_tricks(
    hand: int, left: int, partner: int, right: int, ruffs: int, need: int
) -> int:
    """The same for partner, given a safe lead to one of partner's masters."""
    for lane in range(SUITS - 1, -1, -1):
        suit = RANKS << (LANE * lane)
        if not hand & suit or (partner & suit) <= ((hand | left | right) & suit):
            continue
        if suit == ruffs or (
            (left & suit or not left & ruffs) and (right & suit or not right & ruffs)
        ):
            proof = quick_tricks(partner, right, hand, left, ruffs, need)
            return proof if proof == UNKNOWN else proof | (1 << last_bit(partner & suit))
    return UNKNOWN
