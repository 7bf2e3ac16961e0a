"""Agents: the interface, the built-in players, and loading either by name."""

from env500.agents.base import Agent, AgentError
from env500.agents.loading import by_seat, load, mix
from env500.agents.players.rules.player import optimist
from env500.agents.players.rules.tuning import bidding_weights, reweighted
from env500.agents.policy import PolicyAgent

__all__ = [
    "Agent",
    "AgentError",
    "PolicyAgent",
    "bidding_weights",
    "by_seat",
    "load",
    "mix",
    "optimist",
    "reweighted",
]
