"""`env500 play`: a match in the terminal."""

from typer import Context

from env500.agents import load
from env500.cli import opening
from env500.cli.opening import NATURAL, Opening
from env500.cli.options import ForceOption
from env500.cli.terminal import Sitting
from env500.table.match import Match


def play(
    context: Context,
    partner: opening.Partner = NATURAL,
    opponents: opening.Opponents = "neural",
    adviser: opening.Adviser = NATURAL,
    seat: opening.Seat = None,
    seed: opening.Seed = None,
    rules: opening.NewRules = None,
    save: opening.Save = None,
    resume: opening.Resume = None,
    force: ForceOption = False,
) -> None:
    """Play a match with and against any agents. It is saved before each of your turns."""
    opened = Opening.of(context, seat, seed, rules, save, resume, force)
    if opened.game.phase == "over":
        raise ValueError(f"the match in {resume} is over: look back on it with env500 replay")
    with load(partner) as friend, load(opponents) as rivals, load(adviser) as hints:
        agents = opened.seated(friend, rivals, hints)
        Sitting(Match(opened.game, opened.seat, agents, opened.file(), opened.duplicate)).run()
