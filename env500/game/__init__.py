"""The readable API over the engine: games, views, deals, rules and their notation."""
