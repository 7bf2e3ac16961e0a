"""`env500 train`."""

import itertools
import math
from pathlib import Path
from typing import Annotated

from typer import Option

from env500.agents import Agent, mix
from env500.arena import compare
from env500.arena.results import figure_text
from env500.cli.output import print_table, progress_bar
from env500.game.notation import STRAIN_NAMES


def train(
    minutes: Annotated[float, Option(help="How long to train.")] = 3.0,
    steps: Annotated[int | None, Option(min=1, help="Train this many decisions instead.")] = None,
    out: Annotated[Path | None, Option(help="A new folder; by default, runs/1, runs/2...")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    deals: Annotated[int, Option(min=2, help="Deals for measuring, before and after.")] = 4000,
) -> None:
    """Train an agent by self-play, and measure it against `rules` before and after."""
    if not 0 < minutes < math.inf:
        raise ValueError(f"--minutes must be a number above 0, not {minutes}")
    from env500.training import sb3_selfplay

    folder = _new_folder(out)
    settings = sb3_selfplay.Settings(minutes=minutes, steps=steps, seed=seed)
    model = sb3_selfplay.new_model(settings)
    before = sb3_selfplay.snapshot(model)
    _ = compare(before, "rules", deals=2)  # compiling is not training time
    with progress_bar("Training") as progress:
        sb3_selfplay.train(model, settings, folder, progress)
    _print_results(before, sb3_selfplay.snapshot(model), deals)
    print(f"Saved {folder / 'model.zip'}. For the curves: tensorboard --logdir {folder}")


def _new_folder(out: Path | None) -> Path:
    if out is None:
        out = next(p for n in itertools.count(1) if not (p := Path("runs", str(n))).exists())
    if out.exists() and any(out.iterdir()):
        raise FileExistsError(f"{out} is not empty: choose another --out, so that no run is lost")
    out.mkdir(parents=True, exist_ok=True)
    return out


def _print_results(before: Agent, after: Agent, deals: int) -> None:
    from env500.training.metrics import table_metrics

    rows = []
    for label, parts in (
        ("whole agent", ("bid", "discard", "play")),
        ("bidding alone", ("bid",)),
        ("card play alone", ("discard", "play")),
    ):
        agents = (mix(**dict.fromkeys(parts, agent)) for agent in (before, after))
        results = [compare(agent, "rules", deals=deals, workers=1) for agent in agents]
        rows.append([label, *(figure_text(result._mean, result.ci95) for result in results)])
    print_table("Points per hand against rules [95% interval]", ["", "before", "after"], rows)
    print()
    own = table_metrics(after, deals, seed=0)
    strains = ", ".join(f"{strain} {own[f'strain_{strain}']:.0%}" for strain in STRAIN_NAMES)
    print(f"Against itself it throws in {own['throw_in_rate']:.0%} of hands, ", end="")
    print(f"and makes {own['make_rate']:.0%} of its contracts.")
    print(f"It plays in {strains} and misère {own['misere']:.0%}; ", end="")
    print(f"its commonest contract is {own['commonest_contract']:.0%} of them.")
