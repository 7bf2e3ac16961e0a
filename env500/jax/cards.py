"""Sets of cards in 32-bit words: one word for each suit, and a fifth for the joker without trumps.

A higher card has a higher bit. Above the ace come the left bower, the right bower and the joker.
"""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from env500.engine import cards
from env500.engine.cards import CARDS, FACES, NO_SUIT, NO_TRUMP, SUITS

_Tree = TypeVar("_Tree")
_LOWEST = min(rank for _, rank in FACES)
JACK, KING, ACE = (rank - _LOWEST for rank in (cards.JACK, cards.KING, cards.ACE))
LEFT_BOWER, RIGHT_BOWER, JOKER, HEIGHT = range(ACE + 1, ACE + 5)
WORDS = np.arange(SUITS + 1)

ALONE = np.zeros((CARDS, len(WORDS)), np.int32)
"""Each of the engine's cards as a set, while there are no trumps."""
CARD_AT = np.full((len(WORDS), HEIGHT), cards.JOKER, np.int32)
"""The engine's card, by suit and bit."""
ALONE[cards.JOKER, NO_SUIT] = 1 << JOKER
for _card, (_suit, _rank) in enumerate(FACES):
    ALONE[_card, _suit] = 1 << (_rank - _LOWEST)
    CARD_AT[_suit, _rank - _LOWEST] = _card
    if _rank == cards.JACK:
        CARD_AT[_suit, RIGHT_BOWER] = CARD_AT[_suit ^ 1, LEFT_BOWER] = _card

count = jax.lax.population_count


def holds(bits: Array, bit: Array) -> Array:
    return (bits >> bit) & 1 == 1


def as_bits(flags: Array) -> Array:
    """The last axis as a number, lowest bit first."""
    return (flags.astype(jnp.int32) << np.arange(flags.shape[-1])).sum(-1, dtype=jnp.int32)


def at(table: Any, index: Array) -> Array:
    """One row. The index is trusted, which spares the code that would check and wrap it."""
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def pick(condition: Array, chosen: _Tree, other: _Tree) -> _Tree:
    """An `if` between two records. Under `vmap` any `if` works out both."""

    def field(first: Array, second: Array) -> Array:
        return first if first is second else jnp.where(condition, first, second)

    picked: _Tree = jax.tree.map(field, chosen, other)
    return picked


def with_trumps(plain: Array, trump: Array) -> Array:
    """Move the joker and the two jacks of the trumps' colour to the top of the trump suit."""
    same_colour = trump ^ 1
    jacks = (plain >> JACK) & 1
    right = jnp.where(trump == WORDS, jacks, 0).sum(-1, keepdims=True, dtype=jnp.int32)
    left = jnp.where(same_colour == WORDS, jacks, 0).sum(-1, keepdims=True, dtype=jnp.int32)
    honours = plain[..., NO_SUIT:] | (right << RIGHT_BOWER) | (left << LEFT_BOWER)
    rest = plain & ~jnp.where((trump == WORDS) | (same_colour == WORDS), 1 << JACK, 0)
    promoted = (rest & ~(1 << JOKER)) | jnp.where(trump == WORDS, honours, 0)
    return jnp.where(trump == NO_TRUMP, plain, promoted)


def as_trumps(plain: Array) -> Array:
    """For each of the four suits, the trumps that a hand would hold if that suit were trumps."""
    suits, jacks = plain[:SUITS], (plain[:SUITS] >> JACK) & 1
    bowers = (jacks << RIGHT_BOWER) | (at(jacks, WORDS[:SUITS] ^ 1) << LEFT_BOWER)
    return (suits & ~(1 << JACK)) | bowers | plain[NO_SUIT]


def beating(trump: Array, suit: Array, bit: Array) -> Array:
    """The cards that take a trick from this one. Without trumps, the joker is the one trump."""
    return jnp.where(suit == WORDS, -2 << bit, jnp.where(trump == WORDS, -1, 0))
