"""Hints, and judging the decisions of a finished hand by what their seat could have known."""

from collections.abc import Sequence
from typing import NamedTuple

from env500.agents import Agent
from env500.agents.asking import ask_probabilities
from env500.arena.regret import at_the_deal
from env500.game.game import Game
from env500.game.notation import ACTIONS
from env500.game.view import View, Views, clone
from env500.lookahead.advice import advice_on
from env500.lookahead.choices import Advice
from env500.lookahead.plans import Plan
from env500.search.models import quick_lineup

_SAMPLES = 1024
_SEED = 0  # the view's own comes from the key that deals the cards
_MOST_LEANINGS, _LEAST_LEANING = 4, 0.02


class Decision(NamedTuple):
    view: View
    made: Plan


def hint(view: View, agents: Sequence[Agent], made: Plan | None = None) -> Advice:
    """What each move does for the match. Each seat is taken to bid as its agent does."""
    return advice_on(view, quick_lineup(agents), _SEED, _SAMPLES, "match", made)


def leanings(agent: Agent, view: View) -> dict[str, float]:
    """The moves that an agent favours, likeliest first."""
    chances = ask_probabilities(agent, Views([view]))[0]
    likeliest = (-chances).argsort(kind="stable")[:_MOST_LEANINGS].tolist()
    return {ACTIONS[a]: float(chances[a]) for a in likeliest if chances[a] >= _LEAST_LEANING}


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
