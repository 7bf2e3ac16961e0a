"""One agent against another."""

import dataclasses
import statistics

import numpy as np

from env500.agents.loading import AgentLike, load
from env500.arena.tables import play_duplicate
from env500.engine.actions import CALLS
from env500.game.checks import integer, seed_or_random
from env500.game.notation import ACTIONS
from env500.game.rules import RulesLike, as_rules

_CHUNK = 1024


@dataclasses.dataclass(frozen=True)
class Result:
    a: str
    b: str
    deals: int
    points_per_hand: float
    ci95: tuple[float, float]
    contracts: dict[str, int]
    """How many hands ended in each contract; PASS counts the throw-ins."""
    made: int


def compare(
    a: AgentLike,
    b: AgentLike,
    *,
    deals: int = 10_000,
    seed: int = 0,
    rules: RulesLike = "australian",
) -> Result:
    """A's points per hand over B. Each deal is played twice, with the teams swapped."""
    deals, seed, rules = integer("deals", deals, 2, 10**12), seed_or_random(seed), as_rules(rules)
    first, second = load(a), load(b)
    total = squares = made = 0
    contracts = np.zeros(CALLS, np.int64)
    for start in range(0, deals, _CHUNK):
        hands = play_duplicate(first, second, rules, seed, start, min(deals, start + _CHUNK))
        points = hands["points"].astype(np.int64)
        lead = points[..., 0] - points[..., 1]
        swings = lead[:, 0] - lead[:, 1]
        total, squares = total + int(swings.sum()), squares + int((swings**2).sum())
        contracts += np.bincount(hands["contract"].ravel(), minlength=CALLS)
        made += int((np.where(hands["bidder"] % 2, points[..., 1], points[..., 0]) > 0).sum())
    mean = total / deals / 2
    error = ((squares - total**2 / deals) / (deals - 1) / deals) ** 0.5 / 2
    reach = statistics.NormalDist().inv_cdf(0.975) * error
    counts = {ACTIONS[call]: int(n) for call, n in enumerate(contracts) if n}
    return Result(first.name, second.name, deals, mean, (mean - reach, mean + reach), counts, made)
