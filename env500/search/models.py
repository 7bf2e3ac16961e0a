"""Agents as models of how the seats play, and how likely a model makes their moves on a deal.

A seat either follows the model's calls, or is a stranger for the whole hand. So one odd move does
not make its other moves say more: a stranger's bids show their strength, and its cards say little.
"""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from env500.agents.asking import ask, ask_probabilities, ask_strategy
from env500.agents.base import Agent
from env500.agents.composite import Parts, Seats
from env500.agents.players.rules.bidding import judgement_for
from env500.agents.players.rules.judgement import TUNED
from env500.agents.players.rules.player import rules_player
from env500.agents.seating import PHASES_WITH_MOVES, Seating
from env500.engine.cards import holds
from env500.engine.deal import rewind
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import legal_set, make_move
from env500.engine.native import Array, count, local_copy
from env500.engine.seats import SEATS
from env500.engine.state import BID, DISCARD, MAX_MOVES, State, empty_states
from env500.engine.views import call_count, discard_count, look
from env500.game.rules import Rules
from env500.game.view import views_of
from env500.search.strangers import chance_if_meant

EVERY_SEAT = (1 << SEATS) - 1
NOT_ASKED = -1
_CARD_SLIPS = 3  # cards are often as good as each other, so a model misses more of them than calls
_STRANGERS_AGREE = 0.5  # how often a stranger makes the model's move on purpose
_FOLLOWER, _STRANGER = range(2)
_JUDGEMENTS = TUNED.packed()


class Model(NamedTuple):
    """How the seats are taken to play."""

    chart: Array
    """By seat and phase: an index into `players`, or NOT_ASKED where the moves are no evidence."""
    players: Sequence[Callable[[Array], Array]]
    """From views, each gives an action for each, or each action's probability."""


_TURN = np.dtype([("row", np.int64), ("move", np.int64), ("made", np.int64)])


class Evidence:
    """The moves of one position. Each seat's likelihood depends on its own cards alone."""

    def __init__(self, view: Array, states: Array, model: Model, slip: float) -> None:
        self._model, self._viewer = model, view["viewer"].item()
        self._slip, self._card_slip = slip, 1 - (1 - slip) ** _CARD_SLIPS
        movers = view["movers"][0, : view["move_count"].item()]
        self.moves = int(np.count_nonzero(movers != self._viewer))
        self._views = empty_states(len(states) * self.moves)
        self._turns = np.empty(len(self._views), _TURN)

    def log_likelihoods(self, states: Array, seats: Array, out: Array) -> None:
        """Write `out[row, seat]`. It is 0 unless the seat has a bit in `seats[row]`."""
        both = np.zeros((2, *out.shape))
        for turns, views, answers in self._answers(states, seats):
            _add_up(turns, views, *answers, _JUDGEMENTS, self._card_slip, both)
        with np.errstate(divide="ignore"):  # where nobody follows the model
            follows, strays = np.log([1 - self._slip, self._slip])
        np.logaddexp(follows + both[_FOLLOWER], strays + both[_STRANGER], out=out)

    def agreement(self, states: Array) -> Array:
        """For each move, the model's mean chance of making it. It is 1 where it is not asked."""
        misses = np.zeros(MAX_MOVES)
        for turns, _, answers in self._answers(states, np.full(len(states), EVERY_SEAT)):
            _add_misses(turns, *answers, misses)
        return 1 - misses / len(states)

    def _answers(
        self, states: Array, seats: Array
    ) -> list[tuple[Array, Array, tuple[Array, Array]]]:
        answered, used = [], 0
        for index, player in enumerate(self._model.players):
            views, turns = self._views[used:], self._turns[used:]
            found = _turns(states, seats, self._viewer, self._model.chart, index, views, turns)
            if found:
                answers = player(views[:found])
                both = (answers, _NO_CHANCES) if answers.ndim == 1 else (_NO_ACTIONS, answers)
                answered.append((turns[:found], views[:found], both))
                used += found
        return answered


_NO_ACTIONS, _NO_CHANCES = np.zeros(0, np.int64), np.zeros((0, 0))


@kernel
def _as_the_last_discard(state: State, move: int, view: State) -> None:
    """Their order means nothing, so each discard is judged with the others already made."""
    replay = local_copy(state)
    rewind(replay)
    for other in range(call_count(state) + discard_count(state)):
        if other != move:
            make_move(replay, state.moves[other])
    look(replay, replay.seat, view)


