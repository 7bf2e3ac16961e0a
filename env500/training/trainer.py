"""The fast trainer: run a recipe's stages, measuring and saving on the way."""

import contextlib
import hashlib
import json
import os
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from msgspec.structs import replace

from env500 import exact
from env500.agents import Agent, PolicyAgent, load
from env500.game.rules import RulesLike, as_rules, rules_text
from env500.legacy.recipes import old_digest
from env500.support.checks import as_path, function_or_none, integer, real, shown
from env500.training import metrics, run_folder, selfplay
from env500.training.learner import Learner, first_policies
from env500.training.metrics import WATCH_SEED, Callback, Report, save_curve
from env500.training.networks import ArrayPolicy, on_threads
from env500.training.objects import Objects, as_text, is_given
from env500.training.ranks import Ranks
from env500.training.recipe import parse_recipe, recipe_text, stating, under_rules
from env500.training.run_folder import RECIPE_FILE, Checkpoint, Launch, Place
from env500.training.settings import Recipe, Stage, chosen

_MOST_MINUTES = _MOST_SCALE = 10**6
RecipeLike = str | os.PathLike[str] | Mapping[str, Any]


def train(
    recipe: RecipeLike = "quick",
    folder: str | os.PathLike[str] | None = None,
    *,
    seed: int | None = None,
    scale: float | None = None,
    minutes: float | None = None,
    rules: RulesLike | None = None,
    device: str = "cpu",
    progress: Report | None = None,
    callback: Callback | None = None,
) -> Path:
    """Train by a recipe, in a new folder. Returns the agent's file.

    Args:
        recipe: a TOML file; the name of one of ours, such as `"quick"`; or a dict with the same
            keys, which may hold your own network, optimiser, methods and agents.
        folder: must be empty or new. By default it is the first free of `runs/1`, `runs/2`...
        seed: in place of the recipe's.
        scale: multiplies the length of every stage, in place of the recipe's.
        minutes: train for this long instead, shared among the stages. Such a run does not repeat.
        rules: in place of the recipe's. Its stages then deal no contracts that these rules lack.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`, for the networks.
        progress: is told the share done and the latest measurement.
        callback: is given a flat dict of metrics after each iteration, as `wandb.log` takes.
            `rows` counts the decisions so far. An iteration that was measured has more keys.
    """
    named = None if folder is None else as_path("folder", folder)
    function_or_none("progress", progress)
    function_or_none("callback", callback)
    return start(Plan.of(recipe, seed, scale, minutes, rules), named, device, progress, callback)


class Plan(NamedTuple):
    """A recipe that has been checked, with the caller's changes."""

    text: str
    """As a run's folder keeps it."""
    objects: Objects
    minutes: float | None
    settings: Recipe
    """With each stage at the length that it will have."""

    @classmethod
    def of(
        cls,
        recipe: RecipeLike,
        seed: int | None,
        scale: float | None,
        minutes: float | None,
        rules: RulesLike | None,
    ) -> Self:
        if isinstance(recipe, Mapping):
            (text, objects), source = as_text(recipe), "the recipe"
        else:
            text, objects, source = recipe_text(recipe), {}, str(recipe)
        settings = parse_recipe(text, source)
        if rules is not None:
            text = under_rules(text, as_rules(rules))
            settings = parse_recipe(text, source)
        if scale is not None:
            settings = replace(settings, scale=_above_zero("scale", scale, _MOST_SCALE))
            text = stating(text, scale=settings.scale)
        settings = _adjusted(settings, seed, minutes)
        if scale is not None and minutes is not None:
            raise ValueError("scale and minutes both set the run's length: give only one")
        text = stating(text, version=settings.version, seed=settings.seed)
        return cls(text, objects, minutes and float(minutes), settings)

    def with_seed(self, seed: int) -> Self:
        settings = replace(self.settings, seed=seed)
        return self._replace(text=stating(self.text, seed=seed), settings=settings)

    def launch(self, ranks: Ranks) -> Launch:
        return Launch(self.settings.seed, self.minutes, ranks.count, working_folder=str(Path.cwd()))


