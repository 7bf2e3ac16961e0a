"""What some sampled deals say about the unseen cards."""

import dataclasses
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from env500.engine.cards import CARDS
from env500.engine.native import Array
from env500.game.game import Game
from env500.game.notation import CARD_NAMES, card_names
from env500.game.position import Move
from env500.game.view import View, join
from env500.search.beliefs import place_counts
from env500.search.swaps import PILE
from env500.support.checks import require_extra

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_NEIGHBOURS = {4: ("left", "partner", "right"), 3: ("left", "right")}


@dataclasses.dataclass(frozen=True, repr=False)
class Beliefs:
    """Each unseen card's chance of being in each place."""

    places: tuple[str, ...]
    """`"left"`, `"partner"` and `"right"`, then `"kitty"` or `"discards"`, if it has such cards."""
    chances: dict[str, dict[str, float]]
    """By card and place."""

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each card, and a column for each place."""
        require_extra("a DataFrame", "analysis", "pandas")
        import pandas

        return pandas.DataFrame(self.chances, index=list(self.places)).T

    def plot(self) -> "Figure":
        """The same as a shaded grid."""
        require_extra("a plot", "analysis", "matplotlib")
        from env500.render.charts import card_chances

        return card_chances(self.places, self.chances)

    def __repr__(self) -> str:
        lines = ["".ljust(5) + "".join(f"{place:>9}" for place in self.places)]
        for card, chances in self.chances.items():
            lines.append(card.ljust(5) + "".join(f"{chance:9.0%}" for chance in chances.values()))
        return "\n".join(lines)


def beliefs_of(view: View, states: Array) -> Beliefs:
    shares = place_counts(view.states, states) / len(states)
    players = view.rules.players
    names = {(view.seat + step) % players: n for step, n in enumerate(_NEIGHBOURS[players], 1)}
    names[PILE] = "kitty" if view.phase == "bid" else "discards"
    names = {place: name for place, name in names.items() if shares[:, place].any()}
    unseen = int((shares.any(axis=1) << np.arange(CARDS)).sum())
    chances = {
        card: {name: float(shares[CARD_NAMES.index(card), place]) for place, name in names.items()}
        for card in card_names(unseen, view.state["trump"])
    }
    return Beliefs(tuple(names.values()), chances)


class Samples(list[Game]):
    """A list of equally weighted games, from `sample_games`."""

    effective_size: float
    """How many independent deals they are worth for where a card lies, up to their number."""
    unexplained: tuple[Move, ...]
    """The moves that the model would seldom make even on these deals."""
    _view: View

    @classmethod
    def _of(
        cls, view: View, games: Iterable[Game], worth: float, unexplained: tuple[Move, ...]
    ) -> "Samples":
        samples = cls(games)
        samples._view, samples.effective_size, samples.unexplained = view, worth, unexplained
        return samples

    def summary(self) -> Beliefs:
        """Each unseen card's chance of being in each hand."""
        states = join(game.states for game in self)
        if not len(states) or (states["move_count"] != len(self._view.history)).any():
            raise ValueError("these games have moved on since they were sampled: play on copies")
        return beliefs_of(self._view, states)
