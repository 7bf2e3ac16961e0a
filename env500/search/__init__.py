"""The exact open-hand solver, and sampling the cards that a seat cannot see."""

from env500.search.exact import Verdict, best_discard, review, solve, solve_many
from env500.search.samples import Beliefs, Samples, sample_games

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
