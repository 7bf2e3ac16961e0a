"""The environments: PettingZoo, batches, Gymnasium, Stable-Baselines3 and the collector.

`episodes.advance` takes every step, and `rewards` says what it pays. `aec` runs it on one game,
and `games` on many, for all the rest.
"""
