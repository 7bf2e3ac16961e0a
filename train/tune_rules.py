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

from env500 import OutcomeTable, Rules
from env500.agents import Agent, load
from env500.agents.builtin import club_player
from env500.agents.club.judgement import TUNED, Judgement
from env500.agents.seating import Seating
from env500.engine.actions import PASS
from env500.engine.deal import TABLE_STREAM, start_numbered
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.state import STATE
from env500.envs.outcomes import deal_from_table, settle_from_table

FIELD = ("cautious", "aggressive", "aggressive", "point_count", "losing_tricks", "signals")
TABLE_DEALS, DEALS_PER_STEP = 400_000, 1500
MAKE_RATE = 0.665
RATE, PRICE_RATE = 0.008, 3.0
# Weights that multiply a count need smaller nudges than those that apply once.
FINE = {"trump": 0.015, "misere_danger": 0.015, "spread_per_trick": 0.015, "side_length": 0.04}
NUDGES = np.array([FINE.get(field.name, 0.07) for field in dataclasses.fields(Judgement)])


@batch_kernel
def _deal(states: Array, outcomes: Array) -> None:
    for row in range(len(states)):
        deal_from_table(states[row], outcomes)


@batch_kernel
def _call(states: Array, outcomes: Array, rows: Array, actions: Array) -> None:
    for index in range(len(rows)):
        make_move(states[rows[index]], actions[index])
        settle_from_table(states[rows[index]], outcomes)


def duel(a: Agent, b: Agent, outcomes: Array, step: int, price: float) -> tuple[float, float]:
    """A's priced margin over B, and the table's make rate."""
    tables = np.arange(2 * DEALS_PER_STEP)
    states, side = np.zeros(len(tables), STATE), tables % 2
    states["rules"] = Rules()._pack()
    start_numbered(states, step, TABLE_STREAM, tables // 2)
    _deal(states, outcomes)
    for rows, actions in Seating([(a, b, a, b), (b, a, b, a)]).turns(states, side):
        _call(states, outcomes, rows, actions)
    points, bidders, bid = states["points"], states["bidder"] % 2, states["contract"] != PASS
    made = points[tables, bidders] > 0
    bonus = price * bid * (made - MAKE_RATE) * np.where(bidders == side, 1, -1)
    return (points[tables, side] - points[tables, 1 - side] + bonus).mean(), made[bid].mean()


def tune(steps: int, table_deals: int = TABLE_DEALS) -> Judgement:
    outcomes = OutcomeTable.compute(table_deals, workers=1)._rows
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
