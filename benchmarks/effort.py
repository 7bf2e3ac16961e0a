"""Strength against effort in card play, with the bidding and discards of `rules` on both sides.

python benchmarks/effort.py search:2 search:8 search ismcts:250 --deals 1000
"""

import time

import typer

from env500.arena import compare


def main(players: list[str], deals: int = 1000, against: str = "rules") -> None:
    print("| Card player | CPU seconds a hand | Points per hand |\n|---|--:|--:|")
    for player in players:
        sides = f"play={player}", f"play={against}"
        compare(*sides, deals=1, workers=1)  # compiling is not effort
        began = time.process_time()
        result = compare(*sides, deals=deals, workers=1)
        seconds = (time.process_time() - began) / (2 * deals)
        low, high = result.ci95
        strength = f"{result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}]"
        print(f"| `{player}` | {seconds:.3f} | {strength} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
