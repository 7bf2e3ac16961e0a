"""Where A's gain over B comes from: the first move at which a deal's tables part.

Until that move the tables are alike, so one seat in one position chose differently. The whole
of the deal's result is put down to that choice, with whatever followed from it.
"""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from env500.arena.schedule import Played
from env500.arena.stats import LARGE_SWING, Interval, Sums, lead_interval
from env500.engine.actions import CALLS, MISERE, PASS, STRAIN
from env500.engine.deal import rewind_all
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array
from env500.engine.packs import kitty_size
from env500.engine.seats import NOBODY, side_of
from env500.engine.state import State
from env500.engine.views import call_count
from env500.game.notation import ACTIONS, card_names
from env500.game.view import take

# A cause is a number: one of these three, or by the standing bid, A's call and B's call.
_NO_MOVE, _A_DISCARD, _A_CARD, _FIRST_CALL = range(4)
_NOT_CALLS = ("made every move as B did", "chose other discards", "played another card")
_OPENING, _OVER_OWN_SIDE, _OVER_AN_OPPONENT = range(3)
_VERBS = ("opened", "went on to", "overcalled")
_CAUSES = _FIRST_CALL + len(_VERBS) * CALLS * CALLS
_EXAMPLES = 3


class Example(NamedTuple):
    """A deal on which the tables parted in one way."""

    deal: int
    """Its number: `first=deal, deals=1` plays it again."""
    hand: int
    """In matches, which hand of the match, from 0."""
    cards: str
    """As dealt to the seat that chose."""
    auctions: tuple[str, str]
    """With A at that seat, and with B."""
    gain: float
    """A's, on this deal."""


@dataclasses.dataclass(frozen=True)
class Part:
    """The deals on which the tables first parted in one way, and their share of A's gain."""

    what: str
    deals: int
    gain: float
    """Spread over all the run's deals, so the parts add up to the result, less its par."""
    ci95: Interval
    examples: tuple[Example, ...]
    """The first few that went the way of the gain."""
    parts: tuple["Part", ...] = ()
    """The same deals by their exact calls, largest first."""


class _Sighting(NamedTuple):
    deal: int
    sample: int
    seat: int
    hands: Array
    """With A at that seat, and with B."""


class Split:
    """Running totals for each cause, and its first few deals won, lost and tied."""

    def __init__(self, sides: int, matches: bool) -> None:
        self._sides, self._swing = sides, 1.0 if matches else LARGE_SWING
        self._sums = np.zeros((_CAUSES, 4), np.int64)  # the fields of `Sums`
        self._seen = np.zeros((_CAUSES, 3), np.int64)  # by the sample's sign
        self._sightings: dict[int, list[_Sighting]] = {}

    def add(self, played: Played, samples: Array) -> None:
        """`samples` has A's total over par on each deal."""
        starts = np.flatnonzero(played.hands["hand_number"] == 0)
        bounds = np.append(starts, len(played.hands))
        partings = np.empty((len(samples), 4), np.int64)
        _find_partings(played.hands, bounds, self._sides, partings)
        wanted = np.empty(len(samples), bool)
        _count(partings, samples, self._sums, self._seen, wanted)
        for deal in np.flatnonzero(wanted).tolist():
            cause, seat, *rows = partings[deal].tolist()
            number, hands = int(played.deal[rows[0]]), take(played.hands, rows)
            sighting = _Sighting(number, int(samples[deal]), seat, hands)
            self._sightings.setdefault(cause, []).append(sighting)

    def parts(self) -> tuple[Part, ...]:
        """By kind of difference, largest first."""
        deals = int(self._sums[:, 0].sum())
        causes = sorted(self._sightings, key=lambda cause: _words(cause)[0])
        kinds = []
        for kind, group in itertools.groupby(causes, key=lambda cause: _words(cause)[0]):
            own = list(group)
            exact = [self._part(_words(c)[1], [c], deals) for c in own if c >= _FIRST_CALL]
            kinds.append(self._part(kind, own, deals, _largest_first(exact)))
        return _largest_first(kinds)

    def _part(self, what: str, causes: list[int], deals: int, parts: tuple[Part, ...] = ()) -> Part:
        own, total, squares, zeros = self._sums[causes].sum(axis=0).tolist()
        sums = Sums(deals, total, squares, zeros + deals - own)
        is_alike = causes == [_NO_MOVE] and not total
        interval = (0.0, 0.0) if is_alike else lead_interval(sums, self._sides, self._swing)
        seen = [sighting for cause in causes for sighting in self._sightings[cause]]
        seen.sort(key=lambda each: (np.sign(each.sample) != np.sign(total), each.deal))
        examples = tuple(self._example(each) for each in seen[:_EXAMPLES])
        return Part(what, own, sums.mean / self._sides, interval, examples, parts)

    def _example(self, sighting: _Sighting) -> Example:
        ours, theirs = (_auction(hand) for hand in sighting.hands)
        dealt = take(sighting.hands, [0])
        rewind_all(dealt)
        return Example(
            deal=sighting.deal,
            hand=int(dealt["hand_number"][0]),
            cards=" ".join(card_names(dealt["hands"][0, sighting.seat])),
            auctions=(ours, theirs),
            gain=sighting.sample / self._sides,
        )


