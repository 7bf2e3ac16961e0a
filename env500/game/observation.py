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
from env500.engine.native import Array, either, local_array, write_bits
from env500.engine.seats import NOBODY, SEATS, TEAMS, clockwise, team_of
from env500.engine.state import State
from env500.engine.views import is_exposed, took_kitty
from env500.game.checks import shown
from env500.game.notation import ACTIONS, CARD_NAMES, PHASES, SUIT_WORDS

RELATIVE_SEATS = ("me", "left", "partner", "right")
_SIDES = ("us", "them")
_PHASE_COUNT = len(PHASES)

# A score is its hundreds, from -5 to 5, and its tens, each as a bar; then in binary any
# hundreds beyond that range, which only some house rules reach.
_HUNDREDS_BITS, _TENS_BITS, _BEYOND_BITS = 10, 9, 16
_BAR_BITS = _HUNDREDS_BITS + _TENS_BITS
_SCORE_BITS = _BAR_BITS + _BEYOND_BITS
_MOST_HUNDREDS = _HUNDREDS_BITS // 2


def _some(names: Sequence[str]) -> Callable[[Array], list[str]]:
    return lambda bits: [names[place] for place in np.flatnonzero(bits).tolist()]


def _one(names: Sequence[str]) -> Callable[[Array], str | None]:
    return lambda bits: next(iter(_some(names)(bits)), None)


def _read_bar(bits: Array) -> int:
    return int(bits.sum())


def _read_score(bits: Array) -> int:
    hundreds_bar, tens_bar, binary = np.split(bits, [_HUNDREDS_BITS, _BAR_BITS])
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
_WORD = 64
_WORDS = -(-OBSERVATION_SIZE // _WORD)
_LAST_WORD = OBSERVATION_SIZE - (_WORDS - 1) * _WORD

# The all-seeing state is seat 0's observation, then each seat's hand, the kitty and the discards.
STATE_SIZE = OBSERVATION_SIZE + (SEATS + 2) * CARDS


def decode_observation(observation: Any) -> dict[str, Any]:
    """An observation in words, one entry for each slice of `OBSERVATION_SLICES`."""
    if isinstance(observation, dict) and "observation" in observation:
        observation = observation["observation"]
    try:
        bits = np.asarray(observation)
    except ValueError:
        raise ValueError(f"an observation is one flat array, not {shown(observation)}") from None
    if bits.shape != (OBSERVATION_SIZE,):
        raise ValueError(f"an observation has shape ({OBSERVATION_SIZE},), not {bits.shape}")
    if bits.dtype.kind not in "biuf" or not np.isin(bits, (0, 1)).all():
        raise ValueError(f"an observation holds only 0 and 1, not {shown(bits)}")
    return {f.name: f.decode(bits[OBSERVATION_SLICES[f.name]]) for f in FEATURES}


@inline
def _seat_bit(seat: int, me: int) -> int:
    return (seat != NOBODY) << clockwise(seat, -me)


@inline
def bar(length: int) -> int:
    return (1 << length) - 1


# Both bars for each score from -500 to 590.
_SCORE_BARS = np.array(
    [
        (1 << hundreds) - 1 | (1 << tens) - 1 << _HUNDREDS_BITS
        for hundreds in range(_HUNDREDS_BITS + 1)
        for tens in range(_TENS_BITS + 1)
    ]
)


@inline
def _score_bits(score: int) -> int:
    points, beyond = score + 100 * _MOST_HUNDREDS, 0
    if not 0 <= points < 10 * len(_SCORE_BARS):
        hundreds = points // 100
        excess = hundreds - max(0, min(hundreds, _HUNDREDS_BITS))
        points -= 100 * excess
        beyond = min(abs(excess), bar(_BEYOND_BITS))
    return int(_SCORE_BARS[np.uint32(points) // np.uint32(10)]) | beyond << _BAR_BITS


@inline
def _put(words: Array, start: int, bits: int, width: int) -> None:
    word, place = divmod(start, _WORD)
    bits &= bar(width)
    words[word] |= bits << place
    if place + width > _WORD:
        words[word + 1] |= bits >> _WORD - place


@inline
def encode(state: State, me: int, row: Array) -> None:
    """Write every byte of a seat's observation. It reads only what that seat's view keeps."""
    # The features are packed into registers first, so that each byte takes one wide store.
    words = local_array(_WORDS, np.int64)
    for word in range(_WORDS):
        words[word] = 0
    _put(words, _AT.hand, state.hands[me], CARDS)
    _put(words, _AT.discards, either(took_kitty(state, me), state.discards, 0), CARDS)
    _put(words, _AT.open_hand, state.hands[state.bidder] if is_exposed(state) else 0, CARDS)
    _put(words, _AT.trumps, trumps(state.trump), CARDS)
    for place in range(SEATS - 1):
        card = (place < state.trick_size) << state.trick[place]
        _put(words, _AT.trick + place * CARDS, card, CARDS)
    for steps in range(SEATS):
        seat = clockwise(me, steps)
        _put(words, _AT.played + steps * CARDS, state.played[seat], CARDS)
        _put(words, _AT.calls + steps * CALLS, state.calls[seat], CALLS)
        _put(words, _AT.voids + steps * SUITS, state.voids[seat], SUITS)
    _put(words, _AT.contract, 1 << state.contract >> PASS + 1, _BIDS)
    _put(words, _AT.bidder, _seat_bit(state.bidder, me), SEATS)
    _put(words, _AT.dealer, _seat_bit(state.dealer, me), SEATS)
    _put(words, _AT.to_act, _seat_bit(state.seat, me), SEATS)
    _put(words, _AT.leader, _seat_bit(state.leader, me), SEATS)
    _put(words, _AT.led_suit, 1 << state.led_suit, SUITS)
    _put(words, _AT.phase, 1 << state.phase, _PHASE_COUNT)
    for side in range(TEAMS):
        team = team_of(me + side)
        _put(words, _AT.tricks + side * HAND_SIZE, bar(state.tricks[team]), HAND_SIZE)
        _put(words, _AT.score + side * _SCORE_BITS, _score_bits(state.scores[team]), _SCORE_BITS)
    for word in range(_WORDS - 1):
        write_bits(row, word * _WORD, words[word], _WORD)
    write_bits(row, (_WORDS - 1) * _WORD, words[_WORDS - 1], _LAST_WORD)


@inline
def observe(state: State, seat: int, observation: Array, mask: Array) -> None:
    """What `seat` sees and may do."""
    encode(state, seat, observation)
    write_mask(state, seat, mask)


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
        encode(state, 0, row)
        for seat in range(SEATS):
            write_bits(row, OBSERVATION_SIZE + seat * CARDS, state.hands[seat], CARDS)
        write_bits(row, OBSERVATION_SIZE + SEATS * CARDS, state.kitty, CARDS)
        write_bits(row, OBSERVATION_SIZE + (SEATS + 1) * CARDS, state.discards, CARDS)
