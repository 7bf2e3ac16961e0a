"""How a table of four copies of one agent bids: the first place where training goes wrong."""

from env500.agents import Agent
from env500.arena import compare
from env500.engine.actions import HIGHEST_LEVEL, LOWEST_LEVEL
from env500.game.notation import STRAIN_NAMES


def table_metrics(agent: Agent, deals: int, seed: int) -> dict[str, float]:
    """The throw-in rate, the make rate, and each level's and strain's share of the contracts."""
    result = compare(agent, agent, deals=deals, seed=seed)
    contracts = dict(result.contracts)
    thrown_in = contracts.pop("PASS", 0)
    played = max(1, sum(contracts.values()))
    metrics = {"throw_in_rate": thrown_in / (2 * deals), "make_rate": result.made / played}
    levels = range(LOWEST_LEVEL, HIGHEST_LEVEL + 1)
    for level in levels:
        bids = sum(contracts.get(f"{level}{strain}", 0) for strain in STRAIN_NAMES)
        metrics[f"level_{level}"] = bids / played
    for strain in STRAIN_NAMES:
        bids = sum(contracts.get(f"{level}{strain}", 0) for level in levels)
        metrics[f"strain_{strain}"] = bids / played
    metrics["misere"] = (contracts.get("MISERE", 0) + contracts.get("OPEN_MISERE", 0)) / played
    metrics["commonest_contract"] = max(contracts.values(), default=0) / played
    return metrics
