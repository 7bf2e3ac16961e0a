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
from env500.render.replay import Viewer, page_of
from env500.render.text import spelt
from env500.search.models import quick_lineup
from env500.table.match import Match, spelt_row
from env500.table.reasons import instruction, is_signal, reason
from env500.table.scene import cards, fanned
from env500.table.scores import Json

_SAMPLES = 1024
_SEED = 0  # the view's own comes from the key that deals the cards
_MOST_LEANINGS, _LEAST_LEANING = 4, 0.02
_GRADES = {"blunder": 0.1, "mistake": 0.02, "slip": 0.0}
"""By the least chance in the match that a move of each grade costs."""


class Decision(NamedTuple):
    view: View
    made: Plan
    step: int
    """How many moves came before it."""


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
    for step, move in enumerate(hand.history):
        view, action = game.view(), ACTIONS.index(move.action)
        game.play(action)
        if move.seat != seat or len(view.legal_actions()) == 1:
            continue
        if view.phase == "discard" and view.discards:
            first = found.pop()
            found.append(first._replace(made=tuple(sorted([*first.made, action]))))
        else:
            found.append(Decision(view, (action,), step))
    return found


def hint_report(view: View, agents: Sequence[Agent]) -> Json:
    return _report(hint(view, agents), agents[view.seat], view)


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
                "cards": fanned(dealt[seat], view),
                "decisions": [_decision(match, each) for each in decisions(hand, seat)],
            }
            for seat in match.seats
        ],
        "kitty": cards(kitty, view),
        "discards": cards(hand.discards, view),
    }


def verdict_report(decision: Decision, agents: Sequence[Agent]) -> Json:
    view, plan, _ = decision
    advice = hint(view, agents, plan)
    moves = tuple(ACTIONS[action] for action in plan)
    made = next(choice for choice in advice if choice.moves == moves)
    if made is advice[0] or made.is_close:
        grade, cost = "sound", 0.0
        words = "The coach's choice too." if made is advice[0] else "As good as any."
    else:
        cost = made.behind
        grade = next(name for name, least in _GRADES.items() if cost >= least)
        share = f"about {cost:.0%}" if cost >= 0.01 else "under 1%"
        words = f"It took {share} off the chance of winning the match."
    judged = {"grade": grade, "cost": cost, "words": words, "made": spelt_row(moves)}
    if grade != "sound":
        judged["reason"] = reason(view, [advice[0], made])
    return _report(advice, agents[view.seat], view) | judged


def note_on(verdict: Json) -> tuple[str, bool]:
    """A verdict as the replay shows it, and whether it found a fault."""
    is_fault = verdict["grade"] != "sound"
    better = f" Better: {verdict['instruction']}." * is_fault
    return f"{verdict['grade'].title()}. {verdict['words']}{better}", is_fault


def replay_page(result: HandResult, viewer: Viewer, agents: Sequence[Agent]) -> str:
    """Each move has the probabilities of the agent that made it, or of the adviser."""
    seated = by_seat(*agents)
    seated.name = "its agent"
    return page_of([result], seated, None, viewer)


def _decision(match: Match, decision: Decision) -> Json:
    view = decision.view
    when = {"bid": "Call", "discard": "Discard"}.get(view.phase, f"Trick {len(view.tricks) + 1}")
    before = view.calls if view.phase == "bid" else view.trick
    return {
        "when": when,
        "step": decision.step,
        "after": ", ".join(f"{match.place(seat)} {spelt(str(action))}" for seat, action in before),
        "holding": fanned(view.hand, view),
        "made": spelt_row(ACTIONS[action] for action in decision.made),
    }


def _choice(choice: Choice, view: View) -> Json:
    is_never_played = choice.action == "PASS" or is_signal(view, choice)
    return {
        "label": spelt_row(choice.moves),
        "moves": choice.moves,
        "points": choice.points,
        "ci95": choice.ci95,
        "make_chance": None if is_never_played else choice.make_chance,
        "win_chance": choice.win_chance,
        "is_close": choice.is_close,
        "behind": choice.behind,
        "behind_reach": choice.behind_ci95[1] - choice.behind,
    }


def _report(advice: Advice, agent: Agent, view: View) -> Json:
    return {
        "instruction": instruction(view, advice[0]),
        "reason": reason(view, advice),
        "is_loose": bool(advice.unexplained),
        "choices": [_choice(choice, view) for choice in advice],
        "leanings": {"agent": agent.name, "moves": leanings(agent, view)},
    }
