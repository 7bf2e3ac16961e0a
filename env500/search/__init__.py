"""Search: the deal sampler."""
