"""Decisions per CPU second: env500 beside other card-game environments, in one run.

pip install -e ".[bench]"
python benchmarks/speed.py
"""

import platform
import re
import statistics
from pathlib import Path
from typing import Annotated

import contenders
import typer
from contenders import Clock, Contender
from rich.console import Console
from rich.table import Table

METHOD = (
    "A step includes its observation, mask and any reset. A choice is a uniformly random legal "
    "action: by one Python picker for single games, by each library's compiled one for batches. "
    "CPU time is summed over all threads and leaves out compiling."
)


def rate(contender: Contender, seconds: float) -> float:
    """Decisions per CPU second, over at least `seconds` of them."""
    decisions, clock = 0, Clock()
    while (spent := clock.seconds) < seconds or not decisions:
        decisions += contender.burst(clock)
    return decisions / spent


def compare(title: str, field: list[Contender], seconds: float, rounds: int) -> Table:
    """The first contender against the rest. They take turns, so that drift hits all alike."""
    for contender in field:
        contender.burst(Clock())  # compiles
    by_round = [[rate(contender, seconds) for contender in field] for _ in range(rounds)]
    ours = statistics.median(rates[0] for rates in by_round)

    table = Table("Environment", title=title)
    for heading in ("Obs. size", "Per CPU second", "Spread", "env500 is"):
        table.add_column(heading, justify="right")
    for contender, rates in zip(field, zip(*by_round, strict=True), strict=True):
        median = statistics.median(rates)
        table.add_row(
            contender.name,
            f"{contender.observation_size:,}",
            f"{median:,.0f}",
            f"{(max(rates) - min(rates)) / median:.0%}",
            "" if contender is field[0] else f"{ours / median:.1f}x",
        )
    return table


def cpu_model() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()


def main(
    seconds: Annotated[float, typer.Option(min=0.01, help="CPU seconds for each timing.")] = 1.0,
    rounds: Annotated[int, typer.Option(min=1, help="Timings to take the median of.")] = 5,
    games: Annotated[int, typer.Option(min=1, help="Games in a batch.")] = 1024,
) -> None:
    """Time random legal play in env500 and its peers."""
    console = Console(highlight=False)
    try:
        singles = [
            contenders.env500_aec(),
            contenders.texas_holdem(),
            contenders.open_spiel("euchre"),
            contenders.open_spiel("skat"),
        ]
        batches = {
            title: [
                contenders.env500_batch(games, time_choice),
                contenders.pgx("leduc_holdem", games, time_choice),
            ]
            for title, time_choice in (("step alone", False), ("choice and step", True))
        }
    except ImportError as error:
        raise SystemExit(f'{error}: install the peers with pip install -e ".[bench]"') from None
    console.print(f"{cpu_model()}, Python {platform.python_version()}, median of {rounds}")
    console.print(compare("One game, from Python: choice and step", singles, seconds, rounds))
    for title, field in batches.items():
        console.print(compare(f"{games:,} games a call: {title}", field, seconds, rounds))
    console.print(METHOD)


if __name__ == "__main__":
    typer.run(main)
