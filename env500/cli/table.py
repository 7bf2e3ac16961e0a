"""`env500 table`: a match in the browser."""

import contextlib
import gc
import threading
import webbrowser
from typing import Annotated

from typer import Context, Exit, Option

from env500.agents import Agent
from env500.agents.asking import DEFAULT_TIME_LIMIT, checked_time_limit
from env500.cli import opening
from env500.cli.opening import NATURAL, Opening
from env500.cli.options import ForceOption, TimeLimitOption, was_given
from env500.cli.output import printable
from env500.game import records
from env500.support.checks import require_extra
from env500.table.choices import Cast
from env500.table.duplicate import Duplicate
from env500.table.match import Match, name_of
from env500.table.rehearsal import rehearse


def table(
    context: Context,
    partner: opening.Partner = NATURAL,
    opponents: opening.Opponents = "neural",
    adviser: opening.Adviser = NATURAL,
    agent: Annotated[
        list[str] | None, Option(help="One more for the page to offer. It may be repeated.")
    ] = None,
    duplicate: Annotated[
        str | None, Option(help="An agent that plays your cards too, to measure you by.")
    ] = None,
    seat: opening.Seat = None,
    seed: opening.Seed = None,
    rules: opening.NewRules = None,
    save: opening.Save = None,
    resume: opening.Resume = None,
    force: ForceOption = False,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 for any.")] = 8500,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
) -> None:
    """Play in the browser, with hints and a review of each hand. Every move is saved."""
    require_extra("the table", "table", "starlette", "uvicorn")
    from env500.table import server
    from env500.table.host import Host

    limit = checked_time_limit(time_limit)
    opened = Opening.of(context, seat, seed, rules, save, resume, force)
    given = [partner, opponents, adviser, *(agent or ()), *([duplicate] if duplicate else [])]
    with server.listen(port) as listener, contextlib.closing(Cast(given)) as cast:
        agents = opened.seated(cast[partner], cast[opponents], cast[adviser])
        _as_recorded(context, opened, cast, agents)
        scores = _duplicate(opened, cast, cast[duplicate] if duplicate else None)
        rehearse(opened.game.rules, agents)
        gc.freeze()  # or a full collection of all that is loaded would now and then hold up a move
        match = Match(opened.game, opened.seat, agents, opened.file(), scores)
        host = Host(match, cast, cast[adviser], limit)
        host.save()
        address = f"http://{server.ADDRESS}:{listener.getsockname()[1]}/"
        print(f"The table is at {address} until you press Ctrl-C.", flush=True)
        if browser:  # a browser that runs in the terminal would not return
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.server_for(host, listener).run([listener])
        _leave(host.match)


def _as_recorded(context: Context, opened: Opening, cast: Cast, agents: list[Agent]) -> None:
    """Seat the agents that a resumed record names, unless a flag says otherwise."""
    for seat, name in enumerate(opened.game.names or ()):
        flag = "partner" if opened.is_partner(seat) else "opponents"
        if seat == opened.seat or was_given(context, flag):
            continue
        if recorded := cast.recorded_as(name):
            recorded.check_players(len(agents))
            agents[seat] = recorded
        else:
            stand_in = f"{agents[seat].name} takes seat {seat}"
            print(printable(f"{stand_in}: to seat {name} there, give it as --agent."))


def _duplicate(opened: Opening, cast: Cast, rival: Agent | None) -> Duplicate | None:
    saved = opened.duplicate
    if rival is None:
        if saved and not cast.recorded_as(saved.rival):
            raise ValueError(f"this match is measured by {saved.rival}: give it as --duplicate")
        return saved
    rival.check_players(opened.game.rules.players)
    if saved and saved.rival != name_of(rival):
        raise ValueError(f"this match is measured by {saved.rival}, not by {rival.name}")
    return saved or Duplicate.begin(opened.game, opened.seat, name_of(rival))


def _leave(match: Match) -> None:
    try:
        match.save()
    except (OSError, ValueError) as error:
        print(printable(f"Not saved: {error}"))
        print(f"Copy this record to keep the match:\n{records.dumps(match.game)}")
        raise Exit(1) from None
    print(printable(f"\nSaved. Next: {match.next_command('table')}"))
