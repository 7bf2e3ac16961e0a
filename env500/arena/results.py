"""What an arena run returns."""

import dataclasses
import math
import os
from typing import TYPE_CHECKING, Any

from env500.arena import rows
from env500.arena.figures import CurvePoint, Pairing, Rating, Standings, Swing
from env500.arena.hands_file import HandsFile
from env500.arena.notebook import as_html
from env500.arena.profiles import Contracts
from env500.arena.regret import Cost
from env500.arena.report import save_report
from env500.support.checks import as_path, require_extra

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

__all__ = ["CurvePoint", "Rating", "Result", "Swing", "Tournament"]  # pickles name them here
JSON_VERSION = 1


class _Outputs:
    @property
    def _pairings(self) -> tuple[Pairing, ...]:
        raise NotImplementedError

    def _hands_played(self) -> list[rows.Hands]:
        if any(result._kept is None for result in self._pairings):
            raise ValueError("the hands were not kept: run with keep_hands=True")
        return [rows.Hands(r.a, r.b, played) for r in self._pairings for played in r._kept or []]

    def hands(self) -> "pandas.DataFrame":
        """One row for each hand. Needs `keep_hands=True`."""
        return rows.frame(rows.columns(self._hands_played()))

    def save_hands(self, path: str | os.PathLike[str]) -> None:
        """Write `hands()` as `.csv` or `.parquet`.

        Args:
            path: its ending chooses the format. A file that is there is replaced.
        """
        parts = self._hands_played()
        with HandsFile(as_path("path", path)) as file:
            for part in parts:
                file.add(part)
            file.finish()

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page.

        Args:
            path: a file that is there is replaced.
        """
        save_report(self, as_path("path", path))

    def plot(self) -> "Figure":
        """The estimate as the deals came in, or a round robin's ratings, with their intervals."""
        require_extra("a plot", "analysis", "matplotlib")
        from env500.arena import charts

        if isinstance(self, Standings):
            return charts.ratings(self)
        return charts.curve(self._pairings[0])

    def _repr_html_(self) -> str:
        return as_html(self if isinstance(self, Standings) else self._pairings[0])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"version": JSON_VERSION, **_plain(self)}


class Result(Pairing, _Outputs):
    """Agent A against agent B. Every figure is A's."""


@dataclasses.dataclass(frozen=True, repr=False)
class Tournament(Standings, _Outputs):
    """A round robin on the same deals. Each set of intervals holds all at once, 95% of the time."""

    results: tuple[Result, ...]


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: _plain(getattr(value, name)) for name in names if name[0] != "_"}
    if isinstance(value, Contracts | Cost | CurvePoint | Rating):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and math.isinf(value) else value
