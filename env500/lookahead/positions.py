"""Whole games at the moments of some decisions, for critics and teachers in training."""

from typing import Any

import numpy as np

from env500.agents.loading import AgentLike, load
from env500.agents.players.rules.player import plays_as_rules, rules_player
from env500.agents.seating import Seating, finish
from env500.encodings import Encoding
from env500.encodings.encoding import EncodingLike, for_rules, hidden_cards
from env500.engine.actions import ACTION_COUNT, PASS, is_misere
from env500.engine.cards import HAND_SIZE
from env500.engine.jit import batch_kernel, inline
from env500.engine.moves import first_illegal
from env500.engine.native import Array
from env500.engine.play import bidders_tricks, is_attacking
from env500.engine.scoring import TARGET, margin, margin_from, zero_sum
from env500.engine.seats import side_of
from env500.engine.state import DISCARD, PLAY, STATE, State, empty_states
from env500.engine.views import look_to_act
from env500.game.game import Game, game_of
from env500.game.hands import REPORT, Hands, hands_from, write_report
from env500.game.notation import action_array
from env500.game.rules import Rules, rules_of
from env500.game.view import Views, take, views_of
from env500.legacy.layouts import current, renamed
from env500.lookahead.endings import finish_by_rules
from env500.lookahead.outcomes import OutcomeTable, look_up, outcomes_of
from env500.lookahead.plans import after_plans, lowest_touching, try_plans, with_solver
from env500.search.solver import solve_each
from env500.support.checks import integer, real, shown
from env500.support.threads import in_chunks

_AT_ONCE = 1024  # Ctrl-C waits for a kernel to return
_FINISHED_AT_ONCE = 2048