def start(
    plan: Plan, folder: Path | None, device: str, progress: Report | None, callback: Callback | None
) -> Path:
    with contextlib.closing(Ranks(device)) as ranks, contextlib.ExitStack() as held:
        held.enter_context(on_threads(_threads(plan.settings)))
        learner = Learner(plan.settings, ranks, plan.objects)

        def begin() -> Path:
            hardware = {"device": device, "threads": torch.get_num_threads()}
            new = run_folder.new_run(folder, plan.launch(ranks), plan.text, **hardware)
            return held.enter_context(new)

        return _Run(learner, ranks, ranks.agree(begin), progress, callback).finish()


def resume(
    folder: str | os.PathLike[str],
    *,
    recipe: Mapping[str, Any] | None = None,
    device: str = "cpu",
    progress: Report | None = None,
    callback: Callback | None = None,
) -> Path:
    """Go on with a stopped run from its last good checkpoint. Returns the agent's file.

    Until it ends, the working folder is the one in which the run began.

    Args:
        folder: the run's.
        recipe: the dict that the run began with, if it held Python objects. A network in it is
            given the checkpoint's weights.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`, for the networks.
        progress: is told the share done and the latest measurement.
        callback: is given each iteration's metrics, as by `train`.
    """
    if not isinstance(recipe, Mapping | None):
        raise TypeError(f"recipe must be the run's own dict, not {shown(recipe)}")
    path = as_path("folder", folder)
    function_or_none("progress", progress)
    function_or_none("callback", callback)
    with contextlib.closing(Ranks(device)) as ranks, contextlib.ExitStack() as held:
        launch = ranks.agree(lambda: run_folder.read_launch(path))
        ranks.agree(lambda: held.enter_context(run_folder.locked(path)))
        if launch.sb3 is not None:
            return selfplay.resume(path, device, progress, callback)
        whole_path = path.absolute()
        held.enter_context(run_folder.where_it_began(launch))
        plan = saved_plan(whole_path, launch, recipe, ranks)
        if launch.ranks != ranks.count and ranks.leads:
            warnings.warn(
                f"this run began on {launch.ranks} ranks and now has {ranks.count}, "
                "which changes the number of hands in an iteration",
                stacklevel=2,
            )
        held.enter_context(on_threads(_threads(plan.settings)))
        learner = Learner(plan.settings, ranks, plan.objects)
        run = _Run(learner, ranks, whole_path, progress, callback)
        if checkpoint := ranks.agree(lambda: run_folder.last_good_checkpoint(whole_path)):
            run.restore(checkpoint)
        return path / run.finish().name


def saved_plan(
    folder: Path, launch: Launch, recipe: Mapping[str, Any] | None, ranks: Ranks
) -> Plan:
    """That of a stopped run or study. Only the first rank need have the folder."""
    text = ranks.agree(lambda: recipe_text(folder / RECIPE_FILE))
    saved = _saved_recipe(text, folder)
    objects = {} if recipe is None else _objects_again(recipe, saved, folder)
    return Plan(text, objects, launch.minutes, _adjusted(saved, launch.seed, launch.minutes))


def _saved_recipe(text: str, folder: Path) -> Recipe:
    return parse_recipe(text, folder / RECIPE_FILE, begun=True)


def _objects_again(recipe: Mapping[str, Any], saved: Recipe, folder: Path) -> Objects:
    stated = {"seed": saved.seed, "scale": saved.scale}
    text, objects = as_text({"version": saved.version, **recipe, **stated})
    given = parse_recipe(text, begun=True)
    if "rules" not in recipe and given != saved:  # the run may have been given other rules
        given = parse_recipe(under_rules(text, as_rules(saved.rules)), begun=True)
    if given != saved:
        raise ValueError(
            f"this recipe differs from {folder / RECIPE_FILE}: give the dict that the run began "
            "with, or to change stages still to come, change both"
        )
    return objects


def untrained(folder: Path) -> tuple[Agent, str]:
    """A run's agent as it began, and the rules that it is measured under."""
    launch = run_folder.read_launch(folder)
    if launch.sb3 is not None:
        return selfplay.snapshot(selfplay.new_model(selfplay.settings_of(folder))), "australian"
    text = recipe_text(folder / RECIPE_FILE)
    with run_folder.where_it_began(launch):
        recipe = replace(_saved_recipe(text, folder), seed=launch.seed)
        encoding, policies = first_policies(recipe, {})
    agent = PolicyAgent(ArrayPolicy(policies.eval()), encoding, temperature=recipe.temperature)
    return agent, rules_text(as_rules(recipe.rules))


