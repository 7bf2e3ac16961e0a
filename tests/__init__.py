"""A regular package, so that no installed distribution's stray `tests` can shadow it."""
