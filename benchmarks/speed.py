"""Decisions per second: env500 beside other card-game environments, in one run.

pip install -e ".[bench]"
python benchmarks/speed.py
"""

import time
from typing import Annotated

import contenders
import typer
from timing import compare, machine

from env500.support.threads import cores

METHOD = (
    "The peers play other games. A step includes its observation, mask and any reset; a playout "
    "has only its deal and moves. A choice is a uniformly random legal action: in Python for "
    "single games, by each library's compiled chooser for batches. CPU time is summed over all "
    "threads and leaves out compiling."
)
LARGE_BATCH = 32_768


def main(
    seconds: Annotated[float, typer.Option(min=0.01, help="Seconds for each timing.")] = 0.1,
    rounds: Annotated[int, typer.Option(min=1, help="Timings to take the median of.")] = 40,
    games: Annotated[int, typer.Option(min=1, help="Games in a batch.")] = 1024,
) -> None:
    """Time random legal play in env500 and its peers."""
    try:
        fields = {
            "One game, from Python: choice and step": [
                contenders.env500_aec(),
                contenders.open_spiel("euchre"),
                contenders.open_spiel("skat"),
                contenders.texas_holdem(),
                contenders.env500_aec("cards"),
                contenders.env500_aec(rules="american"),
            ],
            f"{games:,} games a call: step alone": [
                contenders.env500_batch(games, time_choice=False),
                contenders.pgx("leduc_holdem", games, time_choice=False),
                contenders.env500_batch(games, time_choice=False, copy=False),
                contenders.env500_batch(games, time_choice=False, encoding="cards"),
                contenders.env500_batch(games, time_choice=False, encoding="tokens"),
                contenders.env500_batch(games, time_choice=False, rules="american"),
                contenders.filling(games),
            ],
            f"{games:,} games a call: choice and step": [
                contenders.env500_batch(games, time_choice=True),
                contenders.pgx("leduc_holdem", games, time_choice=True),
            ],
            "Random playouts": [
                contenders.env500_playouts(),
                contenders.open_spiel("euchre", observed=False),
                contenders.open_spiel_bots("euchre"),
            ],
        }
    except ImportError as error:
        raise SystemExit(f'{error}: install the peers with pip install -e ".[bench]"') from None
    print(f"{machine()}, median of {rounds}. {METHOD}")
    for title, field in fields.items():
        compare(f"{title}, per CPU second", field, seconds, rounds)
    if cores() > 1:
        title = f"{LARGE_BATCH:,} games a call, per second on the clock"
        stepping = [contenders.env500_batch(LARGE_BATCH, False, threads=n) for n in (2, 1)]
        filling = [contenders.filling(LARGE_BATCH, threads) for threads in (2, 1)]
        sums = [contenders.arithmetic(threads) for threads in (2, 1)]
        for field in (stepping, filling, sums):
            compare(title, field, seconds, rounds, time.perf_counter)


if __name__ == "__main__":
    typer.run(main)
