"""`env500 table`: a match in the browser."""

import contextlib
import gc
import threading
import webbrowser
from typing import Annotated

from typer import Context, Option

from env500.agents import Agent
from env500.agents.asking import DEFAULT_TIME_LIMIT, checked_time_limit
from env500.cli import opening
from env500.cli.opening import NATURAL
from env500.cli.options import ForceOption, TimeLimitOption
from env500.support.checks import require_extra
from env500.table.duplicate import Duplicate
from env500.table.match import Match, name_of
from env500.table.players import Roster, warm_up
from env500.table.words import AGENTS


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
    from env500.table.server import ADDRESS, Server, listen
    from env500.table.table import BrowserTable

    limit = checked_time_limit(time_limit)
    given = [partner, opponents, adviser, *(agent or ()), *([duplicate] if duplicate else [])]
    with listen(port) as listener, contextlib.closing(Roster([*given, *AGENTS])) as roster:
        match = opening.open_match(context, roster)
        match.duplicate = _duplicate(match, roster, roster[duplicate] if duplicate else None)
        warm_up(match.game.rules, roster, match.agents)
        gc.freeze()  # or a full collection of all that is loaded would now and then hold up a move
        match.keep(save, force)
        served, port = BrowserTable(match, roster, limit), listener.getsockname()[1]
        served.save()
        address = f"http://{ADDRESS}:{port}/"
        print(f"The table is at {address} until you press Ctrl-C.", flush=True)
        if browser:  # a browser that runs in the terminal would not return
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        with contextlib.closing(served):
            with contextlib.suppress(KeyboardInterrupt):
                Server(served, port).run([listener])
            options: list[object] = []
            if time_limit != DEFAULT_TIME_LIMIT:
                options += ["--time-limit", time_limit]
            if served.rival:
                options += ["--duplicate", roster.source_of(served.rival)]
            offered = [source for source in dict.fromkeys(given) if source not in AGENTS]
            opening.leave(served.match, roster, "table", options, offered)


def _duplicate(match: Match, roster: Roster, rival: Agent | None) -> Duplicate | None:
    saved = match.duplicate
    if rival is None:
        if saved and not roster.recorded_as(saved.rival):
            raise ValueError(f"this match is measured by {saved.rival}: give it as --duplicate")
        return saved
    rival.check_rules(match.game.rules)
    if saved and saved.rival != name_of(rival):
        raise ValueError(f"this match is measured by {saved.rival}, not by {rival.name}")
    return saved or Duplicate.begin(match.game, match.seat, name_of(rival))
