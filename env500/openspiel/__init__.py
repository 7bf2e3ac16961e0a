"""500 for OpenSpiel. Importing `env500.openspiel.game` registers it there."""
