"""What `advise` returns, and how it reads."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

from env500.game.position import Move
from env500.game.rules import Rules
from env500.search.samples import Beliefs
from env500.support.checks import require_extra

if TYPE_CHECKING:
    import pandas

JSON_VERSION = 1
_HEADINGS = ("points", "95% interval", "makes", "wins match", "behind the first")
_AFTER_A_PASS = 'After a pass, "makes" is for whichever contract is played.'


@dataclasses.dataclass(frozen=True)
class Choice:
    """One call, one card, or one set of discards."""

    action: str
    """The move to make now."""
    moves: tuple[str, ...]
    """That move, and any discards that go with it."""
    points: float
    """The expected margin of the seat's side on this hand."""
    ci95: tuple[float, float]
    make_chance: float
    """That the contract is made: a bid's own if all then pass. After an inkle or any other move,
    it is the one that is played."""
    win_chance: float
    """That the seat's side wins the match."""
    behind: float
    """How far it trails the first on the same deals: in points, or for a match in `win_chance`.
    It may be below 0."""
    behind_ci95: tuple[float, float]
    deals: int
    """How many it was tried on."""

    @property
    def is_close(self) -> bool:
        """Whether it may be as good as the best."""
        return self.behind_ci95[0] <= 0


@dataclasses.dataclass(frozen=True, repr=False)
class Advice(Sequence[Choice]):
    """The sensible choices, with the advised one first."""

    choices: tuple[Choice, ...]
    rejected: tuple[Choice, ...]
    """The others that were tried."""
    goal: str
    model: str
    effective_size: float
    """How many independent deals the samples are worth."""
    unexplained: tuple[Move, ...]
    """The moves that the model would seldom make, with any cards that were found."""
    beliefs: Beliefs
    rules: Rules | None = None
    """Those of the position. Advice that an earlier release pickled does not say."""
    adviser: str | None = None
    """Whose policy the search started from."""

    @property
    def is_clear(self) -> bool:
        """False if another choice may be as good as the first."""
        return not any(choice.is_close for choice in self[1:])

    @overload
    def __getitem__(self, place: int) -> Choice: ...
    @overload
    def __getitem__(self, place: slice) -> tuple[Choice, ...]: ...
    def __getitem__(self, place: int | slice) -> Choice | tuple[Choice, ...]:
        return self.choices[place]

    def __len__(self) -> int:
        return len(self.choices)

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each sensible choice."""
        require_extra("a DataFrame", "analysis", "pandas")
        import pandas

        return pandas.DataFrame(map(dataclasses.asdict, self.choices))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        fields = dataclasses.asdict(self)
        del fields["rules"]
        fields["unexplained"] = [move._asdict() for move in self.unexplained]
        fields["beliefs"] = self.beliefs.chances
        return {"version": JSON_VERSION, "is_clear": self.is_clear, **fields}

    def verdict(self, spell: Callable[[str], str] = str) -> str:
        """Which choice is best, in a sentence.

        Args:
            spell: rewrites the name of each move.
        """
        rival = next((choice for choice in self[1:] if choice.is_close), self[0])
        best, other = (" ".join(map(spell, choice.moves)) for choice in (self[0], rival))
        if len(self) == 1:
            return f"{best} is the only move."
        if self.is_clear:
            return f"{best} is best for {'points' if self.goal == 'points' else 'the match'}."
        if rival.behind_ci95[1] < 0:
            return f"{best} is the sounder. {other} does better only if the model is right."
        return f"{best} and {other} cannot be told apart."

    def table(self, spell: Callable[[str], str] = str) -> str:
        """The choices as text, one to a line.

        Args:
            spell: rewrites the name of each move.
        """
        from rich.console import Console
        from rich.table import Column, Table

        figures = (Column(heading, justify="right") for heading in _HEADINGS)
        table = Table("", *figures, box=None, pad_edge=False)
        style = ".1f" if self.goal == "points" else ".1%"
        for place, choice in enumerate(self):
            reach = choice.behind_ci95[1] - choice.behind
            table.add_row(
                " ".join(map(spell, choice.moves)),
                f"{choice.points:+z.0f}",
                "[{:+z.0f}, {:+z.0f}]".format(*choice.ci95),
                f"{choice.make_chance:.0%}",
                f"{choice.win_chance:.1%}",
                f"{choice.behind:z{style}} ± {reach:{style}}" if place else "",
            )
        rows = Console(width=200, markup=False).render_lines(table, pad=False)
        lines = ["".join(part.text for part in row).rstrip() for row in rows]
        has_a_pass = any(choice.action == "PASS" for choice in self)
        return "\n".join(lines + [_AFTER_A_PASS] * has_a_pass)

    def __repr__(self) -> str:
        notes = (
            f"{self.model} would seldom make the {move.action} of seat {move.seat}, "
            "so the deals fit it only loosely."
            for move in self.unexplained
        )
        return "\n".join([self.table(), self.verdict(), *notes])
