"""Collecting a learner's decisions, each with its own seat's return. It needs no torch."""
