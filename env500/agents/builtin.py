"""The agents that come with the package, by name."""

from collections.abc import Callable

from env500.agents.base import Agent, CompiledAgent
from env500.agents.club.judgement import TUNED
from env500.agents.club.player import choose_all
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel
from env500.engine.moves import random_action
from env500.engine.native import Array


@batch_kernel
def _choose_at_random(views: Array, actions: Array) -> None:
    for row in range(len(views)):
        actions[row] = random_action(views[row], draw(views[row].key, 0))


BUILT_IN: dict[str, Callable[[], Agent]] = {
    "random": lambda: CompiledAgent("random", _choose_at_random),
    "rules": lambda: CompiledAgent("rules", choose_all, TUNED.packed()),
}
