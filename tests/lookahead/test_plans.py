import numpy as np
import pytest

from env500 import ACTIONS, Collector, Game, Rules, position, search
from env500.agents import load
from env500.agents.seating import Seating, finish
from env500.engine.state import DISCARD
from env500.game.view import clone, join
from env500.lookahead.plans import distinct_plans, lowest_touching
from tests.helpers import steered_positions


@pytest.mark.parametrize(
    ("moves", "runs"),
    [
        ("7H P P P H4 H5 H6", {"SA": "SQ", "SK": "SQ", "JOKER": "DJ", "HJ": "DJ", "C6": "C5"}),
        ("7NT P P P H4 H5 H6", {"SA": "SQ", "SK": "SQ", "C6": "C5"}),
        # The six and seven of clubs have gone, so the eight now touches the five.
        ("7NT P P P H4 H5 H6 C6 C7 CA CK", {"SA": "SQ", "SK": "SQ", "C8": "C5"}),
    ],
)
def test_touching_cards(moves, runs):
    view = position("JOKER HJ DJ SA SK SQ S9 C8 C6 C5", 0, moves=moves, kitty="H4 H5 H6")
    (lowest,) = lowest_touching(view.states)
    assert {ACTIONS[a]: ACTIONS[low] for a, low in enumerate(lowest) if a != low} == runs


def test_leaving_out_touching_cards_loses_no_result():
    games = [game for game in steered_positions(3, 400) if game.phase == "play"]
    games = [game for game in games if len(game.view().hand) <= 6]
    merged = 0
    for game, results in zip(games, search.solve_many(games), strict=True):
        legal = game.legal_actions()
        kept = [action for (action,) in distinct_plans(game.view(), (legal[0],))]
        assert {*results[kept]} == {*results[legal]}
        merged += len(legal) - len(kept)
    assert merged > 20


def test_by_role_touching_cards_are_legal_slots_side_by_side():
    rollout = Collector(30, 0).collect(load("rules"))
    masks, expected = rollout.action_mask, np.tile(np.arange(85), (len(rollout), 1))
    for slot in range(28, 28 + 4 * 13):
        if (slot - 28) % 13:
            touches = (masks[:, slot] & masks[:, slot - 1]) == 1
            expected[touches, slot] = expected[touches, slot - 1]
    assert (expected != np.arange(85)).any()
    np.testing.assert_equal(rollout.positions.touching(), expected)


@pytest.mark.parametrize(("rules", "players"), [("club", 4), ("american", 3)])
def test_hands_end_alike_in_one_kernel_or_a_move_at_a_time(rules, players):
    dealt, agent = join(Game(rules, seed).states for seed in range(20)), load("rules")
    at_once, by_moves = clone(dealt), clone(dealt)
    finish(at_once, Seating.of(agent, Rules(players=players)), until=DISCARD)
    assert DISCARD in at_once["phase"]
    finish(at_once, Seating.of(agent, Rules(players=players)))
    finish(by_moves, Seating.of(load(agent.choose), Rules(players=players)))
    assert at_once["points"].any()
    assert at_once.tobytes() == by_moves.tobytes()
