"""The one reader of hands, moves and scores as people type them. It reads rightly or refuses."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from env500.engine.actions import FIRST_CARD, FIRST_JOKER_LEAD
from env500.engine.cards import JACK, JOKER, KING, NO_TRUMP
from env500.game.notation import (
    CARD_NAMES,
    CARD_SPELLINGS,
    JOKER_SPELLINGS,
    RANK_SPELLINGS,
    STRAIN_NAMES,
    SUIT_SPELLINGS,
    NotationError,
    action_spelt,
    plain,
    read_action,
    read_card,
)
from env500.game.position import Move, Position
from env500.support.checks import each, shown

Cards = str | Iterable[str]
Moves = str | Iterable[str | int | Move | None] | None

_LONGEST_TEXT, _MOST_ITEMS = 2000, 300


def typed_text(what: str, text: str) -> str:
    """Made plain, and with one kind of space."""
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"{what} may be up to {_LONGEST_TEXT:,} characters, not {len(text):,}")
    return re.sub(r"[^\S\r\n]", " ", plain(text))


def items(what: str, given: object) -> list[Any]:
    """It stops early, since an iterator may have no end."""
    few = list(itertools.islice(each(given, f"{what} must be a list"), _MOST_ITEMS + 1))
    if len(few) > _MOST_ITEMS:
        raise ValueError(f"{what} may have up to {_MOST_ITEMS} items")
    return few


# Each piece of a hand has a sign, and together they are its shape: "♠ A K, 5 of hearts" has the
# shape "s r r,ros". Each way to write a suit's cards is a pattern of signs.
_PUNCTUATION = {
    " ": " _.()[]{}'\"`\u2018\u2019\u201c\u201d",
    ",": ",+&",
    ";": ";|/\r\n•·*",
    ":": ":=",
    "-": "-",
}
_WORDS = {
    "r": RANK_SPELLINGS,
    "s": SUIT_SPELLINGS,
    "j": set(JOKER_SPELLINGS) - {"jk"},  # "JK" is "k", the joker or two ranks, as a whole word
    "v": ("void", "none", "nil", "no"),
    "o": ("of", "in"),
    ",": ("and",),
    " ": ("the",),
}
_SIGNS = {
    piece: sign for sign, pieces in [*_PUNCTUATION.items(), *_WORDS.items()] for piece in pieces
}
_PIECE = re.compile("|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True))))
_WORD_OR_MARK = re.compile(rf"[^{re.escape(''.join(_PUNCTUATION.values()))}]+|-+|.", re.DOTALL)
_GAP_WIDTHS = {" ": 1, "-": 1, ",": 2, ";": 3}
_LONGEST_SHAPE = 250
_NOT_CLEAR = "it is not clear which suit has which ranks"

_RANKS = r"r(?:[ ,;-]*r)*"
_SUIT_FIRST = re.compile(rf"s(?:[ -]|:[-,;]?)?{_RANKS}")  # ♠ A K 5
_SUIT_LAST = re.compile(rf"{_RANKS}[ o-]?s")  # A K 5 of spades
_SUIT_SECOND = re.compile(rf"rs(?:[ ,-]{_RANKS})?")  # A♠ K 5
# Dashes between a suit and a rank join them, and so are no void.
_VOID = re.compile(r"s[:-]*v|s[:-]+(?![-rv])|v[o-]?s|(?<![-rv])-+s")
_BARE_SUIT = re.compile("s")
_STYLES = (_SUIT_FIRST, _SUIT_LAST, _SUIT_SECOND)

_Reading = tuple[int, ...]
"""For each rank in a hand, which of the suits that it names is the rank's."""


def read_cards(what: str, cards: object) -> int:
    """A set of cards, from text or from a list of texts."""
    found = 0
    for card in read_card_list(what, cards):
        if (found >> card) & 1:
            raise ValueError(f"{what} has {CARD_NAMES[card]} twice")
        found |= 1 << card
    return found


