"""The exact open-hand solver, and sampling the cards that a seat cannot see."""

from env500.search.deals import sample_games
from env500.search.exact import best_discard, solve, solve_many
from env500.search.summary import Beliefs, Samples
from env500.search.verdicts import Verdict, review

__all__ = [
    "Beliefs",
    "Samples",
    "Verdict",
    "best_discard",
    "review",
    "sample_games",
    "solve",
    "solve_many",
]
