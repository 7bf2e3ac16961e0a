"""`env500 play`: a match in the terminal."""

import contextlib

from typer import Context

from env500.cli import opening
from env500.cli.opening import NATURAL
from env500.cli.options import ForceOption
from env500.cli.terminal import Terminal
from env500.table.players import Roster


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
    with contextlib.closing(Roster([partner, opponents, adviser])) as roster:
        match = opening.open_match(context, roster)
        if match.game.phase == "over":
            raise ValueError(f"the match in {resume} is over: look back on it with env500 replay")
        match.keep(save, force)
        try:
            Terminal(match).run()
        finally:
            opening.leave(match, roster, "play")
