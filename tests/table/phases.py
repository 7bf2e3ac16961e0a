"""Games that are stopped in each phase, with the person at the seat that is given."""

from env500 import Deal, Game, agents
from tests.table.serving import with_calls


def dealt(rules="australian", scores=None):
    """Seat 0 calls first, and holds the joker and both red jacks."""
    deal = Game(rules, seed=1).deal
    top = ["JOKER", "HJ", "DJ"]
    cards = top + [c for pile in (*deal.hands, deal.kitty) for c in pile if c not in top]
    hands = [cards[start : start + 10] for start in range(0, len(cards) - 3, 10)]
    return Game(rules, 1, Deal(hands, cards[-3:], dealer=len(hands) - 1), scores)


def played_on(game, moves=99):
    """By `rules`, for so many moves or to the end of the hand."""
    player, hands = agents.load("rules"), len(game.results)
    while moves and len(game.results) == hands:
        game.play(player.choose(game.view()))
        moves -= 1
    return game


def after(calls, moves=0, rules="australian", scores=None):
    game = with_calls(dealt(rules, scores), calls)
    while calls and moves and game.phase == "bid":
        game.play("PASS")
    return played_on(game, moves)


def to_act(game):
    return game, game.seat


def phases():
    """By name, each as a game and the person's seat."""
    three = "players=3"
    return {
        "auction": to_act(after("6S 6NT 7C")),
        "discard": to_act(after("7H PASS PASS PASS")),
        "play": to_act(after("7H", 6)),
        "joker": to_act(after("7NT", 3)),
        "against an open misère": to_act(after("7S OPEN_MISERE", 5)),
        "partner's open misère": (after("7S OPEN_MISERE", 5), 3),
        "own open misère": (after("7S OPEN_MISERE", 5), 1),
        "result": (after("6H", 99, "club", (120, 480)), 0),
        "won": (after("6H", 99, scores=(490, 0)), 0),
        "auction of three": to_act(after("6S 7C", rules=three)),
        "discard of three": to_act(after("7H PASS PASS", rules=three)),
        "open misère of three": to_act(after("7S OPEN_MISERE", 5, three)),
        "lost among three": (after("10S", 99, "players=3, defenders_cap=490", (-400, 480, 480)), 0),
    }
