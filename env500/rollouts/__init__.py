"""Collecting a learner's decisions, each with its own seat's return. It needs no torch."""

from env500.rollouts.collector import Collector
from env500.rollouts.positions import Positions
from env500.rollouts.rollout import Rollout

__all__ = ["Collector", "Positions", "Rollout"]
