"""Sampled games, and what they say about the unseen cards."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from env500.agents.loading import AgentLike, opened
from env500.engine.cards import CARDS
from env500.engine.native import Array
from env500.engine.state import OVER
from env500.game.game import Game, game_of
from env500.game.notation import CARD_NAMES, card_names
from env500.game.position import Move
from env500.game.view import View, clone, join
from env500.search.beliefs import (
    DEFAULT_SLIP,
    PILE,
    Effort,
    balanced_half,
    place_counts,
    sample_deals,
    uniform,
)
from env500.search.models import Evidence, Model, as_model
from env500.support.checks import integer, real, require_extra, seed_or_random, shown

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_NEIGHBOURS = {4: ("left", "partner", "right"), 3: ("left", "right"), 2: ("left",)}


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

    def __init__(
        self, view: View, states: Array, effective_size: float, unexplained: tuple[Move, ...] = ()
    ) -> None:
        super().__init__(game_of(clone(states[row : row + 1])) for row in range(len(states)))
        self._view, self.effective_size, self.unexplained = view, effective_size, unexplained

    def summary(self) -> Beliefs:
        """Each unseen card's chance of being in each hand."""
        states = join(game.states for game in self)
        if not len(states) or (states["move_count"] != len(self._view.history)).any():
            raise ValueError("these games have moved on since they were sampled: play on copies")
        return beliefs_of(self._view, states)


THOROUGH = Effort(12, 48)
_MOST_SAMPLES = 1_000_000
_SELDOM, _ENOUGH_TO_TELL = 0.02, 512
_LEAST_SLIP = 1e-300  # shared among the legal moves, a smaller one could round to 0


def sample_games(
    view: View,
    count: int,
    seed: int | None = None,
    model: AgentLike | None = None,
    slip: float = DEFAULT_SLIP,
) -> Samples:
    """Equally weighted games at the view's position, on deals that the seat cannot rule out.

    Args:
        view: each game has it as that seat's view, but for its `seed`.
        count: how many.
        seed: by default, the view's own.
        model: any agent. The deals then fit the other seats' calls, discards and plays, as if
            that agent had made them. Without one they are uniform.
        slip: the chance that a seat does not follow the model. Its bids are then taken at their
            word. A seat that does follow it plays another card about three times that often.
    """
    if not isinstance(view, View):
        raise TypeError(f"sampling starts from a View, as game.view(seat) gives, not {shown(view)}")
    if view.state["phase"] == OVER:
        raise ValueError("there is nothing to sample: the game is over")
    count, slip = integer("count", count, 1, _MOST_SAMPLES), _checked_slip(slip)
    key = seed_or_random(view.seed if seed is None else seed)
    if model is None:
        return Samples(view, uniform(view.states, count, key), count)

    with opened(model) as agent:
        others = as_model(agent, view.rules)
        states, worth = sample_deals(view.states, 2 * count, key, others, THOROUGH, slip)
        half = balanced_half(view.states, states)
        return Samples(view, half, min(worth, count), unexplained_moves(view, states, others))


def unexplained_moves(view: View, states: Array, model: Model) -> tuple[Move, ...]:
    some = states[:_ENOUGH_TO_TELL]
    agreement = Evidence(view.states, some, model, DEFAULT_SLIP).agreement(some)
    pairs = zip(view.history, agreement, strict=False)
    return tuple(move for move, share in pairs if move.action and share < _SELDOM)


def _checked_slip(slip: object) -> float:
    if not 0 < (chance := real("slip", slip)) <= 1:
        raise ValueError(f"slip must be above 0 and at most 1, not {shown(slip)}")
    return max(chance, _LEAST_SLIP)
