"""Wall time and peak memory of `env500 arena`, for N deals and for ten times as many.

python benchmarks/arena.py
"""

import contextlib
import subprocess
import sys
import time
from typing import Annotated

import psutil  # type: ignore[import-untyped, unused-ignore]
import typer

from env500.engine.threads import cores

_GLANCE = 0.1  # seconds between readings of memory


def resident_bytes(root: psutil.Process) -> int:
    """Summed over the process tree, so pages that workers share count more than once."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total


def measure(arguments: list[str]) -> tuple[float, int]:
    """Seconds from start to exit, imports included, and the most bytes held at once."""
    began, peak = time.monotonic(), 0
    command = [sys.executable, "-m", "env500", "arena", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        root = psutil.Process(run.pid)
        while run.poll() is None:
            peak = max(peak, resident_bytes(root))
            time.sleep(_GLANCE)
    if run.returncode:
        raise typer.Exit(run.returncode)
    return time.monotonic() - began, peak


def main(
    deals: Annotated[int, typer.Option(min=1, help="N: the smaller run.")] = 1_000_000,
    a: str = "cautious",
    b: str = "rules",
    workers: Annotated[int, typer.Option(min=1)] = cores(),
) -> None:
    measure([a, b, "--deals", "1"])  # compiles
    print(f"{a} against {b}, {workers} workers\n")
    print("| Duplicate deals | Seconds | Deals a second | Peak memory |\n|--:|--:|--:|--:|")
    for count in (deals, 10 * deals):
        seconds, peak = measure([a, b, "--deals", str(count), "--workers", str(workers)])
        print(f"| {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {peak / 1e6:,.0f} MB |")


if __name__ == "__main__":
    typer.run(main)
