"""`env500 arena`."""

import contextlib
import itertools
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.arena import ArenaError, Interrupted, Result, Tournament, summary
from env500.arena.deal_file import read_deals
from env500.arena.hands_file import HandsFile, check_destination, is_hands_file
from env500.arena.report import check_libraries, is_report
from env500.arena.running import DEFAULT_DEALS, Run, Settings
from env500.arena.stats import SequentialTest
from env500.cli.options import RulesOption, SeedOption, TimeLimitOption, WorkersOption
from env500.cli.output import print_table, printable, progress_bar
from env500.cli.overwriting import check_output
from env500.envs.settings import DEFAULT_MAX_HANDS
from env500.game.deal import Deal
from env500.support.checks import integer

_INTERRUPTED = 130
_AGENTS_HELP = "Two or more: built-in names, files, cmd:PROGRAM, bid=X,play=Y, or partners X+Y."
_FORCE_HELP = "Let --report and --hands replace files that the arena did not write."
_SCENARIO_HELP = 'Conditions, as in "scores=450,300; holds 0=JOKER HJ; lengths 0=H5+; calls=6S".'
_REGRET_HELP = "Review the calls of this many deals; with --why or --report, about 200 hands'."
_REVIEWED_DEALS, _HANDS_IN_A_MATCH, _ONE_IN = 100, 4, 20
_MOST_WORDS = 16  # in the name of a file


def arena(
    agents: Annotated[list[str], Argument(help=_AGENTS_HELP, metavar="A B [C...]")],
    deals: Annotated[
        int | None, Option(help="Each is played from every side. 10,000 by default.")
    ] = None,
    matches: Annotated[int | None, Option(help="Play this many matches from every side.")] = None,
    deal_file: Annotated[Path | None, Option(help="Play the deals in this CSV file.")] = None,
    seed: SeedOption = 0,
    first: Annotated[int, Option(help="Start at this deal, to play it again.")] = 0,
    rules: RulesOption = "australian",
    max_hands: Annotated[int, Option(help="Where a match is truncated.")] = DEFAULT_MAX_HANDS,
    sequential: Annotated[bool, Option("--sequential", help="Stop once it is settled.")] = False,
    margin: Annotated[float | None, Option(help="The gain that --sequential must find.")] = None,
    scenario: Annotated[str | None, Option(help=_SCENARIO_HELP)] = None,
    why: Annotated[bool, Option("--why", help="Print regret, habits and swings.")] = False,
    regret: Annotated[int | None, Option(help=_REGRET_HELP)] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page with charts.")] = None,
    hands: Annotated[Path | None, Option(help="Write every hand, as .csv or .parquet.")] = None,
    judge: Annotated[str, Option(help="Card player for regret and hindsight.")] = "rules",
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    force: Annotated[bool, Option("--force", help=_FORCE_HELP)] = False,
) -> None:
    """Measure agents against each other on duplicate deals."""
    if len(agents) < 2:
        raise ValueError("name two agents or more, as in: env500 arena cautious rules")
    if matches is not None and (deals is not None or deal_file):
        raise ValueError("--matches goes with neither --deals nor --deal-file")
    if judge != "rules" and not (why or report or regret):
        raise ValueError("--judge belongs with --why or --report")
    if len(agents) > 2 and sequential:
        raise ValueError("--sequential compares two agents, not more")
    if margin is not None and not sequential:
        raise ValueError("--margin belongs with --sequential")
    test = SequentialTest(margin) if sequential else None
    _check_outputs(report, hands, deal_file, [*agents, judge], force)
    if regret is None:
        regret = _usual_review(len(agents), deals, matches) if why or report else 0
    settings = Settings(
        scenario=scenario,
        regret=regret,
        rules=rules,
        deals=_given_deals(deal_file, first, deals) if deal_file else deals,
        matches=matches,
        seed=seed,
        first=first,
        max_hands=max_hands,
        judge=judge if report or why or regret else None,
        time_limit=time_limit,
        workers=workers,
    )

    stop: ArenaError | KeyboardInterrupt | None = None
    outcome: Result | Tournament | None
    with HandsFile(hands) if hands else contextlib.nullcontext() as rows:
        try:
            outcome = _play(agents, settings, test, rows)
        except (ArenaError, Interrupted) as error:
            stop, outcome = error, error.result
        try:
            try:
                _finish_rows(rows, in_a_hurry=isinstance(stop, Interrupted))
            finally:  # a full disk must not cost the result, nor a closed terminal the rows
                if outcome is not None:
                    _print(outcome, why, as_json)
            if outcome is not None and report:
                outcome.save_report(report)
                if stop is not None:
                    print(printable(f"env500: the report so far is in {report}"), file=sys.stderr)
        except KeyboardInterrupt as interrupt:
            stop = stop or interrupt
        if stop is not None and rows is not None and rows.saved:
            print(printable(f"env500: {rows.saved:,} hands are in {hands}"), file=sys.stderr)
    if isinstance(stop, ArenaError):
        print(printable(f"env500: {stop}"), file=sys.stderr)
        if stop.deal is not None:
            again = [*agents, "--seed", seed, "--first", stop.deal]
            again += ["--matches", 1, "--max-hands", max_hands] if matches else ["--deals", 1]
            again += ["--deal-file", deal_file] * (deal_file is not None)
            again += ["--rules", rules] * (rules != "australian")
            again += ["--scenario", scenario] * (scenario is not None)
            again += ["--time-limit", time_limit] * (time_limit != DEFAULT_TIME_LIMIT)
            again += ["--why", "--judge", judge] * (judge != "rules")
            command = shlex.join(["env500", "arena", *map(str, again)])
            print(printable(f"To repeat it: {command}"), file=sys.stderr)
        raise Exit(1)
    if stop is not None:
        print(f"env500: interrupted{'' if outcome else ' before any result'}", file=sys.stderr)
        raise Exit(_INTERRUPTED)


