"""A user's own deals: reading them from CSV, as a spreadsheet saves it, and packing them."""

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
from env500.engine.seats import EMPTY_SEAT, SEATS
from env500.game.deal import Deal
from env500.game.notation import CARD_NAMES
from env500.game.typed import read_cards
from env500.support.checks import as_path, shown
from env500.support.files import check_version
from env500.support.text import read_text

FORMAT_VERSION = 2  # a row of version 1 always has four hands
SEAT_COLUMNS = tuple(f"seat_{seat}" for seat in range(SEATS))

_COLUMNS = (*SEAT_COLUMNS, "kitty", "dealer")
_FOURTH = SEAT_COLUMNS[-1]
_NEEDED = tuple(name for name in _COLUMNS if name != _FOURTH)
_VERSION, _TEAM, _RULES = "format_version", "a_team", "rules"  # in hands that the arena saved
_DELIMITERS = ",;\t|"
_LARGEST_FILE = 256 * 2**20  # over a million deals
_TITLE_ROWS = 50
_OPEN_QUOTE = (
    "a quote is opened and not closed, so it swallows the rows below: close it or remove it"
)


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

    For three players, seat_3 is empty or left out. Other columns, title rows and blank rows
    are passed over.

    Args:
        path: a CSV file.
    """
    file = as_path("path", path)
    text = read_text(file, _LARGEST_FILE)
    deals, rules = [], set()
    try:
        rows, places, width = _find_headings(text)
        for line, cells in rows:
            if not _is_blank(cells):
                row = {name: "".join(cells[at : at + 1]).strip() for name, at in places.items()}
                deals.append(_deal(line, row, cells[width:]))
                rules.add(row.get(_RULES, ""))
    except ValueError as error:
        raise ValueError(f"{file}, {error}") from None
    if not deals:
        raise ValueError(f"{file} has headings but no deals")
    if _TEAM not in places:
        return deals
    # Saved hands list each deal once for every side, and repeats would pass for new evidence.
    return SavedDeals(dict.fromkeys(deals), tuple(sorted(rules - {""})))


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line. A quoted cell may run over lines, but not over other rows."""
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from io.StringIO(text, newline="")
        ended = True

    # `strict` would refuse harmless quotes too, and miss two stray ones that close each other.
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, delimiter, ended):
                raise ValueError(f"line {line}: {_OPEN_QUOTE}")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = _OPEN_QUOTE if reader.line_num > line else error
        raise ValueError(f"line {line}: {cause}") from None


def _swallows_rows(cells: list[str], delimiter: str, still_open: bool) -> bool:
    if still_open and "".join(cells[-1].splitlines()[1:]).replace(delimiter, "").strip():
        return True
    long_cells = (cell for cell in cells if "\n" in cell or "\r" in cell)
    return any(_looks_like_a_deal(re.split(f"[{delimiter}\r\n]", cell)) for cell in long_cells)


def _looks_like_a_deal(cells: list[str]) -> bool:
    return sum(map(_is_a_hand, cells)) >= SEATS - 1  # a stray quote or a slip may have spoilt one


def _is_a_hand(cell: str) -> bool:
    try:
        return read_cards("a hand", cell).bit_count() == HAND_SIZE
    except ValueError:
        return False


def _is_blank(cells: list[str]) -> bool:
    return "".join(cells).strip() in ("", "```")  # the fence of a table copied from Markdown


def _heading(cell: str) -> str:
    letters = re.sub(r"[\W_]", "", cell).casefold()
    letters = re.sub(r"^(seat|hand|player)(?=\d$)", "seat_", letters)
    return {name.replace("_", ""): name for name in (_VERSION, _TEAM)}.get(letters, letters)


def _find_headings(text: str) -> tuple[Iterator[tuple[int, list[str]]], dict[str, int], int]:
    nearest = 1, list(_COLUMNS)
    unreadable: ValueError | None = None  # perhaps only under the wrong delimiter
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter)
        titles: list[tuple[int, list[str]]] = []
        while len(titles) < _TITLE_ROWS:
            try:
                line, cells = next(rows)
            except StopIteration:
                break
            except ValueError as error:
                unreadable = unreadable or error
                break
            headings = [_heading(cell) for cell in cells]
            missing = [name for name in _COLUMNS if name not in headings]
            if not set(missing) - {_FOURTH}:
                _check_titles(titles, line)
                return rows, _places(line, headings), len(cells)
            if len(missing) < len(nearest[1]):
                nearest = line, missing
            titles.append((line, cells))
    line, missing = nearest
    if unreadable and len(missing) == len(_COLUMNS):
        raise unreadable
    raise ValueError(
        f"line {line}: no column is headed {', '.join(missing)}; "
        f"a deal file has the headings {', '.join(_COLUMNS)}"
    )


def _check_titles(titles: list[tuple[int, list[str]]], heading_line: int) -> None:
    """Sorting a sheet with its headings among the rows leaves deals above them."""
    for line, cells in titles:
        if _looks_like_a_deal(cells):
            raise ValueError(
                f"line {line}: this deal is above the headings: move line {heading_line} to the top"
            )


def _places(line: int, headings: list[str]) -> dict[str, int]:
    ours = [*_COLUMNS, _VERSION, _TEAM] + [_RULES] * (_TEAM in headings)
    known = [name for name in ours if name in headings]
    if doubled := [name for name in known if headings.count(name) > 1]:
        raise ValueError(f"line {line}: two columns are headed {doubled[0]}")
    return {name: headings.index(name) for name in known}


def _deal(line: int, row: dict[str, str], beyond: list[str]) -> Deal:
    if any(map(str.strip, beyond)):
        raise ValueError(
            f"line {line}: it has more cells than headings; "
            "put spaces between a hand's cards, and close every quote"
        )
    try:
        if empty := [name for name in _NEEDED if not row[name]]:
            raise ValueError(f"nothing is under {', '.join(empty)}")
        check_version("it", _whole_number(_VERSION, row.get(_VERSION) or "1"), FORMAT_VERSION)
        hands = [row[name] for name in SEAT_COLUMNS if row.get(name)]
        dealer = _whole_number("dealer", row["dealer"])
        try:
            return Deal(hands, row["kitty"], dealer)
        except ValueError as error:
            if len(hands) == SEATS:
                raise
            lack = "nothing is under" if _FOURTH in row else "no column is headed"
            raise ValueError(f"{lack} {_FOURTH}, so it is read as for three: {error}") from None
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from None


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
    sets = np.add.reduceat(bits, np.arange(0, bits.shape[1], HAND_SIZE), axis=1)
    if len(deals[0].hands) < SEATS:
        sets = np.insert(sets, EMPTY_SEAT, 0, axis=1)
    return sets, np.array([deal.dealer for deal in deals], np.int64)
