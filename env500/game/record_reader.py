"""The format of records, and games from their lines, with every move checked."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator

from env500.engine.cards import HAND_SIZE, KITTY_SIZE
from env500.engine.deal import place_deals
from env500.engine.seats import SEATS
from env500.game.deal import deal_of, pack_deals, read_pile
from env500.game.game import NO_LIMIT, Game
from env500.game.notation import IllegalActionError, card_names, plain
from env500.game.rules import Rules, as_rules, side_name, starting_scores
from env500.game.typed import moves_on_a_line, read_scores
from env500.support.checks import integer, shown, suggestion
from env500.support.files import check_version

VERSION = 2  # version 1 had fewer options in its rules
HEADING = "env500 record"

# Limits on one record. A file may hold any number of records.
MOST_HANDS = 10_000
MOST_LINES = 500_000
MOST_CHARACTERS = 16 * 2**20
LONGEST_LINE = 2_000
LONGEST_NAME = 200

# These could end a line, drive a terminal or reverse the text around them.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_HEADING = re.compile(r"env500\s+record[\s:,]*(?:v|version)?\s*([0-9]{1,9})\.?", re.IGNORECASE)
_LABEL = re.compile(r"([a-z]+(?:[ _-]+[a-z]+)?) *([0-9]{1,10})?")
_SYNONYMS = {"scores": "score", "bids": "calls", "auction": "calls", "discard": "discards"}
_SETTINGS = ("player", "rules", "score", "max hands", "shuffle")
_MOVES = {"calls": "bid", "discards": "discard", "trick": "play"}
_LABELS = (*_SETTINGS, "hand", "dealer", "seat", "kitty", *_MOVES, "end")


class RecordError(ValueError):
    """Text that is no record of a legal game. The message gives the line and the cause."""


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a player's name is text, not {shown(name)}")
    if len(name) > LONGEST_NAME:
        raise ValueError(f"a name has at most {LONGEST_NAME} characters, not {len(name):,}")
    if _CONTROLS.search(name):
        raise ValueError(f"the name {shown(name)} has a control character")
    return name


def read_games(lines: Iterable[str], source: str = "", only_one: bool = False) -> Iterator[Game]:
    """The games of any number of records. `source` starts each error's message."""
    draft: _Draft | None = None
    number = records = lines_used = characters = 0
    for number, line in enumerate(lines, 1):
        lines_used, characters = lines_used + 1, characters + len(line)
        game = None
        try:
            _check_size(line, lines_used, characters)
            line = line.strip()
            if not (bare := _bare(line)):
                continue
            if draft is None:
                _check_heading(bare, records)
                if only_one and records:
                    raise ValueError("a second record starts here: use records.read for many")
                draft = _Draft()
            elif _HEADING.fullmatch(bare):
                raise ValueError("a new record starts, but the last is cut off: it has no End")
            else:
                game = draft.take(line, bare)
        except ValueError as error:
            raise RecordError(f"{source}line {number}: {error}") from None
        if game is not None:
            draft = None
            records += 1
            lines_used = characters = 0
            yield game
    if draft is not None:
        raise RecordError(f"{source}line {number}: the record is cut off: it has no End line")
    if only_one and not records:
        raise RecordError(f"{source}line 1: there is no record: one starts '{HEADING} {VERSION}'")


def label_of(line: str) -> tuple[str, int | None, str]:
    """The label, number and value of a line of a sound record. A heading or comment has none."""
    bare = _bare(line)
    return _split(bare) if bare and not _HEADING.fullmatch(bare) else ("", None, "")


def _bare(line: str) -> str:
    """Without its comment, or the look-alike characters that word processors put in."""
    return " ".join(plain(line.partition("#")[0]).split())


def _check_size(line: str, lines: int, characters: int) -> None:
    if len(line.rstrip("\r\n")) > LONGEST_LINE:
        raise ValueError(f"the line is over the limit of {LONGEST_LINE:,} characters")
    if lines > MOST_LINES or characters > MOST_CHARACTERS:
        raise ValueError(
            f"the record is over the limit of {MOST_LINES:,} lines or {MOST_CHARACTERS >> 20} MiB"
        )
    if "\0" in line:
        raise ValueError("this is not text: save it as plain text, in UTF-8")


def _check_heading(line: str, records: int) -> None:
    if not (heading := _HEADING.fullmatch(line)):
        after = "after End, only a new record can follow: " if records else ""
        raise ValueError(f"{after}a record starts '{HEADING} {VERSION}', not {shown(line)}")
    check_version("the record", int(heading[1]), VERSION)


