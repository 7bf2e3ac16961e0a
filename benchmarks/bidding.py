"""The speed of the manual's bidder and of a convention card, and how far an outcome table errs.

python benchmarks/bidding.py
"""

import re
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from timing import Contender, compare, machine

from env500 import OutcomeTable, arena
from env500.agents import Agent, load, mix

MANUAL = Path(__file__).parents[1] / "docs" / "bidding.md"


def manuals_bidder() -> dict[str, Any]:
    """What the page's first example defines."""
    names: dict[str, Any] = {}
    exec(re.split("```(?:python)?", MANUAL.read_text("utf-8"))[1], names)
    return names


def in_the_arena(name: str, agent: Agent, deals: int) -> Contender:
    return Contender(name, 0, lambda _: arena.compare(agent, "rules", deals=deals, workers=1).deals)


def main(
    rounds: Annotated[int, typer.Option(min=1)] = 5,
    table_deals: Annotated[int, typer.Option(min=0, help="For `neural`; 0 for none.")] = 4000,
) -> None:
    print(machine())
    bidder = manuals_bidder()
    field = [
        in_the_arena("the manual's, in batches", mix(bid=bidder["agent"]), 50_000),
        in_the_arena("cautious", load("cautious"), 50_000),
        in_the_arena("the manual's, a view at a time", mix(bid=bidder["choose"]), 2000),
    ]
    compare("Duplicate deals against rules, per CPU second", field, 0.5, rounds)

    arena.meanings("neural", deals=200)  # compiles
    for after in ("", "6S pass"):
        began = time.process_time()
        arena.meanings("neural", after=after)
        print(
            f"A card for neural after {after or 'no call'}: {time.process_time() - began:.1f} CPU s"
        )

    if table_deals:
        table = OutcomeTable.compute(table_deals, "neural", seed=1)
        for calls in ("rules", "neural"):
            print(f"\nBid by {calls}. {arena.departure(table, 'neural', calls, table_deals)}")


if __name__ == "__main__":
    typer.run(main)
