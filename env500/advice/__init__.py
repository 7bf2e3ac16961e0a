"""Asking about one's own hand: a position, and what each move there is worth."""

from env500.advice.advising import advise
from env500.advice.choices import Advice, Choice
from env500.advice.positions import position

__all__ = ["Advice", "Choice", "advise", "position"]
