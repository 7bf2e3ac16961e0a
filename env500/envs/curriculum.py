"""Making sure that a learner meets contracts: no throw-ins, and rare contracts dealt on purpose."""

from collections.abc import Mapping

import numpy as np

from env500.engine.actions import MISERE, OPEN_MISERE, PASS, STRAIN, bid_of, is_misere
from env500.engine.auction import legal_calls, pass_throws_in
from env500.engine.cards import (
    ACE,
    CARDS,
    DEPTH,
    FACES,
    HEARTS,
    NO_TRUMP,
    SUIT_OF,
    SUITS,
    suit_cards,
)
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import is_legal, make_move
from env500.engine.native import Array, count, first_bit
from env500.engine.packs import calls_of
from env500.engine.seats import clockwise
from env500.engine.state import BID, State
from env500.game.rules import Rules
from env500.support.checks import one_of, real, shown

KINDS = ("misere", "open_misere", "no_trump", "ten")
_MISERE, _OPEN_MISERE, _NO_TRUMP, _TEN = range(len(KINDS))
_CONTRACT_DRAW = -4  # hands draw from 0 upwards, the dealer and the agents' seeds from -1 and -2
_CERTAIN = 2**32
_BIDS_IN = np.array([(1 << np.flatnonzero(suit == STRAIN)).sum() for suit in range(SUITS)])

# What each card adds to a hand's fitness: for each suit as trumps, for no-trump and for misère.
_FOR_MISERE = NO_TRUMP + 1
FITNESS = np.zeros((_FOR_MISERE + 1, CARDS), np.int64)
for _suit in range(SUITS):
    _as_trump = 6 + np.maximum(0, 5 - DEPTH[_suit])
    FITNESS[_suit] = np.where(
        SUIT_OF[_suit] == _suit, _as_trump, np.maximum(0, 6 - 4 * DEPTH[_suit])
    )
FITNESS[NO_TRUMP] = [*(max(0, 4 - (ACE - rank)) for _, rank in FACES), 6]
FITNESS[_FOR_MISERE] = [*(-((rank - 4) ** 2) for _, rank in FACES), -200]


def contract_limits(shares: Mapping[str, float] | None, rules: Rules) -> Array:
    """The running totals of the shares, as limits for a 32-bit draw."""
    if shares is not None and not isinstance(shares, Mapping):
        raise TypeError(
            f'contracts must be shares of the hands, such as {{"misere": 0.2}}, not {shown(shares)}'
        )
    by_kind = dict.fromkeys(KINDS, 0.0)
    for kind, share in (shares or {}).items():
        by_kind[one_of("kind of contract", kind, KINDS)] = real(f"the share of {kind}", share)
        if not 0 <= by_kind[kind] <= 1:
            raise ValueError(f"the share of {kind} must be from 0 to 1, not {shown(share)}")
    totals = np.cumsum(list(by_kind.values()))
    if totals[-1] > 1 + 1e-9:
        raise ValueError(f"the shares of contracts add up to {totals[-1]:g}, which is more than 1")
    if totals[-1] and rules.is_small:
        raise ValueError(
            "contracts picks hands of ten cards for bids that the small games lack: "
            "give a scenario with calls instead"
        )
    if totals[_OPEN_MISERE] and not rules.misere:
        raise ValueError("contracts asks for misère, but these rules have none")
    if by_kind["open_misere"] and not rules.open_misere:
        raise ValueError("contracts asks for open misère, but these rules have none")
    limits: Array = np.round(totals * _CERTAIN).astype(np.int64)
    return limits


@inline
def is_last_chance(state: State) -> bool:
    """Whether a pass would throw the hand in."""
    return (state.phase == BID) & pass_throws_in(state)


@inline
def _longest_suit(state: State) -> int:
    """That of the seat to act, among those that these rules have a bid in."""
    longest = most = 0
    for suit in range(SUITS):
        length = count(state.hands[state.seat] & suit_cards(suit, suit))
        if length >= most and calls_of(state.rules) & _BIDS_IN[suit]:
            longest, most = suit, length
    return longest


@batch_kernel
def forbid_throw_ins(states: Array, masks: Array) -> None:
    """`must_bid`, for a learner."""
    for row in range(len(states)):
        if is_last_chance(states[row]):
            masks[row, PASS] = 0


@batch_kernel
def replace_throw_ins(states: Array, rows: Array, actions: Array) -> None:
    """`must_bid`, for an agent, which knows nothing of it."""
    for index in range(len(rows)):
        state = states[rows[index]]
        if actions[index] == PASS and is_last_chance(state):
            actions[index] = first_bit(legal_calls(state) & _BIDS_IN[_longest_suit(state)])


@kernel
def _fittest(state: State, first_use: int, last_use: int, first_turn: int) -> tuple[int, int]:
    """The seat that is best placed for any of these rows of the table, and its row.

    Only the seats from `first_turn` of the auction on are considered, where the first is 1.
    """
    best = -(2**31)
    bidder = 0
    best_use = first_use
    for steps in range(first_turn, state.rules.players + 1):
        seat = clockwise(state.rules, state.dealer, steps)
        for use in range(first_use, last_use + 1):
            fitness, cards = 0, int(state.hands[seat])
            while cards:
                fitness += FITNESS[use, first_bit(cards)]
                cards &= cards - 1
            if fitness > best:
                best = fitness
                bidder = seat
                best_use = use
    return bidder, best_use


@inline
def _must_wait(state: State, contract: int) -> bool:
    """Whether a misère has yet to be bid, and cannot be before a seven."""
    return is_misere(contract) and state.contract != contract and not is_legal(state, contract)


@kernel
def _bid_up_to(state: State, bidder: int, contract: int) -> None:
    """By a legal auction, so that the hand can be recorded and replayed like any other."""
    rival = clockwise(state.rules, bidder, -1)  # a misère may need somebody's seven bid first
    while state.phase == BID:
        call, suit = PASS, _longest_suit(state)
        if state.seat == bidder and state.contract != contract:
            call = contract if is_legal(state, contract) else bid_of(6, suit)
        elif state.seat == rival and _must_wait(state, contract):
            call = bid_of(7, suit if is_legal(state, bid_of(7, suit)) else HEARTS)
        make_move(state, call)


@kernel
def deal_into_contract(state: State, limits: Array) -> None:
    """In a share of fresh deals, make the auction for the seat whose cards suit the contract."""
    chance = draw(draw(state.key, _CONTRACT_DRAW), state.hand_number) & (_CERTAIN - 1)
    if chance < limits[_OPEN_MISERE]:
        contract = MISERE if chance < limits[_MISERE] else OPEN_MISERE
        first_cannot = state.rules.one_round and _must_wait(state, contract)
        bidder, _ = _fittest(state, _FOR_MISERE, _FOR_MISERE, 1 + first_cannot)
        _bid_up_to(state, bidder, contract)
    elif chance < limits[_NO_TRUMP]:
        bidder, _ = _fittest(state, NO_TRUMP, NO_TRUMP, 1)
        _bid_up_to(state, bidder, bid_of(7, NO_TRUMP))
    elif chance < limits[_TEN]:
        bidder, suit = _fittest(state, 0, SUITS - 1, 1)
        _bid_up_to(state, bidder, bid_of(10, suit))
