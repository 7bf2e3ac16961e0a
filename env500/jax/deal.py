"""Shuffling, and the hands that `contracts` starts with their auctions made."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from env500.engine.actions import LEVEL, MISERE, OPEN_MISERE, PASS
from env500.engine.cards import CARDS, HAND_SIZE, NO_TRUMP, SUITS
from env500.engine.seats import NOBODY
from env500.engine.state import BID, DISCARD
from env500.envs.curriculum import FITNESS, KINDS
from env500.game.notation import members
from env500.game.rules import Rules, pack_for
from env500.jax.cards import ALONE, as_trumps, at, count, holds, pick
from env500.jax.rules import (
    KITTY,
    Match,
    clockwise,
    legal_calls,
    make_call,
    note_move,
    take_kitty,
)

_SIX, _SEVEN, _TEN = (int(np.argmax(level == LEVEL)) for level in (6, 7, 10))
_LONGEST_AUCTION = 6  # a six, two passes, a seven, the misère and a pass
# By kind of contract, and then by the row of FITNESS that may choose its bidder: the call.
_CONTRACTS = np.full((len(KINDS) + 1, len(FITNESS)), PASS, np.int32)
_CONTRACTS[KINDS.index("misere"), -1] = MISERE
_CONTRACTS[KINDS.index("open_misere"), -1] = OPEN_MISERE
_CONTRACTS[KINDS.index("no_trump"), NO_TRUMP] = _SEVEN + NO_TRUMP
_CONTRACTS[KINDS.index("ten"), :SUITS] = _TEN + np.arange(SUITS)


class Draw(NamedTuple):
    """All the chance in one hand."""

    holders: Array
    """By card: a seat, KITTY, or NOBODY if the pack lacks it."""
    dealer: Array
    """If the hand starts a match."""
    kind: Array
    """Of contract: its place in KINDS, or the next number for an ordinary hand."""
    next_key: Array


def draw(rules: Rules, limits: Array, key: Array) -> Draw:
    """`key` is two words, and `limits` are those of `contract_limits`."""
    bits = jax.random.bits(jax.random.wrap_key_data(key, impl="threefry2x32"), (CARDS + 4,), "u4")
    # Under `vmap` every game shuffles at every step, and counting is far cheaper than sorting.
    in_pack = np.isin(np.arange(CARDS), members(pack_for(rules).cards))
    lots = (bits[:CARDS] >> 7 << 6).astype(jnp.int32) | np.arange(CARDS)  # no two are equal
    places = sum((lots[card] < lots).astype(jnp.int32) for card in np.flatnonzero(in_pack).tolist())
    piles = jax.lax.div(places, jnp.int32(HAND_SIZE))  # `//` would have the places counted thrice
    seats = jnp.where(piles < rules.players, piles, KITTY)
    dealer = (bits[CARDS] % rules.players).astype(jnp.int32)
    kind = (bits[CARDS + 1] >> 1 >= (limits >> 1).astype(np.uint32)).sum(dtype=jnp.int32)
    return Draw(jnp.where(in_pack, seats, NOBODY), dealer, kind, bits[-2:])


def _add_up(by_card: Array, holders: Array, piles: Array) -> Array:
    """Each pile's total of a table's rows. It is a product of floats, which is quick and exact."""
    is_held = (holders == piles[:, None]).astype(jnp.float32)
    return jnp.matmul(is_held, np.float32(by_card), precision="highest").astype(jnp.int32)


def piles_of(holders: Array) -> Array:
    """A set of cards for each seat, and the kitty."""
    return _add_up(ALONE, holders, np.arange(KITTY + 1))


def deal_into_contract(rules: Rules, match: Match, drawn: Draw) -> Match:
    """Make a legal auction for the seat whose cards suit the kind of contract that was drawn."""
    calls = at(_CONTRACTS, drawn.kind)
    seats = clockwise(rules, match.seat, np.arange(rules.players))
    fitness = _add_up(FITNESS.T, drawn.holders, seats)
    # In one round, the first seat cannot wait for the seven that a misère may need.
    must_wait = rules.one_round & ~holds(legal_calls(rules, match), calls)
    can_bid = (calls != PASS) & ~(must_wait & (seats == match.seat)[:, None])
    best = jnp.where(can_bid, fitness, fitness.min() - 1).argmax()
    bidder, contract = at(seats, best // len(FITNESS)), at(calls, best % len(FITNESS))
    rival = clockwise(rules, bidder, -1)

    def call_once(_: Array, match: Match) -> Match:
        lengths = count(as_trumps(at(match.hands, match.seat)))
        suit = SUITS - 1 - lengths[::-1].argmax().astype(jnp.int32)  # the higher of two as long
        is_legal = holds(legal_calls(rules, match), contract)
        needs_a_seven = (match.seat == rival) & ~is_legal & (match.contract != contract)
        others = jnp.where(needs_a_seven, _SEVEN + suit, PASS)
        call = jnp.where(match.seat == bidder, jnp.where(is_legal, contract, _SIX + suit), others)
        goes_on = (match.phase == BID) & (drawn.kind < len(KINDS))
        return pick(goes_on, make_call(rules, note_move(match, call), call), match)

    match = jax.lax.fori_loop(0, _LONGEST_AUCTION, call_once, match)
    return pick(match.phase == DISCARD, take_kitty(match), match)
