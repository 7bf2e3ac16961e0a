"""`neural` and `champion`: trained networks, run with NumPy alone."""
