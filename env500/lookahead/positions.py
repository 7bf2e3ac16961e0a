"""Whole games at the moments of some decisions, for critics and teachers in training."""

import numpy as np

from env500.agents.loading import AgentLike, load
from env500.agents.playouts import plays_as_rules
from env500.encodings import Encoding, get
from env500.encodings.encoding import EncodingLike
from env500.engine.cards import HAND_SIZE
from env500.engine.moves import first_illegal
from env500.engine.native import Array
from env500.engine.state import empty_states
from env500.engine.views import look_to_act
from env500.game.game import Game, game_of
from env500.game.hands import REPORT, Hands, hands_from
from env500.game.notation import action_array
from env500.game.rules import Rules
from env500.game.view import Views, take, views_of
from env500.lookahead import hindsight
from env500.lookahead.outcomes import OutcomeTable, look_up
from env500.support.checks import integer, real, shown
from env500.support.threads import in_chunks

_AT_ONCE = 1024  # Ctrl-C waits for a kernel to return
_FINISHED_AT_ONCE = 8192


class Positions:
    """A batch of games with all hands in sight. Get them from `Rollout.positions`.

    A slice or an array of rows gives some of them. Nothing here may reach a policy that is to play.
    """

    states: Array
    rules: Rules
    encoding: Encoding

    def __init__(self) -> None:
        raise TypeError("Positions come from a rollout")

    def views(self) -> Views:
        """What the seat to act knew in each, to hand to an agent."""
        views = empty_states(len(self))
        look_to_act(self.states, np.arange(len(self)), views)
        return views_of(views)

    def hidden(self, encoding: EncodingLike = "roles") -> Array:
        """For a critic: the cards that the seat to act cannot see.

        Args:
            encoding: after its observation, they make up the state that `state_slices` describes.
        """
        return get(encoding)._hidden_cards(self.states, self.states["seat"])

    def played_out(self, player: AgentLike = "rules") -> Array:
        """The margin, over 500, that the acting seat's side ends each hand with.

        Args:
            player: makes every move that is left, at every seat, each from its own view.
        """
        agent, margins = load(player), np.empty(len(self), np.float32)
        for start in range(0, len(self), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            margins[part] = hindsight.played_out(self.states[part], agent)
        return margins

    def playouts(
        self,
        encoding: EncodingLike = "roles",
        player: AgentLike = "rules",
        *,
        trick_bonus: float = 0,
        solver_tricks: int = 0,
        threads: int = 1,
    ) -> Array:
        """As `played_out`, after each legal move. It has a column for each slot, or 0 if not legal.

        Args:
            encoding: numbers the slots.
            player: makes every later move, at every seat.
            trick_bonus: points that each trick of the bidder's side counts, outside misère.
            solver_tricks: in this many last tricks, average with the solver's exact result.
            threads: how many may share the work, if the player is `rules`.
        """
        chosen = get(encoding)
        agent = load(player)
        bonus = real("trick_bonus", trick_bonus)
        tricks = integer("solver_tricks", solver_tricks, 0, HAND_SIZE)
        threads = integer("threads", threads, 1, 4096)
        labels = np.zeros((len(self), len(chosen.slots)), np.float32)

        def work(start: int, stop: int) -> None:
            part = self[start:stop]
            actions = chosen._list_actions(part.views().states)
            hindsight.label_moves(part.states, actions, agent, bonus, tricks, labels[start:stop])

        # Each trick that is solved costs more.
        in_chunks(work, len(self), threads if plays_as_rules(agent) else 1, _AT_ONCE >> tricks)
        return labels

    def finish(
        self, slots: Array, player: AgentLike = "rules", encoding: EncodingLike = "roles"
    ) -> Hands:
        """How each hand ends after one chosen move. Repeat a position to try several moves in it.

        Auctions on one deal that end with the same bidder and strain share one play of the cards,
        which is quicker and keeps luck out of the differences between calls.

        Args:
            slots: a legal one for each position.
            player: makes every later move. `by_seat` gives each seat its own.
            encoding: numbers the slots.
        """
        states, agent = self.states, load(player)
        actions = get(encoding)._actions(states, action_array(slots, len(self)))
        if (row := first_illegal(states, actions)) >= 0:
            raise ValueError(f"slot {slots[row]} is not legal in position {row}")
        order = np.argsort(states["key"], kind="stable")  # a deal's positions go together
        reports = np.zeros(len(self), REPORT)
        for start in range(0, len(self), _FINISHED_AT_ONCE):
            rows = order[start : start + _FINISHED_AT_ONCE]
            part = np.zeros(len(rows), REPORT)
            hindsight.finish(take(states, rows), actions[rows], agent, part)
            reports[rows] = part
        reports["row"] = np.arange(len(self))
        return hands_from([reports], self.rules)

    def outcomes(self, table: OutcomeTable | None = None) -> Array:
        """Each deal's outcome table: by seat, clockwise from the one to act, and by column.

        Args:
            table: the one that these hands were dealt from. Without it, `rules` plays them.
        """
        if not isinstance(table, OutcomeTable | None):
            raise TypeError(f"table must be an OutcomeTable, not {shown(table)}")
        states = self.states
        by_seat = hindsight.outcomes_by_playing(states) if table is None else look_up(table, states)
        return hindsight.from_the_actor(states, by_seat)

    def game(self, row: int) -> Game:
        """A copy of one game, to read or to play ahead.

        Args:
            row: which position.
        """
        return game_of(take(self.states, [integer("row", row, 0, len(self) - 1)]))

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice | Array) -> "Positions":
        chosen = views_of(self.states)[rows]  # for its checks of the index
        if not isinstance(chosen, Views):
            raise IndexError("index positions by a slice or an array of rows; for one, call game")
        return positions_of(chosen.states, self.rules, self.encoding)

    def __repr__(self) -> str:
        return f"<{len(self):,} positions>"


def positions_of(states: Array, rules: Rules, encoding: Encoding) -> Positions:
    positions = Positions.__new__(Positions)
    positions.states, positions.rules, positions.encoding = states, rules, encoding
    return positions
