"""Playing hands out with one agent in every seat."""

import numpy as np

from env500.agents.base import Agent, CompiledAgent
from env500.agents.players.rules.cardplay import play_out
from env500.agents.players.rules.player import choose_all
from env500.agents.seating import Seating
from env500.engine.actions import CALLS, MISERE, STRAIN
from env500.engine.cards import STRAINS
from env500.engine.contracts import settle
from env500.engine.jit import batch_kernel
from env500.engine.native import Array, overwrite
from env500.engine.play import bidders_tricks
from env500.engine.seats import SEATS, side_after
from env500.engine.state import BID, DISCARD
from env500.game.view import take

_COLUMN_OF = np.r_[STRAIN[:MISERE], STRAINS + np.arange(CALLS - MISERE)]


def plays_as_rules(agent: Agent) -> bool:
    return isinstance(agent, CompiledAgent) and agent._kernel is choose_all


def finish_hands(states: Array, agent: Agent, time_limit: float | None = None) -> None:
    if len(states):
        _finish(states, Seating([[agent] * states["rules"]["players"][0]], time_limit))


def _finish(states: Array, seating: Seating) -> None:
    # A hand at a time is twice as fast as a move at a time.
    if all(plays_as_rules(seating.agents[index]) for index in seating.chart[0, :, DISCARD:].flat):
        seating.finish_auctions(states)
        _play_out_contracts(states)
    else:
        seating.finish_hands(states, np.zeros(len(states), np.int64))


def finish_sharing(states: Array, sharing: Array, deals: Array, agent: Agent) -> None:
    """As `finish_hands`, but among the rows that are `sharing`, each of the `deals` is played just
    once for each bidder and strain: at the middle one of the levels that were reached."""
    if not len(states):
        return
    seating = Seating([[agent] * states["rules"]["players"][0]])
    seating.finish_auctions(states)
    rows = np.flatnonzero(sharing & (states["phase"] == DISCARD))
    contracts, dealt = states["contract"][rows], deals[rows]
    cells = _COLUMN_OF[contracts] * SEATS + states["bidder"][rows]
    order = np.lexsort((contracts, cells, dealt))
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (np.diff(cells[order]) != 0) | (np.diff(dealt[order]) != 0)
    starts = np.flatnonzero(is_first)
    sizes = np.diff(starts, append=len(rows))
    played_in = np.arange(len(states))
    played_in[rows[order]] = rows[order][np.repeat(starts + sizes // 2, sizes)]
    own, places = np.unique(played_in, return_inverse=True)
    played = take(states, own)
    _finish(played, seating)
    _copy_results(played, own, places, states)


@batch_kernel
def _copy_results(played: Array, own: Array, places: Array, states: Array) -> None:
    for row in range(len(states)):
        hand = played[places[row]]
        if own[places[row]] == row:
            overwrite(states[row], hand)
        else:
            left_tricks = hand.tricks[side_after(hand.rules, hand.bidder, 1)]
            settle(states[row], bidders_tricks(hand), left_tricks)


@batch_kernel
def _play_out_contracts(states: Array) -> None:
    for row in range(len(states)):
        if states[row].phase != BID:
            play_out(states[row])
