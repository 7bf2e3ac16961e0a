"""The trainer's speed, as a share of what its networks manage on ready-made tensors.

OMP_NUM_THREADS=1 python benchmarks/trainer.py
OMP_NUM_THREADS=1 python benchmarks/trainer.py my_recipe.toml --seconds 60
"""

import time
from typing import Annotated

import torch
import typer

from env500.training import Iteration, Method
from env500.training.learner import Learner
from env500.training.networks import Batch, fastest_dtype
from env500.training.ranks import Ranks
from env500.training.recipe import parse_recipe, recipe_text
from env500.training.settings import Recipe, chosen


class KeepingLearner(Learner):
    """Keeps its minibatches, so that the very same ones can be timed again by themselves."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, Ranks())
        self.kept: list[tuple[Method, Iteration, str, Batch]] = []

    def step(
        self, method: Method, iteration: Iteration, skill: str, batch: Batch, rate: float
    ) -> Batch:
        if batch:
            self.kept.append((method, iteration, skill, batch))
        return super().step(method, iteration, skill, batch, rate)

    def repeat_steps(self) -> None:
        for arguments in self.kept:
            super().step(*arguments, rate=0.0)  # the same work, to no effect


def measure(recipe: Recipe, number: int, seconds: float) -> tuple[int, float, float]:
    """The minibatch size, and rows per CPU second through the trainer and ready-made.

    The two take turns, so that they share any change in the machine's speed.
    """
    learner = KeepingLearner(recipe)
    learner.iterate(number, 0, 0.0)  # compiles
    rows = steps = iteration = 0
    whole = ready = 0.0
    while whole + ready < seconds or not iteration:
        learner.kept.clear()
        iteration += 1
        began = time.process_time()
        learner.iterate(number, iteration, 0.0)
        between = time.process_time()
        learner.repeat_steps()
        whole, ready = whole + between - began, ready + time.process_time() - between
        rows += sum(len(batch["observation"]) for *_, batch in learner.kept)
        steps += len(learner.kept)
    learner.close()
    return rows // max(1, steps), rows / whole, rows / ready


def first_of_each_kind(recipe: Recipe) -> dict[str, int]:
    found: dict[str, int] = {}
    for number, stage in enumerate(recipe.stage):
        if stage.method == "labels":
            found.setdefault("labels", number)
        elif stage.method == "improve" and "outcome_tables" not in chosen(stage):
            found.setdefault("improve", number)
        elif stage.method == "ppo" and "outcome_tables" in chosen(stage):
            found.setdefault("PPO on tables", number)
    return found


def main(
    recipes: Annotated[
        list[str] | None, typer.Argument(help="By default neural and quick.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="CPU seconds for each stage.")] = 20.0,
) -> None:
    precision = fastest_dtype(torch.device("cpu"))
    print(f"Rows per CPU second, from new networks, in {precision}.")
    print(f"Threads: {torch.get_num_threads()}.\n")
    print("| Recipe | Stage | Minibatch | Trainer | Ready-made | Share |")
    print("|---|---|--:|--:|--:|--:|")
    for name in recipes or ["neural", "quick"]:
        recipe = parse_recipe(recipe_text(name), name)
        for kind, number in first_of_each_kind(recipe).items():
            size, whole, ready = measure(recipe, number, seconds)
            share = f"{whole / ready:.0%}" if ready else "no rows"
            figures = f"{size:,} | {whole:,.0f} | {ready:,.0f} | {share}"
            print(f"| `{name}` | {number + 1}: {kind} | {figures} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
