"""The `"roles"` encoding: its slots, and its features as that encoding's table describes them."""

import functools
from types import SimpleNamespace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from env500 import encodings
from env500.encodings.common import RULES_IN_FORCE
from env500.engine.actions import CALLS, FIRST_BID, LEVEL, LOWEST_LEVEL, MISERE, PASS, STRAIN
from env500.engine.cards import HAND_SIZE, NO_SUIT, NO_TRUMP, STRAINS, SUITS
from env500.engine.scoring import TARGET
from env500.engine.seats import EMPTY_SEAT, LEFT, RIGHT, SEATS
from env500.engine.state import BID, PLAY
from env500.game.notation import members
from env500.game.rules import Rules, pack_for
from env500.jax import cards
from env500.jax import rules as book
from env500.jax.cards import ACE, HEIGHT, JOKER, KING, as_bits, at, count, holds
from env500.jax.rules import Card, Match

ROLES = encodings.get("roles")
_JOKER_SLOT = ROLES.slots.index("JOKER")  # without trumps; its four leads follow
_RANKS = (_JOKER_SLOT - CALLS) // SUITS
_PLACES = np.arange(SUITS)
_LAST = SUITS - 1
_BITS = np.arange(HEIGHT)
_SPADE_BIDS = int((1 << np.flatnonzero(STRAIN == 0)).sum())
_COLUMNS = np.array([*STRAIN[:MISERE], STRAINS, STRAINS + 1], np.int32)  # then the two misères


class Roles(NamedTuple):
    """One seat's way of naming the cards at one moment. Each field is by place."""

    suits: Array
    still_out: Array
    """The cards not known to be gone, and the one winning this trick."""
    hand: Array
    """By role."""


def _bar(length: Array) -> Array:
    return (1 << jnp.maximum(length, 0)) - 1


def _by_role(held: Array, still_out: Array) -> Array:
    """Close the gaps that are left by the cards that have gone, keeping to the top."""
    ranks = _RANKS - count(still_out[:, None] >> _BITS)
    return jnp.where(holds(held[:, None], _BITS), 1 << ranks, 0).sum(1, dtype=jnp.int32)


def _own_discards(match: Match, me: Array) -> Array:
    return jnp.where(me == match.bidder, match.discards, 0)


def _not_gone(rules: Rules, match: Match, me: Array) -> Array:
    pack = cards.ALONE[members(pack_for(rules).cards)].sum(0, dtype=np.int32)
    gone = match.played.sum(0, dtype=jnp.int32) | _own_discards(match, me)
    return cards.with_trumps(jnp.asarray(pack), match.trump) & ~gone


def arrange(rules: Rules, match: Match, me: Array) -> Roles:
    """The suit led, the seat's other suits from the longest down, and trumps last."""
    is_winning = (match.winning_suit == _PLACES) & (match.trick_size > 0)
    still_out = _not_gone(rules, match, me)[:SUITS]
    still_out |= jnp.where(is_winning, 1 << match.winning_bit, 0)
    hand = _by_role(at(match.hands, me)[:SUITS], still_out)
    claims = (match.led_suit == _PLACES).astype(jnp.int32)
    for tie_break, bits in ((count(hand), 4), (hand, _RANKS), (count(still_out), 4), (_PLACES, 2)):
        claims = (claims << bits) | tie_break
    claims = jnp.where(match.trump == _PLACES, -1, claims)
    places = jnp.where(match.phase == BID, _PLACES, (claims[:, None] > claims).sum(0))
    suits = jnp.where(places == _PLACES[:, None], _PLACES, 0).sum(1, dtype=jnp.int32)
    return Roles(suits, at(still_out, suits), at(hand, suits))


def card_in(roles: Roles, slot: Array) -> Card:
    """The card in a legal slot."""
    place, rank = jnp.divmod(jnp.clip(slot, CALLS, _JOKER_SLOT - 1) - CALLS, _RANKS)
    suit = at(roles.suits, place)
    bit = (count(at(roles.still_out, place) >> _BITS[1:]) >= _RANKS - rank).sum(dtype=jnp.int32)
    named = at(roles.suits, jnp.clip(slot - _JOKER_SLOT - 1, 0, _LAST))
    joker = Card(NO_SUIT, JOKER, jnp.where(slot == _JOKER_SLOT, NO_SUIT, named))
    return cards.pick(slot >= _JOKER_SLOT, joker, Card(suit, bit, suit))


