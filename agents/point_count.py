"""A bidder that counts points. Copy it, change it, and measure it:

env500 arena bid=agents/point_count.py rules --why
"""

from env500 import ACTIONS, View

SAME_COLOUR = {"S": "C", "C": "S", "D": "H", "H": "D"}


def points(hand: tuple[str, ...], trump: str) -> int:
    top_trumps = {"JOKER": 8, f"{trump}J": 7, f"{SAME_COLOUR[trump]}J": 6}
    side_cards = {"A": 4, "K": 2}
    return sum(
        top_trumps.get(card) or (4 if card[0] == trump else side_cards.get(card[1], 0))
        for card in hand
    )


def choose(view: View) -> int | str:
    if view.phase != "bid":  # as `bid=`, it is never asked
        return view.legal_actions()[0]
    partners_suits = {str(call.action)[-1] for call in view.calls if call.seat == view.partner}
    worth = {suit: points(view.hand, suit) + 8 * (suit in partners_suits) for suit in SAME_COLOUR}
    suit = max(worth, key=worth.__getitem__)
    bid = f"{min(9, 2 + worth[suit] // 6)}{suit}"
    return bid if bid in [ACTIONS[action] for action in view.legal_actions()] else "PASS"
