"""A bidder that counts points. Copy it, change it, and measure it:

env500 arena bid=agents/point_count.py rules --why
"""

from env500 import View


def choose(view: View) -> int:
    if view.phase != "bid":  # as `bid=`, it is never asked
        return view.legal_actions()[0]
    hand = view.holding
    points = 4 * hand.length + 2 * hand.honours + 4 * hand.side_aces + 2 * hand.side_kings
    points += 8 * (hand.partner_level > 0)
    return int(hand.bid(2 + points // 6))
