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
