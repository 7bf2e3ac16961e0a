"""Who sits where, and who is on whose side."""

from env500.engine.jit import inline

SEATS = 4
TEAMS = 2
NOBODY = -1


@inline
def clockwise(seat: int, steps: int) -> int:
    return (seat + steps) % SEATS


@inline
def partner_of(seat: int) -> int:
    return seat ^ 2


@inline
def team_of(seat: int) -> int:
    return seat % TEAMS
