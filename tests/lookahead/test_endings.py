import numpy as np
import pytest

from env500 import Collector, Rules
from env500.agents import load
from env500.agents.seating import Seating, finish
from env500.game.view import clone
from env500.lookahead.endings import finish_by_rules
from env500.lookahead.plans import after_plans


@pytest.mark.parametrize(
    "rules", [Rules(), Rules(players=3), Rules(strict_joker=True)], ids=["four", "three", "strict"]
)
def test_shared_endings_score_as_if_each_were_played(rules):
    contracts = {"misere": 0.1, "open_misere": 0.1, "no_trump": 0.3}
    rollout = Collector(100, 0, rules=rules, contracts=contracts).collect(load("rules"))
    cards = np.flatnonzero(~rollout.bidding)
    positions = rollout.positions[cards[np.argsort(rollout.game[cards], kind="stable")]]
    rows, actions = np.nonzero(positions.views().action_mask)
    shared = after_plans(positions.states, rows, actions[:, None])
    played = clone(shared)

    finish_by_rules(shared)
    finish(played, Seating.of(load("rules"), rules))
    for name in ("tricks", "points", "scores", "phase"):
        np.testing.assert_array_equal(shared[name], played[name])
    assert shared["move_count"].mean() < played["move_count"].mean() - 3
