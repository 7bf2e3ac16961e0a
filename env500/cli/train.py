"""`env500 train` and `env500 exploit`."""

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from env500.agents import Agent, load
from env500.arena.results import figure_text, size_text
from env500.cli.options import RULES_HELP
from env500.cli.output import print_table, printable, progress_bar
from env500.game.notation import STRAIN_NAMES
from env500.support.checks import integer
from env500.support.shell import command_line

_SB3 = "sb3"
_LABELS = {"whole": "whole agent", "bidding": "bidding alone", "cards": "card play alone"}

Out = Annotated[Path | None, Option(help="A new folder; by default runs/1, runs/2 and so on.")]
Device = Annotated[str, Option(help="cpu, or cuda for a GPU.")]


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
    minutes: Annotated[float | None, Option(help="How long, for sb3 or a timed recipe.")] = None,
    rules: Annotated[str | None, Option(help=f"In place of the recipe's: {RULES_HELP}")] = None,
    steps: Annotated[int | None, Option(min=1, help="For sb3: how many decisions.")] = None,
    device: Device = "cpu",
    deals: Annotated[int, Option(min=2, help="Deals for measuring, before and after.")] = 5000,
) -> None:
    """Train an agent, and measure it against `rules` before and after."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise ValueError(f"--minutes must be a number above 0, not {minutes}")
    if resume and any(given is not None for given in (recipe, out, seed, minutes, steps, rules)):
        raise ValueError("--resume keeps the run's own recipe, folder, seed, rules and length")
    if steps is not None and recipe != _SB3:
        raise ValueError("--steps is for sb3; a recipe gives its own length")
    if rules is not None and recipe == _SB3:
        raise ValueError("--rules is for recipes; sb3 trains under the default rules")
    with _stopping_politely():
        from env500.training import selfplay, trainer
        from env500.training.metrics import MOST_DEALS

        integer("--deals", deals, 2, MOST_DEALS)
        with _watching() as progress:
            if resume:
                saved = trainer.resume(resume, device=device, progress=progress)
            elif recipe == _SB3:
                settings = selfplay.SelfPlaySettings(minutes or 3.0, steps, seed or 0)
                saved = selfplay.start(settings, out, device, progress)
            else:
                saved = trainer.train(
                    recipe or "quick",
                    out,
                    seed=seed,
                    minutes=minutes,
                    rules=rules,
                    device=device,
                    progress=progress,
                )
        if not _is_first_rank():
            return
        before, played = trainer.untrained(saved.parent)
        measure = command_line("env500", "arena", saved, "rules", "--rules", played)
        print(printable(f"Saved {saved}. To measure it: {measure}"))
        print(printable(f"For the curves: {command_line('tensorboard', '--logdir', saved.parent)}"))
        _print_results(before, load(saved), deals, played)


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


def _print_results(before: Agent, after: Agent, deals: int, rules: str) -> None:
    from env500.training.metrics import strengths, table_metrics

    both = [strengths(agent, deals, 0, rules) for agent in (before, after)]
    rows = [
        [label, *(figure_text(results[part].mean, results[part].ci95) for results in both)]
        for part, label in _LABELS.items()
    ]
    title = f"Points per hand against rules, playing {rules} [95% interval]"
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
    minutes: Annotated[float, Option(help="The budget for training.")] = 10,
    start_from: Annotated[
        str, Option(help="neural, natural, neural-1 or a weights file.")
    ] = "neural",
    rules: Annotated[str | None, Option(help=f"In place of the agent's own: {RULES_HELP}")] = None,
    out: Out = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    device: Device = "cpu",
    deals: Annotated[int, Option(min=2, help="Deals for measuring the gain.")] = 20_000,
) -> None:
    """Train a best response to an agent, and report what it gains."""
    with _stopping_politely(), _watching() as progress:
        from env500 import training

        found = training.exploit(
            agent,
            out,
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
    print(printable(f"{start} for {start_from}, where the response began"))
    print(f"{end} after {minutes:g} minutes of training")
    print(printable(f"That is a lower bound: more training may find more. Saved {found.agent}"))
