"""The coach's findings, as the page is sent them."""

from collections.abc import Iterable, Sequence

from env500.agents import Agent
from env500.game.notation import ACTIONS, card_names
from env500.game.view import View
from env500.lookahead.choices import Choice
from env500.render.text import spelt
from env500.table import coach
from env500.table.match import Match
from env500.table.scene import Json, cards, in_words


def hint(view: View, agents: Sequence[Agent]) -> Json:
    advice = coach.hint(view, agents)
    return {
        "choices": [_choice(choice) for choice in advice],
        "verdict": advice.verdict(spelt),
        "notes": ["Some of the others' moves are unusual, so the deals fit them only loosely."]
        * bool(advice.unexplained),
        "leanings": _leanings(agents[view.seat], view),
    }


def open_hands(match: Match, number: int) -> Json:
    """All the cards of a finished hand, and the decisions that can be judged."""
    hand = match.finished_hand(number)
    view, players = hand.view(match.seat), hand.rules.players
    *dealt, kitty = (card_names(held, view.state["trump"]) for held in hand.deal.card_sets())
    seats = [(match.seat + steps) % players for steps in range(players)]
    return {
        "seats": [
            {
                "seat": seat,
                "place": match.place(seat),
                "cards": cards(dealt[seat], view),
                "decisions": [_decision(each) for each in coach.decisions(hand, seat)],
            }
            for seat in seats
        ],
        "kitty": cards(kitty, view),
        "discards": cards(hand.discards, view),
    }


def verdict(decision: coach.Decision, agents: Sequence[Agent]) -> Json:
    advice = coach.hint(decision.view, agents, decision.made)
    moves = tuple(ACTIONS[action] for action in decision.made)
    made = next(choice for choice in advice if choice.moves == moves)
    return {
        "grade": "best" if made is advice[0] else "close" if made.is_close else "worse",
        "made": _choice(made),
        "choices": [_choice(choice) for choice in advice],
        "leanings": _leanings(agents[decision.view.seat], decision.view),
    }


def _label(moves: Iterable[str]) -> str:
    return " ".join(map(spelt, moves))


def _decision(decision: coach.Decision) -> Json:
    view = decision.view
    when = {"bid": "Call", "discard": "Discard"}.get(view.phase, f"Trick {len(view.tricks) + 1}")
    before = view.calls if view.phase == "bid" else view.trick
    return {
        "when": when,
        "after": in_words(" ".join(str(move.action) for move in before)),
        "holding": _label(view.hand),
        "made": _label(ACTIONS[action] for action in decision.made),
    }


def _choice(choice: Choice) -> Json:
    return {
        "label": _label(choice.moves),
        "moves": choice.moves,
        "points": choice.points,
        "ci95": choice.ci95,
        "make_chance": choice.make_chance,
        "win_chance": choice.win_chance,
        "behind": choice.behind,
        "behind_reach": choice.behind_ci95[1] - choice.behind,
    }


def _leanings(agent: Agent, view: View) -> Json:
    chances = coach.leanings(agent, view)
    return {"agent": agent.name, "moves": [[spelt(move), p] for move, p in chances.items()]}
