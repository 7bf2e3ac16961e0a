"""Encodings: the ways to turn a view into numbers, ours and yours."""

from env500.encodings import cards, roles, tokens  # noqa: F401 (each registers itself)
from env500.encodings.encoding import Encoding, get
from env500.encodings.feature import Feature
from env500.engine.bits import bar, one_hot
from env500.engine.native import count
from env500.game.encoders import Encoded

__all__ = ["Encoded", "Encoding", "Feature", "bar", "count", "get", "one_hot"]
