"""An encoding's kernels: the templates here, with its own features and slots put in."""

import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from env500.encodings.feature import Bar, Feature, Lanes, computed, slices_of
from env500.encodings.slots import PLAIN_SLOTS, Slots
from env500.encodings.spreading import ROOM_AFTER, Test, put, spreader
from env500.engine.actions import CALLS, FIRST_CARD
from env500.engine.cards import NO_CARD, holds
from env500.engine.jit import batch_kernel, fragment, inline, kernel, pasted, unchecked, variant
from env500.engine.moves import legal_set, make_move
from env500.engine.native import (
    Array,
    either,
    first_bit,
    local_array,
    local_copy,
    overwrite,
    write_bits,
)
from env500.engine.seats import NOBODY
from env500.engine.state import BID, State, empty_states, one_state
from env500.engine.views import look, look_as_each
from env500.game.view import views_of

NO_ACTION = -1
UNKNOWN_ORDER = 0
_PHASE_TESTS = {None: "True", "bidding": f"state.phase == {BID}", "play": f"state.phase != {BID}"}

# The parts that each encoding puts in.
_arrange: Any = None
_slots_of: Any = None
_order_of: Any = None
_play_of: Any = None
_read: Any = None
_write: Any = None
_observe: Any = None
_action_in: Any = None
_CARD_SLOTS: Any = None


@inline
def _observe_state(state: State, seat: int, observation: Array, mask: Array) -> int:
    """Returns the order of the slots, which makes the seat's choice among them quick to read."""
    arranged = _arrange(state, seat)
    first, legal = legal_set(state)
    legal = either(seat == state.seat, legal, 0)
    cards = _slots_of(state, arranged, either(first == FIRST_CARD, legal, 0))
    write_bits(mask, 0, either(first == FIRST_CARD, 0, legal), CALLS)
    write_bits(mask, CALLS, cards, _CARD_SLOTS)
    _write(state, _read(state, seat, arranged), observation)
    return int(_order_of(arranged))


@inline
def _observe_view(state: State, seat: int, observation: Array, mask: Array) -> int:
    """With the hidden cards erased first, so that no feature can read them."""
    view = local_copy(state)
    look(state, seat, view)
    return int(_observe(view, seat, observation, mask))


@kernel
def _observe_one(states: Array, seat: int, observation: Array, mask: Array) -> None:
    _observe(states[0], seat, observation, mask)


@batch_kernel
def _observe_rows(
    states: Array, seats: Array, observations: Array, masks: Array, orders: Array
) -> None:
    for row in range(len(states)):
        orders[row] = _observe(states[row], seats[row], observations[row], masks[row])


@batch_kernel
def _write_rows(states: Array, seats: Array, out: Array) -> None:
    for row in range(len(states)):
        state, seat = states[row], seats[row]
        _write(state, _read(state, seat, _arrange(state, seat)), out[row])


@inline
def _action_in_slot(state: State, slot: int, order: int) -> int:
    """Safe for any integer. NO_ACTION, unless the slot is legal for the seat to act."""
    first, legal = legal_set(state)
    if first != FIRST_CARD:
        return slot if 0 <= slot < CALLS and holds(legal, slot) else NO_ACTION
    if not (legal and CALLS <= slot < CALLS + _CARD_SLOTS):
        return NO_ACTION
    if order == UNKNOWN_ORDER:
        order = _order_of(_arrange(state, state.seat))
    play = _play_of(state, order, slot - CALLS)
    return int(FIRST_CARD + play) if play != NO_CARD and holds(legal, play) else NO_ACTION


@kernel
def _action_of_one(states: Array, slot: int) -> int:
    return int(_action_in(states[0], slot, UNKNOWN_ORDER))


@kernel
def _move_within_hand(states: Array, slot: int) -> int:
    """Make the move in a slot, if it is legal and does not end the hand.

    Returns the next seat, or else NOBODY, with nothing changed.
    """
    action = _action_in(states[0], slot, UNKNOWN_ORDER)
    if action == NO_ACTION:
        return NOBODY
    before = local_copy(states[0])
    make_move(states[0], action)
    seat = int(states[0].seat)
    if seat == NOBODY:
        overwrite(states[0], before)
    return seat


@batch_kernel
def _actions_of_rows(states: Array, slots: Array, orders: Array, actions: Array) -> None:
    for row in range(len(states)):
        actions[row] = _action_in(states[row], slots[row], orders[row])


