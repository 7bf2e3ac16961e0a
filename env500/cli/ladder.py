"""`env500 ladder`."""

import contextlib
import json
import sys
from typing import Annotated

from typer import Argument, Option

from env500.agents import load
from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.arena.figures import figure_text
from env500.arena.ladders import DEALS, MATCHES, VERSION, Ladder, Rung, climb, presets_for
from env500.arena.running import Settings
from env500.cli.options import TimeLimitOption, WorkersOption
from env500.cli.output import print_table, printable, progress_bar


def ladder(
    agent: Annotated[str, Argument(help="Any agent.")],
    rules: Annotated[
        list[str] | None, Option(help="A preset, which may be repeated; by default all.")
    ] = None,
    deals: Annotated[int, Option(help="Duplicate deals against each opponent.")] = DEALS,
    matches: Annotated[int, Option(help="Matches against each, from every side.")] = MATCHES,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Rate an agent against a fixed set of opponents, under each preset."""
    settings = Settings(time_limit=time_limit, workers=workers)
    rungs: list[Rung] = []
    # What an agent prints goes to stderr, clear of the results.
    with (
        progress_bar("Climbing") as progress,
        contextlib.redirect_stdout(sys.stderr),
        load(agent) as climber,
    ):
        presets = presets_for(climber, rules or None)
        try:
            rungs.extend(climb(climber, presets, deals, matches, settings, progress))
        except BaseException:
            if rungs:
                print("\nThe ladder was not finished, so it gives no rating.")
                _print_rungs(rungs)
            raise
    found = Ladder(climber.name, VERSION, deals, matches, tuple(rungs))
    if as_json:
        print(json.dumps(found.to_dict()))
    else:
        _print(found)


def _print(found: Ladder) -> None:
    size = f"{found.deals:,} duplicate deals and {found.matches:,} matches from every side"
    print(printable(f"{found.agent} on ladder {found.version}: {size}, with 95% intervals"))
    _print_rungs(list(found.rungs))
    ratings = [[name, figure_text(*rating)] for name, rating in found.ratings.items()]
    print_table("Ratings", ["rules", "mean points per hand"], ratings)
    worst = found.worst
    figure = figure_text(worst.points_per_hand, worst.points_ci95)
    print(f"\nIts worst pairing is {worst.opponent} under {worst.rules}: {figure}.")


def _print_rungs(rungs: list[Rung]) -> None:
    for preset in dict.fromkeys(rung.rules for rung in rungs):
        rows = [
            [
                rung.opponent,
                figure_text(rung.points_per_hand, rung.points_ci95),
                figure_text(rung.win_rate, rung.win_ci95, matches=True),
            ]
            for rung in rungs
            if rung.rules == preset
        ]
        print_table(f"Under {preset}", ["opponent", "points per hand", "matches won"], rows)