def read_card_list(what: str, cards: object) -> list[int]:
    """The same cards in the order that they were written, with any repeats."""
    found = []
    for text in [cards] if isinstance(cards, str) else items(what, cards):
        try:
            found += _cards_in(what, text) if isinstance(text, str) else [read_card(text)]
        except (NotationError, TypeError) as error:
            raise type(error)(f"{what}: {error}") from None
    return found


def _cards_in(what: str, text: str) -> list[int]:
    if len(text) <= _LONGEST_TEXT:
        try:  # whole cards, as in most files, are much quicker to read
            return [CARD_SPELLINGS[word] for word in text.lower().split()]
        except KeyError:
            pass
    pieces, faults = list(_pieces(typed_text(what, text))), []
    for joker in _places_for_the_joker(pieces):
        try:
            return _Hand(pieces, joker).cards()
        except NotationError as fault:
            faults.append(fault)
    raise faults[0]


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Each with its sign."""
    for word in _WORD_OR_MARK.findall(text):
        spelling = "-" if word[0] == "-" else word.casefold()
        pieces = _PIECE.findall(spelling)
        if "".join(pieces) != spelling:
            read_card(word)  # to say that it is none
        yield from [("k", "jk")] if spelling == "jk" else ((_SIGNS[p], p) for p in pieces)


def _places_for_the_joker(pieces: list[tuple[str, str]]) -> list[int | None]:
    """`JK` is the joker, unless a suit would have no cards without it. None is for no `JK`."""
    signs = "".join(sign for sign, _ in pieces)
    link = "(?::-?|-)" if re.search("s *- *r|r *- *s", signs) else ":-?"
    alone_in_a_suit = re.finditer(rf"s *{link} *(k)(?![ ,]*r)|(?<!r )(k) *{link} *s", signs)
    last = [max(found.start(1), found.start(2)) for found in alone_in_a_suit]
    first = [place for place, sign in enumerate(signs) if sign == "k" and place not in last]
    return [*first[:5], None, *last[:5]]


class _Hand:
    """A hand's text. It is read if there is just one way to give each rank its suit."""

    def __init__(self, pieces: Sequence[tuple[str, str]], joker: int | None) -> None:
        self._ranks: list[int] = []
        self._suits: list[str] = []
        self._jokers: list[int] = []  # how many ranks come before each
        shape = ""
        for place, (sign, piece) in enumerate(pieces):
            if sign == "j" or place == joker:
                self._jokers.append(len(self._ranks))
                sign = " "
            elif sign == "k":
                self._ranks += [JACK, KING]
                sign = "rr"
            elif sign == "r":
                self._ranks.append(RANK_SPELLINGS[piece])
            elif sign == "s":
                self._suits.append(piece)
            shape += sign
        shape = re.sub(r" *([^rs ]) *", r"\1", " ".join(shape.split()))
        self._shape = re.sub(r"[,;]+", lambda marks: max(marks[0]), shape)
        self._reached = 0
        if len(self._shape) > _LONGEST_SHAPE:
            raise NotationError("that is far more than a hand")

    def cards(self) -> list[int]:
        readings = self._in_one_style() or self._in_any_style()
        if len(readings) > 1:
            one, other = (" ".join(self._names(reading)) for reading in sorted(readings)[:2])
            raise NotationError(f"{_NOT_CLEAR}: it could be {one}, or {other}")
        cards = [read_card(name) for name in self._names(readings.pop())]
        for place in reversed(self._jokers):
            cards.insert(place, JOKER)
        return cards

    def _in_one_style(self) -> set[_Reading]:
        first, last, second = (self._readings(style) for style in _STYLES)
        # Whoever writes the suit on the top card goes on downwards.
        if last and all(map(self._runs_down, last)):
            second = set(filter(self._runs_down, second))
        return first | last | second

    def _in_any_style(self) -> set[_Reading]:
        """With styles mixed, or gaps uneven. A bare suit may be a void, and so leaves doubt."""
        readings = self._readings(_SUIT_FIRST, is_even=False)
        readings |= self._readings(_SUIT_LAST, is_even=False) | self._readings(*_STYLES)
        if not readings:
            raise self._fault()
        for with_a_void in self._readings(*_STYLES, _BARE_SUIT) - readings:
            if bare := set(min(readings)) - set(with_a_void):
                raise self._bare(min(bare))
        return readings

    def _readings(self, *styles: re.Pattern[str], is_even: bool = True) -> set[_Reading]:
        """The ways to cut the shape into voids, and holdings in these styles. Two are enough."""
        shape = self._shape

        @functools.cache
        def onward(start: int) -> set[_Reading]:
            self._reached = max(self._reached, start)
            if start == len(shape):
                return {()}
            found = set(onward(start + 1)) if shape[start] in _GAP_WIDTHS else set()
            if void := _VOID.match(shape, start):
                found |= onward(void.end())
            for style in styles:
                longest = style.match(shape, start)
                for end in range(start + 1, longest.end() + 1) if longest else ():
                    if style.fullmatch(shape, start, end) and _fits(shape, start, end, is_even):
                        holding = (shape.count("s", 0, start),) * shape.count("r", start, end)
                        found |= {holding + rest for rest in onward(end)}
            return set(sorted(found)[:2])

        return onward(0)

    def _runs_down(self, reading: _Reading) -> bool:
        """Whether each suit goes from high to low. A jack may come first, as the bower."""
        pairs = zip(reading, self._ranks, strict=True)
        for _, holding in itertools.groupby(pairs, key=lambda pair: pair[0]):
            ranks = [rank for _, rank in holding]
            ranks = ranks[1:] if ranks[0] == JACK else ranks
            if ranks != sorted(ranks, reverse=True):
                return False
        return True

    def _names(self, reading: _Reading) -> list[str]:
        suits = (STRAIN_NAMES[SUIT_SPELLINGS[self._suits[suit]]] for suit in reading)
        return [s + "23456789TJQKA"[rank - 2] for s, rank in zip(suits, self._ranks, strict=True)]

    def _bare(self, suit: int) -> NotationError:
        name = shown(self._suits[suit].upper())
        return NotationError(f"{name} has no ranks: for a void, write - after it")

    def _fault(self) -> NotationError:
        """Why no reading gets any further than it does."""
        read, left = self._shape[: self._reached], self._shape[self._reached :]
        if left[0] == "s":
            return self._bare(read.count("s"))
        if "r" in left and "s" not in left:
            return NotationError("the last rank has no suit")
        return NotationError(f"{_NOT_CLEAR}: put every suit before its ranks")


