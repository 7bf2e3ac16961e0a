"""One row for each hand: as a DataFrame, CSV or Parquet."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from env500.arena.deal_file import FORMAT_VERSION, SEAT_COLUMNS
from env500.arena.schedule import Played
from env500.engine.cards import KITTY_SIZE
from env500.engine.seats import TEAMS
from env500.game.checks import require_extra
from env500.game.files import write_atomically
from env500.game.game import hand_result

if TYPE_CHECKING:
    import pandas

Pairing = tuple[str, str, list[Played]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_MAYBE_MISSING = {"bidder": "Int64", "tricks": "Int64", "made": "boolean"}


def _rows(pairings: list[Pairing]) -> Iterator[dict[str, Any]]:
    for a, b, pieces in pairings:
        for played in pieces:
            for index, side in enumerate(played.side.tolist()):
                packed = played.hands[index : index + 1]
                hand, teams = hand_result(packed), (b, a) if side else (a, b)
                moves = [str(move.action) for move in hand.history]
                calls = len(hand.calls)
                thrown_in = hand.bidder is None
                yield {
                    "a": a,
                    "b": b,
                    "deal": int(played.deal[index]),
                    "a_team": side,
                    "hand": int(packed["hand_number"][0]),
                    "contract": hand.contract,
                    "bidder": hand.bidder,
                    "bid_by": None if hand.bidder is None else teams[hand.bidder % TEAMS],
                    "tricks": None if thrown_in else hand.tricks,
                    "made": None if thrown_in else hand.made,
                    "a_points": hand.points[side],
                    "b_points": hand.points[1 - side],
                    "margin": hand.points[side] - hand.points[1 - side],
                    "a_score": hand.scores[side],
                    "b_score": hand.scores[1 - side],
                    "dealer": hand.deal.dealer,
                    **dict(zip(SEAT_COLUMNS, map(" ".join, hand.deal.hands), strict=True)),
                    "kitty": " ".join(hand.deal.kitty),
                    "auction": " ".join(moves[:calls]),
                    "discards": " ".join(moves[calls : calls + KITTY_SIZE]),
                    "play": " ".join(moves[calls + KITTY_SIZE :]),
                    "format_version": FORMAT_VERSION,
                }


def frame(pairings: list[Pairing]) -> "pandas.DataFrame":
    require_extra("a DataFrame", "analysis", "pandas")
    import pandas

    return pandas.DataFrame(_rows(pairings)).astype(_MAYBE_MISSING)


def check_destination(path: Path) -> None:
    """Refuse a file that could not be written, which is best found out before a long run."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ValueError(f"{path} must end in .csv or .parquet")
    if path.suffix.lower() == ".parquet":
        require_extra("Parquet", "analysis", "pandas", "pyarrow")


def save(pairings: list[Pairing], path: Path) -> None:
    check_destination(path)
    if path.suffix.lower() == ".parquet":
        write_atomically(path, frame(pairings).to_parquet(index=False))
        return
    text = io.StringIO()
    writer = csv.writer(text)
    for number, row in enumerate(_rows(pairings)):
        if number == 0:
            writer.writerow(row)
        writer.writerow(map(_inert, row.values()))
    write_atomically(path, text.getvalue().encode("utf-8-sig", "replace"))  # Excel needs the BOM


def _inert(value: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if risky else value
