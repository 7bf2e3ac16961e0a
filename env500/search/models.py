"""Agents as models of how the seats play."""

import functools
import warnings
from collections.abc import Sequence

import numpy as np

from env500.agents.asking import ask, ask_probabilities
from env500.agents.base import Agent
from env500.agents.composite import Parts, Seats
from env500.agents.players.rules.player import rules_player
from env500.agents.seating import PHASES_WITH_MOVES, Seating
from env500.engine.native import Array
from env500.engine.state import BID
from env500.game.view import views_of
from env500.search.evidence import Model


def as_model(agent: Agent, players: int) -> Model:
    seating = Seating([[agent] * players])
    for slow in (each for each in seating.agents if each.built_in and not each.is_quick):
        warnings.warn(
            f"{slow.name} samples deals for each of its own moves, so as a model it may take hours",
            stacklevel=1,
        )
    return Model(seating.chart[0], [functools.partial(_answers, a) for a in seating.agents])


def _answers(agent: Agent, views: Array) -> Array:
    if type(agent).probabilities is not Agent.probabilities:
        return np.ascontiguousarray(ask_probabilities(agent, views_of(views)))
    if agent.built_in:
        return agent.act(views_of(views))
    return ask(agent, views, np.arange(len(views)), None)


def quick_lineup(table: Sequence[Agent], stand_in: Agent | None = None) -> Agent:
    """A table that can be asked about many thousands of deals, with an agent for each seat.

    Each seat bids as its own agent if that is quick. `stand_in` makes all other moves, or `rules`
    if that is not quick either.
    """
    rules, seats = rules_player(), []
    for seat, agent in enumerate(table):
        others = [
            rules if stand_in is None else stand_in.agent_for(seat, phase)
            for phase in PHASES_WITH_MOVES
        ]
        parts = [other if other.is_quick else rules for other in others]
        if (own := agent.agent_for(seat, BID)).is_quick:
            parts[BID] = own
        seats.append(Parts(parts[BID].name, *parts))
    return Seats(" ".join(seat.name for seat in seats), *seats)
