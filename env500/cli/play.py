"""`env500 play`: a match in the terminal."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from env500.agents import load
from env500.agents.composite import no_partners
from env500.cli.match_file import MatchFile, claim_file
from env500.cli.options import RULES_HELP, ForceOption, was_given
from env500.cli.overwriting import check_unused
from env500.cli.sitting import YOU, Sitting
from env500.engine.seats import SEATS
from env500.game.checks import integer
from env500.game.game import Game
from env500.game.record_editing import TypedRecord

# The bids of `neural` are a code that only another `neural` can read.
_NATURAL = "discard=neural,play=neural"
_FOR_THREE = "search"  # `neural` knows only the game for four


def play(
    context: Context,
    partner: Annotated[str, Option(help="Any agent.")] = _NATURAL,
    opponents: Annotated[
        str, Option(help="Any agent, or two as X+Y; search for three.")
    ] = "neural",
    adviser: Annotated[str, Option(help="The agent that gives hints.")] = _NATURAL,
    seat: Annotated[
        int | None, Option(min=0, max=SEATS - 1, help="Yours; 0 in a new match.")
    ] = None,
    seed: Annotated[int | None, Option(help="Decides the deals; random by default.")] = None,
    rules: Annotated[str | None, Option(help=RULES_HELP)] = None,
    save: Annotated[
        Path | None, Option(help="A new file; by default match-1.txt and so on.")
    ] = None,
    resume: Annotated[Path | None, Option(help="Go on with the match in this record.")] = None,
    force: ForceOption = False,
) -> None:
    """Play a match with and against any agents. It is saved before each of your turns."""
    if resume and (seed is not None or rules):
        raise ValueError("--resume keeps the match's own deals and rules")
    in_place = resume if save in (None, resume) else None
    if save and not in_place:
        check_unused(save, force=force, instead="go on with it by --resume, name another file")
    typed = TypedRecord.load(resume) if resume else None
    game = typed.game.copy() if typed else Game(rules or "australian", seed)
    if game.phase == "over":
        raise ValueError(f"the match in {resume} is over: look back on it with env500 replay")
    if seat is None:
        seat = game.names.index(YOU) if game.names and YOU in game.names else 0
    players, sides = game.rules.players, game.rules.sides
    integer("--seat", seat, 0, players - 1)
    if players < SEATS:
        if was_given(context, "partner"):
            raise no_partners("--partner is given")
        partner = "rules"
        opponents = opponents if was_given(context, "opponents") else _FOR_THREE
        adviser = adviser if was_given(context, "adviser") else _FOR_THREE
    with load(partner) as friend, load(opponents) as rivals, load(adviser) as hints:
        agents = [friend if other % sides == seat % sides else rivals for other in range(players)]
        agents[seat] = hints
        for agent in agents:
            agent._require_players(players)
        file = MatchFile(in_place or claim_file(save, force), typed, in_place is not None)
        Sitting(game, seat, agents, file).run()