class Positions:
    """A batch of games with all hands in sight. Get them from `Rollout.positions`.

    A slice or an array of rows gives some of them. Nothing here may reach a policy that is to play.
    """

    states: Array
    rules: Rules
    encoding: Encoding | None
    """The collector's. Positions that an earlier release pickled do not say."""

    def __init__(self) -> None:
        raise TypeError("Positions come from a rollout")

    def views(self) -> Views:
        """What the seat to act knew in each, to hand to an agent."""
        views = empty_states(len(self))
        look_to_act(self.states, np.arange(len(self)), views)
        return views_of(views)

    def hidden(self, encoding: EncodingLike | None = None) -> Array:
        """For a critic: the cards that the seat to act cannot see.

        Args:
            encoding: after its observation, they make up the state that `state_slices` describes.
                By default it is the collector's.
        """
        return hidden_cards(self._encoding_or_own(encoding), self.states, self.states["seat"])

    def played_out(self, player: AgentLike = "rules") -> Array:
        """The margin, over 500, that the acting seat's side ends each hand with.

        Args:
            player: makes every move that is left, at every seat, each from its own view.
        """
        seating, margins = self._seating(player), np.empty(len(self), np.float32)
        for start in range(0, len(self), _AT_ONCE):
            rows = np.arange(start, min(start + _AT_ONCE, len(self)))
            no_moves = np.empty((len(rows), 0), np.int64)
            margins[rows] = _margins(self.states, rows, no_moves, seating, bonus=0.0)
        return margins

    def playouts(
        self,
        encoding: EncodingLike | None = None,
        player: AgentLike = "rules",
        *,
        trick_bonus: float = 0,
        solver_tricks: int = 0,
        threads: int = 1,
    ) -> Array:
        """As `played_out`, after each legal move. It has a column for each slot, or 0 if not legal.

        Args:
            encoding: numbers the slots. By default it is the collector's.
            player: makes every later move, at every seat.
            trick_bonus: points that each trick of the bidder's side counts, outside misère.
            solver_tricks: in this many last tricks, average with the solver's exact result.
            threads: how many may share the work, if the player is built in.
        """
        chosen = self._encoding_or_own(encoding)
        seating = self._seating(player)
        bonus = real("trick_bonus", trick_bonus)
        tricks = integer("solver_tricks", solver_tricks, 0, HAND_SIZE)
        threads = _threads_for(seating, threads)
        labels = np.zeros((len(self), len(chosen.slots)), np.float32)

        def work(start: int, stop: int) -> None:
            part = self[order[start:stop]]
            actions = chosen.kernels.list_actions(part.views().states)
            rows, slots = np.divmod(np.flatnonzero(actions >= 0), actions.shape[1])
            moves = actions[rows, slots]
            margins = _margins(part.states, rows, moves[:, None], seating, bonus)
            if tricks:
                _blend_endings(part.states, rows, moves, tricks, bonus, margins)
            labels[order[start + rows], slots] = margins

        if all(map(plays_as_rules, seating.agents)):
            order = np.argsort(_deal_numbers(self.states), kind="stable")  # to share endings
        else:
            order = np.arange(len(self))
        in_chunks(work, len(self), threads, _AT_ONCE >> tricks)  # each solved trick costs more
        return labels

    def touching(self) -> Array:
        """For each position and slot, the slot that may be tried in its place.

        Cards of a hand touch when no card that is still out lies between them, so the lowest of a
        run stands for them all. Any other slot stands for itself.
        """
        views = self.views()
        actions = self._encoding_or_own(None).kernels.list_actions(views.states)
        rows, slots = np.nonzero(actions >= 0)
        moves = actions[rows, slots]
        slot_of = np.zeros((len(self), ACTION_COUNT), np.int64)
        slot_of[rows, moves] = slots
        stand_ins = np.tile(np.arange(actions.shape[1]), (len(self), 1))
        stand_ins[rows, slots] = slot_of[rows, lowest_touching(views.states)[rows, moves]]
        return stand_ins

    def finish(
        self,
        slots: Array,
        player: AgentLike = "rules",
        encoding: EncodingLike | None = None,
        *,
        threads: int = 1,
    ) -> Hands:
        """How each hand ends after one chosen move. Repeat a position to try several moves in it.

        Auctions on one deal that end with the same bidder and strain share one play of the cards,
        which is quicker and keeps luck out of the differences between calls.

        Args:
            slots: a legal one for each position.
            player: makes every later move. `by_seat` gives each seat its own.
            encoding: numbers the slots. By default it is the collector's.
            threads: how many may share the work, if the player is built in.
        """
        states, seating = self.states, self._seating(player)
        kernels = self._encoding_or_own(encoding).kernels
        actions = kernels.actions_in(states, action_array(slots, len(self)))
        if (row := first_illegal(states, actions)) >= 0:
            raise ValueError(f"slot {slots[row]} is not legal in position {row}")
        order = np.argsort(states["key"], kind="stable")  # a deal's positions go together
        deals, reports = _deal_numbers(states), np.zeros(len(self), REPORT)

        def work(start: int, stop: int) -> None:
            rows = order[start:stop]
            hands = try_plans(states, rows, actions[rows, None], seating, deals)
            _report_all(hands, rows, reports)

        in_chunks(work, len(self), _threads_for(seating, threads), _FINISHED_AT_ONCE)
        return hands_from([reports], self.rules)

    def outcomes(self, table: OutcomeTable | None = None) -> Array:
        """Each deal's outcome table: by seat, clockwise from the one to act, and by column.

        Args:
            table: the one that these hands were dealt from. Without it, `rules` plays them.
        """
        if not isinstance(table, OutcomeTable | None):
            raise TypeError(f"table must be an OutcomeTable, not {shown(table)}")
        states = self.states
        if table is None:
            by_seat = outcomes_of(states, _deal_numbers(states), rules_player())
        else:
            by_seat = look_up(table, states)
        players = by_seat.shape[1]
        seats = (states["seat"][:, None] + np.arange(players)) % players
        turned: Array = by_seat[np.arange(len(self))[:, None], seats]
        return turned

    def game(self, row: int) -> Game:
        """A copy of one game, to read or to play ahead.

        Args:
            row: which position.
        """
        return game_of(take(self.states, [integer("row", row, 0, len(self) - 1)]))

    def _encoding_or_own(self, encoding: EncodingLike | None) -> Encoding:
        chosen = self.encoding if encoding is None else encoding
        if chosen is None:
            raise ValueError("these positions do not say which encoding they had: give encoding")
        return for_rules(chosen, self.rules)

    def _seating(self, player: AgentLike) -> Seating:
        return Seating.of(load(player), self.rules)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice | Array) -> "Positions":
        chosen = views_of(self.states)[rows]  # for its checks of the index
        if not isinstance(chosen, Views):
            raise IndexError("index positions by a slice or an array of rows; for one, call game")
        return positions_of(chosen.states, self.rules, self.encoding)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.states = current(renamed(state)["states"], STATE)
        self.rules = rules_of(self.states["rules"][0]) if len(self) else state.get("rules", Rules())
        self.encoding = state.get("encoding")

    def __repr__(self) -> str:
        return f"<{len(self):,} positions>"


