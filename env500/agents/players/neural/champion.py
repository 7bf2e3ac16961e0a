"""`champion`: the network, with search to settle its close plays.

The unseen cards are sampled, and each sample is weighted by how likely the network would be to
make the other seats' calls and latest plays with those cards. The network's own estimate of each
card is then averaged with what the solver and playouts find.
"""

import numpy as np

from env500.agents.base import Agent
from env500.agents.players.beliefs import plausible_sample
from env500.agents.players.club.bidding import judgement_for
from env500.agents.players.club.judgement import TUNED
from env500.agents.players.neural.player import Encoded, NeuralAgent, decisions
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD, Layers
from env500.agents.players.searcher import played_out, worth
from env500.engine.actions import FIRST_CARD
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, local_copy
from env500.engine.state import BID, MAX_MOVES, PLAY, STATE
from env500.engine.views import look
from env500.game.view import Views
from env500.search.sampler import count_ways, new_ways, rewind
from env500.search.solver import first_guess, forget, result_of
from env500.search.table import thread_table

DEFAULT_SAMPLES = 96
_CLOSE, _MOST_CANDIDATES = 2.0, 4  # logits behind the best that are still worth a look
_TRIES = 8  # a light first sieve, by the baseline's calls
_LATEST_MOVES = 10
_TEMPERATURE = {"bid": 2.0, "cards": 0.7}
_SLIP = 0.15  # the others need not play as the network does
_SAMPLES_PER_SOLVE = 4
_NETWORK_SHARE, _SOLVER_SHARE, _PLAYOUT_SHARE = 0.35, 0.3, 0.35


class Champion(NeuralAgent):
    _deals_per_task = 4

    def __init__(self, networks: dict[str, Layers], samples: int = DEFAULT_SAMPLES) -> None:
        super().__init__(
            "champion" if samples == DEFAULT_SAMPLES else f"champion:{samples}", networks
        )
        self._samples = samples

    def probabilities(self, views: Views) -> Array:
        return Agent.probabilities(self, views)  # its choice, since search may overrule the network

    def _pick(self, skill: str, views: Views, rows: Array, encoded: Encoded) -> Array:
        scores = self._scores(skill, encoded)
        chosen: Array = scores.argmax(axis=1)
        for index, row in enumerate(rows.tolist()):
            view = views._packed[row : row + 1]
            ranked = np.argsort(-scores[index], kind="stable")[:_MOST_CANDIDATES]
            close = ranked[scores[index, ranked] > scores[index, ranked[0]] - _CLOSE]
            if view["phase"][0] == PLAY and len(close) > 1:
                found = self._search(view, encoded.actions[index, close].astype(np.int64))
                prior = _NETWORK_SHARE * scores[index, close] / LOGITS_PER_REWARD
                chosen[index] = close[(found + prior).argmax()]
        return chosen

    def _search(self, view: Array, actions: Array) -> Array:
        states = np.empty(self._samples, STATE)
        _sample_all(TUNED.packed(), view, new_ways(), states)
        weights = self._weights(states, view["viewer"].item())
        # The solver is dear, so it gets a few deals spaced evenly through the weights.
        solves = max(1, len(states) // _SAMPLES_PER_SOLVE)
        picked = np.searchsorted(weights.cumsum(), (np.arange(solves) + 0.5) / solves)
        solver_weights = _SOLVER_SHARE * np.bincount(picked, minlength=len(states)) / solves
        values = np.zeros(len(actions))
        _value_all(
            thread_table(), view, states, _PLAYOUT_SHARE * weights, solver_weights, actions, values
        )
        return values

    def _weights(self, states: Array, viewer: int) -> Array:
        room = len(states) * MAX_MOVES
        past, made, owner = (
            np.empty(room, STATE),
            np.empty(room, np.int64),
            np.empty(room, np.int64),
        )
        found = _others_turns(states, viewer, past, made, owner)
        log_weights = np.zeros(len(states))
        for skill, rows, encoded in decisions(past[:found], np.empty(found, np.int64)):
            scores = self._scores(skill, encoded)
            odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / _TEMPERATURE[skill])
            chance = odds[encoded.actions == made[rows, None]] / odds.sum(axis=1)
            chance = (1 - _SLIP) * chance + _SLIP / (encoded.actions >= 0).sum(axis=1)
            log_weights += np.bincount(owner[rows], np.log(chance), len(states))
        weights: Array = np.exp(log_weights - log_weights.max())
        weights /= weights.sum()
        return weights


@batch_kernel
def _sample_all(judgements: Array, views: Array, ways: Array, states: Array) -> None:
    count_ways(views[0], ways)
    judge = judgement_for(judgements, views[0].rules)
    for row in range(len(states)):
        plausible_sample(judge, views[0], ways, draw(views[0].key, row), _TRIES, states[row])


@batch_kernel
def _others_turns(states: Array, viewer: int, views: Array, made: Array, owner: Array) -> int:
    """What the other seats saw at their calls and latest plays, on each sampled deal."""
    found = 0
    for row in range(len(states)):
        state, replay = states[row], local_copy(states[row])
        rewind(replay)
        for move in range(state.move_count):
            recent = replay.phase == PLAY and move >= state.move_count - _LATEST_MOVES
            if replay.seat != viewer and (replay.phase == BID or recent):
                look(replay, replay.seat, views[found])
                made[found], owner[found] = state.moves[move], row
                found += 1
            make_move(replay, state.moves[move])
    return found


@batch_kernel
def _value_all(
    tables: Array,
    views: Array,
    states: Array,
    playout_weights: Array,
    solver_weights: Array,
    actions: Array,
    values: Array,
) -> None:
    for row in range(len(states)):
        forget(tables[0])
        tricks = first_guess(states[row])
        for index in range(len(actions)):
            trial = local_copy(states[row])
            make_move(trial, actions[index])
            values[index] += playout_weights[row] * played_out(views[0], trial)
            if solver_weights[row]:
                tricks = result_of(tables[0], states[row], actions[index] - FIRST_CARD, tricks)
                values[index] += solver_weights[row] * worth(views[0], tricks)
