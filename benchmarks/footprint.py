"""Start-up time and a batch's memory, beside Pgx's Leduc hold'em. Each runs in a new process.

Times are CPU seconds, workers included.

python benchmarks/footprint.py
"""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import machine

README = Path(__file__).parents[1] / "README.md"
ARENA = """
import sys
from env500.cli import main
sys.argv = "env500 arena neural rules".split()
main()
"""
OURS = """
import env500
def play(games):
    batch = env500.BatchEnv(games)
    step = batch.reset()
    for _ in range(steps):
        step = batch.step(step.action_mask.argmax(axis=1))
"""
PGX = """
import jax, pgx
from pgx.experimental import auto_reset
env = pgx.make("leduc_holdem")
def play(games):
    keys = jax.random.split(jax.random.PRNGKey(0), games)
    state = jax.jit(jax.vmap(env.init))(keys)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    for _ in range(steps):
        state = jax.block_until_ready(step(state, state.legal_action_mask.argmax(axis=1), keys))
"""
FIRST_STEP = "steps = 1; play(1024)"
PEAK_GROWTH = """
import resource
def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
steps = 20
play(2)
before = peak()
play({games})
print(peak() - before)
"""


def childrens_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run(code: str, cache: str) -> tuple[float, str]:
    settings = {"NUMBA_CACHE_DIR": cache, "ENV500_QUIET": "1", "JAX_PLATFORMS": "cpu"}
    settings["JAX_COMPILATION_CACHE_DIR"] = cache
    settings["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    began = childrens_seconds()
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | settings, text=True
    )
    return childrens_seconds() - began, printed


def main() -> None:
    print(f"{machine()}\n\n| CPU time | First time | Afterwards |\n|---|--:|--:|")
    example, *_ = re.findall(r"```python\n(.*?)```", README.read_text("utf-8"), re.S)
    starts = {
        "The README's example": example,
        "`env500 arena neural rules`": ARENA,
        "`BatchEnv`, to its first step": OURS + FIRST_STEP,
        "Pgx Leduc, to its first step": PGX + FIRST_STEP,
    }
    for name, code in starts.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (run(code, cache)[0] for _ in range(4))
        print(f"| {name} | {first:.1f} s | {statistics.median(later):.1f} s |", flush=True)

    print("\n| Games | Growth in peak memory | A game | Pgx Leduc, a game |\n|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as cache:
        for games in (10_000, 100_000, 1_000_000):
            growth = PEAK_GROWTH.format(games=games)
            for code in (OURS, PGX):
                run(code + growth, cache)  # fills the cache, so that no compiler's memory counts
            ours, theirs = (int(run(code + growth, cache)[1]) for code in (OURS, PGX))
            each = f"{ours / games:,.0f} B | {theirs / games:,.0f} B"
            print(f"| {games:,} | {ours / 1e6:,.0f} MB | {each} |", flush=True)


if __name__ == "__main__":
    main()
