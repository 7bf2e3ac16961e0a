"""Hands, moves and scenarios as people type them."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from env500.engine.actions import FIRST_JOKER_LEAD
from env500.engine.cards import HAND_SIZE, JOKER
from env500.engine.conditions import KITTY
from env500.engine.seats import SEATS
from env500.game.notation import (
    ACTIONS,
    CARD_NAMES,
    STRAIN_NAMES,
    NotationError,
    read_action,
    read_card,
)
from env500.game.position import Move
from env500.support.checks import each, integer, one_of, shown

_LONGEST_TEXT, _MOST_ITEMS = 2000, 300
_INVISIBLE = re.compile(r"[\u0300-\u036f\ufe0e\ufe0f\ufeff\u200b]")
_DASH = re.compile(r"[\u2010-\u2015\u2212]")


def plain(what: str, text: str) -> str:
    """Without accents or invisible marks, and with one kind of dash."""
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"{what} may be up to {_LONGEST_TEXT:,} characters, not {len(text):,}")
    return _DASH.sub("-", _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)))


def items(what: str, given: object) -> list[object]:
    few = list(itertools.islice(each(given, f"{what} must be text or a list"), _MOST_ITEMS + 1))
    if len(few) > _MOST_ITEMS:
        raise ValueError(f"{what} may have up to {_MOST_ITEMS} items")
    return few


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


Moves = str | Iterable[str | int | Move | None] | None

_MOST_WORDS = 4  # in one move, as in "joker as hearts" or "seven no trumps"
_UNSEEN = ("?", "x", "xx")
_WORD = re.compile(r"\?|[^\s,;|/()\[\]{}'\"\u2018-\u201d`>→.?-]+")
_GAP = re.compile(r"(?:^|[-,])\s*-(?!>)|[-,]\s*,|^\s*,|(?<!\w)-\s*$")


def _words(what: str, text: str) -> list[str]:
    text = re.sub(r"(?i)\bno[ -]?bid\b", "pass", plain(what, text))
    if gap := _GAP.search(text):
        raise NotationError(f"{what} has a gap at {shown(gap[0].strip())}: write pass for a pass")
    return _WORD.findall(text)


class TypedMoves:
    """Moves to be read one at a time, since `7H` is a bid or a card according to the phase."""

    def __init__(self, what: str, moves: object) -> None:
        self._is_text = isinstance(moves, str)
        listed = () if moves is None else moves
        given = _words(what, moves) if isinstance(moves, str) else items(what, listed)
        self._left = [move.action if isinstance(move, Move) else move for move in given]

    def __bool__(self) -> bool:
        return bool(self._left)

    def skip_unseen(self) -> bool:
        """Pass over a discard that is marked as unknown, if one comes next."""
        first = self._left[0] if self._left else ""
        unseen = first is None or (isinstance(first, str) and first.casefold() in _UNSEEN)
        self._left = self._left[unseen:]
        return unseen

    def take(self, bidding: bool, may_name_a_suit: bool = False) -> int:
        """The next action. In text, it is the longest run of words that makes one."""
        longest = min(_MOST_WORDS, len(self._left)) if self._is_text else 1
        for words in range(longest, 1, -1):
            try:
                action = read_action(" ".join(map(str, self._left[:words])), bidding)
            except NotationError:
                continue
            if may_name_a_suit or action < FIRST_JOKER_LEAD:
                self._left = self._left[words:]
                return action
        first, *self._left = self._left
        return read_action(first, bidding)


Lengths = str | Mapping[str, int | Sequence[int]]

_KEYS = ("scores", "dealer", "holds", "lengths", "calls")
_PART = re.compile(r"([a-z]+)[\s_.]*(?:seat\s*)?(\d{1,3}|kitty)?\s*[=:]\s*(.*)", re.IGNORECASE)
_NEXT_PART = re.compile(rf"[;\r\n]|[,|\s](?=(?:{'|'.join(_KEYS)})(?![a-z]))", re.IGNORECASE)
_SUIT, _RANGE = r"[a-z♠-♧❤]+", r"(\d{1,3})(?:\s*-\s*(\d{1,3})|\s*(\+))?"
_SUIT_FIRST = re.compile(rf"(?P<suit>{_SUIT})[\s:=]*(?P<range>{_RANGE})", re.IGNORECASE)
_SUIT_LAST = re.compile(rf"(?P<range>{_RANGE})\s*(?P<suit>{_SUIT})", re.IGNORECASE)
_SCORE = re.compile(r"(?<!\d)[-+]?\d{1,9}(?!\d)|\d{1,9}")


def read_scores(text: str) -> tuple[int, ...]:
    """From `450,300`, `450-300` or `450 to -120`."""
    signed = re.sub(r"(^|[,:/(]|to)\s*-\s+", r"\1 -", plain("scores", text))
    if re.sub(r"[\s,:/()\[\]-]|to", "", _SCORE.sub("", signed)) or not _SCORE.search(signed):
        raise ValueError(f"scores are whole numbers, as in 450,300, not {shown(text)}")
    if re.search(r"\d\s+-\s+\d.*\d\s+\d|\d\s+\d+\s+-\s+\d", signed):
        raise ValueError(f"a dash in the scores {shown(text)} may be a minus: put commas between")
    return tuple(map(int, _SCORE.findall(signed)))


_READERS: dict[str, Callable[[str], object]] = {"scores": read_scores, "dealer": int}


def read_scenario(text: str) -> dict[str, Any]:
    """The arguments of a `Scenario`."""
    given: dict[str, Any] = {}
    for part in filter(
        None, (p.strip(" \t,|") for p in _NEXT_PART.split(plain("a scenario", text)))
    ):
        if not (found := _PART.fullmatch(part)):
            raise ValueError(
                f"{shown(part)} is not a part of a scenario, such as scores=450,300; dealer=3; "
                "holds 0=JOKER HJ; lengths 0=H5+; calls=6S"
            )
        key, place, value = (
            one_of("part of a scenario", found[1].lower(), _KEYS),
            found[2],
            found[3],
        )
        if (key in ("holds", "lengths")) != bool(place):
            wanted = "takes no seat" if place else f"needs a seat, as in {key} 0=..."
            raise ValueError(f"{key} {wanted}: {shown(part)}")
        table, name = (given.setdefault(key, {}), place.lower()) if place else (given, key)
        if name in table:
            raise ValueError(f"{key} {place or ''}".strip() + " is given twice")
        if key == "dealer" and not re.fullmatch(r"\d{1,3}", value):
            raise ValueError(f"dealer is a seat's number, not {shown(value)}")
        table[name] = _READERS.get(key, str)(value)
    return given


def by_place(what: str, given: object, kitty: bool = False) -> dict[int, Any]:
    """In order. A seat may be text, as it must be in TOML and JSON."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{what} must be a dict by seat, not {shown(given)}")
    found = {}
    for key, value in (given or {}).items():
        seat = int(key) if isinstance(key, str) and re.fullmatch(r"[0-9]{1,3}", key) else key
        is_kitty = kitty and isinstance(key, str) and key.lower() == "kitty"
        if isinstance(seat, str) and not is_kitty:
            raise ValueError(f"{what} goes by the seat's number, not {shown(key)}")
        place = KITTY if is_kitty else integer(f"a seat in {what}", seat, 0, SEATS - 1)
        if place in found:
            raise ValueError(f"{what} is given twice for {key}")
        found[place] = value
    return dict(sorted(found.items()))


