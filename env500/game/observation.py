"""The observation vector: its layout, its encoder and its decoder. This is version 0."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from env500.engine.actions import CALLS, PASS
from env500.engine.cards import CARDS, HAND_SIZE, SUITS, trumps
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import write_mask
from env500.engine.native import Array, local_copy, write_bits
from env500.engine.seats import NOBODY, SEATS, TEAMS, clockwise, team_of
from env500.engine.state import State
from env500.engine.views import is_exposed, look
from env500.game.checks import shown
from env500.game.notation import ACTIONS, CARD_NAMES, PHASES, SUIT_WORDS

RELATIVE_SEATS = ("me", "left", "partner", "right")
_SIDES = ("us", "them")
_PHASE_COUNT = len(PHASES)

# A score is its hundreds, from -5 to 5, and its tens, each as a bar; then in binary any
# hundreds beyond that range, which only some house rules reach.
_HUNDREDS_BITS, _TENS_BITS, _BEYOND_BITS = 10, 9, 16
_SCORE_BITS = _HUNDREDS_BITS + _TENS_BITS + _BEYOND_BITS
_MOST_HUNDREDS = _HUNDREDS_BITS // 2


def _some(names: Sequence[str]) -> Callable[[Array], list[str]]:
    return lambda bits: [names[place] for place in np.flatnonzero(bits).tolist()]


def _one(names: Sequence[str]) -> Callable[[Array], str | None]:
    return lambda bits: next(iter(_some(names)(bits)), None)


def _read_bar(bits: Array) -> int:
    return int(bits.sum())


def _read_score(bits: Array) -> int:
    hundreds_bar, tens_bar, binary = np.split(bits, [_HUNDREDS_BITS, _HUNDREDS_BITS + _TENS_BITS])
    hundreds = _read_bar(hundreds_bar) - _MOST_HUNDREDS
    beyond = sum(1 << int(place) for place in np.flatnonzero(binary))
    return 100 * (hundreds + (beyond if hundreds > 0 else -beyond)) + 10 * _read_bar(tens_bar)


@dataclasses.dataclass(frozen=True)
class Feature:
    name: str
    width: int
    read: Callable[[Array], Any]
    meaning: str
    rows: tuple[str, ...] = ()  # the feature is repeated once for each

    @property
    def size(self) -> int:
        return self.width * max(1, len(self.rows))

    def decode(self, bits: Array) -> Any:
        if not self.rows:
            return self.read(bits)
        return dict(zip(self.rows, map(self.read, bits.reshape(-1, self.width)), strict=True))


_CARDS, _SEAT = _some(CARD_NAMES), _one(RELATIVE_SEATS)
_PLACES = ("first", "second", "third")
FEATURES = (
    Feature("hand", CARDS, _CARDS, "own cards, with the kitty while discarding"),
    Feature("discards", CARDS, _CARDS, "own discards"),
    Feature("open_hand", CARDS, _CARDS, "the open misère hand, once it is shown"),
    Feature("trumps", CARDS, _CARDS, "the cards that are trumps, once the auction has ended"),
    Feature("trick", CARDS, _one(CARD_NAMES), "the current trick's cards, in order", _PLACES),
    Feature("played", CARDS, _CARDS, "each seat's played cards, with this trick", RELATIVE_SEATS),
    Feature("calls", CALLS, _some(ACTIONS), "every call that each seat has made", RELATIVE_SEATS),
    Feature("voids", SUITS, _some(SUIT_WORDS), "suits each seat failed to follow", RELATIVE_SEATS),
    Feature("contract", CALLS - 1, _one(ACTIONS[1:]), "the contract, or the standing bid"),
    Feature("bidder", SEATS, _SEAT, "who bid it"),
    Feature("dealer", SEATS, _SEAT, "who dealt"),
    Feature("to_act", SEATS, _SEAT, "whose turn it is"),
    Feature("leader", SEATS, _SEAT, "who led, or is to lead, the current trick"),
    Feature("led_suit", SUITS, _one(SUIT_WORDS), "the suit to follow, also when a joker named it"),
    Feature("phase", _PHASE_COUNT, _one(PHASES), "bid, discard, play or over"),
    Feature("tricks", HAND_SIZE, _read_bar, "tricks won by each side, as a bar", _SIDES),
    Feature("score", _SCORE_BITS, _read_score, "each side's match score", _SIDES),
)

*_STARTS, OBSERVATION_SIZE = itertools.accumulate((f.size for f in FEATURES), initial=0)
OBSERVATION_SLICES = MappingProxyType(
    {f.name: slice(start, start + f.size) for f, start in zip(FEATURES, _STARTS, strict=True)}
)
_Starts = collections.namedtuple("_Starts", OBSERVATION_SLICES)  # type: ignore[misc]
_AT: Any = _Starts(*_STARTS)
_BIDS = CALLS - 1

# The all-seeing state is seat 0's observation, then each seat's hand, the kitty and the discards.
STATE_SIZE = OBSERVATION_SIZE + (SEATS + 2) * CARDS


def decode_observation(observation: Any) -> dict[str, Any]:
    """An observation in words, one entry for each slice of `OBSERVATION_SLICES`."""
    if isinstance(observation, dict) and "observation" in observation:
        observation = observation["observation"]
    bits = np.asarray(observation)
    if bits.shape != (OBSERVATION_SIZE,):
        raise ValueError(f"an observation has shape ({OBSERVATION_SIZE},), not {bits.shape}")
    if bits.dtype.kind not in "biuf" or not np.isin(bits, (0, 1)).all():
        raise ValueError(f"an observation holds only 0 and 1, not {shown(bits)}")
    return {f.name: f.decode(bits[OBSERVATION_SLICES[f.name]]) for f in FEATURES}


@inline
def _seat_bit(view: State, seat: int) -> int:
    return 0 if seat == NOBODY else 1 << clockwise(seat, -view.viewer)


@inline
def bar(length: int) -> int:
    return (1 << length) - 1


@inline
def _score_bits(score: int) -> int:
    hundreds, tens = score // 100, score % 100 // 10
    within = max(-_MOST_HUNDREDS, min(hundreds, _MOST_HUNDREDS))
    beyond = min(abs(hundreds - within), bar(_BEYOND_BITS))
    return bar(within + _MOST_HUNDREDS) | (bar(tens) | beyond << _TENS_BITS) << _HUNDREDS_BITS


@inline
def encode(view: State, row: Array) -> None:
    """Write every byte of a view's observation."""
    me = view.viewer
    write_bits(row, _AT.hand, view.hands[me], CARDS)
    write_bits(row, _AT.discards, view.discards, CARDS)
    write_bits(row, _AT.open_hand, view.hands[view.bidder] if is_exposed(view) else 0, CARDS)
    write_bits(row, _AT.trumps, trumps(view.trump), CARDS)
    for place in range(SEATS - 1):
        card = (place < view.trick_size) << view.trick[place]
        write_bits(row, _AT.trick + place * CARDS, card, CARDS)
    for steps in range(SEATS):
        seat = clockwise(me, steps)
        write_bits(row, _AT.played + steps * CARDS, view.played[seat], CARDS)
        write_bits(row, _AT.calls + steps * CALLS, view.calls[seat], CALLS)
        write_bits(row, _AT.voids + steps * SUITS, view.voids[seat], SUITS)
    write_bits(row, _AT.contract, 1 << view.contract >> PASS + 1, _BIDS)
    write_bits(row, _AT.bidder, _seat_bit(view, view.bidder), SEATS)
    write_bits(row, _AT.dealer, _seat_bit(view, view.dealer), SEATS)
    write_bits(row, _AT.to_act, _seat_bit(view, view.seat), SEATS)
    write_bits(row, _AT.leader, _seat_bit(view, view.leader), SEATS)
    write_bits(row, _AT.led_suit, 1 << view.led_suit, SUITS)
    write_bits(row, _AT.phase, 1 << view.phase, _PHASE_COUNT)
    for side in range(TEAMS):
        team = team_of(me + side)
        write_bits(row, _AT.tricks + side * HAND_SIZE, bar(view.tricks[team]), HAND_SIZE)
        write_bits(row, _AT.score + side * _SCORE_BITS, _score_bits(view.scores[team]), _SCORE_BITS)


@inline
def observe(state: State, seat: int, observation: Array, mask: Array) -> None:
    """What `seat` sees and may do. Both come from its view, so neither can leak."""
    view = local_copy(state)
    look(state, seat, view)
    encode(view, observation)
    write_mask(view, seat, mask)


@kernel
def observe_one(states: Array, seat: int, observation: Array, mask: Array) -> None:
    observe(states[0], seat, observation, mask)


@batch_kernel
def observe_as(states: Array, seats: Array, observations: Array, masks: Array) -> None:
    for row in range(len(states)):
        observe(states[row], seats[row], observations[row], masks[row])


@batch_kernel
def encode_states(states: Array, rows: Array) -> None:
    for index in range(len(states)):
        state, row = states[index], rows[index]
        view = local_copy(state)
        look(state, 0, view)
        encode(view, row)
        for seat in range(SEATS):
            write_bits(row, OBSERVATION_SIZE + seat * CARDS, state.hands[seat], CARDS)
        write_bits(row, OBSERVATION_SIZE + SEATS * CARDS, state.kitty, CARDS)
        write_bits(row, OBSERVATION_SIZE + (SEATS + 1) * CARDS, state.discards, CARDS)
