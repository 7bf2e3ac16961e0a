"""The commands that measure agents: `env500 arena`, `crossplay` and `ladder`."""

import contextlib
import itertools
import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

from typer import Argument, Exit, Option

from env500.agents import load
from env500.agents.asking import DEFAULT_TIME_LIMIT
from env500.arena import ArenaError, Interrupted, Result, Tournament, partnerships
from env500.arena.deal_file import read_deals
from env500.arena.hands_file import HandsFile, check_destination, is_hands_file
from env500.arena.ladders import DEALS, MATCHES, Climbed, climb, ladder_of
from env500.arena.report import (
    contracts,
    habits,
    headline,
    is_report,
    regrets,
    split,
    standings,
    swings,
)
from env500.arena.results import ArenaOutcome, checked_margin, figure_text, warning_lines
from env500.arena.running import DEFAULT_DEALS, ArenaOptions, Run
from env500.arena.schedule import HANDS_IN_A_MATCH
from env500.arena.stats import FEW_DEALS, SequentialTest
from env500.cli.options import (
    CardsOption,
    JsonOption,
    RulesOption,
    SeedOption,
    TimeLimitOption,
    WorkersOption,
)
from env500.cli.output import complain, print_table, printable, working
from env500.envs.settings import DEFAULT_MAX_HANDS
from env500.game.deal import Deal
from env500.support.checks import integer, require_extra
from env500.support.files import claim
from env500.support.shell import command_line

_INTERRUPTED = 130
_AGENTS_HELP = (
    "Two or more: built-in names, files, cmd:PROGRAM, bid=X,play=Y, partners X+Y, "
    "or a network at a temperature, X@1."
)
_FORCE_HELP = "Let --report and --hands replace files that the arena did not write."
_SCENARIO_HELP = 'Conditions, as in "scores=450,300; holds 0=JOKER HJ; lengths 0=H5+; calls=6S".'
_MARGIN_HELP = "The gain worth finding. It says how many deals that takes, unless --sequential."
_WHY_HELP = "Print where the gain comes from, regret, habits and swings."
_REGRET_HELP = "Review the calls of this many deals; with --why or --report, about 200 hands'."
_REVIEWED_DEALS, _ONE_IN, _SLOWER_JUDGE = 100, 20, 5


