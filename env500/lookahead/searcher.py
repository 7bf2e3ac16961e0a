"""`search`: deal the unseen cards many times, and choose what does best on average.

Each play is valued twice on each deal: by the solver, and by playing the hand out as `rules`
would. The solver alone assumes that everyone sees the cards, so it never sets a trap and puts
off every guess. The playout alone inherits the baseline's blind spots.
"""

import numpy as np

from env500.agents.base import Agent, turns_of
from env500.agents.players.rules.cardplay import play_out
from env500.agents.players.rules.player import rules_player
from env500.agents.players.rules.standing import standing_now, standing_with
from env500.engine.actions import ACTION_COUNT
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, local_array, local_copy
from env500.engine.state import State
from env500.game.view import View, Views
from env500.lookahead.plans import plans_for
from env500.search.beliefs import Effort, populations
from env500.search.models import as_model
from env500.search.solver import first_guess, forget, solve_plays
from env500.search.transpositions import thread_table

DEFAULT_SAMPLES = 64
_PLAYOUTS_PER_SOLVE = 4  # playouts are far cheaper, so they get more deals
_DISCARD_PLAYOUTS = 8
_SOLVER_SHARE = 0.5
_EFFORT = Effort(6, 16)
_SLIP = 0.2  # the others need not play as `rules` does


@inline
def worth(view: State, tricks: int) -> float:
    """How the match looks to the viewer, if the bidder's side ends with these tricks."""
    return standing_with(view, view.viewer, view.bidder, view.contract, tricks)


@kernel
def played_out(view: State, state: State) -> float:
    play_out(state)
    return standing_now(state, view.viewer)


@batch_kernel
def _add_solved(tables: Array, views: Array, deals: Array, plays: Array, totals: Array) -> None:
    results = local_array(ACTION_COUNT, np.int8)
    for row in range(len(deals)):
        forget(tables[0])
        solve_plays(tables[0], deals[row], first_guess(deals[row]), results)
        for index in range(len(plays)):
            totals[index] += worth(views[0], results[plays[index]])


@batch_kernel
def _add_played_out(views: Array, deals: Array, plans: Array, totals: Array) -> None:
    for row in range(len(deals)):
        for index in range(len(plans)):
            trial = local_copy(deals[row])
            for action in plans[index]:
                make_move(trial, action)
            totals[index] += played_out(views[0], trial)


def values_of(view: View, plans: Array, playouts: int, solves: int) -> Array:
    """Each plan's standing by playouts on sampled deals, averaged with the solver's on a few."""
    model = as_model(rules_player(), view.rules.players)
    (played, solved), unsolved = np.zeros((2, len(plans))), solves
    for deals in populations(view.states, playouts, view.seed, model, _EFFORT, _SLIP):
        _add_played_out(view.states, deals, plans, played)
        _add_solved(thread_table(), view.states, deals[:unsolved], plans[:, 0].copy(), solved)
        unsolved = max(0, unsolved - len(deals))
    share = _SOLVER_SHARE if solves else 0
    values: Array = (1 - share) * played / playouts + share * solved / max(1, solves)
    return values


class Searcher(Agent):
    """Discards and plays only."""

    built_in = True
    is_quick = False
    deals_per_task = 4

    def __init__(self, samples: int = DEFAULT_SAMPLES) -> None:
        self.name = "search" if samples == DEFAULT_SAMPLES else f"search:{samples}"
        self._samples = samples

    def act(self, views: Views) -> Array:
        turns_of(views)
        actions = rules_player().act(views)
        for row, view in enumerate(views):
            if len(view.legal_actions()) > 1:
                actions[row] = self._best(view, int(actions[row]))
        return actions

    def _best(self, view: View, usual: int) -> int:
        """Among equals it is the move of `rules`."""
        plans, discarding = np.array(plans_for(view)), view.phase == "discard"
        count = self._samples * (_DISCARD_PLAYOUTS if discarding else _PLAYOUTS_PER_SOLVE)
        values = values_of(view, plans, count, 0 if discarding else self._samples)
        is_usual = (plans == usual).any(axis=1)
        best = (values + 1e-9 * is_usual).argmax()
        return usual if is_usual[best] else int(plans[best, 0])