def legal_slots(match: Match, roles: Roles, calls: Array) -> Array:
    """The mask of the seat to act, which in the auction may make these `calls`."""
    playable = book.playable_suits(match)
    in_suits = jnp.where(at(playable, roles.suits), roles.hand, 0)
    has_joker = playable[NO_SUIT] & (at(match.hands, match.seat)[NO_SUIT] != 0)
    leads = (match.phase == PLAY) & (match.trick_size == 0)
    joker = jnp.where(has_joker, jnp.where(leads, _bar(SUITS) << 1, 1), 0)
    is_card = match.phase != BID
    parts = (calls * ~is_card, CALLS), (in_suits * is_card, _RANKS), (joker * is_card, 1 + SUITS)
    return jnp.concatenate([_spread(*part) for part in parts]) == 1


def _spread(numbers: Array, width: int) -> Array:
    """The lowest bits of each number, one to a byte."""
    return ((numbers[..., None] >> np.arange(width)) & 1).astype(jnp.int8).ravel()


def observe(rules: Rules, match: Match, me: Array, roles: Roles) -> Array:
    steps = np.array([0, 1, 2, rules.players - 1])
    seats = book.clockwise(rules, me, steps)  # me, left, partner and right
    if rules.players < SEATS:
        seats = jnp.where(np.arange(SEATS) == 2, EMPTY_SEAT, seats)
    bits = _rules_in_force(rules) | _auction(rules, match, me, seats)
    bits |= _shared(rules, match, me, seats, roles) | _play(rules, match, me, seats, roles)
    in_use = {None: True, "bidding": match.phase == BID, "play": match.phase != BID}
    parts = [_spread(jnp.where(in_use[f.phase], bits[f.name], 0), f.width) for f in ROLES.features]
    return jnp.concatenate(parts)


@functools.cache
def _rules_in_force(rules: Rules) -> dict[str, Array]:
    seen = SimpleNamespace(state=SimpleNamespace(rules=rules.packed().view(np.recarray)[()]))
    return {f.name: int(f.bits(seen)) for f in RULES_IN_FORCE if f.bits}


