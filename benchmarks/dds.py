"""A suit contract as a ten-card bridge ending, for DDS to solve. The tests use it too."""

import time

from endplay.dds import solve_board
from endplay.types import Deal, Denom, Player

import env500
from env500.agents import load

_SUITS, _RANKS = "SCDH", "AKQJT98765432"


def contracts(count: int, kind: str, seed: int = 0) -> list[env500.Game]:
    """Opening leads in "suit", "no-trump" or "misere" contracts that `rules` reaches."""
    agent = load("rules")
    games: list[env500.Game] = []
    while len(games) < count:
        game = env500.Game(seed=(seed := seed + 1), max_hands=1)
        while game.phase in ("bid", "discard"):
            game.play(agent.choose(game.view()))
        found = "suit" if game.trump else "misere" if "MISERE" in str(game.contract) else "no-trump"
        if game.phase == "play" and found == kind:
            games.append(game)
    return games


def _relabelled(trump: str) -> dict[str, tuple[int, str]]:
    """Each card's bridge suit and rank. The joker becomes the ace of trumps, and so on down."""
    bowers = [f"{trump}J", f"{_SUITS[_SUITS.index(trump) ^ 1]}J"]
    cards: dict[str, tuple[int, str]] = {}
    for number, suit in enumerate(_SUITS):
        plain = [suit + rank for rank in _RANKS if suit + rank in env500.ACTIONS]
        order = ["JOKER", *bowers] * (suit == trump) + [c for c in plain if c not in bowers]
        cards |= {card: (number, _RANKS[place]) for place, card in enumerate(order)}
    return cards


def solve_with_dds(game: env500.Game) -> tuple[dict[int, int], float]:
    """What `env500.solve` should give at the opening lead, and the CPU seconds that DDS took."""
    assert game.trump is not None
    assert game.bidder is not None
    bridge = _relabelled(game.trump)
    hands = (
        ".".join("".join(bridge[c][1] for c in hand if bridge[c][0] == suit) for suit in range(4))
        for hand in game.hands
    )
    deal = Deal("N:" + " ".join(hands))
    deal.trump, deal.first = Denom(_SUITS.index(game.trump)), Player(game.bidder)
    began = time.process_time()
    solved = solve_board(deal)
    seconds = time.process_time() - began
    tricks = {(int(card.suit), card.rank.abbr): number for card, number in solved}
    return {env500.ACTIONS.index(c): tricks[bridge[c]] for c in game.hands[game.bidder]}, seconds
