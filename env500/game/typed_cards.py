"""Hands as people type them: `HJ HA S6`, `J♥, A♥, 6♠`, `♥ J A ♠ 6` or `hearts: JA`.

A suit may go before its ranks or after them. Where that leaves a rank in doubt, it is refused.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterable

from env500.engine.cards import JOKER
from env500.game.checks import NotationError, shown
from env500.game.notation import CARD_NAMES, read_card
from env500.game.typed import items, plain

Cards = str | Iterable[str]

_PIECE = re.compile(r"(?P<comma>[,;|/\r\n+&•*])|-|[^\s,;|/+&•*()\[\]{}'\"\u2018-\u201d`.-]+")
_TOKEN = re.compile(
    r"(?P<joker>joker|jkr|🃏)|(?P<of>of)|(?P<colon>[:=])|(?P<void>void|none|-)|(?P<filler>and|the$|_)"
    r"|(?P<rank>two|three|four|five|six|seven|eight|nine|ten|jack|queen|king|ace|10|[2-9tjqka])"
    r"|(?P<suit>spades?|clubs?|diamonds?|hearts?|[scdh♠♤♣♧♦♢♥♡❤])"
)
_MOST_JKS = 4


@dataclasses.dataclass
class _Token:
    kind: str
    text: str
    word: int
    after_comma: bool


@dataclasses.dataclass
class _Suit:
    token: _Token
    before: list[_Token]
    """The ranks since the last suit."""
    leads: bool | None = None
    """Whether it goes before its ranks."""
    is_void: bool = False
    may_be_empty: bool = False


def read_cards(what: str, cards: object) -> int:
    """A set of cards, from text or from a list of texts."""
    found = 0
    for text in [cards] if isinstance(cards, str) else items(what, cards):
        try:
            read = _read(plain(what, text)) if isinstance(text, str) else [read_card(text)]
        except (NotationError, TypeError) as error:
            raise type(error)(f"{what}: {error}") from None
        for card in read:
            if (found >> card) & 1:
                raise ValueError(f"{what} has {CARD_NAMES[card]} twice")
            found |= 1 << card
    return found


def _tokens(text: str) -> list[_Token]:
    tokens, after_comma = [], False
    for word, piece in enumerate(_PIECE.finditer(text)):
        if piece["comma"]:
            after_comma = True
            continue
        folded = piece[0].casefold()
        found = [(str(token.lastgroup), token[0]) for token in _TOKEN.finditer(folded)]
        if sum(len(letters) for _, letters in found) != len(folded):
            read_card(piece[0])  # to say that it is none
        for kind, letters in [("jk", "")] if folded == "jk" else found:
            if kind != "filler":
                tokens.append(_Token(kind, letters.upper(), word, after_comma))
                after_comma = False
    return tokens


def _read(text: str) -> list[int]:
    """`JK` is the joker, or a jack and a king. Each is tried, and the likelier first."""
    tokens, readings, faults = _tokens(text), [], []
    for last, token in itertools.pairwise([_Token("", "", -1, False), *tokens]):
        as_ranks = [dataclasses.replace(token, kind="rank", text=rank) for rank in "JK"]
        both = [[dataclasses.replace(token, kind="joker")], as_ranks]
        follows_a_suit = last.kind in ("suit", "colon") and not token.after_comma
        readings.append([[token]] if token.kind != "jk" else both[::-1] if follows_a_suit else both)
    for reading in itertools.islice(itertools.product(*readings), 2**_MOST_JKS):
        try:
            return _cards([*itertools.chain(*reading)])
        except NotationError as error:
            faults.append(error)
    raise faults[0]


def _suits(tokens: list[_Token]) -> tuple[list[_Suit], list[_Token]]:
    """Each suit, with what its own word and marks say of it, and the ranks after the last."""
    suits: list[_Suit] = []
    ranks: list[_Token] = []
    for place, token in enumerate(tokens):
        if token.kind == "rank":
            ranks.append(token)
        if token.kind != "suit":
            continue
        suit = _Suit(token, ranks)
        word = [t.kind for t in tokens if t.word == token.word and t.kind in ("rank", "suit")]
        marks = [t.kind for t in tokens[place + 1 : place + 3] if not t.after_comma]
        if place and tokens[place - 1].kind == "of":
            suit.leads = False
        elif "rank" in word:
            suit.leads = word[0] == "suit"
        elif marks[:1] == ["colon"]:
            suit.leads, suit.may_be_empty = True, True
        suit.is_void = "rank" not in word and "void" in (marks if suit.may_be_empty else marks[:1])
        suits.append(suit)
        ranks = []
    return suits, ranks


def _cards(tokens: list[_Token]) -> list[int]:
    suits, last_ranks = _suits(tokens)
    cards = [JOKER for token in tokens if token.kind == "joker"]
    open_suit = None  # the one that the next ranks may belong to
    for place, suit in enumerate(suits):
        after = suits[place + 1].before if place + 1 < len(suits) else last_ranks
        if suit.leads is None:
            ends_a_phrase = not after or after[0].after_comma
            has_its_own = any(rank.after_comma for rank in suit.before[1:]) and ends_a_phrase
            suit.leads = not suit.before or (open_suit is not None and not has_its_own)
        split = len(suit.before) if suit.leads else _split(open_suit, suit)
        cards += _of(open_suit, suit.before[:split])
        cards += [] if suit.leads else _of(suit, suit.before[split:])
        open_suit = suit if suit.leads and not suit.is_void else None
    return cards + _of(open_suit, last_ranks)


def _split(left: _Suit | None, right: _Suit) -> int:
    """How many of the ranks between them go to the suit on the left."""
    ranks = right.before
    if left is None:
        return 0
    own_left, own_right = (sum(r.word == s.token.word for r in ranks) for s in (left, right))
    splits = range(max(own_left, not left.may_be_empty), len(ranks) - max(own_right, 1) + 1)
    at_commas = [split for split in splits if ranks[split].after_comma]
    if len(choices := at_commas or splits) != 1:
        between = " ".join(token.text for token in (left.token, *ranks, right.token))
        raise NotationError(
            f"it is not clear which suit has which ranks in {shown(between)}: "
            "put every suit before its ranks"
        )
    return choices[0]


def _of(suit: _Suit | None, ranks: list[_Token]) -> list[int]:
    if suit is None:
        if ranks:
            raise NotationError(f"{shown(ranks[0].text)} has no suit")
        return []
    cut_off = bool(ranks) and suit.leads and ranks[0].after_comma
    if (not ranks or cut_off) and not suit.may_be_empty:
        raise NotationError(f"{shown(suit.token.text)} has no ranks: for a void, write - after it")
    return [read_card(f"{suit.token.text} {rank.text}") for rank in ranks]