def card_player(folder: Path) -> Agent | None:
    """The `cards` of a run's recipe, if it names one."""
    launch = run_folder.read_launch(folder)
    if launch.sb3 is not None:
        return None
    text = recipe_text(folder / RECIPE_FILE)
    with run_folder.where_it_began(launch):
        name = _saved_recipe(text, folder).cards
        return load(name) if name else None


def _adjusted(recipe: Recipe, seed: int | None, minutes: float | None) -> Recipe:
    if seed is not None:
        recipe = replace(recipe, seed=integer("seed", seed, 0, 2**32 - 1))
    if minutes is None:
        return replace(recipe, stage=tuple(_scaled(stage, recipe.scale) for stage in recipe.stage))
    length = _above_zero("minutes", minutes, _MOST_MINUTES)
    stretch = 60 * length / sum(stage.rough_seconds for stage in recipe.stage)
    stages = (replace(s, iterations=0, seconds=s.rough_seconds * stretch) for s in recipe.stage)
    return replace(recipe, stage=tuple(stages))


def _scaled(stage: Stage, scale: float) -> Stage:
    if stage.iterations:
        return replace(stage, iterations=max(1, round(stage.iterations * scale)))
    return replace(stage, seconds=stage.seconds * scale)


def _above_zero(name: str, value: float, most: int) -> float:
    if not 0 < (number := real(name, value)) <= most:
        raise ValueError(f"{name} must be a number above 0, up to {most:,}, not {shown(value)}")
    return number


def _threads(recipe: Recipe) -> int:
    """A run that can repeat does not leave them to the environment."""
    return recipe.threads or int(all(stage.iterations for stage in recipe.stage))


def _share_done(stage: Stage, at: Place) -> float:
    return at.iteration / stage.iterations if stage.iterations else at.stage_seconds / stage.seconds


