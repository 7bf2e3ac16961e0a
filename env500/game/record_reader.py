"""The format of records, and games from their lines, with every move checked."""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator

from env500.engine.deal import place_deals
from env500.engine.seats import SEATS
from env500.game import trickster
from env500.game.deal import Deal, deal_of, pack_deals, read_pile
from env500.game.game import NO_LIMIT, Game
from env500.game.notation import IllegalActionError, card_names, plain
from env500.game.rules import as_rules, side_name, starting_scores
from env500.game.typed import moves_on_a_line, read_scores
from env500.support.checks import integer, shown, suggestion
from env500.support.files import check_version

VERSION = 3  # version 1 had fewer options in its rules, and version 2 lacks the newer ones
HEADING = "env500 record 2"  # the full game is still written so, for earlier releases to read
NEWER_HEADING = f"env500 record {VERSION}"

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
_DEAL = ("dealer", "seat", "kitty")
_MOVES = {"calls": "bid", "discards": "discard", "trick": "play"}
_LABELS = (*_SETTINGS, "hand", *_DEAL, *_MOVES, "end")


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
    """The games of any number of records and shared hands. `source` starts each error's message."""
    reader, is_first = _Reader(lines), True
    try:
        while line := reader.next_line():
            shared = None
            if heading := _HEADING.fullmatch(line):
                check_version("the record", int(heading[1]), VERSION)
            elif not (shared := reader.shared_hand(is_first)):
                continue  # it only introduced one
            if only_one and not is_first:
                raise ValueError("a second record starts here: use records.read for many")
            yield reader.game_of(shared) if shared else reader.record()
            is_first = False
        if only_one and is_first:
            raise ValueError(f"there is no record: one starts '{HEADING}'")
    except ValueError as error:
        raise RecordError(f"{source}line {reader.line_number}: {error}") from None


def is_shared_hand(lines: Iterable[str]) -> bool:
    """Whether the sound text of one game is in Trickster's layout."""
    return not any(_HEADING.fullmatch(_bare(line)) for line in lines)


def label_of(line: str) -> tuple[str, int | None, str]:
    """The label, number and value of a line of a sound record. A heading or comment has none."""
    bare = _bare(line)
    return _split(bare) if bare and not _HEADING.fullmatch(bare) else ("", None, "")


def _bare(line: str) -> str:
    """Without its comment, or the look-alike characters that word processors put in."""
    return " ".join(plain(line.partition("#")[0]).split())


