"""Exact values, best responses and equilibria of the small games."""

from env500.exact.solving import best_response, equilibrium, mixture, value
from env500.exact.tabular import TabularAgent

__all__ = ["TabularAgent", "best_response", "equilibrium", "mixture", "value"]