class _Run:
    """Takes a learner through the stages that are left."""

    def __init__(
        self,
        learner: Learner,
        ranks: Ranks,
        folder: Path,
        report: Report | None,
        callback: Callback | None,
    ) -> None:
        self._learner, self._ranks, self._folder = learner, ranks, folder
        self._report, self._callback = report, callback
        self._stages = learner.recipe.stage
        self._at = Place()
        self._metrics: list[dict[str, float]] = []
        self._checkpointer = run_folder.Checkpointer(folder)

    def restore(self, checkpoint: Checkpoint) -> None:
        self._at, self._metrics = checkpoint.progress, checkpoint.metrics
        used = self._settings_used()
        if checkpoint.recipe not in (_digest(used), old_digest(self._learner.recipe.version, used)):
            raise ValueError(
                f"{self._folder / RECIPE_FILE} has changed in a part that has already run; "
                "only stages still to come may be edited"
            )
        self._learner.restore(checkpoint.arrays)

    def finish(self) -> Path:
        recipe = self._learner.recipe
        names = [recipe.network, recipe.optimiser, *(stage.method for stage in self._stages)]
        names += recipe.agents
        resumable = self._checkpointer.resumable(from_python=any(map(is_given, names)))
        with contextlib.closing(self._learner), resumable:
            while self._at.stage < len(self._stages):
                self._iterate()
            self._ranks.agree(self._save_results)
        return self._folder / self._learner.agent_file

    def _iterate(self) -> None:
        at = self._at
        stage = self._stages[at.stage]
        began = time.monotonic()
        figures = self._learner.iterate(at.stage, at.iteration, _share_done(stage, at))
        # The first iteration of a stage may be mostly compiling, so a timed stage gets it free.
        spent = self._ranks.agree(lambda: time.monotonic() - began) * (at.iteration > 0)
        rows = self._ranks.count * sum(int(figures[f"{skill}/rows"]) for skill in stage.skills)
        at = replace(at, iteration=at.iteration + 1, stage_seconds=at.stage_seconds + spent)
        self._at = replace(at, seconds=at.seconds + spent, rows=at.rows + rows)

        done = min(1.0, _share_done(stage, self._at))
        due = int(done * self._learner.recipe.measures)
        if measuring := due > at.measured:
            self._at = replace(self._at, measured=due)
            self._ranks.agree(lambda: self._measure(stage, figures))
        if done == 1:
            self._at = Place(at.stage + 1, seconds=self._at.seconds, rows=self._at.rows)
        self._ranks.agree(lambda: self._save(measuring))
        if not self._ranks.leads:
            return
        overall = self._overall(at.stage, done)
        if self._callback:
            place = {"stage": at.stage + 1, "iteration": at.iteration, "done": overall}
            totals = {"seconds": self._at.seconds, "rows": self._at.rows}
            self._callback(place | totals | (self._metrics[-1] if measuring else figures))
        if self._report:
            self._report(overall, self._status())

    def _overall(self, number: int, done: float) -> float:
        sizes = [stage.rough_seconds for stage in self._stages]
        return sum([*sizes[:number], done * sizes[number]]) / sum(sizes)

    def _status(self) -> str:
        if not self._metrics:
            return ""
        last = self._metrics[-1]
        parts = ", ".join(f"{part} {last[f'arena/{part}']:+.0f}" for part in ("bidding", "cards"))
        return (
            f"stage {last['stage']:.0f}: {last['arena/whole']:+.0f} a hand against rules ({parts})"
        )

    def _measure(self, stage: Stage, figures: dict[str, float]) -> None:
        recipe = self._learner.recipe
        at = self._at
        agent = self._learner.agent()
        deals = max(2, recipe.measure_deals // 4)
        seed = WATCH_SEED + recipe.seed  # so an interval over seeds covers the luck of the deals
        table = metrics.table_metrics(agent, deals, seed, recipe.rules)
        curves = figures | {f"table/{name}": value for name, value in table.items()}
        cards = self._learner.card_player()
        results = metrics.strengths(agent, recipe.measure_deals, seed, recipe.rules, cards)
        for part, result in results.items():
            curves[f"arena/{part}"] = result.mean
            curves[f"arena/{part}_ci"] = result.ci95[1] - result.mean
        if as_rules(recipe.rules).players == 2:
            curves["exploitability"] = exact.best_response(agent, recipe.rules).gain
        self._metrics.append(
            {"stage": at.stage + 1, "seconds": at.seconds, "rows": at.rows} | curves
        )
        metrics.save_events(self._folder, len(self._metrics), at.rows, curves)
        if "cards" in stage.skills and not figures["cards/rows"]:
            warnings.warn(
                f"stage {at.stage + 1} has no card play to learn from, as every hand is thrown "
                "in: train the bidding first, or set must_bid = true",
                stacklevel=2,
            )
        if "bid" in stage.skills and (fault := metrics.collapse(table)):
            advice = ". Try a higher ent_coef." if "bid/entropy" in figures else ""
            warnings.warn(f"the auction has collapsed: {fault}{advice}", stacklevel=2)

    def _save(self, measured: bool) -> None:
        digest = _digest(self._settings_used())
        checkpoint = Checkpoint(self._learner.arrays(), self._at, self._metrics, digest)
        self._checkpointer.note(checkpoint, save_now=measured)
        if measured and self._at.stage < len(self._stages):
            self._save_results(last=False)

    def _save_results(self, last: bool = True) -> None:
        """A file that is held open can wait for the next measurement, and the curve for ever."""
        folder = self._folder
        trying = contextlib.nullcontext if last else run_folder.unless_held_open
        with trying(folder / self._learner.agent_file):
            self._learner.save_agent(folder, self._begun())
        with trying(folder / run_folder.METRICS_FILE):
            run_folder.save_metrics(folder, self._metrics)
        with run_folder.unless_held_open(folder / run_folder.CURVE_FILE):
            save_curve(self._metrics, folder / run_folder.CURVE_FILE)

    def _begun(self) -> tuple[Stage, ...]:
        return self._stages[: self._at.stage + (self._at.iteration > 0)]

    def _settings_used(self) -> list[dict[str, Any]]:
        """Those that have had an effect so far, which resuming must find unchanged."""
        return [chosen(replace(self._learner.recipe, threads=0)), *map(chosen, self._begun())]


def _digest(settings: list[dict[str, Any]]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
