"""`env500 tables`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.arena import departure
from env500.arena.running import rules_for
from env500.cli.options import ForceOption, RulesOption, SeedOption, TimeLimitOption, WorkersOption
from env500.cli.output import complain, printable, progress_bar
from env500.game.rules import rules_text
from env500.lookahead.outcomes import OutcomeTable, TableInterrupted, load_player
from env500.support.files import claim, first_free
from env500.support.process import spare_memory
from env500.support.stopping import uninterrupted

_CHECKED = 2000  # deals that are played in earnest too, which costs a 28th of the table's
_BYTES_PER_DEAL = 330  # the table, the three copies that saving makes, and a little over


def tables(
    out: Annotated[Path, Argument(help="The .safetensors file to write.")],
    deals: Annotated[int, Option(help="Every seat's contracts are played out on each.")] = 100_000,
    player: Annotated[str, Option(help="The agent that plays the cards, or solver.")] = "rules",
    seed: SeedOption = 0,
    rules: RulesOption = None,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    force: ForceOption = False,
) -> None:
    """Compute an outcome table, for training or testing bidding without playing the cards."""
    _check_memory(deals)
    with claim(out, force), load_player(player) as agent:
        house = rules_for([agent], rules)
        try:
            with progress_bar("Playing") as progress:
                how: Any = {"time_limit": time_limit, "workers": workers, "progress": progress}
                table = OutcomeTable.compute(deals, agent, seed=seed, rules=house, **how)
        except TableInterrupted as stop:
            _keep(stop.result, out, deals)
            raise
        with uninterrupted():
            table.save(out)
            print(printable(f"Saved {len(table):,} deals to {out}, under {rules_text(house)}"))
        if player not in ("rules", "solver"):  # for one it is exact, and the other cannot play
            print(departure(table, agent, deals=min(deals, _CHECKED), time_limit=time_limit))


def _check_memory(deals: int) -> None:
    spare = spare_memory()
    if deals * _BYTES_PER_DEAL > spare:
        raise MemoryError(
            f"a table takes {_BYTES_PER_DEAL} bytes a deal, and this process may take "
            f"{spare / 1e9:.1f} GB more: give --deals at most {spare // _BYTES_PER_DEAL}"
        )


def _keep(finished: OutcomeTable | None, out: Path, deals: int) -> None:
    """Save an interrupted run's deals, but not over the file that a whole table was to replace."""
    if finished is None:
        complain("interrupted before any deal was finished")
        return
    with uninterrupted():
        path = out
        if out.stat().st_size:
            path = first_free(lambda number: out.with_stem(f"{out.stem}-interrupted-{number}"))
        finished.save(path)
        complain(f"interrupted; saved the first {len(finished):,} of {deals:,} deals to {path}")
