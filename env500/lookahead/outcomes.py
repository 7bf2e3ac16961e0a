"""Outcome tables: the tricks of every contract on a deal, so an auction is scored without play."""

import contextlib
import functools
import json
import os
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Annotated, Any, Self

import numpy as np

from env500.agents.asking import DEFAULT_TIME_LIMIT, SeatFailure, checked_time_limit
from env500.agents.base import Agent, AgentError, warn_of_unmet_rules
from env500.agents.loading import AgentLike, load
from env500.agents.seating import Seating
from env500.engine.actions import HIGHEST_LEVEL, MISERE, OPEN_MISERE, PASS, STRAIN, bid_of
from env500.engine.cards import STRAINS
from env500.engine.chance import below, draw
from env500.engine.contracts import COLUMNS, column_of, settle
from env500.engine.deal import TABLE_STREAM, open_auction, rewind_all, start_numbered
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.native import Array, record_dtype
from env500.engine.play import bidders_tricks
from env500.engine.seats import MOST_SIDES, SEATS, clockwise, side_after
from env500.engine.state import DISCARD, STATE, Small, State
from env500.game.deal import Deal, deal_of
from env500.game.notation import STRAIN_NAMES, members
from env500.game.rules import Rules, RulesLike, as_rules, has_newer_options, pack_for, rules_of
from env500.game.view import take
from env500.legacy.layouts import current
from env500.lookahead.plans import after_plans, try_plans
from env500.search.solver import solve_contracts
from env500.search.transpositions import thread_table
from env500.support.checks import as_path, function_or_none, integer, seed_or_random
from env500.support.files import read_tensors, write_tensors
from env500.support.workers import spread

_FORMAT = "env500 outcome table"
_VERSION = 3  # version 1 has neither three players nor their options
_FULL_VERSION = 2  # it lacks the newer options, and rules without them are still written in it
_MOST_DEALS = 100_000_000  # 10 GB
_DEALS_AT_ONCE = 512  # Ctrl-C waits for a kernel to return


class Outcome:
    """One deal of a table."""

    cards: Annotated[Array, np.int64, SEATS + 1]  # the hands, then the kitty
    tricks: Annotated[Array, np.int8, (SEATS, COLUMNS)]
    dealer: Small
    left_tricks: Annotated[Array, np.int8, (MOST_SIDES, COLUMNS)]  # with three: the left defender's


OUTCOME = record_dtype(Outcome)
NO_OUTCOMES = np.zeros(0, OUTCOME)


class _Solver(Agent):
    """Stands for the solver, which is no agent: it needs every hand open."""

    _name = "solver"
    built_in = True
    deals_per_task = 8


def load_player(player: AgentLike) -> Agent:
    """A table's card player: any agent, or `"solver"`."""
    return _Solver() if isinstance(player, str) and player == "solver" else load(player)


class TableInterrupted(KeyboardInterrupt):
    """Ctrl-C, with a table of the deals that were finished, if any were."""

    def __init__(self, result: "OutcomeTable | None") -> None:
        super().__init__()
        self.result = result


