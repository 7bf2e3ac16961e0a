"""A user's own deals: reading them from CSV, as a spreadsheet saves it, and packing them."""

import contextlib
import csv
import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from env500.engine.cards import CARDS, HAND_SIZE
from env500.engine.native import Array
from env500.engine.packs import PACKS
from env500.engine.seats import SEATS, TEAMS
from env500.game.deal import Deal
from env500.game.notation import CARD_NAMES
from env500.game.typed import read_card_list, read_cards
from env500.support.checks import as_path, shown
from env500.support.files import check_version
from env500.support.text import read_text

FORMAT_VERSION = 3  # a row of version 1 always has four hands
FULL_VERSION = 2  # it lacks the newer options, and rules without them are still written in it
SEAT_COLUMNS = tuple(f"seat_{seat}" for seat in range(SEATS))

_COLUMNS = (*SEAT_COLUMNS, "kitty", "dealer")
_NEEDED = tuple(name for name in _COLUMNS if name not in SEAT_COLUMNS[TEAMS:])
_VERSION, _TEAM, _RULES = "format_version", "a_team", "rules"  # in hands that the arena saved
_DELIMITERS = ",;\t|"
_AFTER_A_SEAT = re.compile(rf'(?:seat|hand|player)[ _-]?\d"? *([{_DELIMITERS}])', re.IGNORECASE)
_LARGEST_FILE = 256 * 2**20  # over a million deals
_TITLE_ROWS = 50
_ENOUGH_HEADINGS = 3  # to tell their row from a title
_OPEN_QUOTE = "a quote is opened and not closed, so it swallows the rows below: remove it"


class SavedDeals(list[Deal]):
    """The deals of saved hands. They, and any slice of them, keep the rules that the file names."""

    def __init__(self, deals: Iterable[Deal], rules: tuple[str, ...]) -> None:
        super().__init__(deals)
        self.rules = rules

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return SavedDeals(found, self.rules) if isinstance(index, slice) else found


