"""The rules and the `"roles"` observation as pure JAX functions, with Pgx's interface."""

# ruff: noqa: E402 (the extra is checked first, for a clear message)
from env500.support.checks import require_extra

require_extra("env500.jax", "jax", "jax", "pgx")

from env500.jax.env import Env, State, make
from env500.jax.networks import Networks, load

__all__ = ["Env", "Networks", "State", "load", "make"]