def _auction(rules: Rules, match: Match, me: Array, seats: Array) -> dict[str, Array]:
    hand = at(match.hands, me)
    trumps = cards.as_trumps(hand)
    score = at(match.scores, book.side_of(rules, me))
    values = np.array(rules.call_values()[FIRST_BID:])
    return {
        "trump_length": _bar(count(trumps)),
        "trump_honours": _bar(count(trumps >> KING)),
        "aces": _bar(holds(hand, ACE).sum()),
        "standing_value": _bar(book.value_of(rules, match.contract) // 20),
        "standing_strain": jnp.where(match.contract == PASS, 0, 1 << at(_COLUMNS, match.contract)),
        "winning_bids": as_bits(score + values >= TARGET),
        "losing_bids": as_bits(rules.back_door & (score - values <= -TARGET)),
        "dealer": as_bits(seats == match.dealer),
    }


def _in_places(roles: Roles, by_suit: Array, ones: int = 1) -> Array:
    """Groups of a bit for each suit, as a bit for each place. `ones` marks each group's start."""
    return (((by_suit[..., None] >> roles.suits) & ones) << _PLACES).sum(-1, dtype=jnp.int32)


def _from_bottom(roles: Roles, by_role: Array) -> Array:
    return by_role >> (_RANKS - count(roles.still_out))


def _shared(rules: Rules, match: Match, me: Array, seats: Array, roles: Roles) -> dict[str, Array]:
    scores = at(match.scores, book.side_of(rules, book.clockwise(rules, me, np.arange(3))))
    fifties, tens = jnp.divmod(jnp.clip(scores + TARGET, 0, 2 * TARGET) // 10, 5)
    bidders = at(match.scores, book.side_of(rules, match.bidder))
    value = book.value_of(rules, match.contract)
    wins, loses = bidders + value >= TARGET, rules.back_door & (bidders - value <= -TARGET)
    calls = at(match.calls, seats)
    suit_bids = _SPADE_BIDS * ((1 << SUITS) - 1)
    return {
        "phase": 1 << match.phase,
        "score": jnp.where(np.arange(3) < rules.sides, _bar(fifties) | (_bar(tens) << 20), 0),
        "stakes": jnp.where(match.contract == PASS, 0, wins + 2 * loses),
        "calls": _in_places(roles, calls, _SPADE_BIDS) | (calls & ~suit_bids),
        "bidder": as_bits(seats == match.bidder),
        "hand": roles.hand,
        "low_cards": _from_bottom(roles, roles.hand),
        "length": _bar(count(roles.hand)),
        "joker": holds(at(match.hands, me), JOKER).any(),
    }


def _play(rules: Rules, match: Match, me: Array, seats: Array, roles: Roles) -> dict[str, Array]:
    hand = at(match.hands, me)
    unseen_cards = _not_gone(rules, match, me) & ~hand
    unseen = at(unseen_cards, roles.suits)
    above_unseen = at(hand, roles.suits) >> (32 - jax.lax.clz(unseen))
    is_shown = book.is_exposed(rules, match) & (match.bidder != me)
    shown = at(at(match.hands, jnp.maximum(match.bidder, 0)), roles.suits)
    open_hand = jnp.where(is_shown, _by_role(shown, roles.still_out), 0)
    left, needed = HAND_SIZE - match.tricks.sum(), book.tricks_needed(rules, match)
    attacks = book.is_attacking(rules, match, me)

    is_begun = match.trick_size > 0
    better = cards.beating(match.trump, match.winning_suit, match.winning_bit) * is_begun
    too_low = _RANKS - count(at(better, roles.suits) & roles.still_out)
    winners = (roles.hand & ~_bar(too_low))[::_LAST]
    before_leader = book.clockwise(rules, match.leader, -1 - me)
    follows = book.clockwise(rules, seats, -me) <= before_leader
    follows &= (seats < rules.players) & ~book.sits_out(rules, match, seats)

    voids = _in_places(roles, at(match.voids, seats))
    opposes = book.is_attacking(rules, match, seats) != attacks
    threats = jnp.where(follows & opposes & ~holds(voids, _LAST), voids, 0)
    trumps_are_out = (match.trump != NO_TRUMP) & (unseen[_LAST] != 0)
    one_opponent = (book.cards_per_trick(rules, match) < SEATS) & (match.bidder != me)
    bidders_voids = jnp.where(seats == match.bidder, voids, 0).sum()
    opponents_voids = jnp.where(one_opponent, bidders_voids, voids[LEFT] & voids[RIGHT])
    return {
        "kind": 1 << jnp.maximum(0, at(_COLUMNS, match.contract) - _LAST),
        "level": _bar(at(LEVEL, match.contract) - LOWEST_LEVEL),
        "our_contract": attacks,
        "tricks_left": _bar(left),
        "tricks_needed": _bar(needed),
        "spare_tricks": jnp.where(book.is_misere(match), 0, _bar(left - needed + 1)),
        "slam_alive": book.bidders_tricks(rules, match) == match.tricks.sum(),
        "own_tricks": _bar(at(match.tricks, book.side_of(rules, me))),
        "to_discard": _bar(count(hand).sum() - HAND_SIZE),
        "discards": _bar(count(at(_own_discards(match, me), roles.suits))),
        "unseen": _bar(count(unseen)),
        "joker_unseen": holds(unseen_cards, JOKER).any(),
        "top_cards": _bar(count(above_unseen)),
        "trick_size": 1 << match.trick_size,
        "to_follow": as_bits(follows[LEFT:] & (match.phase == PLAY)),
        "led_suit": as_bits(roles.suits == match.led_suit),
        "winning_seat": as_bits(seats == match.winning_seat),
        "ruffed": is_begun & (match.winning_suit != match.led_suit),
        "can_be_beaten": _bar(count(at(better & unseen_cards, match.winning_suit))),
        "winners": winners,
        "winner_count": _bar(count(winners)),
        "voids": voids[LEFT:],
        "opponents_voids": as_bits(unseen == 0) | opponents_voids,
        "ruff_threats": jnp.where(trumps_are_out, threats[LEFT] | threats[RIGHT], 0),
        "leads": _in_places(roles, at(match.leads, seats)),
        "first_lead": _in_places(roles, at(match.first_lead, seats[LEFT:])),
        "first_throw": _in_places(roles, at(match.first_throw, seats[LEFT:])),
        "played": _bar(count(at(at(match.played, seats[LEFT:]).T, roles.suits).T)),
        "open_hand": open_hand,
        "open_low_cards": _from_bottom(roles, open_hand),
    }