@batch_kernel
def _turns(
    states: Array, seats: Array, viewer: int, chart: Array, player: int, views: Array, turns: Array
) -> int:
    """What some seats saw whenever one of the model's players had a choice for them."""
    found = 0
    for row in range(len(states)):
        wanted = seats[row] & ~(1 << viewer)
        if not wanted:
            continue
        state, replay = states[row], local_copy(states[row])
        rewind(replay)
        for move in range(state.move_count):
            is_asked = holds(wanted, replay.seat) and chart[replay.seat, replay.phase] == player
            if is_asked and count(legal_set(replay)[1]) > 1:
                if replay.phase == DISCARD:
                    _as_the_last_discard(state, move, views[found])
                else:
                    look(replay, replay.seat, views[found])
                turns[found].row, turns[found].move = row, move
                turns[found].made = state.moves[move]
                found += 1
            make_move(replay, state.moves[move])
    return found


@inline
def _agreement(made: int, actions: Array, chances: Array, index: int) -> float:
    if len(actions):
        return 1.0 if actions[index] == made else 0.0
    return float(chances[index, made])


@batch_kernel
def _add_up(
    turns: Array,
    views: Array,
    actions: Array,
    chances: Array,
    judgements: Array,
    card_slip: float,
    out: Array,
) -> None:
    for index in range(len(turns)):
        turn, view = turns[index], views[index]
        agreement = _agreement(turn.made, actions, chances, index)
        if view.phase == BID:
            otherwise = chance_if_meant(judgement_for(judgements, view.rules), view, turn.made)
            follows = agreement
        else:
            otherwise = 1 / count(legal_set(view)[1])
            follows = (1 - card_slip) * agreement + card_slip * otherwise
        strays = _STRANGERS_AGREE * agreement + (1 - _STRANGERS_AGREE) * otherwise
        out[_FOLLOWER, turn.row, view.viewer] += np.log(max(follows, 1e-300))
        out[_STRANGER, turn.row, view.viewer] += np.log(max(strays, 1e-300))


@batch_kernel
def _add_misses(turns: Array, actions: Array, chances: Array, misses: Array) -> None:
    for index in range(len(turns)):
        turn = turns[index]
        misses[turn.move] += 1 - _agreement(turn.made, actions, chances, index)


def as_model(agent: Agent, rules: Rules, soft: bool = False) -> Model:
    """By the strategy that it plays. If `soft`, a network's softmax stands for its best move."""
    seating = Seating.of(agent, rules)
    for slow in (each for each in seating.agents if each.built_in and not each.is_quick):
        warnings.warn(
            f"{slow.name} samples deals for each of its own moves, so as a model it may take hours",
            stacklevel=1,
        )
    chart = seating.chart[0]
    ways: dict[tuple[Callable[[Agent, Array], Array], int], int] = {}
    for (seat, phase), index in np.ndenumerate(chart):
        # Each discard is judged as if it came last, when a network's best may be another card.
        is_greedy = seating.agents[index].temperature == 0
        way = _favoured if is_greedy and (soft or phase == DISCARD) else _played
        chart[seat, phase] = ways.setdefault((way, int(index)), len(ways))
    return Model(chart, [functools.partial(way, seating.agents[index]) for way, index in ways])


def _favoured(agent: Agent, views: Array) -> Array:
    return ask_probabilities(agent, views_of(views))


def _played(agent: Agent, views: Array) -> Array:
    if agent.draws_moves:
        return ask_strategy(agent, views_of(views))
    if agent.built_in:
        return agent.act(views_of(views))
    return ask(agent, views, np.arange(len(views)), None)


def quick_lineup(lineup: Sequence[Agent], stand_in: Agent | None = None) -> Agent:
    """A line-up that can be asked about many thousands of deals, with an agent for each seat.

    Each seat bids as its own agent if that is quick. `stand_in` makes all other moves, or `rules`
    if that is not quick either.
    """
    rules, seats = rules_player(), []
    for seat, agent in enumerate(lineup):
        others = [
            rules if stand_in is None else stand_in.agent_for(seat, phase)
            for phase in PHASES_WITH_MOVES
        ]
        parts = [other if other.is_quick else rules for other in others]
        if (own := agent.agent_for(seat, BID)).is_quick:
            parts[BID] = own
        seats.append(Parts(parts[BID].name, *parts))
    return Seats(" ".join(seat.name for seat in seats), *seats)
