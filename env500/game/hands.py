"""The hands that have just ended in a batch."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from env500.engine.actions import PASS
from env500.engine.contracts import COLUMNS, column_of
from env500.engine.jit import inline
from env500.engine.native import Array, record_dtype
from env500.engine.play import bidders_tricks
from env500.engine.seats import MOST_SIDES
from env500.engine.state import Flag, Small, State
from env500.game.notation import ACTIONS, STRAIN_NAMES
from env500.game.rules import Rules

_STRAINS = (*STRAIN_NAMES, "MISERE", "OPEN_MISERE")
assert len(_STRAINS) == COLUMNS


class Report:
    """A row's latest hand."""

    row: Annotated[int, np.int32]
    scores: Annotated[Array, np.int32, MOST_SIDES]
    points: Annotated[Array, np.int16, MOST_SIDES]
    contract: Small
    bidder: Small
    tricks: Small
    winner: Small
    fresh: Flag  # it ended in the latest step


REPORT = record_dtype(Report)


@inline
def write_report(state: State, report: Report) -> None:
    for side in range(MOST_SIDES):
        report.scores[side] = state.scores[side]
        report.points[side] = state.points[side]
    report.contract = state.contract
    report.bidder = state.bidder
    report.tricks = bidders_tricks(state)
    report.winner = state.match_winner
    report.fresh = True


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Hands:
    """Finished hands, with one entry in each array for each. A forfeited hand is not among them."""

    row: Array
    """The game that it was played in."""
    contract: Array
    """An index into `env500.ACTIONS`: 0, the pass, if it was thrown in."""
    bidder: Array
    """-1 if it was thrown in."""
    tricks: Array
    """Taken by the bidder's side."""
    points: Array
    """Shape (n, sides): each team's, or with three players each seat's."""
    scores: Array
    """Shape (n, sides): the match score after it."""
    winner: Array
    """The side that won the match by it, or -1."""
    rules: Rules | None = None
    """Those that they were played under. Hands that an earlier release pickled do not say."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def made(self) -> Array:
        """Whether each contract was made."""
        made: Array = self.points[np.arange(len(self)), self.bidder % self.points.shape[1]] > 0
        return made

    @property
    def margins(self) -> Array:
        """Shape (n, sides): each side's points less the other's, or the mean of the other two."""
        others = self.points.sum(axis=1, keepdims=True) - self.points
        margins: Array = self.points - others // (self.points.shape[1] - 1)
        return margins

    def summary(self) -> dict[str, float]:
        """The throw-in rate, the make rate, and each strain's share of the contracts.

        An auction has collapsed when `throw_in_rate` or `commonest_contract` nears 1.
        """
        played = self.contract[self.contract != PASS].tolist()
        contracts = collections.Counter(played)
        shares = dict.fromkeys(_STRAINS, 0.0)
        for contract, hands in contracts.items():
            shares[_STRAINS[column_of(contract)]] += hands / len(played)
        return {
            "throw_in_rate": 1 - len(played) / len(self) if len(self) else 0.0,
            "make_rate": float(self.made.sum()) / max(1, len(played)),
            "commonest_contract": max(contracts.values(), default=0) / max(1, len(played)),
            **shares,
        }

    def __repr__(self) -> str:
        counts = collections.Counter(self.contract.tolist()).most_common(5)
        commonest = ", ".join(f"{hands} {ACTIONS[contract]}" for contract, hands in counts)
        return f"<{len(self):,} hands{': ' * bool(counts)}{commonest}>"


_COLUMNS = [field.name for field in dataclasses.fields(Hands) if field.name != "rules"]


def hands_from(parts: Sequence[Array], rules: Rules) -> Hands:
    """From arrays of reports."""
    reports = np.frombuffer(b"".join(part.tobytes() for part in parts), REPORT)
    columns = {name: reports[name].astype(np.int64) for name in _COLUMNS}
    for name in ("points", "scores"):
        columns[name] = columns[name][:, : rules.sides]
    return Hands(**columns, rules=rules)