def read_deals(path: str | os.PathLike[str]) -> list[Deal]:
    """One deal a row, under the headings seat_0 to seat_3, kitty and dealer.

    With fewer than four players, the last seats are empty or left out. Other columns, title rows
    and blank rows are passed over.

    Args:
        path: a CSV file.
    """
    file = as_path("path", path)
    rows = _rows(read_text(file, _LARGEST_FILE))
    deals, numbers, rules = [], [], set()
    try:
        headings = _find_headings(rows)
        for line, cells in rows:
            try:
                if any(map(str.strip, cells[len(headings) :])):
                    raise ValueError("it has more cells than headings: put spaces between cards")
                row = dict(zip(headings, map(str.strip, cells), strict=False))
                if any(row.values()):
                    deals.append(_deal(row))
                    numbers.append((row.get("deal"), row.get("hand")))
                    rules.add(row.get(_RULES, ""))
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{file}, {error}") from None
    if not deals:
        raise ValueError(f"{file} has headings but no deals")
    if _TEAM not in headings:
        return deals
    # Saved hands list each deal once for every side, and repeats would pass for new evidence.
    # But a small game has so few deals that a run draws each many times, under new numbers.
    distinct = {
        (deal, number if len(deal.hands[0]) < HAND_SIZE else None): deal
        for deal, number in zip(deals, numbers, strict=True)
    }
    return SavedDeals(distinct.values(), tuple(sorted(rules - {""})))


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line. A quoted cell may run over lines, but not over other deals."""
    delimiter = max(_DELIMITERS, key=_AFTER_A_SEAT.findall(text, endpos=2**16).count)
    # `strict` would refuse harmless quotes too, and miss two stray ones that close each other.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(_has_a_deal(cell) for cell in cells if "\n" in cell or "\r" in cell):
                raise ValueError(f"line {line}: {_OPEN_QUOTE}")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = _OPEN_QUOTE if reader.line_num > line else error
        raise ValueError(f"line {line}: {cause}") from None


def _has_a_deal(text: str) -> bool:
    sizes = []
    for part in re.split(f"[{_DELIMITERS}\r\n]", text):
        with contextlib.suppress(ValueError):
            sizes.append(read_cards("a hand", part).bit_count())
    packs = PACKS.items()
    return any(sizes.count(pack.hand_size) >= min(seats, SEATS - 1) for (_, seats), pack in packs)


def _heading(cell: str) -> str:
    letters = re.sub(r"[\W_]", "", cell).casefold()
    letters = re.sub(r"^(seat|hand|player)(?=\d$)", "seat_", letters)
    return {name.replace("_", ""): name for name in (_VERSION, _TEAM)}.get(letters, letters)


def _find_headings(rows: Iterator[tuple[int, list[str]]]) -> list[str]:
    wanted = f"a deal file has the headings {', '.join(_COLUMNS)}"
    for line, cells in itertools.islice(rows, _TITLE_ROWS):
        if _has_a_deal("\n".join(cells)):  # as when a sheet is sorted together with its headings
            raise ValueError(f"line {line}: this deal has no headings above it; {wanted}")
        headings = [_heading(cell) for cell in cells]
        if len(set(headings) & set(_COLUMNS)) < _ENOUGH_HEADINGS:
            continue
        if missing := [name for name in _NEEDED if name not in headings]:
            raise ValueError(f"line {line}: no column is headed {', '.join(missing)}; {wanted}")
        read = (*_COLUMNS, _VERSION, _RULES) if _TEAM in headings else (*_COLUMNS, _VERSION)
        if doubled := [name for name in read if headings.count(name) > 1]:
            raise ValueError(f"line {line}: two columns are headed {doubled[0]}")
        return headings
    raise ValueError(f"lines 1 to {_TITLE_ROWS}: there are no headings; {wanted}")


def _deal(row: dict[str, str]) -> Deal:
    # Only a small game, with its short hands, can do without a third seat.
    is_for_two = not any(map(row.get, SEAT_COLUMNS[TEAMS:])) and _is_short(row.get("seat_0", ""))
    needed = _NEEDED if is_for_two else [name for name in _COLUMNS if name != "seat_3"]
    if empty := [name for name in needed if not row.get(name)]:
        raise ValueError(f"nothing is under {', '.join(empty)}")
    check_version("it", _whole_number(_VERSION, row.get(_VERSION) or "1"), FORMAT_VERSION)
    hands = [row[name] for name in SEAT_COLUMNS if row.get(name)]
    return Deal(hands, row["kitty"], _whole_number("dealer", row["dealer"]))


def _is_short(hand: str) -> bool:
    return len(read_card_list("seat 0", hand)) < HAND_SIZE // 2


def _whole_number(name: str, cell: str) -> int:
    # A spreadsheet may save 3 as 3.0, 3,00, 3.00E+00 or '3.
    if not (match := re.fullmatch(r"'?\+?(\d{1,9})([.,]0{1,2})?([eE][+-]?0+)?", cell)):
        raise ValueError(f"{name} must be a whole number, not {shown(cell)}")
    return int(match[1])


def _codes(names: str) -> Array:
    """Card names run together, as one number each."""
    return np.frombuffer(names.replace("JOKER", "JK").encode(), np.uint16)


_BIT_OF_CODE = np.zeros(2**16, np.int64)
_BIT_OF_CODE[_codes("".join(CARD_NAMES))] = 1 << np.arange(CARDS)


def packed(given: Sequence[Deal], start: int, stop: int) -> tuple[Array, Array]:
    """Card sets, shape (n, 5), and dealers. Card by card, this would cost more than the play."""
    deals = given[start:stop]
    piles = itertools.chain.from_iterable((*deal.hands, deal.kitty) for deal in deals)
    bits = _BIT_OF_CODE.take(_codes("".join(map("".join, piles)))).reshape(len(deals), -1)
    players, size = len(deals[0].hands), len(deals[0].hands[0])
    sets = np.add.reduceat(bits, np.arange(players + 1) * size, axis=1)
    sets = np.insert(sets, [players] * (SEATS - players), 0, axis=1) if players < SEATS else sets
    return sets, np.array([deal.dealer for deal in deals], np.int64)
