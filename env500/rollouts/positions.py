"""Whole games at the moments of some decisions, for critics and teachers in training."""

from typing import Self

import numpy as np

from env500.encodings import get
from env500.encodings.encoding import EncodingLike
from env500.engine.native import Array
from env500.engine.state import empty_states
from env500.engine.views import look_to_act
from env500.game.checks import integer
from env500.game.game import Game
from env500.game.view import Views, take


class Positions:
    """A batch of games with all hands in sight. Get them from `Rollout.positions`.

    A slice or an array of rows gives some of them. Nothing here may reach a policy that is to play.
    """

    _packed: Array

    def __init__(self) -> None:
        raise TypeError("Positions come from a rollout")

    @classmethod
    def _of(cls, packed: Array) -> Self:
        positions = cls.__new__(cls)
        positions._packed = packed
        return positions

    def views(self) -> Views:
        """What the seat to act knew in each, to hand to an agent."""
        views = empty_states(len(self))
        look_to_act(self._packed, np.arange(len(self)), views)
        return Views._of(views)

    def state(self, encoding: EncodingLike = "roles") -> Array:
        """For a critic: the observation of the seat to act, then the cards that it cannot see.

        Args:
            encoding: its `state_slices` say what lies where.
        """
        return get(encoding)._state(self._packed, self._packed["seat"])

    def game(self, row: int) -> Game:
        """A copy of one game, to read or to play ahead.

        Args:
            row: which position.
        """
        return Game._of(take(self._packed, [integer("row", row, 0, len(self) - 1)]))

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, rows: slice | Array) -> "Positions":
        chosen = Views._of(self._packed)[rows]  # for its checks of the index
        if not isinstance(chosen, Views):
            raise IndexError("index positions by a slice or an array of rows; for one, call game")
        return Positions._of(chosen._packed)

    def __repr__(self) -> str:
        return f"<{len(self):,} positions>"
