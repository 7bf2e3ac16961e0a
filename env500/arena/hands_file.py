"""One row for each hand: as a DataFrame, or written to CSV or Parquet as the hands come."""

import contextlib
import csv
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from env500.arena.deal_file import FORMAT_VERSION, FULL_VERSION, SEAT_COLUMNS
from env500.arena.schedule import Played
from env500.engine.actions import CALLS, PASS
from env500.engine.cards import CARDS, HAND_SIZE, PACK
from env500.engine.jit import batch_kernel, kernel
from env500.engine.native import Array, first_bit, local_array
from env500.engine.packs import kitty_size
from env500.engine.seats import SEATS
from env500.engine.state import MAX_MOVES
from env500.engine.views import call_count
from env500.game.notation import ACTIONS, CARD_NAMES, card_names
from env500.game.rules import has_newer_options, rules_of, rules_text
from env500.game.view import join
from env500.support.checks import require_extra
from env500.support.files import atomic, explained
from env500.support.stopping import uninterrupted

if TYPE_CHECKING:
    import pandas

Columns = dict[str, list[Any]]

TEXT_COLUMNS = (*SEAT_COLUMNS, "kitty", "auction", "discards", "play")
COLUMNS = (
    *("a", "b", "deal", "a_team", "hand", "contract", "bidder", "bid_by", "tricks", "made"),
    *("a_points", "b_points", "margin", "a_score", "b_score", "dealer"),
    *TEXT_COLUMNS,
    *("format_version", "rules"),
)
_MAYBE_MISSING = {"bidder": "Int64", "tricks": "Int64", "made": "boolean"}
_BATCH = 16_384  # rows; a fraction of a second's work
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

_SPELLINGS = np.array(ACTIONS, "S").view(np.uint8).reshape(len(ACTIONS), -1)
_LENGTHS = np.array([len(name) for name in ACTIONS])
_LONGEST_TEXT = (CARDS + MAX_MOVES) * (_SPELLINGS.shape[1] + 1)
_SORTED_ACTIONS = np.array([ACTIONS.index(name) for name in card_names(PACK)])
_PLACE_IN_SORTING = np.array([card_names(PACK).index(name) for name in CARD_NAMES])
_SPACE, _END = b" \n"


class PairHands(NamedTuple):
    """Some hands between two agents."""

    a: str
    b: str
    played: Played


def columns(parts: Sequence[PairHands]) -> Columns:
    """Built a column at a time: row by row, it would cost far more than the play."""
    hands = join(part.played.hands for part in parts)
    deal = np.concatenate([part.played.deal for part in parts])
    side = np.concatenate([part.played.side for part in parts])
    played = Played(hands, deal, side)
    sizes = [len(part.played.side) for part in parts]
    a = np.repeat(np.array([part.a for part in parts], object), sizes)
    b = np.repeat(np.array([part.b for part in parts], object), sizes)
    row, bidders = np.arange(len(hands)), hands["bidder"] % played.sides
    a_points, b_points = played.by_agent("points")
    a_score, b_score = played.by_agent("scores")
    thrown_in = hands["contract"] == PASS

    def if_bid(values: Array) -> Array:
        cells = values.astype(object)
        cells[thrown_in] = None
        return cells

    figures = {
        "a": a,
        "b": b,
        "deal": deal,
        "a_team": side,
        "hand": hands["hand_number"],
        "contract": if_bid(np.array(ACTIONS[:CALLS], object)[hands["contract"]]),
        "bidder": if_bid(hands["bidder"]),
        "bid_by": if_bid(np.where(bidders == side, a, b)),
        "tricks": if_bid(hands["tricks"][row, bidders]),
        "made": if_bid(hands["points"][row, bidders] > 0),
        "a_points": a_points,
        "b_points": b_points,
        "margin": a_points - b_points,
        "a_score": a_score,
        "b_score": b_score,
        "dealer": hands["dealer"],
    }
    rules = rules_of(hands["rules"][0])
    text = np.empty(len(hands) * _LONGEST_TEXT, np.uint8)
    cells = text[: _spell_all(hands, text)].tobytes().decode().splitlines()
    return {
        **{name: values.tolist() for name, values in figures.items()},
        **{name: cells[place :: len(TEXT_COLUMNS)] for place, name in enumerate(TEXT_COLUMNS)},
        "format_version": [FORMAT_VERSION if has_newer_options(rules) else FULL_VERSION]
        * len(hands),
        "rules": [rules_text(rules)] * len(hands),
    }


def frame(rows: Columns) -> "pandas.DataFrame":
    require_extra("a DataFrame", "analysis", "pandas")
    import pandas

    return pandas.DataFrame(rows).astype(_MAYBE_MISSING)


@kernel
def _spell(actions: Array, start: int, stop: int, text: Array, at: int) -> int:
    """Write some actions as one line at `text[at]`. Returns where the next line begins."""
    for index in range(start, stop):
        if index > start:
            text[at] = _SPACE
            at += 1
        for letter in range(_LENGTHS[actions[index]]):
            text[at] = _SPELLINGS[actions[index], letter]
            at += 1
    text[at] = _END
    return at + 1


