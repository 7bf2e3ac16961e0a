"""Agents: the interface, the built-in players, and loading either by name."""

from env500.agents.base import Agent, AgentError
from env500.agents.loading import load, mix

__all__ = ["Agent", "AgentError", "load", "mix"]
