"""`env500 tables`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.cli.options import (
    RulesOption,
    SeedOption,
    TimeLimitOption,
    WorkersOption,
    check_writable,
    read_rules,
)
from env500.cli.output import progress_bar
from env500.envs.outcomes import OutcomeTable


def tables(
    out: Annotated[Path, Argument(help="The .safetensors file to write.")],
    deals: Annotated[int, Option(help="All 28 contracts of each are played out.")] = 100_000,
    player: Annotated[str, Option(help="The agent that plays the cards, or solver.")] = "rules",
    seed: SeedOption = 0,
    rules: RulesOption = "australian",
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Compute an outcome table, for training or testing bidding without playing the cards."""
    check_writable(out)
    if out.exists() and not force:
        raise FileExistsError(f"{out} exists: name another file, or pass --force")
    with progress_bar("Playing") as progress:
        table = OutcomeTable.compute(
            deals,
            player,
            seed=seed,
            rules=read_rules(rules),
            time_limit=time_limit,
            workers=workers,
            progress=progress,
        )
    table.save(out)
    print(f"Saved {len(table):,} deals to {out}")