@kernel
def _spell_cards(cards: int, text: Array, at: int) -> int:
    """The same for a set of cards, sorted as `Deal` sorts them."""
    places = 0
    while cards:
        places |= 1 << _PLACE_IN_SORTING[first_bit(cards)]
        cards &= cards - 1
    actions, found = local_array(HAND_SIZE, np.int8), 0
    while places:
        actions[found] = _SORTED_ACTIONS[first_bit(places)]
        found += 1
        places &= places - 1
    return _spell(actions, 0, found, text, at)


@batch_kernel
def _spell_all(hands: Array, text: Array) -> int:
    """A line for each of `TEXT_COLUMNS` of each hand. Returns the length of it all."""
    at = 0
    for row in range(len(hands)):
        hand = hands[row]
        for seat in range(SEATS):
            cards = hand.hands[seat] | hand.played[seat]
            if seat == hand.bidder:
                cards = (cards | hand.discards) & ~hand.kitty
            at = _spell_cards(cards, text, at)
        at = _spell_cards(hand.kitty, text, at)
        calls = call_count(hand)
        first_play = min(calls + kitty_size(hand.rules), hand.move_count)
        at = _spell(hand.moves, 0, calls, text, at)
        at = _spell(hand.moves, calls, first_play, text, at)
        at = _spell(hand.moves, first_play, hand.move_count, text, at)
    return at


def check_destination(path: Path) -> None:
    """Refuse a file that could not be written, which is best found out before a long run."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ValueError(f"{path} must end in .csv or .parquet")
    if _is_parquet(path):
        require_extra("Parquet", "analysis", "pandas", "pyarrow")


def is_hands_file(path: Path) -> bool:
    """Whether it has just our columns. With one more or fewer, it holds somebody's work."""
    with path.open("rb") as file:
        if _is_parquet(path):
            import pyarrow.parquet

            names = pyarrow.parquet.read_schema(file).names
        else:
            names = file.readline(2**10).decode("utf-8-sig").rstrip().split(",")
    return tuple(names) in (COLUMNS, COLUMNS[:-1])  # earlier releases did not name the rules


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


class HandsFile:
    """Rows on their way to `path`, which gets them when the block ends, if there are any."""

    def __init__(self, path: Path) -> None:
        check_destination(path)
        self.count = 0
        self._path, self._open = path, contextlib.ExitStack()
        self._write: Callable[[Columns], object] | None = None
        self._waiting: list[PairHands] = []
        self._written = 0
        self._error: OSError | None = None

    def __enter__(self) -> Self:
        return self

    def add(self, hands: PairHands) -> None:
        """Trouble with the disk is raised only when the block ends, so a run keeps its result."""
        if self._error is None:
            self._waiting.append(hands)
            self.count += len(hands.played.side)
            if self.count - self._written >= _BATCH:
                self._write_waiting()

    def __exit__(self, *raised: Any) -> None:
        with uninterrupted():
            if self._waiting and not any(raised):
                self._write_waiting()
            self._open.__exit__(*raised)
        if self._error is not None and not any(raised):
            raise self._error

    def _write_waiting(self) -> None:
        parts, self._waiting, self._written = self._waiting, [], self.count
        try:
            with self._open:  # a failure discards the file at once, which frees the disk
                self._write = self._write or self._open.enter_context(_writer(self._path))
                self._write(columns(parts))
                self._open = self._open.pop_all()
        except OSError as error:
            self._error = error


@contextlib.contextmanager
def _writer(path: Path) -> Iterator[Callable[[Columns], object]]:
    with atomic(path) as partial, explained("write", path), partial.open("wb") as file:
        if not _is_parquet(path):
            file.write(f"{','.join(COLUMNS)}\r\n".encode("utf-8-sig"))  # Excel needs the BOM
            yield lambda rows: file.write(_csv_lines(rows).encode("utf-8", "replace"))
            return
        import pyarrow.parquet

        # A row without gaps settles the types, which a batch of throw-ins would not.
        words = dict.fromkeys(("a", "b", "contract", "bid_by", "rules", *TEXT_COLUMNS), "")
        sample = frame({name: [words.get(name, 0)] for name in COLUMNS})
        schema = pyarrow.Schema.from_pandas(sample, preserve_index=False)
        repeating = [name for name in COLUMNS if name not in TEXT_COLUMNS]
        options = {"use_dictionary": repeating, "write_statistics": repeating}
        with pyarrow.parquet.ParquetWriter(file, schema, **options) as writer:
            yield lambda rows: writer.write_table(pyarrow.table(rows, schema))


def _csv_lines(rows: Columns) -> str:
    """`csv` quotes each distinct value once. Given whole rows, it takes five times as long."""
    cells = (
        values if name in TEXT_COLUMNS else map({v: _cell(v) for v in set(values)}.get, values)
        for name, values in rows.items()
    )
    return "\r\n".join([*map(",".join, zip(*cells, strict=True)), ""])


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    if value.lstrip(" ").startswith(_FORMULA_STARTS):  # a spreadsheet would run it
        value = f"'{value}"
    line = io.StringIO()
    csv.writer(line).writerow([value, ""])
    return line.getvalue().removesuffix(",\r\n")
