"""A hand in a bidder's words: for one view, or as arrays for a batch."""

import contextlib
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from env500.engine.actions import HIGHEST_LEVEL, LEVEL, LOWEST_LEVEL, MISERE, PASS, STRAIN, bid_of
from env500.engine.auction import has_passed, legal_calls
from env500.engine.cards import (
    BY_DEPTH,
    JOKER,
    JOKER_BIT,
    NO_TRUMP,
    STRAINS,
    SUITS,
    holds,
    suit_cards,
    trumps,
)
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, count, record_dtype
from env500.engine.packs import pack_of
from env500.engine.seats import NOBODY, partner_of, side_of
from env500.engine.state import BID, State
from env500.engine.views import call_count
from env500.support.checks import flag, shown

TOO_HIGH = HIGHEST_LEVEL + 1
_ACES, _KINGS = (sum(1 << int(card) for card in BY_DEPTH[NO_TRUMP, :SUITS, n]) for n in (0, 1))
_BOWERS = np.array([sum(1 << int(c) for c in BY_DEPTH[s, s, 1:3]) for s in range(SUITS)] + [0])

# As wide as Python's arithmetic expects, so that a bidder's sums cannot overflow.
ByStrain = Annotated[Array, np.int64, STRAINS]
BySuit = Annotated[Array, np.int64, SUITS]
Number = Annotated[Any, np.int64]
Flag = Annotated[Any, np.bool_]


class Holding:
    """What a seat holds and has heard. Get it from `view.holding` or `views.holding`.

    Strains and suits are in the order S, C, D, H, NT. A batch adds a first axis to every field.
    """

    length: ByStrain
    """Its trumps, with the joker and both bowers. No-trump has none."""
    bowers: ByStrain
    honours: ByStrain
    """The joker, the bowers, and the ace and king of trumps. At no-trump, only the joker."""
    side_aces: ByStrain
    """At no-trump, every ace."""
    side_kings: ByStrain
    voids: ByStrain
    """The side suits that it lacks, once a left bower has gone to trumps."""
    joker: Flag
    suit_length: BySuit
    """As the cards are printed."""
    aces: BySuit
    unsafe: BySuit
    """Cards that may win a trick at misère, for want of lower ones to duck with."""

    own_level: ByStrain
    """The highest level that the seat has bid, or 0."""
    partner_level: ByStrain
    opponents_level: ByStrain
    partner_call: Number
    """The latest, as an index into `ACTIONS`, or -1."""
    opponents_bid: Number
    """Their highest, as an index into `ACTIONS`. It is 0, the pass, until they bid."""
    partner_passed: Flag
    opponents_passed: Number
    """How many have."""
    is_ours: Flag
    """Whether the standing bid is its own side's."""
    cheapest: ByStrain
    """The lowest level that it may bid now, or 11."""
    may_bid_misere: Flag
    legal: Number
    """A bit for each call that it may make now."""

    def __init__(self) -> None:
        raise TypeError("a Holding comes from view.holding or views.holding")

    def bid(self, tricks: ArrayLike, jump: bool = True) -> Any:
        """A bid in the strain with the most tricks, of those that reach a legal bid, or a pass.

        It is an index into `ACTIONS`, or for a batch an array of them.

        Args:
            tricks: what its side should take in each strain. 7.9 reaches only a seven.
            jump: bid all those tricks. Otherwise it bids as cheaply as it can.
        """
        shape = self.cheapest.shape
        given = np.array(np.nan)
        with contextlib.suppress(OverflowError, TypeError, ValueError):
            given = np.array(tricks, float, order="C")
        if given.shape != shape or np.isnan(given).any():
            raise ValueError(
                f"tricks must be numbers for the five strains, shape {shape}, not {shown(tricks)}"
            )
        calls = np.empty(np.size(self.legal), np.int64)
        legal = np.array(self.legal).reshape(-1)
        _bid_all(given.reshape(-1, STRAINS), legal, flag("jump", jump), calls)
        return calls if len(shape) > 1 else int(calls[0])

    def __repr__(self) -> str:
        if np.ndim(self.legal):
            return f"<{len(self.legal)} holdings>"
        fields = (f"{name}={value.tolist()}" for name, value in vars(self).items())
        return f"Holding({', '.join(fields)})"


