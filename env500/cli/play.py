"""`env500 play`: a match in the terminal."""

import itertools
from pathlib import Path
from typing import Annotated

from typer import Option

from env500.agents import load
from env500.cli.options import check_writable, read_rules
from env500.cli.sitting import Sitting
from env500.engine.seats import SEATS, TEAMS
from env500.game import records
from env500.game.game import Game


def play(
    partner: Annotated[str, Option(help="Any agent.")] = "neural",
    opponents: Annotated[str, Option(help="Any agent, or two as X+Y.")] = "neural",
    adviser: Annotated[str, Option(help="The agent that gives hints.")] = "neural",
    seat: Annotated[int, Option(min=0, max=SEATS - 1, help="Yours.")] = 0,
    seed: Annotated[int | None, Option(help="Decides the deals; random by default.")] = None,
    rules: Annotated[str | None, Option(help="australian, basic, or options: slam=false")] = None,
    save: Annotated[
        Path | None, Option(help="A new file; by default match-1.txt and so on.")
    ] = None,
    resume: Annotated[Path | None, Option(help="Go on with the match in this record.")] = None,
) -> None:
    """Play a match with and against any agents. It is saved after every move."""
    if resume and (seed is not None or rules):
        raise ValueError("--resume keeps the match's own deals and rules")
    game = records.load(resume) if resume else Game(read_rules(rules or "australian"), seed)
    path = save or resume
    if path is None:
        path = next(p for n in itertools.count(1) if not (p := Path(f"match-{n}.txt")).exists())
    if path.exists() and path != resume:
        raise FileExistsError(f"{path} exists: go on with it by --resume, or name another file")
    check_writable(path)
    with load(partner) as friend, load(opponents) as rivals, load(adviser) as hints:
        agents = [friend if other % TEAMS == seat % TEAMS else rivals for other in range(SEATS)]
        agents[seat] = hints
        Sitting(game, seat, agents, path).run()
