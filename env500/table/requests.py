"""What the page may ask for. It names agents and rules only by their places in the host's lists."""

from typing import Annotated

from msgspec import Meta, Struct

_Place = Annotated[int, Meta(ge=0, lt=10**6)]


class Request(Struct, forbid_unknown_fields=True):
    turn: int
    """As the page last saw it, so that a repeated or stale request is known for one."""


class Moves(Request):
    actions: Annotated[list[Annotated[str, Meta(max_length=20)]], Meta(min_length=1, max_length=3)]


class NewMatch(Request):
    rules: _Place
    seat: _Place
    agents: Annotated[list[_Place], Meta(max_length=3)]
    """Clockwise from the person's left."""
    rival: _Place | None = None


class Hand(Struct, forbid_unknown_fields=True):
    hand: _Place


class Decision(Hand):
    seat: _Place
    decision: _Place


class Refused(Exception):
    def __init__(self, reason: str, status: int = 409) -> None:
        super().__init__(reason)
        self.status = status