class OutcomeTable:
    """Deals, each with the tricks that every seat would take as bidder under one card player."""

    columns = (*STRAIN_NAMES, "MISERE", "OPEN_MISERE")
    player: str
    rules: Rules
    rows: Array
    """A record for each deal, as kernels take them."""

    def __init__(self) -> None:
        raise TypeError("use OutcomeTable.compute or OutcomeTable.load")

    @classmethod
    def _of(cls, rows: Array, player: str, rules: Rules) -> Self:
        table = cls.__new__(cls)
        table.rows, table.player, table.rules = rows, player, rules
        return table

    @classmethod
    def compute(
        cls,
        deals: int,
        player: AgentLike = "rules",
        *,
        seed: int = 0,
        rules: RulesLike = "australian",
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """Play out each seat's seven kinds of contract on each deal.

        The `KeyboardInterrupt` of Ctrl-C has the finished deals as its `result`: a table, or None.

        Args:
            deals: how many.
            player: any agent, or `"solver"`, to play the cards at every seat.
            seed: decides the deals.
            rules: a `Rules`, or a preset's name.
            time_limit, workers, executor, progress: as for `arena.compare`.
        """
        rows = np.zeros(integer("deals", deals, 1, _MOST_DEALS), OUTCOME)
        agent, checked = load_player(player), as_rules(rules)
        function_or_none("progress", progress)
        warn_of_unmet_rules([agent], checked)
        limit = checked_time_limit(time_limit)
        task = functools.partial(_outcomes, agent, checked, seed_or_random(seed), limit)
        seating = Seating.of(agent, checked)
        size = max(1, seating.deals_per_task // 8)
        done = 0
        # Without a time limit, a user's agent may count on being asked by the caller's thread.
        stay = limit is None and not all(part.built_in for part in seating.agents)
        pieces = spread(
            task, (0, len(rows)), size, workers, executor, close=agent.close, stay_on_thread=stay
        )
        try:
            with contextlib.closing(pieces):
                for piece in pieces:
                    rows[done : done + len(piece)] = piece
                    done += len(piece)
                    if progress is not None:
                        progress(done / len(rows))
        except KeyboardInterrupt:
            finished = cls._of(rows[:done], agent.name, checked) if done else None
            raise TableInterrupted(finished) from None
        return cls._of(rows, agent.name, checked)

    @property
    def tricks(self) -> Array:
        """By deal, bidder and column. A misère counts 0 if it is made, else 1."""
        tricks = self.rows["tricks"][:, : self.rules.players]
        tricks.flags.writeable = False
        return tricks

    def deal(self, index: int) -> Deal:
        """One of its deals.

        Args:
            index: which, from 0.
        """
        row = self.rows[integer("index", index, 0, len(self) - 1)]
        return deal_of(row["cards"], row["dealer"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, whole or not at all.

        Args:
            path: a file that is there is replaced.
        """
        arrays = {name: np.ascontiguousarray(self.rows[name]) for name in _stored(self.rules)}
        version = _VERSION if has_newer_options(self.rules) else _FULL_VERSION
        about = {"format": _FORMAT, "version": str(version), "player": self.player}
        about["rules"] = json.dumps(self.rules.as_stored())
        write_tensors(as_path("path", path), arrays, about)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A table that was saved.

        Args:
            path: its safetensors file.
        """
        arrays, about = read_tensors(as_path("path", path), _FORMAT, _VERSION)
        try:
            rules = as_rules(json.loads(about["rules"]))
            return cls._of(_checked(arrays, rules), about["player"], rules)
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is a damaged outcome table: {cause}") from None

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.player, self.rules = state["player"], state["rules"]
        self.rows = current(state["rows" if "rows" in state else "_rows"], OUTCOME)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<OutcomeTable of {len(self):,} deals, played by {self.player}>"


def _stored(rules: Rules) -> list[str]:
    return ["cards", "tricks", "dealer", *["left_tricks"] * (rules.players == MOST_SIDES)]


def _checked(arrays: dict[str, Array], rules: Rules) -> Array:
    rows = np.zeros(arrays["dealer"].size, OUTCOME)
    for name in _stored(rules):
        if (arrays[name].shape, arrays[name].dtype) != (rows[name].shape, rows[name].dtype):
            raise ValueError(f"its {name} are {arrays[name].dtype} of shape {arrays[name].shape}")
        rows[name] = arrays[name]
    cards, tricks = rows["cards"], rows["tricks"]
    sizes = [*(rules.hand_size * (seat < rules.players) for seat in range(SEATS)), rules.kitty_size]
    sound = (np.bitwise_count(cards) == sizes).all(axis=1)
    sound &= np.bitwise_or.reduce(cards, axis=1) == pack_for(rules).cards
    most = (rules.hand_size,) * STRAINS + (1, 1)
    sound &= ((tricks >= 0) & (tricks <= most)).all(axis=(1, 2))
    lefts, others = rows["left_tricks"], rules.hand_size - tricks[:, :MOST_SIDES]
    sound &= ((lefts >= 0) & (lefts <= others)).all(axis=(1, 2))
    sound &= (rows["dealer"] >= 0) & (rows["dealer"] < rules.players)
    if not len(rows):
        raise ValueError("it holds no deals")
    if not sound.all():
        raise ValueError(f"deal {sound.argmin()} is impossible")
    return rows


def _outcomes(
    agent: Agent, rules: Rules, seed: int, time_limit: float | None, start: int, stop: int
) -> Array:
    states = np.zeros(stop - start, STATE)
    states["rules"] = rules.packed()
    start_numbered(states, seed, TABLE_STREAM, np.arange(start, stop))
    rows = np.zeros(len(states), OUTCOME)
    rows["cards"] = np.column_stack([states["hands"], states["kitty"]])
    rows["dealer"] = states["dealer"]
    try:
        tricks, left_tricks = _play_every_contract(states, agent, time_limit)
    except SeatFailure as error:
        deal = start + error.row // (rules.players * COLUMNS)
        where = f"agent {error.agent} failed on deal {deal} of the table"
        raise AgentError(f"{where}: {error.cause}\n{error.view}", error.view) from None
    rows["tricks"][:, : rules.players] = tricks
    if rules.players == MOST_SIDES:
        rows["left_tricks"] = left_tricks
    return rows


def outcomes_of(hands: Array, deal_of: Array, agent: Agent) -> Array:
    """The tricks by hand, bidder and column. Hands that match in `deal_of` share their play."""
    _, firsts, places = np.unique(deal_of, return_index=True, return_inverse=True)
    players = int(hands["rules"]["players"].min(initial=SEATS))
    tricks = np.empty((len(firsts), players, COLUMNS), np.int8)
    for start in range(0, len(firsts), _DEALS_AT_ONCE):
        part = slice(start, start + _DEALS_AT_ONCE)
        dealt = take(hands, firsts[part])
        rewind_all(dealt)
        tricks[part], _ = _play_every_contract(dealt, agent, None)
    by_hand: Array = tricks[places]
    return by_hand


def _play_every_contract(dealt: Array, agent: Agent, time_limit: float | None) -> Array:
    """The tricks of the bidder's side, then of the side on its left, by deal, bidder and column."""
    rules = rules_of(dealt["rules"][0])
    players = rules.players
    rows = np.repeat(np.arange(len(dealt)), players * COLUMNS)
    auctions = _unopposed_auctions(dealt["seat"], rules)
    tricks = np.empty((2, len(rows)), np.int8)
    if isinstance(agent, _Solver):
        solve_contracts(thread_table(), after_plans(dealt, rows, auctions), tricks[0])
        tricks[1] = (rules.hand_size - tricks[0] + 1) // 2  # it does not tell the defenders apart
    else:
        hands = try_plans(dealt, rows, auctions, Seating.of(agent, rules, time_limit))
        _count_tricks(hands, tricks)
    return tricks.reshape(2, len(dealt), players, COLUMNS)


def _contracts(rules: Rules) -> Array:
    """One for each column: the middle bid of a strain, or a ten where it has none."""
    bids = [bid for bid in members(pack_for(rules).calls) if PASS < bid < MISERE]
    contracts = []
    for strain in range(STRAINS):
        own = [bid for bid in bids if STRAIN[bid] == strain] or [bid_of(HIGHEST_LEVEL, strain)]
        contracts.append(own[(len(own) - 1) // 2])
    return np.array([*contracts, MISERE, OPEN_MISERE])


def _unopposed_auctions(openers: Array, rules: Rules) -> Array:
    """A row of calls for each deal, bidder and column: its bid, legal or not, and passes.

    The last pass is the winner's, where the rules give one more call.
    """
    players, contracts = rules.players, _contracts(rules)
    turns = np.arange(players)
    is_bidders_turn = (openers[:, None, None] + turns) % players == turns[:, None]
    calls = np.where(is_bidders_turn[:, :, None], contracts[:, None], PASS).reshape(-1, players)
    return np.pad(calls, ((0, 0), (0, 1)), constant_values=PASS)


@batch_kernel
def _count_tricks(states: Array, tricks: Array) -> None:
    for row in range(len(states)):
        state = states[row]
        tricks[0, row] = bidders_tricks(state)
        tricks[1, row] = state.tricks[side_after(state.rules, state.bidder, 1)]


@inline
def _row_for(state: State, outcomes: Array) -> int:
    return below(draw(state.key, state.hand_number), len(outcomes))


@kernel
def deal_from_table(state: State, outcomes: Array) -> None:
    """With a table, replace the cards just dealt by one of its deals."""
    if len(outcomes):
        row = outcomes[_row_for(state, outcomes)]
        # Turned so that the same hands speak first, though the dealer moves on in a match.
        for seat in range(state.rules.players):
            state.hands[seat] = row.cards[_seat_in_table(state, row, seat)]
        state.kitty = row.cards[SEATS]
        open_auction(state)


@inline
def _seat_in_table(state: State, row: Outcome, seat: int) -> int:
    return clockwise(state.rules, seat, row.dealer - state.dealer)


@inline
def settle_from_table(state: State, outcomes: Array) -> None:
    """With a table, score the hand as soon as its auction ends."""
    if len(outcomes) and state.phase == DISCARD:
        row = outcomes[_row_for(state, outcomes)]
        seat, column = _seat_in_table(state, row, state.bidder), column_of(state.contract)
        left_tricks = row.left_tricks[seat, column] if state.rules.players < SEATS else 0
        settle(state, row.tricks[seat, column], left_tricks)


@batch_kernel
def _look_up(states: Array, outcomes: Array, tricks: Array) -> bool:
    """Returns whether the table has every deal where it should be."""
    for index in range(len(states)):
        state = states[index]
        row = outcomes[_row_for(state, outcomes)]
        for seat in range(tricks.shape[1]):
            in_table = _seat_in_table(state, row, seat)
            if row.cards[in_table] != state.hands[seat]:
                return False
            for column in range(COLUMNS):
                tricks[index, seat, column] = row.tricks[in_table, column]
    return True


def look_up(table: OutcomeTable, states: Array) -> Array:
    """The tricks by state, seat and column, for auctions that were dealt from the table."""
    tricks = np.empty((len(states), table.rules.players, COLUMNS), np.int8)
    if (states["rules"]["players"] != table.rules.players).any() or not _look_up(
        states, table.rows, tricks
    ):
        raise ValueError("these positions were not dealt from this table")
    return tricks


OutcomesLike = OutcomeTable | str | os.PathLike[str] | None


def table_rows(outcomes: OutcomesLike, rules: Rules) -> Array:
    """An environment's `outcomes` argument as kernels take it."""
    if outcomes is None:
        return NO_OUTCOMES
    if not isinstance(outcomes, OutcomeTable):
        outcomes = OutcomeTable.load(as_path("outcomes, if not an OutcomeTable,", outcomes))
    if outcomes.rules.players != rules.players:
        raise ValueError(
            f"the outcome table has deals for {outcomes.rules.players} players, "
            f"but the rules are for {rules.players}"
        )
    if outcomes.rules.pack != rules.pack:
        raise ValueError(
            f"the outcome table has deals from the {outcomes.rules.pack} pack, "
            f"but the rules use the {rules.pack} one"
        )
    if outcomes.rules.strict_joker != rules.strict_joker:
        raise ValueError(
            f"the outcome table was played with strict_joker={outcomes.rules.strict_joker}, "
            f"but the rules have strict_joker={rules.strict_joker}: compute one under these rules"
        )
    return outcomes.rows
