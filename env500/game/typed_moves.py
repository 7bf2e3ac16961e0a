"""Runs of moves, as people type them."""

import re
from collections.abc import Iterable

from env500.engine.actions import FIRST_JOKER_LEAD
from env500.game.checks import NotationError, shown
from env500.game.notation import read_action
from env500.game.position import Move
from env500.game.typed import items, plain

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
