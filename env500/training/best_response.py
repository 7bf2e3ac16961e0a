"""How beatable an agent is: train a best response to it, frozen, and measure the gain."""

import dataclasses
import json
import os
from pathlib import Path

from env500.agents import load
from env500.arena import Result, compare
from env500.game.checks import as_path, integer, real
from env500.training.metrics import MOST_DEALS, measuring_saved
from env500.training.ranks import require_one_rank
from env500.training.trainer import Report, train_from_text

_RECIPE = """\
version = 1
start_from = {start_from}

[[stage]]
method = "ppo"
learn = "bid"
opponents = [{target}]
seconds = 2
hands = 4096
minibatches = 4
learning_rate = [1e-3, 2e-4]
entropy = [0.04, 0.01]

[[stage]]
method = "ppo"
learn = "both"
opponents = [{target}]
seconds = 1
hands = 2048
minibatches = 4
learning_rate = [3e-4, 0]
card_learning_rate = 0.3
entropy = [0.01, 0]
card_entropy = 0
"""


@dataclasses.dataclass(frozen=True)
class Exploit:
    """A lower bound on what a best response gains: a longer search may find more."""

    result: Result
    """The trained response against the target, on deals that it never met."""
    before: Result
    """The weights that it started from, on the same deals."""
    minutes: float
    agent: Path


def exploit(
    target: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    *,
    minutes: float = 10,
    start_from: str | os.PathLike[str] = "neural",
    deals: int = 20_000,
    seed: int = 0,
    device: str = "cpu",
    progress: Report | None = None,
) -> Exploit:
    """Train both seats of a team against the agent named `target`."""
    require_one_rank("exploit")
    integer("deals", deals, 2, MOST_DEALS)
    as_path("target", target)
    as_path("start_from", start_from)
    minutes = real("minutes", minutes)
    text = _RECIPE.format(start_from=_quoted(start_from), target=_quoted(target))
    with load(target) as frozen:
        agent = train_from_text(text, "the best response", folder, seed, minutes, device, progress)
        with measuring_saved(agent, os.fspath(target)):
            after = compare(agent, frozen, deals=deals, seed=seed)
            before = compare(start_from, frozen, deals=deals, seed=seed)
    return Exploit(after, before, minutes, agent)


def _quoted(name: str | os.PathLike[str]) -> str:
    return json.dumps(os.fspath(name), ensure_ascii=False)  # TOML reads JSON's strings
