"""Stable-Baselines3: a vector environment, a policy, self-play, and its models as agents."""
