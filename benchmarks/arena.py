"""Wall time and peak memory of `env500 arena`, for N deals and for ten times as many.

Then the CPU time that given deals, a scenario and `--hands` add, and the speed of `neural`.

python benchmarks/arena.py
"""

import contextlib
import functools
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import psutil  # type: ignore[import-untyped, unused-ignore]
import typer

from env500 import Deal, Scenario
from env500.agents import load
from env500.arena import compare, read_deals
from env500.arena.deal_file import SEAT_COLUMNS
from env500.cli.arena import arena
from env500.support.threads import cores

RARE = Scenario(holds={0: "JOKER HJ DJ"})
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


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and of the workers that it starts and ends."""
    before = sum(psutil.Process().cpu_times()[:4])
    with contextlib.redirect_stdout(io.StringIO()):
        work()
    return float(sum(psutil.Process().cpu_times()[:4]) - before)


def print_scale(a: str, b: str, deals: int, workers: int) -> None:
    measure([a, b, "--deals", "1"])  # compiles
    print("| Duplicate deals | Seconds | Deals a second | Peak memory |\n|--:|--:|--:|--:|")
    for count in (deals, 10 * deals):
        seconds, peak = measure([a, b, "--deals", str(count), "--workers", str(workers)])
        print(f"| {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {peak / 1e6:,.0f} MB |")
    print()


def print_costs(a: str, b: str, deals: int, workers: int, rounds: int, folder: Path) -> None:
    """The runs take turns, and ratios are taken within a round, so that drift hits all alike."""
    for name in ("deals.parquet", "deals.csv"):  # compiles and imports
        cpu_seconds(functools.partial(arena, [a, b], deals=1, hands=folder / name))
    compare(a, b, deals=deals, workers=workers, keep_hands=True).hands()[::2].to_csv(
        folder / "deals.csv", columns=[*SEAT_COLUMNS, "kitty", "dealer"], index=False
    )
    given: list[Deal] = []
    reading = cpu_seconds(lambda: given.extend(read_deals(folder / "deals.csv")))
    compare(a, b, deals=given[:1])  # compiles
    compare(a, b, deals=1, scenario=RARE)

    command = functools.partial(arena, [a, b], deals=deals, workers=workers)
    runs: dict[str, Callable[[], object]] = {
        "seeded deals": lambda: compare(a, b, deals=deals, workers=workers),
        "the same deals, given as a list": lambda: compare(a, b, deals=given, workers=workers),
        "the joker and both bowers in one hand": lambda: compare(
            a, b, deals=deals, workers=workers, scenario=RARE
        ),
        "`--hands` to CSV": lambda: command(hands=folder / "hands.csv"),
        "`--hands` to Parquet": lambda: command(hands=folder / "hands.parquet"),
    }
    seconds = [[cpu_seconds(run) for run in runs.values()] for _ in range(rounds)]
    print(f"| {deals:,} deals | Hands a CPU second | Times the first |\n|---|--:|--:|")
    for place, name in enumerate(runs):
        spent = statistics.median(each[place] for each in seconds)
        ratio = statistics.median(each[place] / each[0] for each in seconds)
        print(f"| {name} | {2 * deals / spent:,.0f} | {ratio:.2f} |")
    print(f"\nReading those deals from a CSV file takes another {reading:.1f} CPU seconds.")


def print_networks(deals: int, rounds: int) -> None:
    """Each network at all four seats."""
    agents = {name: load(name) for name in ("neural-1", "neural")}
    runs = [functools.partial(compare, a, a, deals=deals, workers=1) for a in agents.values()]
    for agent in agents.values():
        compare(agent, agent, deals=2)  # compiles
    seconds = [[cpu_seconds(run) for run in runs] for _ in range(rounds)]
    print("\n| Agent | Hands a CPU second | Times the first |\n|---|--:|--:|")
    for place, name in enumerate(agents):
        spent = statistics.median(each[place] for each in seconds)
        ratio = statistics.median(each[0] / each[place] for each in seconds)
        print(f"| `{name}` | {2 * deals / spent:,.0f} | {ratio:.2f} |")


def main(
    deals: Annotated[int, typer.Option(min=0, help="N: the smaller run; 0 for none.")] = 1_000_000,
    cost_deals: Annotated[int, typer.Option(min=0, help="For the costs; 0 for none.")] = 300_000,
    network_deals: Annotated[int, typer.Option(min=0, help="For `neural`; 0 for none.")] = 8000,
    rounds: Annotated[int, typer.Option(min=1, help="Of those two.")] = 3,
    a: str = "cautious",
    b: str = "rules",
    workers: Annotated[int, typer.Option(min=1)] = cores(),
) -> None:
    print(f"{a} against {b}, {workers} workers\n")
    if deals:
        print_scale(a, b, deals, workers)
    if cost_deals:
        with tempfile.TemporaryDirectory() as folder:
            print_costs(a, b, cost_deals, workers, rounds, Path(folder))
    if network_deals:
        print_networks(network_deals, rounds)


if __name__ == "__main__":
    typer.run(main)
