"""What a position would lead to on its true deal."""

import numpy as np

from env500.agents.base import Agent
from env500.agents.players.rules.player import rules_player
from env500.agents.playouts import finish_hands, finish_sharing
from env500.engine.actions import ACTION_COUNT, PASS, is_misere
from env500.engine.cards import HAND_SIZE
from env500.engine.deal import rewind_all
from env500.engine.jit import batch_kernel, inline
from env500.engine.moves import make_move
from env500.engine.native import Array, local_array, overwrite
from env500.engine.play import bidders_tricks, is_attacking, tricks_played
from env500.engine.scoring import TARGET, margin, margin_from, zero_sum
from env500.engine.seats import side_of
from env500.engine.state import BID, PLAY, State, empty_states
from env500.game.hands import write_report
from env500.game.view import clone, take
from env500.lookahead.outcomes import play_every_contract
from env500.search.solver import first_guess, forget, solve_plays
from env500.search.transpositions import thread_table

_DEALS_AT_ONCE = 512  # Ctrl-C waits for a kernel to return


@inline
def _bonus(state: State, seat: int, tricks: int, bonus: float) -> float:
    counts = state.contract != PASS and not is_misere(state.contract)
    return zero_sum(state, bonus * tricks, is_attacking(state, seat)) if counts else 0.0


@inline
def _margin(state: State, tricks: int, bonus: float) -> float:
    """For the seat to act, over 500, if the bidder's side ends with these tricks."""
    side = side_of(state.rules, state.seat)
    lead = margin_from(state, side, state.bidder, state.contract, tricks)
    return (lead + _bonus(state, state.seat, tricks, bonus)) / TARGET


@batch_kernel
def _margins(finished: Array, seats: Array, bonus: float, out: Array) -> None:
    for row in range(len(finished)):
        hand, seat = finished[row], seats[row]
        lead = margin(hand, side_of(hand.rules, seat))
        out[row] = (lead + _bonus(hand, seat, bidders_tricks(hand), bonus)) / TARGET


def played_out(states: Array, player: Agent) -> Array:
    return _finished(clone(states), states["seat"].astype(np.int64), player, 0.0)


def _finished(trials: Array, seats: Array, player: Agent, bonus: float) -> Array:
    finish_hands(trials, player)
    margins = np.empty(len(trials), np.float32)
    _margins(trials, seats, bonus, margins)
    return margins


@batch_kernel
def _try_each(states: Array, rows: Array, actions: Array, trials: Array) -> None:
    for trial in range(len(rows)):
        overwrite(trials[trial], states[rows[trial]])
        make_move(trials[trial], actions[trial])


def label_moves(
    states: Array, actions: Array, player: Agent, bonus: float, solver_tricks: int, labels: Array
) -> None:
    """`actions` has each slot's action, or -1. `labels` starts as zeros."""
    rows, slots = np.divmod(np.flatnonzero(actions >= 0), actions.shape[1])
    trials = empty_states(len(rows))
    _try_each(states, rows, actions[rows, slots], trials)
    labels[rows, slots] = _finished(trials, states["seat"].astype(np.int64)[rows], player, bonus)
    if solver_tricks:
        _blend_with_solver(thread_table(), states, actions, bonus, solver_tricks, labels)


@batch_kernel
def _blend_with_solver(
    tables: Array, states: Array, actions: Array, bonus: float, solver_tricks: int, labels: Array
) -> None:
    solved = local_array(ACTION_COUNT, np.int8)
    for row in range(len(states)):
        state = states[row]
        if state.phase != PLAY or HAND_SIZE - tricks_played(state) > solver_tricks:
            continue
        forget(tables[0])
        solve_plays(tables[0], state, first_guess(state), solved)
        for slot in range(actions.shape[1]):
            if actions[row, slot] >= 0:
                exact = _margin(state, solved[actions[row, slot]], bonus)
                labels[row, slot] = (labels[row, slot] + exact) / 2


def finish(states: Array, actions: Array, player: Agent, reports: Array) -> None:
    """Make a move in each, let the player finish the hands, and report them."""
    trials = empty_states(len(states))
    _try_each(states, np.arange(len(states)), actions, trials)
    finish_sharing(trials, states["phase"] == BID, states["key"] + states["hand_number"], player)
    _report_all(trials, reports)


@batch_kernel
def _report_all(finished: Array, reports: Array) -> None:
    for row in range(len(finished)):
        write_report(finished[row], reports[row])


def outcomes_by_playing(states: Array) -> Array:
    """By position, seat and column. Positions of one hand share their playouts."""
    hand_ids = states["key"] + states["hand_number"]
    _, firsts, hand_of = np.unique(hand_ids, return_index=True, return_inverse=True)
    dealt = take(states, firsts)
    rewind_all(dealt)
    starts = range(0, max(1, len(dealt)), _DEALS_AT_ONCE)
    parts = (play_every_contract(dealt[at : at + _DEALS_AT_ONCE], rules_player()) for at in starts)
    tricks: Array = np.concatenate(list(parts))[hand_of]
    return tricks


def from_the_actor(states: Array, by_seat: Array) -> Array:
    players = by_seat.shape[1]
    seats = (states["seat"][:, None] + np.arange(players)) % players
    turned: Array = by_seat[np.arange(len(states))[:, None], seats]
    return turned
