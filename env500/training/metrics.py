"""What to watch in training: strength against `rules`, how the agent bids, and their curves."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from torch.utils.tensorboard import SummaryWriter

from env500.agents import Agent, mix
from env500.arena import Result, compare
from env500.arena.profiles import Contracts
from env500.game.notation import STRAIN_NAMES
from env500.game.rules import RulesLike
from env500.support.files import atomic, explained, write_file

Report = Callable[[float, str], None]
"""Is told the share of a run that is done, and its latest measurement."""
Callback = Callable[[dict[str, float]], object]
"""Is given each iteration's metrics."""
WATCH_SEED = 2**40  # a learning curve's deals are not those of an ordinary arena run
MOST_DEALS = 10**9
_COLLAPSED = 0.6
_LINES = {"whole": "#1d2329", "bidding": "#2166ac", "cards": "#e08214"}
_FLOOR = -100


def strengths(
    agent: Agent, deals: int, seed: int, rules: RulesLike, cards: Agent | None = None
) -> dict[str, Result]:
    """Against `rules`: the whole agent, its bidding alone, and its discards and play alone.

    Its bidding is measured with everyone's cards played by `cards`, or else by `rules`.
    """
    run: Any = {"deals": deals, "seed": seed, "rules": rules, "workers": 1}
    parts = {"whole": agent, "bidding": mix(bid=agent), "cards": mix(discard=agent, play=agent)}
    return {
        name: compare(part, "rules", cards=cards if name == "bidding" else None, **run)
        for name, part in parts.items()
    }


def collapse(table: dict[str, float]) -> str | None:
    """What is wrong with an auction that has collapsed."""
    if table["throw_in_rate"] > _COLLAPSED:
        return f"{table['throw_in_rate']:.0%} of hands are thrown in"
    if table["commonest_contract"] > _COLLAPSED:
        return f"{table['commonest_contract']:.0%} of contracts are the same one"
    return None


def table_metrics(
    agent: Agent, deals: int, seed: int, rules: RulesLike = "australian"
) -> dict[str, float]:
    """The throw-in rate, the make rate, and each level's and strain's share of the contracts.

    `"misere"` is the sum of `"closed_misere"` and `"open_misere"`.

    Args:
        agent: plays all four seats.
        deals: how many to play.
        seed: decides them.
        rules: a `Rules`, or a preset's name.
    """
    own = compare(agent, agent, deals=deals, seed=seed, rules=rules, workers=1).profiles[0]
    contracts = max(1, sum(line.hands for line in own.by_contract.values()))

    def share(lines: dict[str, Contracts], *names: str) -> float:
        return sum(lines[name].hands for name in names if name in lines) / contracts

    levels = map(str, range(6, 11))
    return {
        "throw_in_rate": own.throw_in_rate,
        "make_rate": own.make_rate,
        **{f"level_{level}": share(own.by_level, level) for level in levels},
        **{f"strain_{strain}": share(own.by_strain, strain) for strain in STRAIN_NAMES},
        "misere": share(own.by_strain, "MISERE", "OPEN_MISERE"),
        "closed_misere": share(own.by_strain, "MISERE"),
        "open_misere": share(own.by_strain, "OPEN_MISERE"),
        "commonest_contract": max((share(own.by_contract, c) for c in own.by_contract), default=0),
    }


def save_events(folder: Path, number: int, step: int, figures: dict[str, float]) -> None:
    """One measurement for TensorBoard. One that is made again on resuming replaces the first."""
    with tempfile.TemporaryDirectory() as scratch:  # the writer names its file by the time
        with SummaryWriter(scratch) as writer:
            for name, value in figures.items():
                writer.add_scalar(name, value, step)
        (written,) = Path(scratch).iterdir()
        write_file(folder / f"events.out.tfevents.{number:06}", written.read_bytes())


def save_curve(metrics: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    rows = [line["rows"] for line in metrics]
    for part, colour in _LINES.items():
        mean = np.array([line[f"arena/{part}"] for line in metrics])
        error = np.array([line[f"arena/{part}_ci"] for line in metrics])
        label = part if part == "whole" else f"{part} alone"
        axes.plot(rows, mean, color=colour, marker=".", label=label)
        axes.fill_between(rows, mean - error, mean + error, color=colour, alpha=0.15, lw=0)
    for line, following in itertools.pairwise(metrics):
        if line["stage"] != following["stage"]:
            axes.axvline(line["rows"], color="#cccccc", linewidth=0.8, zorder=0)
    axes.axhline(0, color="#777777", linewidth=0.8)
    axes.set(
        xlabel="decisions (lines divide the stages)",
        ylabel="points per hand against rules",
    )
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    # An untrained start would flatten the rest, but the latest points must always show.
    floor = min(_FLOOR, *(1.2 * metrics[-1][f"arena/{part}"] for part in _LINES))
    axes.set_ylim(bottom=max(axes.get_ylim()[0], floor))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=len(_LINES))
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    with atomic(path) as partial, explained("write", path):
        figure.savefig(partial, format="png", dpi=110)
