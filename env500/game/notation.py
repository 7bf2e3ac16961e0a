"""The names of cards and actions, and every way in which people spell one."""

import itertools
import re
import unicodedata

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


def _spellings(*meanings: str, first: int = 0) -> dict[str, int]:
    """The words for each number from `first` on. Spellings are in lower case, without spaces."""
    return {word: n for n, words in enumerate(meanings, first) for word in words.split()}


SUIT_SPELLINGS = _spellings(
    "s spade spades ♠ ♤", "c club clubs ♣ ♧", "d diamond diamonds ♦ ♢", "h heart hearts ♥ ♡ ❤"
)
RANK_SPELLINGS = _spellings(
    *("2 two", "3 three", "4 four", "5 five", "6 six", "7 seven", "8 eight", "9 nine", "10 t ten"),
    *("j jack", "q queen", "k king", "a ace"),
    first=2,
)
JOKER_SPELLINGS = ("joker", "jkr", "jk", "🃏")
_NO_TRUMPS = _spellings("n nt no nos noes notrump notrumps notrumper notrumpers", first=NO_TRUMP)
_MISERES = ("misere", "mis", "miz", "misery", "nullo", "nulla", "nello")
_MISERE_KINDS = {"": MISERE, "closed": MISERE, "open": OPEN_MISERE, "laydown": OPEN_MISERE}

_BID_OF = {(int(LEVEL[bid]), int(STRAIN[bid])): bid for bid in range(FIRST_BID, MISERE)}
_CARD_OF = {face: card for card, face in enumerate(FACES)}
_PAIRS = list(itertools.product(RANK_SPELLINGS.items(), (SUIT_SPELLINGS | _NO_TRUMPS).items()))

_CALLS = dict.fromkeys(("pass", "p", "passed", "passes", "nobid"), PASS)
_CALLS |= {kind + name: call for kind, call in _MISERE_KINDS.items() for name in _MISERES}
_CALLS |= {
    r + s: _BID_OF[level, strain]
    for (r, level), (s, strain) in _PAIRS
    if (level, strain) in _BID_OF and r != "t"
}
CARD_SPELLINGS = dict.fromkeys(JOKER_SPELLINGS, JOKER) | {
    text: _CARD_OF[suit, rank]
    for (r, rank), (s, suit) in _PAIRS
    if (suit, rank) in _CARD_OF
    for text in (s + r, r + s, f"{r}of{s}")
}
_PLAYS = {text: FIRST_CARD + card for text, card in CARD_SPELLINGS.items()} | {
    joker + link + name: FIRST_JOKER_LEAD + suit
    for joker in JOKER_SPELLINGS
    for link in ("", "as")
    for name, suit in SUIT_SPELLINGS.items()
}

_INVISIBLE = re.compile(r"[\u0300-\u036f\ufe0e\ufe0f\ufeff\u200b-\u200f\u2060\xad\x1a]")
_DASH = re.compile(r"[\u2010-\u2015\u2212]")
_SPACING = re.compile(r"[\s_:-]")


class NotationError(ValueError):
    """Text or a number that names no card or action."""


class IllegalActionError(ValueError):
    """A real action that the rules do not allow at this point."""


def plain(text: str) -> str:
    """Without accents, look-alike letters or invisible marks, and with one kind of dash."""
    if text.isascii():
        return text.replace("\x1a", "")  # the end of a file, as DOS marks it
    return _DASH.sub("-", _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)))


def _spelling(text: str) -> str:
    return _SPACING.sub("", plain(text)).casefold()


def action_spelt(text: str, bidding: bool) -> int | None:
    """The action that some text names, if any. `7H` is a bid if `bidding`, else a card."""
    likely, unlikely = (_CALLS, _PLAYS) if bidding else (_PLAYS, _CALLS)
    spelling = _spelling(text)
    return likely.get(spelling, unlikely.get(spelling))


def read_action(action: object, bidding: bool) -> int:
    """An action's index from an index or text."""
    if isinstance(action, str):
        if (index := action_spelt(action, bidding)) is not None:
            return index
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
    card = CARD_SPELLINGS.get(_spelling(text))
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