def positions_of(states: Array, rules: Rules, encoding: Encoding | None) -> Positions:
    positions = Positions.__new__(Positions)
    positions.states, positions.rules, positions.encoding = states, rules, encoding
    return positions


def _threads_for(seating: Seating, threads: int) -> int:
    threads = integer("threads", threads, 1, 4096)
    return threads if all(agent.is_thread_safe for agent in seating.agents) else 1


def _deal_numbers(states: Array) -> Array:
    numbers: Array = states["key"] + states["hand_number"]
    return numbers


def _margins(states: Array, rows: Array, plans: Array, seating: Seating, bonus: float) -> Array:
    """What each plan leads to for the side that makes it, over 500."""
    hands = after_plans(states, rows, plans)
    if all(map(plays_as_rules, seating.agents)):
        finish(hands, seating, until=DISCARD)
        finish_by_rules(hands)
    else:
        finish(hands, seating)
    margins = np.empty(len(rows), np.float32)
    _write_margins(states, rows, hands, bonus, margins)
    return margins


def _blend_endings(
    states: Array, rows: Array, plays: Array, tricks_left: int, bonus: float, margins: Array
) -> None:
    """Give the solver its say in the margins of plays in the last few tricks."""
    is_ending = states["tricks"].sum(axis=1) >= rules_of(states["rules"][0]).hand_size - tricks_left
    is_ending &= states["phase"] == PLAY
    tricks = np.zeros((len(states), ACTION_COUNT), np.int8)
    tricks[is_ending] = solve_each(take(states, is_ending))
    at = np.flatnonzero(is_ending[rows])
    exact = np.empty(len(at))
    _write_solved_margins(states, rows[at], tricks[rows[at], plays[at]], bonus, exact)
    margins[at] = with_solver(margins[at], exact)


@inline
def _bonus(state: State, seat: int, tricks: int, bonus: float) -> float:
    counts = state.contract != PASS and not is_misere(state.contract)
    return zero_sum(state, bonus * tricks, is_attacking(state, seat)) if counts else 0.0


@batch_kernel
def _write_margins(states: Array, rows: Array, hands: Array, bonus: float, out: Array) -> None:
    for index in range(len(rows)):
        hand, seat = hands[index], states[rows[index]].seat
        lead = margin(hand, side_of(hand.rules, seat))
        out[index] = (lead + _bonus(hand, seat, bidders_tricks(hand), bonus)) / TARGET


@batch_kernel
def _write_solved_margins(
    states: Array, rows: Array, tricks: Array, bonus: float, out: Array
) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        side = side_of(state.rules, state.seat)
        lead = margin_from(state, side, state.bidder, state.contract, tricks[index])
        out[index] = (lead + _bonus(state, state.seat, tricks[index], bonus)) / TARGET


@batch_kernel
def _report_all(hands: Array, rows: Array, reports: Array) -> None:
    for index in range(len(rows)):
        write_report(hands[index], reports[rows[index]])
        reports[rows[index]].row = rows[index]
