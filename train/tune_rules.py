"""Fit the weights behind the bidding of `rules`, and print them for `judgement.py`.

    python train/tune_rules.py [STEPS]

Simultaneous perturbation: two opposite nudges of all the weights bid the same deals, scored from
an outcome table, and the weights move towards the winner. Half the steps are the two against each
other, and half are each against one of the field. A price on going down is adjusted as it runs,
so that the table makes two contracts in three.
"""

import dataclasses
import sys

import numpy as np
from rich.progress import track

from env500 import Collector, OutcomeTable
from env500.agents import Agent, by_seat, load
from env500.agents.players.builtin import club_player
from env500.agents.players.club.judgement import TUNED, Judgement

FIELD = ("cautious", "aggressive", "aggressive", "point_count", "losing_tricks", "signals")
TABLE_DEALS, DEALS_PER_STEP = 400_000, 1500
MAKE_RATE = 0.665
RATE, PRICE_RATE = 0.008, 3.0
# Weights that multiply a count need smaller nudges than those that apply once.
FINE = {"trump": 0.015, "misere_danger": 0.015, "spread_per_trick": 0.015, "side_length": 0.04}
NUDGES = np.array([FINE.get(field.name, 0.07) for field in dataclasses.fields(Judgement)])


def duel(
    a: Agent, b: Agent, outcomes: OutcomeTable, step: int, price: float
) -> tuple[float, float]:
    """A's priced margin over B, and the table's make rate. Each sits on both sides of each deal."""
    gains, made = [], []
    for side, table in enumerate((by_seat(a, b, a, b), by_seat(b, a, b, a))):
        hands = Collector(DEALS_PER_STEP, step, outcomes=outcomes).collect(table).hands
        bid = hands.bidder >= 0
        bonus = price * bid * (hands.made - MAKE_RATE) * np.where(hands.bidder % 2 == side, 1, -1)
        gains.append(hands.points[:, side] - hands.points[:, 1 - side] + bonus)
        made.append(hands.made[bid])
    return np.concatenate(gains).mean(), np.concatenate(made).mean()


def tune(steps: int, table_deals: int = TABLE_DEALS) -> Judgement:
    outcomes = OutcomeTable.compute(table_deals, workers=1)
    field, random = [load(name) for name in FIELD], np.random.default_rng(0)
    weights = np.array(dataclasses.astuple(TUNED))
    average, price = weights.copy(), 200.0
    step = 0
    try:
        for step in track(range(steps), "Tuning"):
            nudge = random.choice((-1, 1), len(weights)) * NUDGES
            up, down = (club_player("", Judgement(*(weights + sign * nudge))) for sign in (1, -1))
            if step % 2:
                gain, make_rate = duel(up, down, outcomes, step, price)
                price = max(0.0, price + PRICE_RATE * (MAKE_RATE - make_rate))
            else:
                rival = field[random.integers(len(field))]
                gain = (
                    duel(up, rival, outcomes, step, price)[0]
                    - duel(down, rival, outcomes, step, price)[0]
                )
            weights += RATE * (1 - 0.8 * step / steps) * gain * nudge
            average += (weights - average) * min(1.0, 10 / steps)
    except KeyboardInterrupt:
        advice = "To go on from these weights, put them in judgement.py and run this again."
        print(f"Stopped after {step:,} of {steps:,} steps. {advice}", file=sys.stderr)
    return Judgement(*average.round(2).tolist())


if __name__ == "__main__":
    try:
        print(dataclasses.asdict(tune(int(sys.argv[1]) if len(sys.argv) > 1 else 12_000)))
    except KeyboardInterrupt:
        sys.exit("Stopped before the tuning began.")