class _Draft:
    """A record as far as it has been read. Its faults are `ValueError`s about the latest line."""

    def __init__(self) -> None:
        self.given: set[str] = set()  # the labels that may not come again
        self.names: dict[int, str] = {}
        self.rules = Rules()
        self.scores: tuple[int, ...] | None = None
        self.max_hands: int | None = None
        self.key: int | None = None
        self.game: Game | None = None
        self.hands = self.hand_number = 0
        self.dealer: int | None = None
        self.piles: dict[str, int] = {}
        self.dealt = False

    def take(self, line: str, bare: str) -> Game | None:
        """Read a line, given whole and without its comment. `End` gives the game."""
        label, number, value = _split(bare)
        if label == "end":
            return self._end()
        if label == "hand":
            self._next_hand(_whole("a hand's number", value, 1, NO_LIMIT) if value else number)
        elif label in _SETTINGS and self.hands:
            raise ValueError(f"{label.capitalize()} belongs before the first Hand line")
        elif label == "player":
            self._once(f"Player {_seat(number)}")
            self.names[_seat(number)] = _name(re.split("[:\uff1a]", line, maxsplit=1)[-1])
        elif label in _SETTINGS:
            self._once(label.capitalize())
            self._set(label, value)
        elif not self.hands:
            raise ValueError(f"{label.capitalize()} belongs to a hand: put 'Hand 1' before it")
        elif label in _MOVES:
            self._move(label, number, value)
        elif label == "dealer":
            self._once("Dealer")
            dealer = value.lower().removeprefix("seat")
            self._set_dealer(_whole("the dealer", dealer, 0, self.rules.players - 1))
        else:
            place = "Kitty" if label == "kitty" else f"Seat {_seat(number, self.rules.players)}"
            self._place(place, value)
        return None

    def _once(self, label: str) -> None:
        if label in self.given:
            raise ValueError(f"{label} is given twice")
        self.given.add(label)

    def _set(self, label: str, value: str) -> None:
        if label == "rules":
            self.rules = as_rules(value or "australian")
        elif label == "score":
            self.scores = read_scores(value)
        elif label == "max hands":
            self.max_hands = _whole("Max hands", value, 1, NO_LIMIT)
        elif re.fullmatch(r"[0-9a-fA-F]{16}", value):
            self.key = int.from_bytes(bytes.fromhex(value), signed=True)
        else:
            raise ValueError(
                f"Shuffle is 16 hexadecimal digits, not {shown(value)}; the line can be left out"
            )
        if {"Rules", "Score"} <= self.given:
            starting_scores(self.scores, self.rules)

    def _next_hand(self, number: int | None) -> None:
        if self.hands:
            game = self._deal()
            if len(game.finished) < self.hands:
                raise ValueError(f"hand {self.hand_number} is not finished: {_awaited(game)}")
            if game.winner is not None:
                raise ValueError(f"the match is over: {side_name(self.rules, game.winner)} has won")
            if number not in (None, self.hand_number + 1):
                raise ValueError(f"hand {self.hand_number + 1} comes next, not hand {number}")
        else:
            starting_scores(self.scores, self.rules)
            _seat(max(self.names, default=0), self.rules.players)
        number = self.hand_number + 1 if number is None else number
        self.hand_number = integer("a hand's number", number, 1, NO_LIMIT)
        if self.max_hands is not None and number > self.max_hands:
            raise ValueError(f"there is no hand {number}: Max hands is {self.max_hands}")
        if self.hands == MOST_HANDS:
            raise ValueError(f"the record is over the limit of {MOST_HANDS:,} hands")
        self.hands += 1
        self.given, self.piles, self.dealt = set(), {}, False
        self.dealer = None if self.game is None else self.game.dealer

    def _set_dealer(self, dealer: int) -> None:
        if self.dealer not in (None, dealer):
            raise ValueError(
                f"the deal moves one seat on, so the dealer is {self.dealer}, not {dealer}"
            )
        self.dealer = dealer

    def _place(self, place: str, text: str) -> None:
        self._once(place)
        size = KITTY_SIZE if place == "Kitty" else HAND_SIZE
        cards = read_pile(place, text, size, self.rules.players)
        for other, pile in self.piles.items():
            if cards & pile:
                raise ValueError(f"{card_names(cards & pile)[0]} is doubled: {other} has it too")
        self.piles[place] = cards

    def _deal(self) -> Game:
        """The game, with the latest hand's cards dealt."""
        if self.game is not None and self.dealt:
            return self.game
        places = (*(f"Seat {seat}" for seat in range(self.rules.players)), "Kitty")
        missing = [place for place in places if place not in self.piles]
        if missing or self.dealer is None:
            raise ValueError(f"hand {self.hand_number} has no {[*missing, 'Dealer'][0]} line")
        sets = [self.piles[place] for place in places]
        deal = deal_of(sets, self.dealer)
        if self.game is None:
            self.game = Game(self.rules, 0, deal, self.scores, self.max_hands)
            self.game.states["hand_number"] = self.hand_number - 1
            self.game.states["key"] = _key_from(sets) if self.key is None else self.key
        else:
            place_deals(self.game.states, *pack_deals([deal], self.rules.players))
        self.dealt = True
        return self.game

    def _move(self, label: str, number: int | None, value: str) -> None:
        game, phase = self._deal(), _MOVES[label]
        actions = moves_on_a_line(label.capitalize(), value, game, phase)
        trick = sum(game.tricks_won) + 1
        if phase == "play" and actions and len(game.finished) < self.hands:
            if game.state["trick_size"]:
                raise ValueError(f"trick {trick} is not finished: {_awaited(game)}")
            if game.phase == phase and number not in (None, trick):
                raise ValueError(f"trick {trick} comes next, not trick {number}")
        for action in actions:
            if len(game.finished) == self.hands:
                raise ValueError(f"there are moves after the end of hand {self.hand_number}")
            if game.phase != phase:
                raise ValueError(f"the {label.capitalize()} line does not fit: {_awaited(game)}")
            if sum(game.tricks_won) == trick:
                raise ValueError(f"trick {trick} has too many cards: write one trick a line")
            try:
                game.play(action)
            except IllegalActionError as error:
                raise ValueError(f"seat {game.seat}: {error}") from None

    def _end(self) -> Game:
        if not self.hands:
            raise ValueError("the record has no hand")
        game = self._deal()
        if self.names:
            seats = range(self.rules.players)
            game.names = tuple(self.names.get(seat, f"Seat {seat}") for seat in seats)
        return game


