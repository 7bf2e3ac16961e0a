"""`env500 replay`."""

import itertools
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from env500 import viewer
from env500.cli.options import check_writable
from env500.cli.output import printable
from env500.game import records


def replay(
    file: Annotated[Path, Argument(help="A record.")],
    out: Annotated[Path | None, Option(help="The page to write; by default FILE.html.")] = None,
    agent: Annotated[str, Option(help="Whose probabilities to show.")] = "neural",
    game: Annotated[int, Option(min=1, max=10**9, help="Which of the file's games.")] = 1,
    browser: Annotated[bool, Option(help="From a terminal, open the page.")] = True,
) -> None:
    """Write a page that steps through a recorded game, with advice beside each move."""
    page = out or file.with_name(f"{file.name}.html")
    check_writable(page)
    if page.exists() and (page.suffix.lower() not in (".html", ".htm") or page.samefile(file)):
        raise FileExistsError(f"the page would replace {page}: name a new file, or an .html one")
    games = records.read(file)
    chosen = next(itertools.islice(games, game - 1, None), None)
    if chosen is None:
        raise ValueError(f"{file} has no game {game}")
    try:
        more = " The file has more games: choose with --game." if next(games, None) else ""
    except records.RecordError as error:
        more = f" The next game in the file does not load: {error}"
    viewer.replay(chosen, agent).save(page)
    print(printable(f"Wrote {page}.{more}"))
    if browser and sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())
