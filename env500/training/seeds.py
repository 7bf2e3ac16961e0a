"""Running a recipe on several seeds, one after another, in a folder that can be resumed."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from torch import nn

from env500.agents import AgentError
from env500.game.rules import RulesLike
from env500.support.checks import as_path, function_or_none, integer, shown
from env500.support.files import write_file
from env500.training import run_folder, trainer
from env500.training.learner import Learner
from env500.training.metrics import Callback, Report, save_figure
from env500.training.objects import is_given
from env500.training.ranks import Ranks
from env500.training.recipe import read_toml, recipe_text
from env500.training.run_folder import CURVE_FILE, MOST_SEEDS, NOTES_FILE, RECIPE_FILE, STUDY_FILE
from env500.training.studies import TABLE_FILE, Study, as_csv, read_study, runs_of
from env500.training.trainer import Plan, RecipeLike


def train_seeds(
    recipe: RecipeLike = "quick",
    folder: str | os.PathLike[str] | None = None,
    *,
    seeds: int = 5,
    seed: int | None = None,
    scale: float | None = None,
    minutes: float | None = None,
    rules: RulesLike | None = None,
    device: str = "cpu",
    progress: Report | None = None,
    callback: Callback | None = None,
) -> Study:
    """Train by one recipe on several seeds. Each run is what `train` gives for its seed.

    The folder gets a run for each seed, `table.csv` and `curve.png`.

    Args:
        recipe: as for `train`. A network of your own must be a function that makes one.
        folder: must be empty or new. By default it is the first free of `runs/1`, `runs/2`...
        seeds: how many, from 2 up.
        seed: the first, in place of the recipe's. The others count up from it.
        scale, minutes, rules, device: for each run, as for `train`.
        progress: is told the share of the study that is done, and the latest measurement.
        callback: is given each iteration's metrics, as by `train`, and its run's `seed`.
    """
    count = integer("seeds", seeds, 2, MOST_SEEDS)
    named = None if folder is None else as_path("folder", folder)
    function_or_none("progress", progress)
    function_or_none("callback", callback)
    plan = Plan.of(recipe, seed, scale, minutes, rules)
    integer("the last seed", plan.settings.seed + count - 1, 0, 2**32 - 1)
    _refuse_a_shared_network(plan)
    with contextlib.closing(Ranks(device)) as ranks, contextlib.ExitStack() as held:
        Learner(plan.settings, ranks, plan.objects)  # so that its faults leave no folder
        launch = replace(plan.launch(ranks), seeds=count)
        path = ranks.agree(lambda: held.enter_context(run_folder.new_run(named, launch, plan.text)))
        _run_each(plan, runs_of(path, launch), None, ranks, device, progress, callback)
        return ranks.agree(lambda: _sum_up(path))


def resume_seeds(
    folder: str | os.PathLike[str],
    *,
    recipe: Mapping[str, Any] | None = None,
    device: str = "cpu",
    progress: Report | None = None,
    callback: Callback | None = None,
) -> Study:
    """Go on with a study that was stopped, as `resume` does with a run.

    Args:
        folder: the study's.
        recipe: the dict that it began with, if that held Python objects.
        device, progress, callback: as for `train_seeds`.
    """
    if not isinstance(recipe, Mapping | None):
        raise TypeError(f"recipe must be the study's own dict, not {shown(recipe)}")
    path = as_path("folder", folder)
    function_or_none("progress", progress)
    function_or_none("callback", callback)
    with contextlib.closing(Ranks(device)) as ranks, contextlib.ExitStack() as held:
        launch = ranks.agree(lambda: run_folder.read_launch(path, STUDY_FILE))
        ranks.agree(lambda: held.enter_context(run_folder.locked(path)))
        runs = runs_of(path.absolute(), launch)
        with run_folder.where_it_began(launch):
            plan = trainer.saved_plan(runs[launch.seed].parent, launch, recipe, ranks)
            _refuse_a_shared_network(plan)
            ranks.agree(lambda: _refuse_unlike_runs(plan, runs))
            _run_each(plan, runs, recipe, ranks, device, progress, callback)
        return ranks.agree(lambda: _sum_up(path))


def _refuse_a_shared_network(plan: Plan) -> None:
    if isinstance(plan.objects.get(plan.settings.network), nn.Module):
        raise TypeError(
            "each seed needs a network of its own: give a function that makes one, such as its "
            "class, and not the module itself"
        )


def _refuse_unlike_runs(plan: Plan, runs: dict[int, Path]) -> None:
    for seed, run in runs.items():
        file = run / RECIPE_FILE
        if file.is_file() and read_toml(recipe_text(file)) != read_toml(plan.with_seed(seed).text):
            raise ValueError(
                f"{file} differs from {run.parent / RECIPE_FILE} in more than its seed: "
                "undo the edit, or make it in every one"
            )


def _run_each(
    plan: Plan,
    runs: dict[int, Path],
    recipe: Mapping[str, Any] | None,
    ranks: Ranks,
    device: str,
    progress: Report | None,
    callback: Callback | None,
) -> None:
    def finish(number: int, seed: int) -> None:
        def report(done: float, status: str) -> None:
            if progress:
                progress((number + done) / len(runs), f"seed {seed}, {status}".removesuffix(", "))

        def log(metrics: dict[str, float]) -> None:
            if callback:
                callback({"seed": seed, **metrics})

        if ranks.agree((runs[seed] / NOTES_FILE).exists):
            trainer.resume(runs[seed], recipe=recipe, device=device, progress=report, callback=log)
        else:
            trainer.start(plan.with_seed(seed), runs[seed], device, report, log)

    try:
        for number, seed in enumerate(runs):
            finish(number, seed)
    except (KeyboardInterrupt, OSError, AgentError) as stop:
        function = "resume_seeds" if any(map(is_given, plan.objects)) else None
        run_folder.say_how_to_go_on(stop, runs[plan.settings.seed].parent, function)
        raise


def _sum_up(folder: Path) -> Study:
    study = read_study(folder)
    write_file(folder / TABLE_FILE, as_csv(study).encode())
    with run_folder.unless_held_open(folder / CURVE_FILE):
        save_figure(study.plot(), folder / CURVE_FILE)
    return study
