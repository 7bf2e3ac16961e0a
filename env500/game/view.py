"""One seat's knowledge, singly and in batches."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, overload

import numpy as np

from env500.engine.actions import ACTION_COUNT
from env500.engine.moves import write_masks
from env500.engine.native import Array
from env500.engine.seats import SEATS, TEAMS
from env500.engine.state import STATE
from env500.game.encoders import Encoded, Encoder, encoder
from env500.game.holding import Holding, holding_of
from env500.game.notation import card_names
from env500.game.position import Position, legal_in, seat_or_none
from env500.legacy.layouts import current, renamed
from env500.support.checks import each, is_integer, shown

_RAW = np.dtype((np.void, STATE.itemsize))


def take(records: Array, rows: Any) -> Array:
    """A copy of some records. NumPy copies raw bytes many times faster than named fields."""
    return np.ascontiguousarray(records.view(_RAW)[rows]).view(STATE)


def clone(records: Array) -> Array:
    return records.view(_RAW).copy().view(STATE)


def join(parts: Iterable[Array]) -> Array:
    return np.frombuffer(bytearray().join(part.view(_RAW).tobytes() for part in parts), STATE)


class View(Position):
    """All that one seat knows at one moment, and nothing else. Get one from `Game.view`."""

    def __init__(self) -> None:
        raise TypeError("a View comes from game.view(seat)")

    @property
    def seat(self) -> int:
        """Whose view this is."""
        return int(self.state["viewer"])

    @property
    def partner(self) -> int | None:
        """The seat opposite. With fewer than four players there is none."""
        return (self.seat + TEAMS) % SEATS if self.players == SEATS else None

    @property
    def team(self) -> int:
        """The place of the seat's own entry in `scores` and `tricks_won`."""
        return self.seat % self.rules.sides

    @property
    def to_act(self) -> int | None:
        return seat_or_none(self.state["seat"])

    @property
    def hand(self) -> tuple[str, ...]:
        """The seat's cards: trumps first, each suit from the top down."""
        return card_names(self.state["hands"][self.seat], self.state["trump"])

    @property
    def holding(self) -> Holding:
        """The hand and the auction, as a bidder counts them."""
        return holding_of(self.states, 0)

    @property
    def kitty(self) -> tuple[str, ...]:
        """The kitty as dealt, if this seat took it."""
        return card_names(self.state["kitty"], self.state["trump"])

    @property
    def discards(self) -> tuple[str, ...]:
        """The seat's own discards."""
        return card_names(self.state["discards"], self.state["trump"])

    @property
    def open_hand(self) -> tuple[str, ...]:
        """The bidder's cards, when another seat's open misère has shown them."""
        if self.bidder is None or self.bidder == self.seat:
            return ()
        return card_names(self.state["hands"][self.bidder])

    @property
    def seed(self) -> int:
        """A number for an agent's own random choices. It tells nothing about the cards."""
        return int(self.state["key"])

    @property
    def observation(self) -> Array:
        observation: Array = views_of(self.states).observation[0]
        return observation

    @property
    def action_mask(self) -> Array:
        mask: Array = views_of(self.states).action_mask[0]
        return mask

    def legal_actions(self) -> list[int]:
        """The seat's legal actions: none when it is another's turn."""
        return legal_in(self.states) if self.to_act == self.seat else []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and bool(self.state == other.state)

    def __hash__(self) -> int:
        return hash((self.seed, self.hand, self.history))

    def _repr_svg_(self) -> str:
        from env500.render import drawing, layout

        return drawing.svg(layout.view_picture(self))

    def __repr__(self) -> str:
        return f"View(seat={self.seat}, hand={' '.join(self.hand)!r}, {self._summary()})"

    def __str__(self) -> str:
        from env500.render.text import view_text

        return view_text(self)


class Views:
    """A batch of views, as agents receive them. An integer index gives a `View`.

    Args:
        views: the views to put in it.
    """

    def __init__(self, views: Iterable[View]) -> None:
        packed = []
        for view in each(views, "Views takes a list of views"):
            if not isinstance(view, View):
                raise TypeError(f"expected a View, not {shown(view)}")
            packed.append(view.states)
        self.states = join(packed)

    def encode(self, encoding: str | Encoder = "roles") -> Encoded:
        """These views as numbers: just what an environment with that encoding gives its learner.

        Args:
            encoding: `"cards"`, `"roles"`, `"tokens"`, or an `Encoding` or its name.
        """
        return encoder(encoding)._encode(self.states)

    @cached_property
    def observation(self) -> Array:
        """The `"cards"` observations, shape (n, OBSERVATION_SIZE), int8. It needs four players."""
        return self.encode("cards").observation

    @cached_property
    def action_mask(self) -> Array:
        """Shape (n, 75), int8."""
        masks = np.empty((len(self), ACTION_COUNT), np.int8)
        write_masks(self.states, masks)
        return masks

    @property
    def holding(self) -> Holding:
        """Each view's `holding`, as arrays with a row for each."""
        return holding_of(self.states, slice(None))

    @property
    def seed(self) -> Array:
        """Each view's `seed`."""
        return self.states["key"].copy()

    def __len__(self) -> int:
        return len(self.states)

    @overload
    def __getitem__(self, rows: int) -> View: ...
    @overload
    def __getitem__(self, rows: slice | Array) -> "Views": ...
    def __getitem__(self, rows: int | slice | Array) -> "View | Views":
        if is_integer(rows):
            if not -len(self) <= rows < len(self):
                raise IndexError(f"there is no view {shown(rows)} among {len(self)}")
            return view_of(take(self.states, [rows]))
        try:
            if isinstance(rows, slice) or np.ndim(rows) == 1:
                return views_of(take(self.states, rows))
        except (IndexError, OverflowError, TypeError, ValueError):
            pass
        raise IndexError(
            f"index views by an integer, a slice or a 1-D array of rows below {len(self)}, "
            f"not {shown(rows)}"
        )

    def __iter__(self) -> Iterator[View]:
        return (self[row] for row in range(len(self)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.states = current(renamed(state)["states"], STATE)

    def __repr__(self) -> str:
        return f"<{len(self)} views>"


def view_of(states: Array) -> View:
    """The view in an array of one state, from which the hidden cards are already erased."""
    view = View.__new__(View)
    view.states = states
    return view


def views_of(states: Array) -> Views:
    """The same for any number."""
    views = Views.__new__(Views)
    views.states = states
    return views
