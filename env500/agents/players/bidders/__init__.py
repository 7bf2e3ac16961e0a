"""Bidders that differ from `rules` in method. They all play the cards as `rules` does."""
