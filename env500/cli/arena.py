"""`env500 arena`."""

import contextlib
import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.arena import ArenaError, Interrupted, Result, Tournament, compare, round_robin, summary
from env500.arena.deal_file import read_deals
from env500.arena.report import check_libraries
from env500.arena.rows import check_destination
from env500.arena.running import Settings
from env500.arena.stats import SequentialTest
from env500.cli.options import (
    RulesOption,
    SeedOption,
    TimeLimitOption,
    WorkersOption,
    check_writable,
    read_rules,
)
from env500.cli.output import print_table, printable, progress_bar
from env500.envs.episodes import DEFAULT_MAX_HANDS
from env500.game.checks import integer
from env500.game.deal import Deal

_INTERRUPTED = 130
_AGENTS_HELP = "Two or more: built-in names, files, cmd:PROGRAM, bid=X,play=Y, or partners X+Y."


def arena(
    agents: Annotated[list[str], Argument(help=_AGENTS_HELP, metavar="A B [C...]")],
    deals: Annotated[int | None, Option(help="Each is played twice. 10,000 by default.")] = None,
    matches: Annotated[int | None, Option(help="Play this many pairs of whole matches.")] = None,
    deal_file: Annotated[Path | None, Option(help="Play the deals in this CSV file.")] = None,
    seed: SeedOption = 0,
    first: Annotated[int, Option(help="Start at this deal, to play it again.")] = 0,
    rules: RulesOption = "australian",
    max_hands: Annotated[int, Option(help="Where a match is truncated.")] = DEFAULT_MAX_HANDS,
    sequential: Annotated[bool, Option("--sequential", help="Stop once it is settled.")] = False,
    margin: Annotated[float | None, Option(help="The gain that --sequential must find.")] = None,
    why: Annotated[bool, Option("--why", help="Print habits, contracts and swings.")] = False,
    report: Annotated[Path | None, Option(help="Write an HTML page with charts.")] = None,
    hands: Annotated[Path | None, Option(help="Write every hand, as .csv or .parquet.")] = None,
    judge: Annotated[str, Option(help="Card player for the points left on the table.")] = "rules",
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure agents against each other on duplicate deals."""
    if len(agents) < 2:
        raise ValueError("name two agents or more, as in: env500 arena cautious rules")
    if matches is not None and (deals is not None or deal_file):
        raise ValueError("--matches goes with neither --deals nor --deal-file")
    if judge != "rules" and not (why or report):
        raise ValueError("--judge belongs with --why or --report")
    if len(agents) > 2 and sequential:
        raise ValueError("--sequential compares two agents, not more")
    if margin is not None and not sequential:
        raise ValueError("--margin belongs with --sequential")
    test = SequentialTest(margin) if sequential else False
    _check_outputs(report, hands, deal_file)

    stop: ArenaError | Interrupted | None = None
    outcome: Result | Tournament | None
    # What an agent prints goes to stderr, clear of the results.
    with progress_bar("Playing") as progress, contextlib.redirect_stdout(sys.stderr):
        settings = Settings(
            deals=_given_deals(deal_file, first, deals) if deal_file else deals,
            matches=matches,
            seed=seed,
            first=first,
            rules=read_rules(rules),
            max_hands=max_hands,
            judge=judge if report or why else None,
            keep_hands=hands is not None,
            time_limit=time_limit,
            workers=workers,
            progress=progress,
        )
        try:
            if len(agents) == 2:
                outcome = compare(agents[0], agents[1], sequential=test, **settings)
            else:
                outcome = round_robin(agents, **settings)
        except (ArenaError, Interrupted) as error:
            stop, outcome = error, error.result

    if outcome is not None:
        _print(outcome, why, as_json)
        if hands:
            outcome.save_hands(hands)
        if report:
            outcome.save_report(report)
    if isinstance(stop, ArenaError):
        print(printable(f"env500: {stop}"), file=sys.stderr)
        if stop.deal is not None:
            again = [*agents, "--seed", seed, "--first", stop.deal]
            again += ["--matches", 1, "--max-hands", max_hands] if matches else ["--deals", 1]
            again += ["--deal-file", deal_file] * (deal_file is not None)
            again += ["--rules", rules] * (rules != "australian")
            again += ["--time-limit", time_limit] * (time_limit != DEFAULT_TIME_LIMIT)
            again += ["--why", "--judge", judge] * (judge != "rules")
            command = shlex.join(["env500", "arena", *map(str, again)])
            print(printable(f"To repeat it: {command}"), file=sys.stderr)
        raise Exit(1)
    if stop is not None:
        print(f"env500: interrupted{'' if outcome else ' before any result'}", file=sys.stderr)
        raise Exit(_INTERRUPTED)


def _given_deals(path: Path, first: int, count: int | None) -> list[Deal]:
    given = read_deals(path)
    if count is None or not 0 <= first < len(given):
        return given
    return given[: first + integer(f"--deals of {path}", count, 1, len(given) - first)]


def _check_outputs(report: Path | None, hands: Path | None, deal_file: Path | None) -> None:
    if report:
        check_libraries()
    if hands:
        check_destination(hands)
    paths = [path.resolve() for path in (report, hands, deal_file) if path]
    if len(set(paths)) < len(paths):
        raise ValueError("--report, --hands and --deal-file must be different files")
    for path in (report, hands):
        if path:
            check_writable(path)


def _print(outcome: Result | Tournament, why: bool, as_json: bool) -> None:
    if as_json:
        print(json.dumps(outcome.to_dict()))
        return
    print(printable("\n".join(summary.headline(outcome))))
    if isinstance(outcome, Tournament):
        print_table(*summary.standings(outcome))
    if why:
        print_table(*summary.habits(outcome.profiles))
        print_table(*summary.contracts(outcome.profiles))
        if isinstance(outcome, Result) and outcome.swings:
            print_table(*summary.swings(outcome))
