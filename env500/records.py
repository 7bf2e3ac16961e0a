"""Hands and matches as text that a player can read and type, and as arrays to learn from."""

from env500.envs.offline import to_arrays
from env500.game.records import RecordError, dumps, load, loads, read, save

__all__ = ["RecordError", "dumps", "load", "loads", "read", "save", "to_arrays"]
