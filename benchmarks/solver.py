"""The solver beside DDS: the same deals, one core, every opening lead valued.

python benchmarks/solver.py [DEALS]
"""

import sys
import time

import numpy as np
from dds import contracts, solve_with_dds

import env500


def timed(game: env500.Game) -> tuple[dict[int, int], float]:
    began = time.process_time()
    results = env500.solve(game)
    return results, time.process_time() - began


def report(label: str, seconds: list[float]) -> None:
    mean, high, worst = 1000 * np.array(
        [np.mean(seconds), np.quantile(seconds, 0.99), max(seconds)]
    )
    print(f"{label:<18} mean {mean:6.2f} ms, 99th percentile {high:6.1f} ms, worst {worst:6.1f} ms")


def main(deals: int) -> None:
    games = contracts(deals, "suit")
    for warm_up in (timed, solve_with_dds):
        warm_up(games[0])
    ours, theirs, disagreements = [], [], 0
    for game in games:
        (results, seconds), (expected, dds_seconds) = timed(game), solve_with_dds(game)
        ours.append(seconds)
        theirs.append(dds_seconds)
        disagreements += results != expected
    report("env500, suits", ours)
    report("DDS, suits", theirs)
    print(f"{sum(theirs) / sum(ours):.2f} times DDS's speed; {disagreements} of {deals} differ")
    for kind in ("no-trump", "misere"):
        report(f"env500, {kind}", [timed(game)[1] for game in contracts(deals // 4, kind)])
    if disagreements:
        sys.exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
