"""The names of cards and actions, and reading them as people type them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from env500.engine.actions import (
    ACTION_COUNT,
    FIRST_BID,
    FIRST_CARD,
    FIRST_JOKER_LEAD,
    LEVEL,
    MISERE,
    OPEN_MISERE,
    PASS,
    STRAIN,
)
from env500.engine.cards import CARDS, DEPTH, FACES, JOKER, NO_TRUMP, SUIT_OF, SUITS
from env500.engine.native import Array
from env500.support.checks import is_integer, shown

STRAIN_NAMES = ("S", "C", "D", "H", "NT")
SUIT_WORDS = ("spades", "clubs", "diamonds", "hearts")
PHASES = ("bid", "discard", "play", "over")

CARD_NAMES = (*(STRAIN_NAMES[suit] + "456789TJQKA"[rank - 4] for suit, rank in FACES), "JOKER")
ACTIONS = (
    "PASS",
    *(f"{LEVEL[bid]}{STRAIN_NAMES[STRAIN[bid]]}" for bid in range(FIRST_BID, MISERE)),
    "MISERE",
    "OPEN_MISERE",
    *CARD_NAMES,
    *(f"JOKER:{suit}" for suit in STRAIN_NAMES[:SUITS]),
)

_STRAIN_SPELLINGS = (
    "s spade spades ♠ ♤",
    "c club clubs ♣ ♧",
    "d diamond diamonds ♦ ♢",
    "h heart hearts ♥ ♡ ❤",
    "n nt notrump notrumps",
)
_RANK_WORDS = "four five six seven eight nine ten jack queen king ace"
_JOKER_SPELLINGS = ("joker", "jkr", "jk", "🃏")
# Spacing, punctuation, combining accents and emoji selectors carry no meaning.
_NOISE = re.compile(r"[\s_:\-\u0300-\u036f\ufe0e\ufe0f\ufeff\u200b]")
_LONGEST_TEXT = 100


class NotationError(ValueError):
    """Text or a number that names no card or action."""


class IllegalActionError(ValueError):
    """A real action that the rules do not allow at this point."""


def _rank_spellings(rank: int) -> list[str]:
    numeral = [str(rank)] if rank <= 10 else []
    return ["456789tjqka"[rank - 4], _RANK_WORDS.split()[rank - 4], *numeral]


def _card_spellings(suit: int, rank: int) -> list[str]:
    return [
        text
        for s in _STRAIN_SPELLINGS[suit].split()
        for r in _rank_spellings(rank)
        for text in (s + r, r + s, f"{r}of{s}")
    ]


_CALLS = {"pass": PASS, "p": PASS, "misere": MISERE, "openmisere": OPEN_MISERE} | {
    level + strain: bid
    for bid in range(FIRST_BID, MISERE)
    for level in (str(LEVEL[bid]), _RANK_WORDS.split()[LEVEL[bid] - 4])
    for strain in _STRAIN_SPELLINGS[STRAIN[bid]].split()
}
_CARDS = dict.fromkeys(_JOKER_SPELLINGS, JOKER) | {
    text: card for card, face in enumerate(FACES) for text in _card_spellings(*face)
}
_PLAYS = {text: FIRST_CARD + card for text, card in _CARDS.items()} | {
    joker + link + name: FIRST_JOKER_LEAD + suit
    for joker in _JOKER_SPELLINGS
    for link in ("", "as")
    for suit in range(SUITS)
    for name in _STRAIN_SPELLINGS[suit].split()
}


def _folded(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        return ""
    return _NOISE.sub("", unicodedata.normalize("NFKD", text)).casefold()


def read_action(action: object, bidding: bool) -> int:
    """An action's index from an index or text. `7H` is a bid if `bidding`, else a card."""
    if isinstance(action, str):
        text = _folded(action)
        for names in (_CALLS, _PLAYS) if bidding else (_PLAYS, _CALLS):
            if text in names:
                return names[text]
        if not bidding:
            raise _not_a_card(action)
        raise NotationError(
            f"{shown(action)} is not a call: say PASS, a bid from 6S to 10NT, MISERE or OPEN_MISERE"
        )
    if isinstance(action, np.ndarray) and action.shape == ():
        action = action.item()
    if not is_integer(action):
        raise TypeError(f"an action is an integer or text, not {shown(action)}")
    if not 0 <= action < ACTION_COUNT:
        raise NotationError(
            f"{shown(action)} is not an action: they run from 0 to {ACTION_COUNT - 1}"
        )
    return int(action)


def read_card(text: object) -> int:
    if not isinstance(text, str):
        raise TypeError(f"a card is text such as 'HJ', not {shown(text)}")
    card = _CARDS.get(_folded(text))
    if card is None:
        raise _not_a_card(text)
    return card


def _not_a_card(text: str) -> NotationError:
    return NotationError(
        f"{shown(text)} is not a card: the pack is S5 to SA, C5 to CA, D4 to DA, H4 to HA and JOKER"
    )


def members(bits: int) -> list[int]:
    """The positions of the set bits."""
    bits = int(bits)
    return [place for place in range(bits.bit_length()) if (bits >> place) & 1]


_DISPLAY_ORDER = [
    sorted(range(CARDS), key=lambda card: ((SUIT_OF[t, card] - t) % (SUITS + 1), DEPTH[t, card]))
    for t in range(NO_TRUMP + 1)
]


def card_names(cards: int, trump: int = NO_TRUMP) -> tuple[str, ...]:
    """A set of cards as a player sorts it: trumps first, each suit from the top down."""
    cards = int(cards)
    return tuple(CARD_NAMES[card] for card in _DISPLAY_ORDER[trump] if (cards >> card) & 1)


def listed(actions: Iterable[int]) -> str:
    return ", ".join(ACTIONS[action] for action in actions)


def action_array(actions: object, length: int) -> Array:
    """`length` integers as kernels take them. Their range and legality are checked there."""
    try:
        array = np.asarray(actions)
    except ValueError:
        raise ValueError(f"expected {length} actions, not a ragged sequence") from None
    if array.shape != (length,):
        raise ValueError(f"expected {length} actions, shape ({length},), not shape {array.shape}")
    # NumPy reads True among integers as 1, and wraps the largest unsigned ones when it casts.
    listed = actions if isinstance(actions, list | tuple) else None
    hides_a_flag = listed is not None and not {bool, np.bool_}.isdisjoint(map(type, listed))
    if array.dtype.kind not in "iu" or array.dtype == np.uint64 or hides_a_flag:
        for row, action in enumerate(listed or array.tolist()):
            if not is_integer(action):
                raise TypeError(f"row {row}: an action must be an integer, not {shown(action)}")
            if abs(int(action)) >= 2**63:
                raise NotationError(f"row {row}: {shown(action)} is not an action")
    if array.dtype == np.int64 and array.flags.carray:
        return array
    return np.array(array, np.int64)
