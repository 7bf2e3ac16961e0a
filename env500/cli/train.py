"""`env500 train`, `env500 studies` and `env500 exploit`."""

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from env500 import exact
from env500.agents import Agent, load
from env500.agents.base import rules_met
from env500.arena.results import figure_text, size_text
from env500.cli.options import RULES_HELP
from env500.cli.output import print_table, printable, progress_bar
from env500.game.notation import STRAIN_NAMES
from env500.game.rules import Rules, as_rules, rules_text
from env500.support.checks import integer
from env500.support.files import claim
from env500.support.shell import command_line

if TYPE_CHECKING:
    from env500.training import Study

_SB3, _DEALS = "sb3", 5000
_EXPLOIT_DEALS = 20_000
_LABELS = {"whole": "whole agent", "bidding": "bidding alone", "cards": "card play alone"}

Out = Annotated[Path | None, Option(help="A new folder; by default runs/1, runs/2 and so on.")]
Device = Annotated[str, Option(help="cpu, or cuda for a GPU.")]
Minutes = Annotated[float | None, Option(help="Train by the clock instead, which does not repeat.")]


def train(
    recipe: Annotated[
        str | None,
        Argument(help="quick (the default), neural, natural, neural-1, plain, sb3 or a file."),
    ] = None,
    out: Out = None,
    resume: Annotated[Path | None, Option(help="Go on with the run in this folder.")] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**32 - 1, help="In place of the recipe's.")
    ] = None,
    seeds: Annotated[
        int | None, Option(min=2, help="Run this many seeds, for intervals over them.")
    ] = None,
    scale: Annotated[float | None, Option(help="Multiply the length of every stage.")] = None,
    minutes: Minutes = None,
    rules: Annotated[str | None, Option(help=f"In place of the recipe's: {RULES_HELP}")] = None,
    steps: Annotated[int | None, Option(min=1, help="For sb3: how many decisions.")] = None,
    device: Device = "cpu",
    deals: Annotated[
        int | None, Option(min=2, help=f"Deals for measuring, before and after: {_DEALS:,}.")
    ] = None,
) -> None:
    """Train an agent, and measure it against `rules` before and after."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise ValueError(f"--minutes must be a number above 0, not {minutes}")
    kept = (recipe, out, seed, seeds, scale, minutes, steps, rules)
    if resume and any(given is not None for given in kept):
        raise ValueError("--resume keeps the run's own recipe, folder, seeds, rules and length")
    if steps is not None and recipe != _SB3:
        raise ValueError("--steps is for sb3; for a longer or shorter recipe, give --scale")
    if rules is not None and recipe == _SB3:
        raise ValueError("--rules is for recipes; sb3 trains under the default rules")
    if (seeds, scale) != (None, None) and recipe == _SB3:
        raise ValueError("--seeds and --scale are for recipes; sb3 takes --seed and --steps")
    with _stopping_politely():
        from env500 import training
        from env500.training import selfplay, trainer
        from env500.training.metrics import MOST_DEALS

        integer("--deals", deals or _DEALS, 2, MOST_DEALS)
        changes: dict[str, Any] = {"seed": seed, "scale": scale, "minutes": minutes, "rules": rules}
        with _watching() as progress:
            running: dict[str, Any] = {"device": device, "progress": progress}
            saved: Path | training.Study
            if resume:
                saved = _resume(resume, deals, device, progress)
            elif seeds:
                _refuse_deals(deals)
                saved = training.train_seeds(
                    recipe or "quick", out, seeds=seeds, **changes, **running
                )
            elif recipe == _SB3:
                steps = steps or (None if minutes else selfplay.STEPS)
                settings = selfplay.SelfPlaySettings(minutes or 3.0, steps, seed or 0)
                saved = selfplay.start(settings, out, device, progress)
            else:
                saved = training.train(recipe or "quick", out, **changes, **running)
        if not _is_first_rank():
            return
        if isinstance(saved, training.Study):
            _print_lines(saved.table())
            print(printable(f"The runs, table.csv and curve.png are in {saved.name}"))
            return
        before, played = trainer.untrained(saved.parent)
        measure = command_line("env500", "arena", saved, "rules", "--rules", played)
        print(printable(f"Saved {saved}. To measure it: {measure}"))
        print(printable(f"For the curves: {command_line('tensorboard', '--logdir', saved.parent)}"))
        _print_results(
            before, load(saved), deals or _DEALS, played, trainer.card_player(saved.parent)
        )


def _resume(
    folder: Path, deals: int | None, device: str, progress: Callable[..., None] | None
) -> "Path | Study":
    from env500 import training
    from env500.training.ranks import Ranks
    from env500.training.run_folder import is_study

    with contextlib.closing(Ranks(device)) as ranks:  # only the first need have the folder
        if not ranks.agree(lambda: is_study(folder)):
            return training.resume(folder, device=device, progress=progress)
        _refuse_deals(deals)
        return training.resume_seeds(folder, device=device, progress=progress)


def _refuse_deals(deals: int | None) -> None:
    if deals:
        raise ValueError("--deals is for one run; a study has its recipe's measure_deals")


def studies(
    first: Annotated[Path, Argument(help="The folder of `env500 train --seeds`.")],
    second: Annotated[Path | None, Argument(help="Another, to compare it with.")] = None,
    metric: Annotated[
        list[str] | None, Option(help="Any that the runs recorded. It may be repeated.")
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw the curves in this .png file.")] = None,
    force: Annotated[bool, Option("--force", help="Replace that file if it is there.")] = False,
) -> None:
    """Show a study of several seeds, or compare two."""
    if plot and plot.suffix.lower() != ".png":
        raise ValueError(f"--plot must end in .png, not {plot}")
    from env500.training import Study, compare_studies
    from env500.training.metrics import save_figure

    found = compare_studies(first, second) if second else Study.load(first)
    table = found.table(metric or None)
    if plot:
        with claim(plot, force):
            save_figure(found.plot(metric or None), plot)
    _print_lines(table)


def _print_lines(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n")


def _is_first_rank() -> bool:
    """Under `torchrun`, only one process prints."""
    return os.environ.get("RANK", "0") == "0"


@contextlib.contextmanager
def _stopping_politely() -> Iterator[None]:
    """After Ctrl-C, a word on what was kept and how to go on."""
    try:
        yield
    except KeyboardInterrupt as stop:
        if _is_first_rank():
            notes = getattr(stop, "__notes__", ())
            print(printable(" ".join(["Stopped.", *notes])), file=sys.stderr)
        raise


def _watching() -> contextlib.AbstractContextManager[Callable[..., None] | None]:
    return progress_bar("Training") if _is_first_rank() else contextlib.nullcontext()


def _print_results(
    before: Agent, after: Agent, deals: int, rules: str, cards: Agent | None
) -> None:
    from env500.training.metrics import strengths, table_metrics

    both = [strengths(agent, deals, 0, rules, cards) for agent in (before, after)]
    rows = [
        [label, *(figure_text(results[part].mean, results[part].ci95) for results in both)]
        for part, label in _LABELS.items()
    ]
    title = f"Points per hand against rules, playing {rules} [95% interval]"
    if cards is not None:
        title += f"\nThe bidding alone is measured with everyone's cards played by {cards.name}"
    print_table(title, ["", "before", "after"], rows)
    own = table_metrics(after, deals, 0, rules)
    if own["throw_in_rate"] == 1:
        print("\nAgainst itself it throws in every hand.")
        return
    strains = ", ".join(f"{strain} {own[f'strain_{strain}']:.0%}" for strain in STRAIN_NAMES)
    print(f"\nAgainst itself it throws in {own['throw_in_rate']:.0%} of hands, ", end="")
    print(f"and makes {own['make_rate']:.0%} of its contracts.")
    print(f"It plays in {strains}, misère {own['closed_misere']:.0%} ", end="")
    print(f"and open misère {own['open_misere']:.0%}; ", end="")
    print(f"its commonest contract is {own['commonest_contract']:.0%} of them.")


def exploit(
    agent: Annotated[str, Argument(help="The agent to beat. It stays as it is.")],
    iterations: Annotated[int | None, Option(help="How long to train: 130 by default.")] = None,
    minutes: Minutes = None,
    start_from: Annotated[
        str | None, Option(help="neural (the default), natural, neural-1 or a weights file.")
    ] = None,
    rules: Annotated[str | None, Option(help=f"In place of the agent's own: {RULES_HELP}")] = None,
    out: Out = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    device: Device = "cpu",
    deals: Annotated[int, Option(min=2, help="Deals for measuring the gain.")] = _EXPLOIT_DEALS,
) -> None:
    """Find a best response to an agent, and report what it gains.

    In a small game it is exact, unless --iterations or --minutes asks for one that is learned.
    """
    with load(agent) as target:
        played = rules_met(target) if rules is None else as_rules(rules)
        if played.is_small and (iterations, minutes) == (None, None):
            if (out, start_from, seed, device, deals) != (None, None, 0, "cpu", _EXPLOIT_DEALS):
                raise ValueError(
                    "--out, --start-from, --seed, --device and --deals are for a response that is "
                    "learned: give --iterations too"
                )
            _print_exact_gain(target, played)
            return
    with _stopping_politely(), _watching() as progress:
        from env500 import training

        found = training.exploit(
            agent,
            out,
            iterations=iterations,
            minutes=minutes,
            start_from=start_from,
            rules=rules,
            deals=deals,
            seed=seed,
            device=device,
            progress=progress,
        )
    start, end = (figure_text(result.mean, result.ci95) for result in (found.before, found.result))
    print(
        printable(f"Points per hand against {agent}, on {size_text(found.result)} [95% interval]")
    )
    first = start_from or ("an untrained network" if played.is_small else "neural")
    print(printable(f"{start} for {first}, where the response began"))
    length = f"{found.iterations:,} iterations" if found.iterations else f"{minutes:g} minutes"
    print(f"{end} after {length} of training")
    print(printable(f"That is a lower bound: more training may find more. Saved {found.agent}"))


def _print_exact_gain(target: Agent, rules: Rules) -> None:
    gain = exact.best_response(target, rules).gain
    print(
        printable(f"Points per hand against {target.name}, over every deal of {rules_text(rules)}")
    )
    if rules.players == 2:
        print(f"{gain:+.2f} for the best response. That is exact: nothing gains more")
        return
    alone = exact.best_response(target, rules, seat=0).gain
    print(f"{alone:+.2f} for the best calls at seat 0, with that agent as partner. That is exact")
    print(
        f"{gain:+.2f} for a team whose partners answer each other by turns. Another may gain more"
    )
    print("Only the calls differ: rules plays every seat's cards")