@batch_kernel
def _slots_of_rows(states: Array, actions: Array, slots: Array) -> None:
    """The actions must be legal."""
    for row in range(len(states)):
        state, slots[row] = states[row], actions[row]
        first, legal = legal_set(state)
        if first == FIRST_CARD:
            arranged = _arrange(state, state.seat)
            cards, order = _slots_of(state, arranged, legal), _order_of(arranged)
            while cards and first + _play_of(state, order, first_bit(cards)) != actions[row]:
                cards &= cards - 1
            slots[row] = CALLS + first_bit(cards)


@batch_kernel
def _list_actions(views: Array, actions: Array) -> None:
    """`actions` starts as NO_ACTION."""
    for row in range(len(views)):
        view = views[row]
        first, legal = legal_set(view)
        if view.seat != view.viewer:
            continue
        arranged = _arrange(view, view.viewer)
        slots = _slots_of(view, arranged, legal) if first == FIRST_CARD else legal
        while slots:
            slot = first_bit(slots)
            move = _play_of(view, _order_of(arranged), slot) if first == FIRST_CARD else slot
            actions[row, first + slot] = first + move
            slots &= slots - 1


@pasted
def the_view(view: State, seat: int, arranged: Any) -> State:
    return view


def _tests_of(feature: Feature, at: int) -> list[Test]:
    """For one result of its `bits` function, which lies at this byte."""
    if isinstance(feature, Bar):
        return [Test(at, least=step) for step in range(feature.width)]
    rows, stride = (len(feature.rows), feature.stride) if isinstance(feature, Lanes) else (1, 0)
    bits = (stride * row + bit for row in range(rows) for bit in range(feature.width))
    return [Test(at + bit // 8, mask=1 << (bit % 8)) for bit in bits]


def _writer(name: str, features: Sequence[Feature], arguments: dict[str, int]) -> Any:
    """One function that calls every feature in turn, with its offsets as constants.

    What they give is packed into bytes first, and then spread over the row by wide operations.
    """
    parts: dict[Any, str] = {}
    packing, filling = [], []
    tests: list[Test] = []
    at = 0
    for phase, run in itertools.groupby(features, lambda feature: feature.phase):
        puts, start = ["pass"], at
        for feature in run:
            if function := feature.bits or feature.fill:
                call = parts.setdefault(function, f"part_{len(parts)}") + "(seen"
                call += f", {arguments[feature.name]}" if feature.name in arguments else ""
            if feature.fill:
                filling.append(f"{call}, row[{len(tests)}:{len(tests) + feature.size}])")
            if not feature.bits:
                tests += [Test(at, mask=0)] * feature.size
                continue
            by_row = [f"{call}, {row})" for row in range(len(feature.rows))]
            for value in [f"{call})"] if isinstance(feature, Lanes) or not by_row else by_row:
                puts.append(f"put(packed, {at}, {value})")
                tests += _tests_of(feature, at)
                at = tests[-1].byte + 1
        clears = ["pass", *(f"put(packed, {byte}, 0)" for byte in range(start, at, 8))]
        packing += [f"if {_PHASE_TESTS[phase]}:", *(f"    {line}" for line in puts)]
        packing += ["else:", *(f"    {line}" for line in clears)]

    body = [f"packed = local_array({at + ROOM_AFTER}, np.int8)", *packing, "spread(packed, row)"]
    names = {part: fragment(function, f"{name}_{part}") for function, part in parts.items()}
    names |= {"np": np, "local_array": local_array, "put": put, "spread": spreader(tests)}
    names |= {"__name__": __name__}
    exec("def write(state, seen, row):\n    " + "\n    ".join(body + filling), names)
    return fragment(names["write"], f"{name}_write")


class Kernels:
    """Each is made, and compiled or loaded, only when it is first needed.

    Args:
        name: unique to this table of features.
        source: the module that declares the table, if its kernels may be cached.
        read: of a state, a seat and the slots' arrangement, what each feature is given.
        arguments: by feature, a number to pass it, so that several can share one kernel.
        from_views: whether to erase the hidden cards before the features run.
    """

    def __init__(
        self,
        name: str,
        features: Sequence[Feature],
        slots: Slots = PLAIN_SLOTS,
        source: str | None = None,
        read: Callable[..., Any] = the_view,
        arguments: dict[str, int] | None = None,
        from_views: bool = True,
        dtype: str = "int8",
    ) -> None:
        self.features, self.slots = tuple(features), slots
        self._name, self._read, self._from_views = name, read, from_views
        self._source = None if source is None else Path(source)
        self._arguments = arguments or {}
        self.dtype = np.dtype(dtype)
        self.size = sum(feature.size for feature in self.features)
        self._computed = [feature for feature in self.features if feature.compute]
        self.can_observe_one = source is not None and self.dtype == np.int8 and not self._computed

    def empty(self, rows: int) -> tuple[Array, Array]:
        """Room for observations and masks."""
        slots = CALLS + len(self.slots.card_names)
        return np.empty((rows, self.size), self.dtype), np.empty((rows, slots), np.int8)

    def observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        """Fresh observations and masks, one for each state, as its entry in `seats` sees it."""
        observations, masks = self.empty(len(states))
        self.observe_into(states, seats.astype(np.int64), observations, masks)
        return observations, masks

    def observe_into(
        self, states: Array, seats: Array, out: Array, masks: Array, orders: Array | None = None
    ) -> None:
        """`orders` gets a byte for each row, with which `actions_in` need not arrange it again."""
        orders = np.empty(len(states), np.uint8) if orders is None else orders
        one_byte = self.dtype.itemsize == 1  # kernels write bytes
        written = out.view(np.int8) if one_byte else np.empty(out.shape, np.int8)
        try:
            self._observe_rows(states, seats, written, masks, orders)
        except (KeyError, NumbaError) as error:
            cause = f"a view has no field {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"a feature of the encoding does not compile: {cause}") from None
        if not one_byte:
            out[:] = written
        if self._computed:
            views = empty_states(len(states))
            look_as_each(states, seats, views)
            slices = slices_of(self.features)
            for feature in self._computed:
                out[:, slices[feature.name]] = computed(feature, views_of(views), self.dtype)

    def actions_in(self, states: Array, slots: Array, orders: Array | None = None) -> Array:
        """Each slot's action for the seat to act. One that is not legal stays so."""
        if self.slots is PLAIN_SLOTS:
            return slots
        orders = np.full(len(states), UNKNOWN_ORDER, np.uint8) if orders is None else orders
        actions = np.empty(len(states), np.int64)
        self._actions_of_rows(states, slots, orders, actions)
        return actions

    def slots_of(self, states: Array, actions: Array) -> Array:
        """The reverse of `actions_in`, for legal actions."""
        slots = np.empty(len(states), np.int64)
        self._slots_of_rows(states, actions, slots)
        return slots

    def list_actions(self, views: Array) -> Array:
        """By view and slot: its action, or NO_ACTION if it is not legal."""
        listed = np.full((len(views), CALLS + len(self.slots.card_names)), NO_ACTION, np.int64)
        self._list_actions(views, listed)
        return listed

    def _made(self, template: Any, **parts: Any) -> Any:
        slots = self.slots
        parts |= {"_arrange": slots.arrange, "_slots_of": slots.slots_of}
        parts |= {"_order_of": slots.order_of, "_play_of": slots.play_of}
        parts |= {"_CARD_SLOTS": len(slots.card_names)}
        return variant(template, self._name, self._source, _read=self._read, **parts)

    @functools.cached_property
    def _write(self) -> Any:
        return _writer(self._name, self.features, self._arguments)

    @functools.cached_property
    def _observe(self) -> Any:
        observe = self._made(_observe_state, _write=self._write)
        return self._made(_observe_view, _observe=observe) if self._from_views else observe

    @functools.cached_property
    def observe_one(self) -> Any:
        made, row = self._made(_observe_one, _observe=self._observe), np.empty(1, np.int8)
        return unchecked(made, one_state(), 0, row, row)

    @functools.cached_property
    def _observe_rows(self) -> Any:
        return self._made(_observe_rows, _observe=self._observe)

    @functools.cached_property
    def write_rows(self) -> Any:
        """The features alone, of states with nothing erased."""
        return self._made(_write_rows, _write=self._write)

    @functools.cached_property
    def _action_in(self) -> Any:
        return self._made(_action_in_slot)

    @functools.cached_property
    def action_of_one(self) -> Any:
        return unchecked(self._made(_action_of_one, _action_in=self._action_in), one_state(), 0)

    @functools.cached_property
    def move_within_hand(self) -> Any:
        return unchecked(self._made(_move_within_hand, _action_in=self._action_in), one_state(), 0)

    @functools.cached_property
    def _actions_of_rows(self) -> Any:
        return self._made(_actions_of_rows, _action_in=self._action_in)

    @functools.cached_property
    def _slots_of_rows(self) -> Any:
        return self._made(_slots_of_rows)

    @functools.cached_property
    def _list_actions(self) -> Any:
        return self._made(_list_actions)