_HOLDING = record_dtype(Holding)
_FIELDS = tuple(Holding.__annotations__)


def holding_of(views: Array, rows: int | slice) -> Holding:
    records = np.ndarray(len(views), _HOLDING, np.zeros(len(views) * _HOLDING.itemsize, np.uint8))
    _describe_all(views, records)
    holding = Holding.__new__(Holding)
    vars(holding).update({name: records[name][rows] for name in _FIELDS})
    return holding


@kernel
def unsafe_cards(hand: int, pack: int, suit: int, slack: int) -> int:
    """Each round draws two of the others' low cards, and `slack` more may lie unplayed."""
    unsafe = ours = theirs = 0
    for card in BY_DEPTH[NO_TRUMP, suit, ::-1]:
        if card < 0 or not holds(pack, card):
            continue
        if not holds(hand, card):
            theirs += 1
        elif theirs > 2 * ours + slack:
            unsafe += 1
        else:
            ours += 1
    return unsafe


@inline
def _count_cards(view: State, found: Holding) -> None:
    hand = view.hands[view.viewer]
    found.joker = holds(hand, JOKER)
    for strain in range(STRAINS):
        own, side = hand & trumps(strain), hand & ~trumps(strain)
        found.length[strain] = count(own)
        found.bowers[strain] = count(hand & _BOWERS[strain])
        top = JOKER_BIT | _BOWERS[strain] | (trumps(strain) & (_ACES | _KINGS))
        found.honours[strain] = count(hand & top)
        found.side_aces[strain] = count(side & _ACES)
        found.side_kings[strain] = count(side & _KINGS)
        for suit in range(SUITS):
            in_pack = suit_cards(strain, suit) & pack_of(view.rules)
            found.voids[strain] += suit != strain and in_pack != 0 and not hand & in_pack
    for suit in range(SUITS):
        cards = hand & suit_cards(NO_TRUMP, suit)
        found.suit_length[suit] = count(cards)
        found.aces[suit] = count(cards & _ACES)
        found.unsafe[suit] = unsafe_cards(hand, pack_of(view.rules), suit, 1)


@inline
def _hear_calls(view: State, found: Holding) -> None:
    rules, me = view.rules, view.viewer
    partner = partner_of(rules, me)
    found.partner_call = NOBODY
    for move in range(call_count(view)):
        seat, call = view.movers[move], view.moves[move]
        if seat == me:
            levels = found.own_level
        elif seat == partner:
            levels = found.partner_level
            found.partner_call = call
        else:
            levels = found.opponents_level
            found.opponents_bid = call or found.opponents_bid
            found.opponents_passed += call == PASS
        if PASS < call < MISERE:
            levels[STRAIN[call]] = LEVEL[call]
    found.partner_passed = has_passed(view, partner)
    found.is_ours = view.bidder != NOBODY and side_of(rules, view.bidder) == side_of(rules, me)
    found.legal = legal_calls(view) if view.phase == BID and view.seat == me else 0
    found.may_bid_misere = holds(found.legal, MISERE)
    for strain in range(STRAINS):
        found.cheapest[strain] = TOO_HIGH
        for level in range(HIGHEST_LEVEL, LOWEST_LEVEL - 1, -1):
            if holds(found.legal, bid_of(level, strain)):
                found.cheapest[strain] = level


@batch_kernel
def _describe_all(views: Array, holdings: Array) -> None:
    for row in range(len(views)):
        _count_cards(views[row], holdings[row])
        _hear_calls(views[row], holdings[row])


@batch_kernel
def _bid_all(tricks: Array, legal: Array, jump: bool, calls: Array) -> None:
    for row in range(len(calls)):
        calls[row], most = PASS, 0.0
        for strain in range(STRAINS):
            worth, call = tricks[row, strain], PASS
            for level in range(LOWEST_LEVEL, TOO_HIGH):
                is_open = holds(legal[row], bid_of(level, strain))
                if level <= worth and is_open and (jump or call == PASS):
                    call = bid_of(level, strain)
            if call != PASS and worth >= most:  # a tie goes to the strain that scores more
                calls[row], most = call, worth
