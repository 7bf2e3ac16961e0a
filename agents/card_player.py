"""A simple card player: win as cheaply as you can, and otherwise play low.

env500 arena discard=agents/card_player.py,play=agents/card_player.py rules --deals 2000
"""

from env500 import ACTIONS, View

SAME_COLOUR = {"S": "C", "C": "S", "D": "H", "H": "D"}


def power(card: str, trump: str | None, led_suit: str | None) -> int:
    """The highest power wins the trick."""
    if card.startswith("JOKER"):
        return 60
    if trump and card in (f"{trump}J", f"{SAME_COLOUR[trump]}J"):
        return 59 if card[0] == trump else 58
    rank = "456789TJQKA".index(card[1])
    return rank + (40 if card[0] == trump else 20 if card[0] == led_suit else 0)


def choose(view: View) -> int | str:
    if view.phase == "bid":  # as `play=`, it is never asked
        return "PASS"
    trump, led_suit = view.trump, view.led_suit
    cards = [ACTIONS[action] for action in view.legal_actions()]
    cards.sort(key=lambda card: power(card, trump, led_suit))
    misere = "MISERE" in str(view.contract)
    if not view.trick:  # discard the worst card, lead the best
        return cards[-1] if misere == (view.phase == "discard") else cards[0]

    best, winning_seat = max((power(str(m.action), trump, led_suit), m.seat) for m in view.trick)
    winners = [card for card in cards if power(card, trump, led_suit) > best]
    if misere:
        losers = cards[: len(cards) - len(winners)]
        return losers[-1] if losers else cards[0]
    return winners[0] if winners and winning_seat != view.partner else cards[0]
