"""Hints, and judging the decisions of a finished hand by what their seat could have known."""

from collections.abc import Sequence
from typing import NamedTuple

from env500.agents import Agent, by_seat
from env500.agents.asking import ask_probabilities
from env500.arena.regret import at_the_deal
from env500.game.game import Game, HandResult
from env500.game.notation import ACTIONS, card_names
from env500.game.view import View, Views, clone
from env500.lookahead.advice import advice_on, usual_adviser
from env500.lookahead.choices import Advice, Choice
from env500.lookahead.plans import Plan
from env500.render.replay import replay
from env500.render.text import spelt
from env500.search.models import quick_lineup
from env500.table.match import Match, spelt_row
from env500.table.scene import Json, cards

_SAMPLES = 1024
_SEED = 0  # the view's own comes from the key that deals the cards
_MOST_LEANINGS, _LEAST_LEANING = 4, 0.02


class Decision(NamedTuple):
    view: View
    made: Plan


def hint(view: View, agents: Sequence[Agent], made: Plan | None = None) -> Advice:
    """What each move does for the match. Each seat is taken to bid as its agent does."""
    model = quick_lineup(agents, usual_adviser(view.rules))
    return advice_on(view, agents[view.seat], model, _SEED, _SAMPLES, "match", made)


def leanings(agent: Agent, view: View) -> str:
    """The moves that an agent favours, likeliest first, each with its chance."""
    chances = ask_probabilities(agent, Views([view]))[0]
    likeliest = (-chances).argsort(kind="stable")[:_MOST_LEANINGS]
    favoured = (action for action in likeliest if chances[action] >= _LEAST_LEANING)
    return ", ".join(f"{spelt(ACTIONS[action])} {chances[action]:.0%}" for action in favoured)


def decisions(hand: Game, seat: int) -> list[Decision]:
    """A seat's unforced moves in a finished hand. Its three discards are one decision."""
    game = at_the_deal(clone(hand.states))
    found: list[Decision] = []
    for move in hand.history:
        view, action = game.view(), ACTIONS.index(move.action)
        game.play(action)
        if move.seat != seat or len(view.legal_actions()) == 1:
            continue
        if view.phase == "discard" and view.discards:
            first = found.pop()
            found.append(Decision(first.view, tuple(sorted([*first.made, action]))))
        else:
            found.append(Decision(view, (action,)))
    return found


def hint_report(view: View, agents: Sequence[Agent]) -> Json:
    advice = hint(view, agents)
    doubt = {"verdict": advice.verdict(spelt), "is_loose": bool(advice.unexplained)}
    return _choices(advice, agents[view.seat], view) | doubt


def open_hands(match: Match, number: int) -> Json:
    """All the cards of a finished hand, and the decisions that can be judged."""
    hand = match.finished_hand(number)
    view = hand.view(match.seat)
    *dealt, kitty = (card_names(held, view.state["trump"]) for held in hand.deal.card_sets())
    return {
        "seats": [
            {
                "seat": seat,
                "place": match.place(seat),
                "cards": cards(dealt[seat], view),
                "decisions": [_decision(each) for each in decisions(hand, seat)],
            }
            for seat in match.seats
        ],
        "kitty": cards(kitty, view),
        "discards": cards(hand.discards, view),
    }


def verdict_report(decision: Decision, agents: Sequence[Agent]) -> Json:
    view, plan = decision
    advice = hint(view, agents, plan)
    moves = tuple(ACTIONS[action] for action in plan)
    made = next(choice for choice in advice if choice.moves == moves)
    grade = "best" if made is advice[0] else "close" if made.is_close else "worse"
    return _choices(advice, agents[view.seat], view) | {"grade": grade, "made": _choice(made)}


def replay_page(result: HandResult, agents: Sequence[Agent]) -> str:
    """Each move has the probabilities of the agent that made it, or of the adviser."""
    seated = by_seat(*agents)
    seated.name = "its agent"
    return replay(result, seated).html


def _decision(decision: Decision) -> Json:
    view = decision.view
    when = {"bid": "Call", "discard": "Discard"}.get(view.phase, f"Trick {len(view.tricks) + 1}")
    before = view.calls if view.phase == "bid" else view.trick
    return {
        "when": when,
        "after": spelt_row(str(move.action) for move in before),
        "holding": spelt_row(view.hand),
        "made": spelt_row(ACTIONS[action] for action in decision.made),
    }


def _choice(choice: Choice) -> Json:
    return {
        "label": spelt_row(choice.moves),
        "moves": choice.moves,
        "points": choice.points,
        "ci95": choice.ci95,
        "make_chance": choice.make_chance,
        "win_chance": choice.win_chance,
        "behind": choice.behind,
        "behind_reach": choice.behind_ci95[1] - choice.behind,
    }


def _choices(advice: Advice, agent: Agent, view: View) -> Json:
    favoured = {"agent": agent.name, "moves": leanings(agent, view)}
    return {"choices": [_choice(choice) for choice in advice], "leanings": favoured}
