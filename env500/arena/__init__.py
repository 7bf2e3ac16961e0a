"""Measuring agents against each other on duplicate deals."""

from env500.arena.duel import Result, compare

__all__ = ["Result", "compare"]