def arena(
    agents: Annotated[list[str], Argument(help=_AGENTS_HELP, metavar="A B [C...]")],
    deals: Annotated[int | None, Option(help="Played from every side; 10,000 by default.")] = None,
    matches: Annotated[int | None, Option(help="Play this many matches from every side.")] = None,
    deal_file: Annotated[Path | None, Option(help="Play the deals in this CSV file.")] = None,
    seed: SeedOption = 0,
    first: Annotated[int, Option(help="Start at this deal, to play it again.")] = 0,
    rules: RulesOption = None,
    max_hands: Annotated[int, Option(help="Where a match is truncated.")] = DEFAULT_MAX_HANDS,
    sequential: Annotated[bool, Option("--sequential", help="Stop once it is settled.")] = False,
    margin: Annotated[float | None, Option(help=_MARGIN_HELP)] = None,
    cards: CardsOption = None,
    scenario: Annotated[str | None, Option(help=_SCENARIO_HELP)] = None,
    why: Annotated[bool, Option("--why", help=_WHY_HELP)] = False,
    regret: Annotated[int | None, Option(help=_REGRET_HELP)] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page with charts.")] = None,
    hands: Annotated[Path | None, Option(help="Write every hand, as .csv or .parquet.")] = None,
    judge: Annotated[str | None, Option(help="Card player for regret, if not --cards.")] = None,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
    force: Annotated[bool, Option("--force", help=_FORCE_HELP)] = False,
) -> None:
    """Measure agents against each other on duplicate deals."""
    if len(agents) < 2:
        raise ValueError("name two agents or more, as in: env500 arena cautious rules")
    if matches is not None and (deals is not None or deal_file):
        raise ValueError("--matches goes with neither --deals nor --deal-file")
    if judge not in (None, "rules") and not (why or report or regret):
        raise ValueError("--judge belongs with --why or --report")
    if len(agents) > 2 and (sequential or margin is not None):
        raise ValueError("--sequential and --margin compare two agents, not more")
    if margin is not None:
        checked_margin(margin, matches is not None)
        if as_json and not sequential:
            raise ValueError("with --json, --margin belongs with --sequential")
    test = SequentialTest(margin) if sequential else None
    _check_outputs(report, hands, deal_file, [*agents, *filter(None, (judge, cards))])
    if regret is None:
        regret = _usual_review(len(agents), deals, matches) if why or report else 0
        if (judge or cards or "rules") != "rules":
            regret = -(-regret // _SLOWER_JUDGE)
    settings = ArenaOptions(
        scenario=scenario,
        cards=cards,
        regret=regret,
        rules=rules,
        deals=_given_deals(deal_file, first, deals) if deal_file else deals,
        matches=matches,
        seed=seed,
        first=first,
        max_hands=max_hands,
        judge=judge if regret else None,
        time_limit=time_limit,
        workers=workers,
    )

    with contextlib.ExitStack() as claims:
        for path, is_own in ((report, is_report), (hands, is_hands_file)):
            if path:
                claims.enter_context(claim(path, force, is_own))
        outcome, stop, unsaved = _play(agents, settings, test, hands)
        if outcome is not None:
            _print_outcome(outcome, why, as_json, margin)
        if unsaved is not None:
            complain(str(unsaved))
        if outcome is not None and report:
            outcome.save_report(report)
            if stop is not None:
                complain(f"the report so far is in {report}")
    if isinstance(stop, ArenaError):
        _fail(stop, agents, ["--deal-file", deal_file, "--deals", 1] if deal_file else [])
    if stop is not None:
        complain(f"interrupted{'' if outcome else ' before any result'}")
        raise Exit(_INTERRUPTED)
    if unsaved is not None:
        raise Exit(1)


def _fail(error: ArenaError, agents: list[str], more: Sequence[object] = ()) -> NoReturn:
    complain(str(error))
    if error.again is not None:
        options = ((f"--{name.replace('_', '-')}", value) for name, value in error.again.items())
        command = command_line("env500", "arena", *agents, *itertools.chain(*options), *more)
        print(printable(f"To repeat it: {command}"), file=sys.stderr)
    raise Exit(1)


def _usual_review(agents: int, deals: int | None, matches: int | None) -> int:
    """Enough for a rough figure in some seconds, and fewer in a small run."""
    enough = _REVIEWED_DEALS // (agents - 1) // (1 if matches is None else HANDS_IN_A_MATCH)
    return max(2, min(enough, (deals or matches or DEFAULT_DEALS) // _ONE_IN))


def _play(
    agents: list[str], settings: ArenaOptions, test: SequentialTest | None, hands: Path | None
) -> tuple[ArenaOutcome | None, BaseException | None, OSError | None]:
    """The outcome so far, what stopped the run, and why its hands were not saved."""
    outcome: ArenaOutcome | None = None
    stop: BaseException | None = None
    many = len(agents) > 2
    try:
        with HandsFile(hands) if hands else contextlib.nullcontext() as rows:
            try:
                with working("Playing") as settings["progress"]:
                    run = Run(agents, settings, test, many, record=rows.add if rows else None)
                    outcome = run.finish(run.tournament) if many else run.finish(run.result)
            except (ArenaError, Interrupted) as error:
                stop, outcome = error, error.result
    except KeyboardInterrupt as interrupt:
        if outcome is None:
            raise
        stop = stop or interrupt  # it was held back until the hands were saved
    except OSError as error:
        if outcome is None:
            raise
        return outcome, stop, error  # a full disk must not cost the result
    if stop is not None and rows and rows.count:
        complain(f"{rows.count:,} hands are in {hands}")
    return outcome, stop, None


def _given_deals(path: Path, first: int, count: int | None) -> list[Deal]:
    given = read_deals(path)
    if count is None or not 0 <= first < len(given):
        return given
    return given[: first + integer(f"--deals of {path}", count, 1, len(given) - first)]


def _check_outputs(
    report: Path | None, hands: Path | None, deal_file: Path | None, agents: list[str]
) -> None:
    if report:
        require_extra("a report", "analysis", "jinja2", "matplotlib")
    if hands:
        check_destination(hands)
    paths = [path for path in (report, hands, deal_file) if path]
    for one, other in itertools.combinations(paths, 2):
        both_exist = one.exists() and other.exists()
        if one.samefile(other) if both_exist else os.path.realpath(one) == os.path.realpath(other):
            raise ValueError(f"--report, --hands and --deal-file need different files, not {one}")
    for path, agent in itertools.product(filter(None, (report, hands)), agents):
        if path.exists() and path.name in re.split(r"""[\s+,=:@'"/\\]""", agent):
            raise ValueError(f"the agent {agent} reads {path}: name another file to write")


def _print_outcome(outcome: ArenaOutcome, why: bool, as_json: bool, margin: float | None) -> None:
    if as_json:
        print(json.dumps(outcome.to_dict()))
        return
    print(printable("\n".join(headline(outcome))))
    if isinstance(outcome, Tournament):
        print_table(*standings(outcome))
    elif isinstance(outcome, Result):
        is_open = outcome.ci95[0] <= outcome.par <= outcome.ci95[1]
        if (is_open or margin) and not outcome.verdict and outcome.deals >= FEW_DEALS:
            print(outcome.needed(margin))
        if why:
            print_table(*split(outcome))
    for table in regrets(outcome):
        print_table(*table)
    if why:
        print_table(*habits(outcome.profiles))
        print_table(*contracts(outcome.profiles))
        if isinstance(outcome, Result) and outcome.swings:
            print_table(*swings(outcome))


def crossplay(
    agents: Annotated[list[str], Argument(help=_AGENTS_HELP, metavar="A B [C...]")],
    opponents: Annotated[str, Option(help="Whom every team plays against.")] = "rules",
    deals: Annotated[int | None, Option(help="For each team; 10,000 by default.")] = None,
    matches: Annotated[int | None, Option(help="Play this many matches from every side.")] = None,
    seed: SeedOption = 0,
    rules: RulesOption = None,
    cards: CardsOption = None,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure each agent as the partner of each."""
    settings = ArenaOptions(deals=deals, matches=matches, seed=seed, rules=rules)
    settings |= ArenaOptions(cards=cards, time_limit=time_limit, workers=workers)
    with working("Playing") as settings["progress"]:
        found = partnerships.crossplay(agents, opponents, **settings)
    print(json.dumps(found.to_dict()) if as_json else printable(str(found)))


def ladder(
    agent: Annotated[str, Argument(help="Any agent.")],
    rules: Annotated[
        list[str] | None, Option(help="A preset; may be repeated. By default all.")
    ] = None,
    version: Annotated[int, Option(help="1, or 2, which adds neural-2.")] = 1,
    deals: Annotated[int, Option(help="Duplicate deals against each opponent.")] = DEALS,
    matches: Annotated[int, Option(help="Matches against each, from every side.")] = MATCHES,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rate an agent against a fixed set of opponents, under each preset."""
    rungs: list[Climbed] = []
    with working("Climbing") as progress, load(agent) as climber:
        try:
            rungs += climb(
                climber, rules or None, version, deals, matches, time_limit, workers, progress
            )
        except BaseException as error:
            if rungs:
                print("\nThe ladder was not finished, so it gives no rating.")
                _print_rungs(rungs)
            if isinstance(error, ArenaError):
                _fail(error, [agent, error.agents[1]])
            raise
    found = ladder_of(climber, version, deals, matches, rungs)
    if as_json:
        print(json.dumps(found.to_dict()))
        return
    size = f"{deals:,} duplicate deals and {matches:,} matches from every side"
    print(printable(f"{found.agent} on ladder {found.version}: {size}, with 95% intervals"))
    _print_rungs(rungs)
    ratings = [[name, figure_text(*rating)] for name, rating in found.ratings.items()]
    print_table("Ratings", ["rules", "mean points per hand"], ratings)
    worst = found.worst
    figure = figure_text(worst.points_per_hand, worst.points_ci95)
    print(f"\nIts worst pairing is {worst.opponent} under {worst.rules}: {figure}.")
    for line in warning_lines(found.warnings):
        print(printable(line))


def _print_rungs(climbed: list[Climbed]) -> None:
    rungs = [rung for rung, _ in climbed]
    for preset in dict.fromkeys(rung.rules for rung in rungs):
        rows = [
            [
                rung.opponent,
                figure_text(rung.points_per_hand, rung.points_ci95),
                figure_text(rung.win_rate, rung.win_ci95, matches=True),
            ]
            for rung in rungs
            if rung.rules == preset
        ]
        print_table(f"Under {preset}", ["opponent", "points per hand", "matches won"], rows)
