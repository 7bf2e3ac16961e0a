"""How beatable an agent is: train a best response to it, frozen, and measure the gain."""

import dataclasses
import os
from pathlib import Path

from env500.agents import AgentError, load
from env500.agents.base import rules_met
from env500.arena import Result, compare
from env500.game.rules import RulesLike, as_rules, rules_text
from env500.support.checks import as_path, function_or_none, integer
from env500.training.metrics import MOST_DEALS, Callback, Report
from env500.training.ranks import require_one_rank
from env500.training.trainer import train, untrained

_ITERATIONS = 130  # in all, shared equally between the stages
_IMPROVE = {"method": "improve", "hands": 3072, "candidates": 5}
# Most holes show in the auction: contracts that the target defends badly, or lets go too cheaply.
_STAGES = (
    _IMPROVE | {"learn": "bidding", "temperature": [20, 10], "learning_rate": [8e-4, 4e-4]},
    _IMPROVE
    | {"learn": "all", "temperature": [10, 5], "learning_rate": [4e-4, 0]}
    | {"play_share": 0.25, "play_learning_rate": 0.5},
)
# What `neural` knows would only mislead in a small game, where small networks learn it all quickly.
_SMALL_NETWORKS = {"bidding_layers": [64, 64], "play_layers": [64, 64]}
_SMALL_STAGES = (
    _IMPROVE | {"temperature": [200, 50], "learning_rate": [1e-2, 1e-2]},
    _IMPROVE | {"temperature": [50, 20], "learning_rate": [1e-2, 0]},
)


@dataclasses.dataclass(frozen=True)
class Exploit:
    """A lower bound on what a best response gains: a longer search may find more."""

    result: Result
    """The trained response against the target, on deals that it never met."""
    before: Result
    """The weights that it started from, on the same deals."""
    minutes: float
    """The limit that it was given, or else the time that its iterations took."""
    agent: Path
    iterations: int | None = None
    """How many it was given, unless it ran by the clock."""


def exploit(
    target: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    *,
    iterations: int | None = None,
    minutes: float | None = None,
    start_from: str | os.PathLike[str] | None = None,
    rules: RulesLike | None = None,
    deals: int = 20_000,
    seed: int = 0,
    device: str = "cpu",
    progress: Report | None = None,
    callback: Callback | None = None,
) -> Exploit:
    """Train both seats of a team against a frozen agent, and measure what they gain.

    Args:
        target: the agent's name or file.
        folder: for the run, as for `train`.
        iterations: how long to train: 130 by default, of 3,072 hands each.
        minutes: train for this long instead. Such a run does not repeat.
        start_from: `"neural"`, `"natural"`, `"neural-1"`, or a weights file. By default it is
            `"neural"`, or random weights in a small game.
        rules: by default those that the target was trained under, or `"australian"` if unknown.
        deals: how many duplicate deals to measure on, before and after.
        seed: decides the training, and those deals.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`, for the networks.
        progress: is told the share done and the latest measurement.
        callback: is given each iteration's metrics, as by `train`.
    """
    require_one_rank("exploit")
    integer("deals", deals, 2, MOST_DEALS)
    as_path("target", target)
    as_path("start_from", "neural" if start_from is None else start_from)
    function_or_none("callback", callback)
    if iterations is not None and minutes is not None:
        raise ValueError("iterations and minutes both set the run's length: give only one")
    count = _ITERATIONS if iterations is None else integer("iterations", iterations, 2, 10**9)
    lengths = (count // 2, count - count // 2)
    seconds = 0.0

    def note(metrics: dict[str, float]) -> None:
        nonlocal seconds
        seconds = metrics["seconds"]
        if callback:
            callback(metrics)

    with load(target) as frozen:
        played = rules_met(frozen) if rules is None else as_rules(rules)
        stages = [
            stage | {"opponents": [target], "iterations": length}
            for stage, length in zip(
                _SMALL_STAGES if played.is_small else _STAGES, lengths, strict=True
            )
        ]
        recipe: dict[str, object] = {"rules": rules_text(played), "stage": stages}
        is_fresh = played.is_small and start_from is None
        recipe |= _SMALL_NETWORKS if is_fresh else {"start_from": start_from or "neural"}
        agent = train(
            recipe,
            folder,
            seed=seed,
            minutes=minutes,
            device=device,
            progress=progress,
            callback=note,
        )
        try:
            after = compare(agent, frozen, deals=deals, seed=seed, rules=played)
            first = untrained(agent.parent)[0] if is_fresh else start_from or "neural"
            before = compare(first, frozen, deals=deals, seed=seed, rules=played)
        except (KeyboardInterrupt, AgentError) as stop:
            stop.add_note(f"The training is finished, and saved as {agent}")
            raise
    if minutes is None:
        return Exploit(after, before, seconds / 60, agent, count)
    return Exploit(after, before, float(minutes), agent)
