"""Kinds of position that any player gets right, each with a way to deal more of its kind."""

import random
from typing import NamedTuple

import numpy as np

from env500 import ACTIONS, Game
from tests.helpers import make_deal, play

SAME_COLOUR = dict(zip("SCDH", "CSHD", strict=True))
PACK = ACTIONS[28:71]


class Case(NamedTuple):
    game: Game
    is_right: object
    """A function of the moves that the agent made."""


def trumps(suit):
    return ["JOKER", f"{suit}J", f"{SAME_COLOUR[suit]}J"] + [
        card for card in reversed(PACK) if card[0] == suit and card[1] != "J"
    ]


def after(moves, hand, kitty=""):
    """A game in which the seat to act after these calls holds this hand."""
    seat = play(Game(seed=0, deal=make_deal()), moves).seat
    return play(Game(seed=0, deal=make_deal(**{f"seat{seat}": " ".join(hand)}, kitty=kitty)), moves)


def side_aces(rng, suit, count):
    return rng.sample([f"{other}A" for other in "SCDH" if other != suit], count)


def ten_sure_tricks(rng, suit):
    hand = trumps(suit)[:8] + side_aces(rng, suit, 2)
    return Case(after(f"6NT P 7{suit} P", hand), lambda calls: calls[0].startswith("10"))


def partners_suit(rng, suit):
    hand = trumps(suit)[:8] + side_aces(rng, suit, 2)
    return Case(
        after(f"6{suit} 6NT", hand), lambda calls: calls[0][-1] == suit or calls[0] == "10NT"
    )


def over_partners_ten(rng, suit):
    suit = "DH"[suit in "CH"]
    hand = trumps(suit)[:4] + rng.sample(trumps(suit)[6:], 3) + side_aces(rng, suit, 3)
    return Case(after("7S 10C P", hand), lambda calls: calls[0] == f"10{suit}")


def joker_after_partners_pass(rng, suit):
    hand = ["JOKER", *rng.sample([card for card in PACK if card[1] in "456789T"], 9)]
    return Case(after("P P", hand), lambda calls: calls[0] != "6NT")


def high_kitty_in_misere(rng, suit):
    low = ["S5", "S6", "S7", "C5", "C6", "C7", "D4", "D5", "D6", "H4", "H5", "H6"]
    short = rng.sample("SCDH", 2)
    hand = [card for place, card in enumerate(low) if place % 3 < 2 or card[0] not in short]
    kitty = ["JOKER", *(f"{each}A" for each in rng.sample("SCDH", 2))]
    game = after("7S MISERE P P P", hand, " ".join(kitty))
    return Case(game, lambda cards: set(cards) == set(kitty))


KINDS = (ten_sure_tricks, partners_suit, over_partners_ten, joker_after_partners_pass)
KINDS += (high_kitty_in_misere,)


def share_right(agent, kind, count):
    rng, right = random.Random(0), []
    for number in range(count):
        game, is_right = kind(rng, "SCDH"[number % 4])
        moves = []
        for _ in range(3 if game.phase == "discard" else 1):
            moves.append(ACTIONS[agent.choose(game.view())])
            game.play(moves[-1])
        right.append(is_right(moves))
    return np.mean(right)
