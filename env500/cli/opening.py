"""Opening a match, new or saved, and leaving it, as `env500 play` and `env500 table` both do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from env500.agents import Agent
from env500.agents.composite import no_partners
from env500.cli.options import RULES_HELP, was_given
from env500.cli.output import printable
from env500.engine.seats import SEATS
from env500.game import records
from env500.game.game import Game
from env500.support.checks import integer
from env500.support.shell import command_line
from env500.table.duplicate import Duplicate
from env500.table.match import YOU, Match, latest_players
from env500.table.players import Roster

NATURAL = "natural"  # the calls of `neural` are a code that no person can read

Partner = Annotated[str, Option(help="Any agent.")]
Opponents = Annotated[str, Option(help="Any agent, or two as X+Y.")]
Adviser = Annotated[str, Option(help="The agent whose own choice is where each hint starts from.")]
Seat = Annotated[int | None, Option(min=0, max=SEATS - 1, help="Yours; 0 in a new match.")]
Seed = Annotated[int | None, Option(help="Decides the deals; random by default.")]
NewRules = Annotated[str | None, Option(help=RULES_HELP)]
Save = Annotated[Path | None, Option(help="A new file; by default match-1.txt and so on.")]
Resume = Annotated[Path | None, Option(help="Go on with the match in this record.")]


def open_match(context: Context, roster: Roster) -> Match:
    """The match that the options above ask for. Nothing is written until it is kept."""
    options = context.params
    resume = options["resume"] and Path(options["resume"])
    rules, seed = options["rules"], options["seed"]
    if resume and (rules or seed is not None):
        raise ValueError("--resume keeps the match's own deals and rules")
    resumed = records.TypedRecord.load(resume) if resume else None
    game = resumed.game.copy() if resumed else Game(rules or "australian", seed)
    if game.rules.is_small:
        raise ValueError(
            "the small games are for programs, and a person's table has only the full pack: "
            "choose other rules, or step through one with env500.Game"
        )
    if game.players < SEATS and was_given(context, "partner"):
        raise no_partners("--partner is given")
    seat, names = options["seat"], latest_players(game)
    if seat is None:
        seat = names.index(YOU) if YOU in names else 0
    integer("--seat", seat, 0, game.players - 1)
    agents = []
    for other in range(game.players):
        option = _option_for(other, seat, game)
        agent = roster[options[option]]
        if names and other != seat and not was_given(context, option):
            agent = _as_recorded(roster, names[other], other, agent)
        agent.check_rules(game.rules)
        agents.append(agent)
    duplicate = Duplicate.beside(resume, game, seat) if resume else None
    return Match(game, seat, agents, duplicate, resumed)


def _option_for(seat: int, own: int, game: Game) -> str:
    if seat == own:
        return "adviser"
    return "opponents" if (seat - own) % game.rules.sides else "partner"


def _as_recorded(roster: Roster, name: str, seat: int, stand_in: Agent) -> Agent:
    if agent := roster.recorded_as(name):
        return agent
    how = f"to seat {name} there, name it in the command"
    print(printable(f"{stand_in.name} takes seat {seat}: {how}."))
    return stand_in


def leave(
    match: Match,
    roster: Roster,
    command: str,
    options: Sequence[object] = (),
    offered: Sequence[str] = (),
) -> None:
    """Save the match, and print the command that brings it back with the same agents."""
    game = match.game
    try:
        match.save()
    except (OSError, ValueError) as error:
        print(printable(f"Not saved: {error}"))
        print(f"Copy this record to keep the match:\n{records.dumps(game)}")
        raise Exit(1) from None
    words: list[object] = [command, "--resume", match.path]
    words += ["--seat", match.seat] if match.seat else []
    for option in ("partner", "opponents", "adviser"):
        seats = [seat for seat in match.seats if _option_for(seat, match.seat, game) == option]
        sources = {roster.source_of(match.agents[seat]) for seat in seats}
        if len(sources) == 1:  # unlike opponents are found by their names in the record
            words += [f"--{option}", *sources]
    words += options
    for source in offered:
        words += [] if source in words else ["--agent", source]
    if game.phase == "over":
        words = ["replay", match.path]
    print(printable(f"Saved. Next: {command_line('env500', *words)}"))
