import pickle

import numpy as np
import pytest

import env500
from env500.agents import Agent, load, mix


class Watcher(Agent):
    """Plays as `rules`, and notes the seats and phases that it is asked about."""

    def __init__(self):
        self.asked = set()

    def act(self, views):
        self.asked |= {(view.seat, view.phase) for view in views}
        return load("rules").act(views)

    def seats(self, phase):
        return {seat for seat, asked in self.asked if asked == phase}


def collect(**settings):
    env500.Collector(32, 0, partner="rules", **settings).collect(load("rules"))


@pytest.mark.parametrize("opponents", ["rules", "cautious", "bid=cautious", "rules+cautious"])
def test_a_named_fixed_agent_plays_every_seats_cards(opponents):
    fixed = Watcher()
    collect(learn="bidding", fixed=fixed, opponents=opponents)
    assert fixed.seats("play") == fixed.seats("discard") == {0, 1, 2, 3}
    assert not fixed.seats("bid")


@pytest.mark.parametrize("opponents", ["play=rules", mix("cautious", play="random")])
def test_a_seat_that_names_its_own_card_player_keeps_it(opponents):
    fixed = Watcher()
    collect(learn="bidding", fixed=fixed, opponents=opponents)
    assert fixed.seats("play") == {0, 2}


def test_without_a_fixed_agent_each_seat_plays_its_own_cards():
    opponents = Watcher()
    collect(learn="bidding", opponents=opponents)
    assert opponents.seats("play") == {1, 3}


def test_while_play_is_learned_the_fixed_agent_bids_only_for_the_learner():
    fixed = Watcher()
    collect(learn="play", fixed=fixed, opponents="rules")
    assert fixed.asked == {(0, "bid")}


class Opener(Agent):
    """Makes one bid whenever it may, so that a hand's history shows where it sat."""

    def __init__(self, bid):
        self.name = bid

    def act(self, views):
        bid, usual = env500.ACTIONS.index(self.name), load("always_pass").act(views)
        return np.where(views.action_mask[:, bid], bid, usual)


BIDS = ["6S", "7C", "8D", "9H"]
FIELD = [Opener(bid) for bid in BIDS]


def against_the_field(games, seed=0, **settings):
    return env500.Collector(games, seed, opponents=FIELD, **settings)


def contracts(rollout):
    return [env500.ACTIONS[contract] for contract in rollout.hands.contract]


def test_unweighted_lineups_take_equal_runs_of_the_games():
    rollout = against_the_field(8).collect(load("always_pass"))
    assert rollout.lineup.tolist() == (rollout.game // 2).tolist()
    assert rollout.lineups == tuple(("self", bid, "self", bid) for bid in BIDS)
    assert contracts(rollout) == [BIDS[lineup] for lineup in rollout.hand_lineup]


def test_episodes_draw_their_lineups_by_weight():
    rollout = against_the_field(4000, weights=[14, 0, 5.9, 0.1]).collect(load("always_pass"))
    assert contracts(rollout) == [BIDS[lineup] for lineup in rollout.hand_lineup]
    expected = 4000 * np.array([0.7, 0, 0.295, 0.005])
    assert (np.abs(np.bincount(rollout.hand_lineup) - expected) <= 4 * np.sqrt(expected)).all()


def test_one_game_meets_the_whole_field_and_keeps_a_lineup_for_a_match():
    collector = against_the_field(1, weights=np.ones(4), episode="match", max_hands=2)
    rollouts = [collector.collect(load("always_pass")) for _ in range(30)]
    assert all(len(set(contracts(rollout))) == 1 for rollout in rollouts)
    assert {contracts(rollout)[0] for rollout in rollouts} == set(BIDS)


def test_decisions_that_were_held_back_keep_their_lineup():
    collector = against_the_field(16, weights=[1, 1, 1, 1])
    for _ in range(12):
        collector = pickle.loads(pickle.dumps(collector))
        rollout = collector.collect(load("always_pass"), steps=7)
        assert contracts(rollout) == [BIDS[lineup] for lineup in rollout.hand_lineup]


def test_a_games_lineups_do_not_depend_on_how_many_games_there_are():
    few, many = (against_the_field(n, weights=[1, 2, 3, 4]).collect(load("rules")) for n in (9, 50))
    assert few.lineup.tolist() == many.lineup[many.game < 9].tolist()


def test_partners_take_weights():
    collector = env500.Collector(64, 0, partner=FIELD, weights=[0, 1e-300, 0, 0])
    rollout = collector.collect(load("always_pass"))
    assert set(contracts(rollout)) == {"7C"}
    assert rollout.lineups[1] == ("self", "self", "7C", "self")


def test_sb3_lineups_take_weights():
    from env500.training import SB3VecEnv

    games = SB3VecEnv(8, 0, episode="hand")
    games.set_lineups(
        [{"opponents": a, "learn": "bidding", "weight": int(a.name == "8D")} for a in FIELD]
    )
    games.reset()
    games.step(np.zeros(8, int))
    assert {env500.ACTIONS[contract] for contract in games.ended_hands().contract} == {"8D"}
    with pytest.raises(ValueError, match="a weight for each of the 2 line-ups, not 1"):
        games.set_lineups([{"weight": 1}, {}])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -0.5, 1, 1], "line-up 1 is negative"),
        ([1, 1, np.nan, 1], "line-up 2 is NaN"),
        ([np.inf, 1, 1, 1], "line-up 0 is infinite"),
        (np.zeros(4), "sum to nothing"),
        ([1, 1], "each of the 4 line-ups, not 2"),
        (np.ones((4, 1)), "must be a list of numbers"),
        ([1, 1, "1", 1], "must be a number, not '1'"),
    ],
)
def test_bad_weights_are_refused_with_the_cause(weights, message):
    with pytest.raises((TypeError, ValueError), match=message):
        against_the_field(4, weights=weights)
