"""`env500 meanings`."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from env500 import arena
from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.cli.options import ForceOption, JsonOption, RulesOption, SeedOption, TimeLimitOption
from env500.cli.output import printable, working
from env500.support.checks import require_extra
from env500.support.files import claim, write_file

_SEAT_HELP = "The caller's seat, where 0 calls first. Passes are put before --after to reach it."
_DEALS_HELP = "The most to deal: 400,000 by default, or fewer for a slow agent."


def meanings(
    agent: Annotated[str, Argument(help="Any agent.")],
    beside: Annotated[str | None, Argument(help="Another, to set beside it.")] = None,
    after: Annotated[str, Option(help='The earlier calls, as in "6S pass".')] = "",
    seat: Annotated[int | None, Option(help=_SEAT_HELP)] = None,
    scores: Annotated[str | None, Option(help="The caller's side first, as in 400,120.")] = None,
    opponents: Annotated[str | None, Option(help="Who bids against it, if not itself.")] = None,
    rules: RulesOption = None,
    deals: Annotated[int | None, Option(help=_DEALS_HELP)] = None,
    seed: SeedOption = 0,
    plot: Annotated[Path | None, Option(help="Draw the card in this .png file.")] = None,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    as_json: JsonOption = False,
    force: ForceOption = False,
) -> None:
    """Show what an agent's calls mean: how often it makes each, and what it then holds."""
    if plot:
        require_extra("a plot", "analysis", "matplotlib")
        if plot.suffix.lower() != ".png":
            raise ValueError(f"{plot} must end in .png")
    where: Any = {"after": after, "seat": seat, "scores": scores, "opponents": opponents}
    how: Any = {"rules": rules, "deals": deals, "seed": seed, "time_limit": time_limit}
    with claim(plot, force) if plot else contextlib.nullcontext():
        with working("Dealing") as progress:
            found = arena.meanings(agent, beside, **where, **how, progress=progress)
        print(json.dumps(found.to_dict()) if as_json else printable(str(found)))
        if plot:
            from env500.render.charts import as_png

            write_file(plot, as_png(found.plot()))
