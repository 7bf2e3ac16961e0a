"""How far an outcome table's scores are from playing the hand out, and how much time it saves.

python benchmarks/tables.py rules random
python benchmarks/tables.py agents/card_player.py --table-player rules --deals 2000
"""

import time
from typing import Annotated

import numpy as np
import typer

import env500
from env500.agents import Agent, load, mix
from env500.arena.stats import Sums
from env500.engine.jit import kernel
from env500.engine.native import Array
from env500.engine.scoring import conceded_to, contract_points

_GAMES = 4096


def errors(table: env500.OutcomeTable, agent: Agent) -> Array:
    """On each deal that is bid: the bidders' margin by the table, less that from real play."""
    deals = [table.deal(index) for index in range(len(table))]
    hands = env500.arena.compare(agent, agent, deals=deals, keep_hands=True).hands()
    played = hands[hands.a_team == 0].dropna(subset="contract")
    found = []
    for row in played.to_dict("records"):
        column = table.columns.index(row["contract"].lstrip("0123456789"))
        by_table, by_play = (
            margin(table.rules, row["contract"], int(tricks))
            for tricks in (table.tricks[row["deal"], row["bidder"], column], row["tricks"])
        )
        found.append(by_table - by_play)
    return np.array(found, np.int64)


def margin(rules: env500.Rules, contract: str, tricks: int) -> int:
    return _margin(rules.packed().reshape(1), env500.ACTIONS.index(contract), tricks)


@kernel
def _margin(rules: Array, contract: int, tricks: int) -> int:
    return contract_points(rules[0], contract, tricks) - conceded_to(rules[0], 0, contract, tricks)


def hands_a_second(agent: Agent, table: env500.OutcomeTable | None, seconds: float) -> float:
    """In a batch on one thread, with `agent` at every seat."""
    batch = env500.BatchEnv(_GAMES, seed=0, episode="hand", outcomes=table, threads=1, copy=False)
    batch.reset()
    for _ in range(60):  # compiles, and gets the games out of step with each other
        batch.step(agent.act(batch.views()))
    hands, began = 0, time.perf_counter()
    while (spent := time.perf_counter() - began) < seconds or not hands:
        hands += int(batch.step(agent.act(batch.views())).terminated.sum())
    return hands / spent


def mean_text(samples: Array, style: str) -> str:
    sums = Sums()
    sums.add(samples.astype(np.int64))
    low, high = sums.interval(1)
    return f"{sums.mean:{style}} [{low:{style}}, {high:{style}}]"


def main(
    players: Annotated[list[str], typer.Argument(help="The card players.")],
    table_player: Annotated[
        str | None, typer.Option(help="Makes every table. By default each player makes its own.")
    ] = None,
    bidder: str = "rules",
    deals: Annotated[int, typer.Option(min=10)] = 20_000,
    seconds: Annotated[float, typer.Option(help="For each timing.")] = 2.0,
) -> None:
    print(f"{deals:,} deals bid by {bidder}. The table less real play, with 95% intervals.\n")
    print("| Table by | Played by | Hands that differ | Mean | Mean absolute | Speed-up |")
    print("|---|---|--:|--:|--:|--:|")
    for name in players:
        table = env500.OutcomeTable.compute(deals, table_player or name)
        player = load(name)
        with mix(bidder, player, player) as agent:
            found = errors(table, agent)
            gain = hands_a_second(agent, table, seconds) / hands_a_second(agent, None, seconds)
        figures = [mean_text(found != 0, ".1%"), mean_text(found, "+z.1f")]
        figures += [mean_text(np.abs(found), ".1f"), f"{gain:.1f}x"]
        print(f"| {table.player} | {name} | {' | '.join(figures)} |")


if __name__ == "__main__":
    typer.run(main)
