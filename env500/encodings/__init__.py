"""Encodings: the ways to turn a view into numbers, ours and yours."""

from env500.encodings import cards, roles, tokens  # noqa: F401 (each registers itself)
from env500.encodings.encoding import Encoding, get, names
from env500.encodings.feature import Feature
from env500.engine.actions import CALLS as _CALLS
from env500.engine.bits import bar, count, one_hot
from env500.game.encoders import Encoded

CALL_SLOTS = _CALLS
"""In every encoding, the first slots are these many calls, as in `env500.ACTIONS`."""

__all__ = [
    "CALL_SLOTS",
    "Encoded",
    "Encoding",
    "Feature",
    "bar",
    "count",
    "get",
    "names",
    "one_hot",
]
