"""The cards and bids that each size of game uses. Every card is dealt, to a hand or the kitty."""

from typing import NamedTuple

import numpy as np

from env500.engine.actions import CALLS, FIRST_BID, LEVEL, MISERE, STRAIN
from env500.engine.cards import CARDS, FACES, HAND_SIZE, JOKER, KITTY_SIZE
from env500.engine.jit import inline
from env500.engine.rule_set import OPTIONS, RuleSet
from env500.engine.seats import SEATS

_SUITS, _RANKS, _STRAINS = "SCDH", "23456789TJQKA", ("S", "C", "D", "H", "NT")


class Pack(NamedTuple):
    cards: int
    hand_size: int
    kitty_size: int
    calls: int
    """Those that exist, as a set. Other options decide on the misères."""


def _full(lowest_rank: int) -> Pack:
    cards = sum(1 << card for card, (_, rank) in enumerate(FACES) if rank >= lowest_rank)
    return Pack(cards | (1 << JOKER), HAND_SIZE, KITTY_SIZE, (1 << CALLS) - 1)


def _tiny(cards: str, bids: str) -> Pack:
    faces = [
        (_SUITS.index(suit), _RANKS.index(rank) + 2) for suit, rank in map(tuple, cards.split())
    ]
    in_pack = sum(1 << FACES.index(face) for face in faces) | (1 << JOKER)
    names = {bid: f"{LEVEL[bid]}{_STRAINS[STRAIN[bid]]}" for bid in range(FIRST_BID, MISERE)}
    missing = sum(1 << bid for bid, name in names.items() if name not in bids.split())
    return Pack(in_pack, hand_size=2, kitty_size=1, calls=(1 << CALLS) - 1 - missing)


PACKS = {
    ("full", 4): _full(lowest_rank=4),
    ("full", 3): _full(lowest_rank=7),
    ("tiny", 2): _tiny("SJ CJ SA CA", "9S 9C 10C 10H"),
    ("tiny", 4): _tiny("HJ DJ HA HK DA SJ SA SK", "9S 9H 10S 10H"),
}
"""By the options `pack` and `players`. Each has the joker too."""

_PACKS = np.zeros((len(Pack._fields), len(OPTIONS["pack"]), SEATS + 1), np.int64)
IN_ORDER = np.zeros((*_PACKS.shape[1:], CARDS), np.int8)
"""The cards of each, to shuffle."""
for (_name, _players), _pack in PACKS.items():
    _kind = OPTIONS["pack"].index(_name)
    _PACKS[:, _kind, _players] = _pack
    _cards = [card for card in range(CARDS) if (_pack.cards >> card) & 1]
    IN_ORDER[_kind, _players, : len(_cards)] = _cards
_CARDS, _HAND_SIZE, _KITTY_SIZE, _CALLS = _PACKS


@inline
def kind_of(rules: RuleSet) -> tuple[int, int]:
    """An index into this module's tables. It is unsigned, which spares a test of its sign."""
    return np.uint8(rules.pack), np.uint8(rules.players)  # type: ignore[return-value]


@inline
def is_small(rules: RuleSet) -> bool:
    return int(rules.pack) != 0


@inline
def pack_of(rules: RuleSet) -> int:
    return int(_CARDS[kind_of(rules)])


@inline
def hand_size(rules: RuleSet) -> int:
    """It is also the number of tricks."""
    return int(_HAND_SIZE[kind_of(rules)])


@inline
def kitty_size(rules: RuleSet) -> int:
    return int(_KITTY_SIZE[kind_of(rules)])


@inline
def calls_of(rules: RuleSet) -> int:
    return int(_CALLS[kind_of(rules)])


@inline
def tricks_needed(rules: RuleSet, bid: int) -> int:
    """A ten needs every trick, however many there are, and a nine needs all but one."""
    return int(LEVEL[bid] - HAND_SIZE + hand_size(rules) - rules.discard_tricks)