def _fits(shape: str, start: int, end: int, is_even: bool) -> bool:
    """Whether a holding can lie here. It never cuts a word with one suit, such as K♥.

    If `is_even`, no gap within it is wider than the gaps around it.
    """
    own = shape[start:end]
    for inside, outside in ((own, shape[:start][::-1]), (own[::-1], shape[end:])):
        halves = [re.split("[^rs]", side)[0] for side in (inside, outside)]
        if all(halves) and "".join(halves).count("s") < 2:
            return False
        beyond = outside.lstrip("".join(_GAP_WIDTHS))
        if is_even and beyond and _width(outside.removesuffix(beyond)) < _width(own):
            return False
    return True


def _width(shape: str) -> int:
    return max((_GAP_WIDTHS.get(sign, 0) for sign in shape), default=0)


_MOST_WORDS = 4  # in one move, as in "lay down misere" or "seven no trumps"
_UNSEEN = ("?", "x", "xx")
_BETWEEN_MOVES = r"\s,;|/+&•·()\[\]{}'\"\u2018-\u201d`>→.!?-"
_MOVE_WORD = re.compile(rf"([{_BETWEEN_MOVES.replace('?', '')}]*)(\?|[^{_BETWEEN_MOVES}]+)")
_ENDS_A_MOVE = re.compile(r"[,;|/+&•·>→\r\n]")
_MISSING_MOVE = re.compile(r"(?:^|[-,;]) *-(?!>)|[-,;] *[,;]|^\s*,|\s-\s*$|\n *-(?!>)")


