"""Who sits where, and who is on whose side.

A side is whoever keeps one score: a team of two, or with fewer than four each seat by itself.
"""

from typing import NamedTuple

from env500.engine.jit import inline
from env500.engine.rule_set import RuleSet

SEATS = 4  # that a state has room for
EMPTY_SEAT = 3  # with fewer players. It never holds a card, so a loop may pass over it.
TEAMS = 2  # the sides of four players
MOST_SIDES = 3
NOBODY = -1

# Positions at the table, as one seat sees the others. With three players nobody is opposite,
# and with two the other is on the left.
ME, LEFT, OPPOSITE, RIGHT = range(SEATS)


class _Four(NamedTuple):
    players: int = SEATS


FOUR = _Four()
"""In place of the rules, where there are never three. The choices then compile away."""

_FURTHEST = 6  # steps either way
_AMONG_THREE = sum((step % 3) << (2 * step) for step in range(3 * _FURTHEST))


@inline
def clockwise(rules: RuleSet | _Four, seat: int, steps: int) -> int:
    if rules.players != MOST_SIDES:
        return (seat + steps) & (rules.players - 1)
    return (_AMONG_THREE >> (2 * (seat + steps + _FURTHEST))) & 3


@inline
def seat_at(rules: RuleSet, me: int, position: int) -> int:
    if rules.players == SEATS:
        return (me + position) % SEATS
    steps = min(position, 2)
    is_empty = position == OPPOSITE or steps == rules.players
    return EMPTY_SEAT if is_empty else clockwise(rules, me, steps)


@inline
def position_of(rules: RuleSet | _Four, me: int, seat: int) -> int:
    steps = clockwise(rules, seat, -me)
    return steps if rules.players == SEATS or steps < 2 else RIGHT


@inline
def partner_of(rules: RuleSet, seat: int) -> int:
    return seat ^ 2 if rules.players == SEATS else EMPTY_SEAT


@inline
def side_count(rules: RuleSet) -> int:
    return MOST_SIDES if rules.players == MOST_SIDES else TEAMS


@inline
def side_of(rules: RuleSet | _Four, seat: int) -> int:
    return seat % TEAMS if rules.players == SEATS else max(seat, 0)


@inline
def side_after(rules: RuleSet, seat: int, steps: int) -> int:
    """The side of the seat so many steps clockwise."""
    return side_of(rules, clockwise(rules, seat, steps))