def read_lengths(seat: int, lengths: object) -> dict[str, tuple[int, int]]:
    what = f"lengths for seat {seat}"
    if isinstance(lengths, str):
        pairs = _typed_lengths(what, lengths)
    elif isinstance(lengths, Mapping):
        pairs = []
        for name, bounds in lengths.items():
            is_text = isinstance(name, str) and isinstance(bounds, str)
            pairs += _typed_lengths(what, f"{name} {bounds}") if is_text else [(name, bounds)]
    else:
        raise TypeError(f'{what} must be text such as "H5+ S0-1", or a dict, not {shown(lengths)}')
    if not pairs:
        raise ValueError(f"{what} is empty")
    found = {}
    for name, bounds in pairs:
        suit = _suit(what, name)
        if suit in found:
            raise ValueError(f"{what} has {suit} twice")
        is_pair = isinstance(bounds, list | tuple) and len(bounds) == 2
        low, high = bounds if is_pair else (bounds, bounds)
        fewest = integer(f"{what}: the length of {suit}", low, 0, HAND_SIZE)
        found[suit] = fewest, integer(f"{what}: the most of {suit}", high, fewest, HAND_SIZE)
    return {suit: found[suit] for suit in STRAIN_NAMES if suit in found}


def _typed_lengths(what: str, text: str) -> list[tuple[str, Any]]:
    text = re.sub(r"(?i)\bvoid\b", "0", plain(what, text))
    form = _SUIT_LAST if text.lstrip()[:1].isdigit() else _SUIT_FIRST
    if stray := form.sub("", text).strip(", \t/"):
        raise ValueError(f"{what} should read like H5+ S0-1 C3, and {shown(stray)} does not")
    pairs = []
    for found in form.finditer(text):
        low, *high = map(int, re.findall(r"\d+", found["range"]))
        pairs.append((found["suit"], (low, HAND_SIZE if "+" in found[0] else [low, *high][-1])))
    return pairs


def _suit(what: str, name: object) -> str:
    try:
        suit = ACTIONS[read_action(f"6 {name}", bidding=True)][1:] if isinstance(name, str) else ""
    except NotationError:
        suit = ""
    if suit not in STRAIN_NAMES[:-1]:
        raise ValueError(f"{what}: {shown(name)} is not one of the suits S, C, D and H")
    return suit


def lengths_text(lengths: Mapping[str, tuple[int, int]]) -> str:
    return " ".join(
        f"{suit}{low}{'' if low == high else '+' if high == HAND_SIZE else f'-{high}'}"
        for suit, (low, high) in lengths.items()
    )
