"""The replay viewer: one self-contained HTML page for a game."""

from env500.viewer.page import Replay, replay

__all__ = ["Replay", "replay"]
