"""The CPU time that a `cmd:` program costs the arena itself, apart from the program's own.

python benchmarks/programs.py
python benchmarks/programs.py --against OLD_CHECKOUT
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

import psutil  # type: ignore[import-untyped, unused-ignore]
import typer

from env500.arena import compare

ROOT = Path(__file__).resolve().parents[1]
ASKS = {
    "nothing": {},
    "batches": {"batch": 256},
    "batches, and no forced moves": {"batch": 256, "skip_forced": True},
}
# The example program, asking for other options.
_PROGRAM = """
import json, sys
sys.path.insert(0, sys.argv[1])
import program
program.serve(json.loads(sys.argv[2]))
"""


def measure(options: str, deals: int) -> tuple[float, float]:
    """The CPU seconds of this process and of its wardens, and the points per hand."""
    words = [sys.executable, "-BSc", _PROGRAM, str(ROOT / "agents"), options]
    agent = f"cmd:{shlex.join(words)}"
    compare(agent, "rules", deals=1, workers=1)  # loads the kernels
    wardens: dict[int, float] = {}

    def find_wardens(done: float) -> None:
        for child in psutil.Process().children() if done == 1 else ():
            if _PROGRAM not in child.cmdline():
                wardens[child.pid] = sum(child.cpu_times()[:2])

    began = time.process_time()
    result = compare(agent, "rules", deals=deals, workers=1, progress=find_wardens)
    assert result.points_per_hand is not None
    return time.process_time() - began + sum(wardens.values()), result.points_per_hand


def measure_in(checkout: Path, options: object, deals: int) -> tuple[float, float]:
    command = [sys.executable, __file__, "--deals", str(deals), "--only", json.dumps(options)]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)})
    seconds, points = json.loads(printed)
    return seconds, points


def main(
    deals: Annotated[int, typer.Option(min=1)] = 1000,
    rounds: Annotated[int, typer.Option(min=1)] = 3,
    against: Annotated[
        Path | None, typer.Option(exists=True, help="Another checkout, to measure first.")
    ] = None,
    only: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    if only is not None:
        print(json.dumps(measure(only, deals)))
        return
    field = {name: (ROOT, options) for name, options in ASKS.items()}
    if against is not None:
        field = {f"nothing, in {against}": (against.resolve(), {})} | field
    by_round = [[measure_in(*entry, deals) for entry in field.values()] for _ in range(rounds)]
    if len({points for figures in by_round for _, points in figures}) > 1:
        sys.exit("the runs did not make the same moves")
    print(f"agents/program.py against rules, {deals:,} deals, the median of {rounds} rounds\n")
    print("| The program asks for | The arena's CPU seconds | Of the first row |\n|---|--:|--:|")
    for place, name in enumerate(field):
        seconds = statistics.median(figures[place][0] for figures in by_round)
        share = statistics.median(figures[place][0] / figures[0][0] for figures in by_round)
        print(f"| {name} | {seconds:.2f} | {share:.0%} |")


if __name__ == "__main__":
    typer.run(main)