class _Reader:
    """It holds one line at a time, and its faults are `ValueError`s about that line."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.line_number, self._line = 1, ""
        self._lines = enumerate(lines, 1)
        self._put_back: list[tuple[int, str]] = []
        self._lines_used = self._characters = 0

    def next_line(self) -> str:
        """The next that is more than a comment, or else nothing."""
        for number, line in itertools.chain(self._put_back, self._lines):
            self.line_number, self._line, self._put_back = number, line, []
            self._lines_used += 1
            self._characters += len(line)
            if len(line.rstrip("\r\n")) > LONGEST_LINE:
                raise ValueError(f"the line is over the limit of {LONGEST_LINE:,} characters")
            if self._lines_used > MOST_LINES or self._characters > MOST_CHARACTERS:
                limit = f"{MOST_LINES:,} lines or {MOST_CHARACTERS >> 20} MiB"
                raise ValueError(f"the record is over the limit of {limit}")
            if "\0" in line:
                raise ValueError("this is not text: save it as plain text, in UTF-8")
            if bare := _bare(line):
                return bare
        return ""

    def shared_hand(self, is_first: bool) -> trickster.SharedHand | None:
        """From this line up to the next heading. None if it only introduces a shared hand."""
        first, opening = self.line_number, _bare(self._line)
        lines, size = {first: self._line}, len(self._line)
        while size <= trickster.MOST_CHARACTERS and (line := self.next_line()):
            if _HEADING.fullmatch(line) or trickster.HEADING.match(line):
                self._put_back = [(self.line_number, self._line)]
                break
            lines[self.line_number] = self._line
            size += len(self._line)
        self.line_number, self._lines_used, self._characters = first, 0, 0
        hand = trickster.SharedHand(lines)
        if hand.tags or trickster.HEADING.match(opening):
            if size > trickster.MOST_CHARACTERS:
                limit = f"{trickster.MOST_CHARACTERS:,} characters"
                raise ValueError(f"the hand and the text after it are over the limit of {limit}")
            return hand
        if self._put_back and trickster.HEADING.match(line):
            return None
        after = "" if is_first else "after End, only a new record can follow: "
        raise ValueError(
            f"{after}a record starts '{HEADING}', not {shown(trickster.without_accounts(opening))}"
            ". A hand from Trickster starts '% PTN'"
        )

    def game_of(self, hand: trickster.SharedHand) -> Game:
        try:
            game = hand.game()
        finally:
            self.line_number = hand.line_number
        game.names = tuple(map(checked_name, game.names or ()))
        return game

    def record(self) -> Game:
        """From after its heading to its `End`."""
        self._advance()
        game, key = self._settings()
        if self._label == "end":
            raise ValueError("the record has no hand")
        if self._label != "hand":
            raise ValueError(f"{self._label.capitalize()} belongs to a hand: put 'Hand 1' first")
        first = self._hand_number(1)
        game.states["hand_number"] = first - 1
        for hand in range(first, first + MOST_HANDS):
            if hand > game.max_hands:
                raise ValueError(f"there is no hand {hand}: Max hands is {game.max_hands}")
            self._advance()
            self._deal(game, hand)
            if hand == first:
                game.states["key"] = _key_from(game.deal) if key is None else key
            while self._label in _MOVES:
                self._play(game, hand, hand - first)
                self._advance()
            if self._label == "end":
                self._lines_used = self._characters = 0
                return game
            self._require_next_hand(game, hand, hand - first)
        raise ValueError(f"the record is over the limit of {MOST_HANDS:,} hands")

    def _advance(self) -> None:
        if not (line := self.next_line()):
            raise ValueError("the record is cut off: it has no End line")
        if _HEADING.fullmatch(line):
            raise ValueError("a new record starts, but the last is cut off: it has no End")
        self._label, self._number, self._value = _split(line)

    def _each_once(self, labels: Collection[str], players: int = SEATS) -> Iterator[str]:
        """Go through a run of lines with these labels. Each is named as in `Seat 0`."""
        given = set()
        while self._label in labels:
            name = self._label.capitalize()
            if self._label in ("player", "seat"):
                name += f" {_seat(self._number, players)}"
            if name in given:
                raise ValueError(f"{name} is given twice")
            given.add(name)
            yield name
            self._advance()

    def _settings(self) -> tuple[Game, int | None]:
        """The game before its first deal, and any key to its later deals."""
        rules = scores = max_hands = key = None
        names = {}
        for name in self._each_once(_SETTINGS):
            if name == "Rules":
                rules = as_rules(self._value or "australian")
            elif name == "Score":
                scores = read_scores(self._value)
            elif name == "Max hands":
                max_hands = _whole(name, self._value, 1, NO_LIMIT)
            elif name == "Shuffle":
                key = _key(self._value)
            else:
                names[_seat(self._number)] = _name(self._line)
            if rules:
                starting_scores(scores, rules)
        game = Game(rules or "australian", 0, None, scores, max_hands)
        if names:
            _seat(max(names), game.players)
            game.names = tuple(names.get(seat, f"Seat {seat}") for seat in range(game.players))
        return game, key

    def _hand_number(self, by_default: int) -> int:
        text = self._value or str(by_default if self._number is None else self._number)
        return _whole("a hand's number", text, 1, NO_LIMIT)

    def _deal(self, game: Game, hand: int) -> None:
        dealer = game.dealer if game.finished else None
        rules, piles = game.rules, dict[str, int]()
        for name in self._each_once(_DEAL, game.players):
            if name == "Dealer":
                given = _whole(name, self._value.lower().removeprefix("seat"), 0, game.players - 1)
                if dealer not in (None, given):
                    raise ValueError(f"the deal moves one seat on, to {dealer} and not {given}")
                dealer = given
                continue
            size = rules.kitty_size if name == "Kitty" else rules.hand_size
            cards = read_pile(name, self._value, size, rules)
            for other, pile in piles.items():
                if both := cards & pile:
                    raise ValueError(f"{card_names(both)[0]} is doubled: {other} has it too")
            piles[name] = cards
        self._refuse_a_setting()
        places = [*(f"Seat {seat}" for seat in range(game.players)), "Kitty"]
        missing = [place for place in places if place not in piles]
        if missing or dealer is None:
            raise ValueError(f"hand {hand} has no {[*missing, 'Dealer'][0]} line")
        deal = deal_of([piles[place] for place in places], dealer)
        place_deals(game.states, *pack_deals([deal], rules))

    def _play(self, game: Game, hand: int, earlier_hands: int) -> None:
        name, phase = self._label.capitalize(), _MOVES[self._label]
        actions = moves_on_a_line(name, self._value, game, phase)
        trick = sum(game.tricks_won) + 1
        if phase == game.phase == "play" and actions:
            if game.state["trick_size"]:
                raise ValueError(f"trick {trick} is not finished: {_awaited(game)}")
            if self._number not in (None, trick):
                raise ValueError(f"trick {trick} comes next, not trick {self._number}")
        for action in actions:
            if len(game.finished) > earlier_hands:
                raise ValueError(f"there are moves after the end of hand {hand}")
            if game.phase != phase:
                raise ValueError(f"the {name} line does not fit: {_awaited(game)}")
            if sum(game.tricks_won) == trick:
                raise ValueError(f"trick {trick} has too many cards: write one trick a line")
            try:
                game.play(action)
            except IllegalActionError as error:
                raise ValueError(f"seat {game.seat}: {error}") from None

    def _require_next_hand(self, game: Game, hand: int, earlier_hands: int) -> None:
        self._refuse_a_setting()
        if self._label != "hand":
            raise ValueError(f"{self._label.capitalize()} belongs after a Hand line, before moves")
        if len(game.finished) == earlier_hands:
            raise ValueError(f"hand {hand} is not finished: {_awaited(game)}")
        if game.winner is not None:
            raise ValueError(f"the match is over: {side_name(game.rules, game.winner)} has won")
        if (number := self._hand_number(hand + 1)) != hand + 1:
            raise ValueError(f"hand {hand + 1} comes next, not hand {number}")

    def _refuse_a_setting(self) -> None:
        if self._label in _SETTINGS:
            raise ValueError(f"{self._label.capitalize()} belongs before the first Hand line")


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


def _name(line: str) -> str:
    text = re.split("[:\uff1a]", line, maxsplit=1)[-1].strip()
    with contextlib.suppress(json.JSONDecodeError):
        if text.startswith('"'):
            name, end = json.JSONDecoder().raw_decode(text)
            if not text[end:].partition("#")[0].strip():
                return checked_name(name)
    return checked_name(text.partition("#")[0].strip().replace("\t", " "))


def _awaited(game: Game) -> str:
    verb = {"bid": "call", "discard": "discard", "play": "play a card"}[game.phase]
    return f"seat {game.seat} is to {verb}"


def _key(text: str) -> int:
    if not re.fullmatch(r"[0-9a-fA-F]{16}", text):
        raise ValueError(f"Shuffle is 16 hexadecimal digits, or is left out, not {shown(text)}")
    return int.from_bytes(bytes.fromhex(text), signed=True)


def _key_from(deal: Deal) -> int:
    """Later deals for a record that names none: the same each time that it is loaded."""
    sets = [cards for cards in deal.card_sets() if cards]
    return int.from_bytes(hashlib.sha256(repr(sets).encode()).digest()[:8], signed=True)
