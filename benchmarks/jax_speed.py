"""Steps per second of env500.jax beside Pgx, on whichever device JAX finds.

pip install -e ".[jax]"
python benchmarks/jax_speed.py
"""

import time
from collections.abc import Callable
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import pgx
import typer
from pgx.experimental import auto_reset
from timing import Clock, Contender, compare, machine

import env500.jax

METHOD = (
    "Pgx plays other games. A step includes a uniformly random legal choice, the observation, the "
    "mask and any reset. Many steps are one compiled call, and compiling is left out."
)
_STEPS_PER_BURST = 20


def _random_slot(key: Any, mask: Any) -> Any:
    """From one random number, where Pgx's own chooser would draw one for each slot."""
    so_far = jnp.matmul(mask.astype(float), jnp.triu(jnp.ones((len(mask),) * 2)))
    return (so_far > jax.random.uniform(key) * so_far[-1]).argmax()


def stepping(name: str, env: Any, step: Callable[..., Any], games: int) -> Contender:
    def move(state: Any, key: Any) -> Any:
        choice, chance = jax.random.split(key)
        return step(state, _random_slot(choice, state.legal_action_mask), chance)

    def turn(carry: Any, key: Any) -> tuple[Any, None]:
        states, seen = carry
        # Unless each observation is read, the compiler works out only the last.
        seen = jnp.maximum(seen, states.observation)
        return (jax.vmap(move)(states, jax.random.split(key, games)), seen), None

    def turns(carry: Any, key: Any) -> Any:
        keys = jax.random.split(key, _STEPS_PER_BURST + 1)
        return jax.lax.scan(turn, carry, keys[1:])[0], keys[0]

    states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    compiled, running = jax.jit(turns), ((states, states.observation), jax.random.key(1))

    def burst(clock: Clock) -> int:
        nonlocal running
        running = jax.block_until_ready(compiled(*running))
        return _STEPS_PER_BURST * games

    return Contender(name, states.observation[0].size, burst)


def main(
    seconds: Annotated[float, typer.Option(min=0.01, help="Seconds for each timing.")] = 0.1,
    rounds: Annotated[int, typer.Option(min=1, help="Timings to take the median of.")] = 20,
    games: Annotated[
        int | None, typer.Option(min=1, help="In a batch: 1,024, or 65,536 on an accelerator.")
    ] = None,
) -> None:
    """Time random legal play in env500.jax and in Pgx."""
    on_cpu = jax.default_backend() == "cpu"
    games = games or (1024 if on_cpu else 65_536)
    ours = env500.jax.make(auto_reset=True)
    field = [stepping("env500.jax", ours, ours.step, games)]
    wrapped = {f"Pgx {name}": pgx.make(name) for name in ("sparrow_mahjong", "leduc_holdem")}
    wrapped["env500.jax, Pgx's auto_reset"] = env500.jax.make()
    for name, env in wrapped.items():
        field.append(stepping(name, env, auto_reset(env.step, env.init), games))

    device = jax.devices()[0].device_kind
    print(f"{machine()}, JAX {jax.__version__} on {device}, median of {rounds}. {METHOD}")
    per, now = ("CPU second", time.process_time) if on_cpu else ("second", time.perf_counter)
    compare(f"{games:,} games at once, per {per}", field, seconds, rounds, now)


if __name__ == "__main__":
    typer.run(main)