def _usual_review(agents: int, deals: int | None, matches: int | None) -> int:
    """Enough for a rough figure in some seconds, and fewer in a small run."""
    enough = _REVIEWED_DEALS // (agents - 1) // (1 if matches is None else _HANDS_IN_A_MATCH)
    return max(2, min(enough, (deals or matches or DEFAULT_DEALS) // _ONE_IN))


def _play(
    agents: list[str], settings: Settings, test: SequentialTest | None, rows: HandsFile | None
) -> Result | Tournament:
    label = "Playing" if rows is None else "Playing and writing"
    # What an agent prints goes to stderr, clear of the results.
    with progress_bar(label) as progress, contextlib.redirect_stdout(sys.stderr):
        settings["progress"] = progress
        many = len(agents) > 2
        run = Run(
            agents, settings, test, round_robin=many, record=None if rows is None else rows.add
        )
        return run.finish(run.tournament) if many else run.finish(run.result)


def _finish_rows(rows: HandsFile | None, in_a_hurry: bool) -> None:
    if rows is not None:
        with progress_bar("Saving") as progress:
            rows.finish(by_pair=not in_a_hurry, progress=progress)


def _given_deals(path: Path, first: int, count: int | None) -> list[Deal]:
    given = read_deals(path)
    if count is None or not 0 <= first < len(given):
        return given
    return given[: first + integer(f"--deals of {path}", count, 1, len(given) - first)]


def _check_outputs(
    report: Path | None, hands: Path | None, deal_file: Path | None, agents: list[str], force: bool
) -> None:
    if report:
        check_libraries()
    if hands:
        check_destination(hands)
    flags = {"--report": report, "--hands": hands, "--deal-file": deal_file}
    paths = {flag: path for flag, path in flags.items() if path}
    for one, other in itertools.combinations(paths, 2):
        if _same_file(paths[one], paths[other]):
            raise ValueError(f"{one} and {other} must be different files, not both {paths[one]}")
    for path, is_own in ((report, is_report), (hands, is_hands_file)):
        if path:
            if user := next((agent for agent in agents if _names_file(agent, path)), None):
                raise ValueError(f"the agent {user} reads {path}: name another file to write")
            check_output(path, force=force, is_own=is_own)


def _same_file(one: Path | str, other: Path | str) -> bool:
    try:
        return Path(one).samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _names_file(agent: str, path: Path) -> bool:
    """Whether `path` is an agent's file, a part's, a partner's, or a word of its command."""
    words = list(re.finditer(r"""[^\s+,=:'"]+""", agent))
    return path.exists() and any(
        _same_file(agent[first.start() : last.end()], path)
        for place, first in enumerate(words)
        for last in words[place : place + _MOST_WORDS]
    )


def _print(outcome: Result | Tournament, why: bool, as_json: bool) -> None:
    if as_json:
        print(json.dumps(outcome.to_dict()))
        return
    print(printable("\n".join(summary.headline(outcome))))
    if isinstance(outcome, Tournament):
        print_table(*summary.standings(outcome))
    for table in summary.regrets(outcome.profiles, outcome._pairings[0]._matches):
        print_table(*table)
    if why:
        print_table(*summary.habits(outcome.profiles))
        print_table(*summary.contracts(outcome.profiles))
        if isinstance(outcome, Result) and outcome.swings:
            print_table(*summary.swings(outcome))
