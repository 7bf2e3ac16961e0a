"""`env500 replay`."""

import itertools
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from env500.agents import load
from env500.cli.options import ForceOption
from env500.cli.output import printable
from env500.cli.overwriting import check_output
from env500.game import records
from env500.render.replay import is_replay
from env500.render.replay import replay as replay_page
from env500.support.stopping import interruptible


def replay(
    file: Annotated[Path, Argument(help="A record.")],
    out: Annotated[Path | None, Option(help="The page to write; by default FILE.html.")] = None,
    agent: Annotated[str, Option(help="Whose probabilities to show.")] = "neural",
    game: Annotated[int, Option(min=1, max=10**9, help="Which of the file's games.")] = 1,
    browser: Annotated[bool, Option(help="From a terminal, open the page.")] = True,
    force: ForceOption = False,
) -> None:
    """Write a page that steps through a recorded game, with advice beside each move."""
    page = out or file.with_name(f"{file.name}.html")
    if page.exists() and file.exists() and page.samefile(file):
        raise FileExistsError(f"the page would replace the record {file}: name another file")
    check_output(page, force=force, is_own=is_replay)
    games = records.read(file)
    chosen = next(itertools.islice(games, game - 1, None), None)
    if chosen is None:
        raise ValueError(f"{file} has no game {game}")
    try:
        more = " The file has more games: choose with --game." if next(games, None) else ""
    except records.RecordError as error:
        more = f" The next game in the file does not load: {error}"
    with load(agent) as adviser:
        interruptible(replay_page, chosen, adviser).save(page)
    print(printable(f"Wrote {page}.{more}"))
    if browser and sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())
