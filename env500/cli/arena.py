"""`env500 arena`."""

import dataclasses
import json
from typing import Annotated

from typer import Argument, Option

from env500.arena import compare
from env500.cli.output import points


def arena(
    a: Annotated[str, Argument(help="A built-in agent, a file, or bid=X,discard=Y,play=Z.")],
    b: Annotated[str, Argument(help="Its opponent.")],
    deals: Annotated[int, Option(help="Each is played twice, with the teams swapped.")] = 10_000,
    seed: int = 0,
    rules: Annotated[str, Option(help="australian or basic.")] = "australian",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure agent A against agent B, in points per hand."""
    result = compare(a, b, deals=deals, seed=seed, rules=rules)
    if as_json:
        print(json.dumps(dataclasses.asdict(result)))
    else:
        print(f"{result.a} against {result.b}, {result.deals:,} duplicate deals")
        print(f"{points(result.points_per_hand, result.ci95)} points per hand (95% interval)")
