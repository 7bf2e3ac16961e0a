"""Fit the weights behind the bidding of `rules`, and print them for `judgement.py`.

    python train/tune_rules.py [STEPS [TABLE]]

TABLE is `four` (the default), `one_round` or `three`. Each has weights of its own.

Simultaneous perturbation: two opposite nudges of all the weights bid the same deals, scored from
an outcome table, and the weights move towards the winner. Half the steps are the two against each
other, and half are each against one of the field. A price on going down is adjusted as it runs,
so that the table makes two contracts in three.
"""

import sys
from typing import Annotated, Literal

import numpy as np
import typer
from rich.progress import track

from env500 import Collector, Game, OutcomeTable, Rules
from env500.agents import Agent, bidding_weights, by_seat, load, reweighted

FIELD = ("cautious", "aggressive", "aggressive", "point_count", "losing_tricks", "signals")
# The rules that each set of weights is fitted under, in turn.
TABLES = {
    "four": [Rules()],
    "one_round": [Rules(one_round=True)],
    "three": [Game("american").rules, Rules(players=3)],
}
TABLE_DEALS, DEALS_PER_STEP = 400_000, 1500
MAKE_RATE = 0.665
RATE, PRICE_RATE = 0.008, 3.0
# Weights that multiply a count need smaller nudges than those that apply once.
FINE = {"trump": 0.015, "misere_danger": 0.015, "spread_per_trick": 0.015, "side_length": 0.04}
NAMES = list(bidding_weights())
NUDGES = np.array([FINE.get(name, 0.07) for name in NAMES])


def duel(
    a: Agent, b: Agent, rules: Rules, outcomes: OutcomeTable, step: int, price: float
) -> tuple[float, float]:
    """A's priced margin over B, and the table's make rate. A takes each side of each deal."""
    gains, made = [], []
    for side in range(rules.sides):
        table = by_seat(*(a if seat % rules.sides == side else b for seat in range(rules.players)))
        collector = Collector(DEALS_PER_STEP, step, rules=rules, outcomes=outcomes)
        hands = collector.collect(table).hands
        bid = hands.bidder >= 0
        declares = hands.bidder[:, None] % rules.sides == np.arange(rules.sides)
        priced = hands.points + declares * (price * bid * (hands.made - MAKE_RATE))[:, None]
        gains.append(priced[:, side] - np.delete(priced, side, axis=1).mean(axis=1))
        made.append(hands.made[bid])
    return np.concatenate(gains).mean(), np.concatenate(made).mean()


def tune(steps: int, table_deals: int = TABLE_DEALS, table: str = "four") -> dict[str, float]:
    rule_sets = TABLES[table]
    outcomes = OutcomeTable.compute(table_deals, workers=1, rules=rule_sets[0])
    field, random = [load(name) for name in FIELD], np.random.default_rng(0)
    start = np.array(list(bidding_weights(rule_sets[0]).values()))
    weights, average, price = start.copy(), start.copy(), 200.0
    step = 0
    try:
        for step in track(range(steps), "Tuning"):
            nudge = random.choice((-1, 1), len(weights)) * NUDGES
            up, down = (
                reweighted(dict(zip(NAMES, weights - start + n, strict=True)))
                for n in (nudge, -nudge)
            )
            setting = rule_sets[step // 2 % len(rule_sets)], outcomes, step, price
            if step % 2:
                gain, make_rate = duel(up, down, *setting)
                price = max(0.0, price + PRICE_RATE * (MAKE_RATE - make_rate))
            else:
                rival = field[random.integers(len(field))]
                gain = duel(up, rival, *setting)[0] - duel(down, rival, *setting)[0]
            weights += RATE * (1 - 0.8 * step / steps) * gain * nudge
            average += (weights - average) * min(1.0, 10 / steps)
    except KeyboardInterrupt:
        advice = "To go on from these weights, put them in judgement.py and run this again."
        print(f"Stopped after {step:,} of {steps:,} steps. {advice}", file=sys.stderr)
    return dict(zip(NAMES, average.round(2).tolist(), strict=True))


def main(
    steps: Annotated[int, typer.Argument(min=1)] = 12_000,
    table: Annotated[Literal["four", "one_round", "three"], typer.Argument()] = "four",
) -> None:
    try:
        print(tune(steps, table=table))
    except KeyboardInterrupt:
        sys.exit("Stopped before the tuning began.")


if __name__ == "__main__":
    typer.run(main)