def _split(line: str) -> tuple[str, int | None, str]:
    """A line's label, the label's number and its value: `Trick 3: SA` is ("trick", 3, "SA")."""
    head, colon, value = line.partition(":")
    parts = _LABEL.fullmatch(head.lower().rstrip(" ."))
    words = re.sub("[ _-]+", " ", parts[1]) if parts else ""
    label = _SYNONYMS.get(words, words)
    if not parts or (not colon and label not in ("hand", "end")):
        raise ValueError(f"expected a label, a colon and a value, not {shown(line)}")
    if label not in _LABELS:
        raise ValueError(f"unknown label {shown(head)}{suggestion(label, _LABELS)}")
    number = None if parts[2] is None else int(parts[2])
    value = value.strip(" ,;")
    if number is not None and label not in ("player", "hand", "seat", "trick"):
        raise ValueError(f"{label.capitalize()} takes no number before its colon")
    if value and (label == "end" or (label == "hand" and number is not None)):
        raise ValueError(f"{shown(head)} stands alone on its line; cards go after 'Seat 0:'")
    return label, number, value


def _seat(number: int | None, players: int = SEATS) -> int:
    if number is None or number >= players:
        why = f"these rules are for {players} players, so " * (players < SEATS)
        raise ValueError(f"{why}the seats are numbered 0 to {players - 1}, as in 'Seat 0:'")
    return number


def _whole(name: str, text: str, low: int, high: int) -> int:
    if not re.fullmatch(r" *[0-9]{1,10}", text):
        raise ValueError(f"{name} must be a number from {low} to {high:,}, not {shown(text)}")
    return integer(name, int(text), low, high)


def _name(text: str) -> str:
    text = text.strip()
    with contextlib.suppress(json.JSONDecodeError):
        if text.startswith('"'):
            name, end = json.JSONDecoder().raw_decode(text)
            if not text[end:].partition("#")[0].strip():
                return checked_name(name)
    return checked_name(text.partition("#")[0].strip().replace("\t", " "))


def _awaited(game: Game) -> str:
    verb = {"bid": "call", "discard": "discard", "play": "play a card"}[game.phase]
    return f"seat {game.seat} is to {verb}"


def _key_from(sets: list[int]) -> int:
    """Later deals for a record that names none: the same each time that it is loaded."""
    return int.from_bytes(hashlib.sha256(repr(sets).encode()).digest()[:8], signed=True)
