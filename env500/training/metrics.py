"""How a table of four copies of one agent bids: the first place where training goes wrong."""

from env500.agents import Agent
from env500.arena import compare
from env500.arena.profiles import Contracts
from env500.engine.actions import HIGHEST_LEVEL, LOWEST_LEVEL
from env500.game.notation import STRAIN_NAMES


def table_metrics(agent: Agent, deals: int, seed: int) -> dict[str, float]:
    """The throw-in rate, the make rate, and each level's and strain's share of the contracts."""
    own = compare(agent, agent, deals=deals, seed=seed, workers=1).profiles[0]
    contracts = max(1, sum(line.hands for line in own.by_contract.values()))

    def share(lines: dict[str, Contracts], *names: str) -> float:
        return sum(lines[name].hands for name in names if name in lines) / contracts

    levels = map(str, range(LOWEST_LEVEL, HIGHEST_LEVEL + 1))
    return {
        "throw_in_rate": own.throw_in_rate,
        "make_rate": own.make_rate,
        **{f"level_{level}": share(own.by_level, level) for level in levels},
        **{f"strain_{strain}": share(own.by_strain, strain) for strain in STRAIN_NAMES},
        "misere": share(own.by_strain, "MISERE", "OPEN_MISERE"),
        "commonest_contract": max((share(own.by_contract, c) for c in own.by_contract), default=0),
    }