def _largest_first(parts: list[Part]) -> tuple[Part, ...]:
    return tuple(sorted(parts, key=lambda part: (-abs(part.gain), -part.deals, part.what)))


def _auction(hand: np.void) -> str:
    calls = sum(bits.bit_count() for bits in hand["calls"].tolist())
    return " ".join(ACTIONS[call] for call in hand["moves"][:calls].tolist())


def _words(cause: int) -> tuple[str, str]:
    """What A did: in kind, and exactly."""
    if cause < _FIRST_CALL:
        return _NOT_CALLS[cause], _NOT_CALLS[cause]
    when, calls = divmod(cause - _FIRST_CALL, CALLS * CALLS)
    ours, theirs = divmod(calls, CALLS)
    if ours == PASS or theirs == PASS:
        kind = "passed where B bid" if ours == PASS else "bid where B passed"
    elif (ours >= MISERE) != (theirs >= MISERE):
        kind = "chose misère, unlike B" if ours >= MISERE else "avoided misère, unlike B"
    elif STRAIN[ours] != STRAIN[theirs]:
        kind = "bid another strain than B"
    else:
        kind = f"bid {'higher' if ours > theirs else 'lower'} than B in the same strain"
    verb = _VERBS[when]
    did = "passed" if ours == PASS else f"{verb} {ACTIONS[ours]}"
    again = verb if ours == PASS or when == _OPENING else "bid"
    other = "passed" if theirs == PASS else f"{again} {ACTIONS[theirs]}"
    return kind, f"{did} where B {other}"


@kernel
def _first_difference(one: State, other: State) -> int:
    """The number of the move, or NOBODY. The order of the discards is no difference."""
    calls = call_count(one)
    for move in range(min(one.move_count, other.move_count)):
        is_discard = calls <= move < calls + kitty_size(one.rules)
        is_reordered = is_discard and one.discards == other.discards
        if one.moves[move] != other.moves[move] and not is_reordered:
            return move
    return NOBODY


@inline
def _cause(ours: State, theirs: State, move: int) -> int:
    if move >= call_count(ours):
        return _A_DISCARD if move < call_count(ours) + kitty_size(ours.rules) else _A_CARD
    when, side = _OPENING, side_of(ours.rules, ours.movers[move])
    for earlier in range(move):
        if ours.moves[earlier] != PASS:
            is_own = side_of(ours.rules, ours.movers[earlier]) == side
            when = _OVER_OWN_SIDE if is_own else _OVER_AN_OPPONENT
    return int(_FIRST_CALL + (when * CALLS + ours.moves[move]) * CALLS + theirs.moves[move])


@inline
def _find_parting(hands: Array, bounds: Array, parting: Array) -> None:
    """`bounds` has the first row of each of one deal's tables, and the end of the last."""
    sides = len(bounds) - 1
    parting[0], parting[1], parting[2], parting[3] = _NO_MOVE, 0, bounds[0], bounds[1]
    for number in range(bounds[1] - bounds[0]):  # alike so far, so no table has ended sooner
        first, move = hands[bounds[0] + number], NOBODY
        for side in range(1, sides):
            found = _first_difference(first, hands[bounds[side] + number])
            if found != NOBODY and (move == NOBODY or found < move):
                move = found
        if move != NOBODY:
            side = side_of(first.rules, first.movers[move])
            ours, theirs = bounds[side] + number, bounds[(side + 1) % sides] + number
            parting[0] = _cause(hands[ours], hands[theirs], move)
            parting[1], parting[2], parting[3] = first.movers[move], ours, theirs
            return


@batch_kernel
def _find_partings(hands: Array, bounds: Array, sides: int, partings: Array) -> None:
    """For each deal: the cause, the seat, and the hands' rows with A there and with B."""
    for deal in range(len(partings)):
        _find_parting(hands, bounds[deal * sides : (deal + 1) * sides + 1], partings[deal])


@batch_kernel
def _count(partings: Array, samples: Array, sums: Array, seen: Array, wanted: Array) -> None:
    for deal in range(len(samples)):
        cause, sample = partings[deal, 0], samples[deal]
        sums[cause, 0] += 1
        sums[cause, 1] += sample
        sums[cause, 2] += sample * sample
        sums[cause, 3] += sample == 0
        sign = 1 + (sample > 0) - (sample < 0)
        wanted[deal] = seen[cause, sign] < _EXAMPLES
        seen[cause, sign] += 1
