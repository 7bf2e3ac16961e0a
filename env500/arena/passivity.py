"""Noticing an agent that hardly bids. Its score then says little about what it has learned."""

import math

from env500.agents.base import Agent
from env500.arena.profiles import openings
from env500.engine.native import Array
from env500.engine.state import BID
from env500.game.rules import Rules
from env500.render.text import escaped

_ENOUGH_DEALS = 50
_ENOUGH_CHANCES = 100  # to open the bidding. A scenario or a wild opponent may leave it none.
_HARDLY_EVER = 0.01  # of hands
_MOST, _MOST_WITH_INKLES = 0.5, 0.75  # of hands thrown in. Among three, `rules` may throw in half.
_HINT = (
    "It makes only its network's likeliest call. If it learned to draw its calls, play it at "
    "temperature 1: put @1 after the network's name, or use load(agent, temperature=1)"
)


def passivity(name: str, agent: Agent, counts: Array, deals: int, rules: Rules) -> list[str]:
    """A warning, if the agent's counts over so many different deals leave no doubt."""
    found = openings(counts)
    if deals < _ENOUGH_DEALS:
        return []
    thrown_in, noise = found.thrown_in / found.hands, 1 / math.sqrt(deals)  # two standard errors
    if found.chances >= _ENOUGH_CHANCES and found.bids < _HARDLY_EVER * found.hands:
        fault = f"bid in only {found.bids:,} of" if found.bids else "never bid in"
        fault += f" {found.hands:,} hands"
    elif thrown_in > (_MOST_WITH_INKLES if rules.inkles else _MOST) + noise:
        fault = f"threw in {thrown_in:.0%} of its hands"
    else:
        return []
    is_greedy = any(agent.agent_for(seat, BID).temperature == 0 for seat in range(rules.players))
    return [escaped(f"{name} {fault}{f'. {_HINT}' * is_greedy}")]