class TypedMoves:
    """Moves to be read one at a time, since `7H` is a bid or a card according to the phase."""

    def __init__(self, what: str, moves: object) -> None:
        self._what = what
        self._gaps_in_auction: frozenset[str] = frozenset()
        self._left: list[tuple[str, Any]]  # each word or item, with the gap before it
        if not isinstance(moves, str):
            given = items(what, () if moves is None else moves)
            self._left = [(",", move.action if isinstance(move, Move) else move) for move in given]
            return
        text = re.sub(r"(?i)\bno[ -]?bid\b", "pass", typed_text(what, moves))
        if gap := _MISSING_MOVE.search(text):
            raise NotationError(
                f"{what} has a gap at {shown(gap[0].strip())}: write pass for a pass"
            )
        text = re.sub(r"(?i)\b(?:and|then)\b", ",", re.sub(r"(?i)(?<![a-z])n/t\b", "nt", text))
        self._left = _MOVE_WORD.findall("," + re.sub(r"(?i)\bthe\b", "", text))

    def __bool__(self) -> bool:
        return bool(self._left)

    def skip_unseen(self) -> bool:
        """Pass over a discard that is marked as unknown, if one comes next."""
        first = self._left[0][1] if self._left else ""
        unseen = first is None or (isinstance(first, str) and first.casefold() in _UNSEEN)
        self._left = self._left[unseen:]
        return unseen

    def take(self, bidding: bool, may_name_a_suit: bool = False) -> int:
        """The next action: the longest run of words that makes one, and stops at any comma."""
        gap, first = self._left[0]
        if bidding:
            self._refuse_dash_for_a_pass(gap)
        words = [first]
        for gap, word in self._left[1:_MOST_WORDS]:
            if _ENDS_A_MOVE.search(gap):
                break
            words.append(word)
        while len(words) > 1:
            action = action_spelt(" ".join(words), bidding)
            if action is not None and (may_name_a_suit or action < FIRST_JOKER_LEAD):
                self._left = self._left[len(words) :]
                return action
            words.pop()
        self._left = self._left[1:]
        return read_action(first, bidding)

    def _refuse_dash_for_a_pass(self, gap: str) -> None:
        """Among calls with only spaces between them, a dash that stands alone may be a pass."""
        self._gaps_in_auction |= {re.sub(" +", " ", gap)}
        if self._gaps_in_auction >= {" ", " - "}:
            raise NotationError(
                f"a dash in {self._what} may be a pass: write pass, or leave it out"
            )


def moves_on_a_line(what: str, text: str, position: Position, phase: str) -> list[int]:
    """Calls, discards or cards played, from this position on. Discards are read as a hand is."""
    if phase == "discard":
        return [FIRST_CARD + card for card in read_card_list(what, text)]
    whole_moves = [action_spelt(word, phase == "bid") for word in text.split()]
    if None not in whole_moves:
        return [action for action in whole_moves if action is not None]
    state = position.state
    leads_without_trumps = state["trump"] == NO_TRUMP and not state["trick_size"]
    moves, actions = TypedMoves(what, text), list[int]()
    while moves:
        actions.append(moves.take(phase == "bid", leads_without_trumps and not actions))
    return actions


_SCORE = r"(?:[-+] ?)?\d{1,9}"
_BETWEEN_SCORES = re.compile(r"((?<=\d)(?:-| - | ?(?:[,;:/]|to) ?| ))")


def read_scores(text: str) -> tuple[int, ...]:
    """From `450,300`, `450-300` or `450 to -120`."""
    bare = " ".join(typed_text("scores", text).lower().split())
    parts = _BETWEEN_SCORES.split(re.sub(r"^[(\[] ?(.*?) ?[)\]]$", r"\1", bare).rstrip(",."))
    scores, gaps = parts[::2], set(parts[1::2])
    if not all(re.fullmatch(_SCORE, score) for score in scores):
        raise ValueError(f"scores are whole numbers, as in 450,300, not {shown(text)}")
    if (gaps & {"-", " - "} and len(gaps) > 1) or re.search(r"\d- ", bare):
        raise ValueError(f"a dash in the scores {shown(text)} may be a minus: put commas between")
    return tuple(int(score.replace(" ", "")) for score in scores)
