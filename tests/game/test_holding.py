"""A hand in a bidder's words."""

import random
import re

import numpy as np
import pytest

from env500 import ACTIONS, Game, Views, position
from env500.agents import mix
from env500.arena import compare
from tests.helpers import ROOT, redeal_unseen, steered_positions

HAND = "JOKER HJ DJ HA H9 SA SK S5 C5 C6"


def listed(holding):
    return {name: value.tolist() for name, value in vars(holding).items()}


def test_the_bowers_and_the_joker_count_as_trumps():
    hand = listed(position(HAND).holding)
    assert hand["length"] == [4, 3, 3, 5, 0]
    assert hand["bowers"] == [0, 0, 2, 2, 0]
    assert hand["honours"] == [3, 1, 3, 4, 1]
    assert hand["side_aces"] == [1, 2, 2, 1, 2]
    assert hand["side_kings"] == [0, 1, 1, 1, 1]
    assert hand["voids"] == [0, 0, 0, 1, 0]  # its only diamond is the left bower in hearts
    assert (hand["joker"], hand["suit_length"], hand["aces"]) == (True, [3, 2, 1, 3], [1, 0, 0, 1])


def test_a_card_is_safe_for_misere_above_enough_low_ones():
    holding = position("S5 S7 S9 C5 CA D8 H4 H5 H6 HT").holding
    assert holding.unsafe.tolist() == [0, 1, 1, 0]


def test_it_hears_each_sides_calls():
    hand = listed(position(HAND, moves="6S 6D 7S 7H 8S pass pass").holding)
    assert hand["own_level"] == [0, 0, 0, 7, 0]
    assert hand["partner_level"] == [0, 0, 6, 0, 0]
    assert hand["opponents_level"] == [8, 0, 0, 0, 0]
    assert (ACTIONS[hand["partner_call"]], ACTIONS[hand["opponents_bid"]]) == ("PASS", "8S")
    assert (hand["partner_passed"], hand["opponents_passed"], hand["is_ours"]) == (True, 1, False)
    assert (hand["cheapest"], hand["may_bid_misere"]) == ([9, 8, 8, 8, 8], True)


@pytest.mark.parametrize(
    ("tricks", "jumping", "cheaply"),
    [
        ([7, 6, 6, 9.9, 0], "9H", "7H"),
        ([7.9, 7.5, 7.2, 0, 0], "7D", "7D"),  # the better strains are outbid already
        ([8, 8, 0, 0, 0], "8C", "8C"),
        ([0, 0, 0, 0, 99], "10NT", "7NT"),
        ([7, 7, 6, 6, -np.inf], "PASS", "PASS"),
    ],
)
def test_tricks_become_a_legal_bid(tricks, jumping, cheaply):
    hand = position(HAND, moves="7C").holding
    assert [ACTIONS[hand.bid(tricks, jump)] for jump in (True, False)] == [jumping, cheaply]


def test_a_batch_agrees_with_each_view_and_bids_legally():
    views = Views(game.view() for game in steered_positions(seed=5, count=200))
    batch = views.holding
    calls = batch.bid(np.random.default_rng(0).uniform(5, 11, (len(views), 5)))
    assert len(set(calls.tolist())) > 5
    for row, view in enumerate(views):
        assert listed(view.holding) == {name: own[row] for name, own in listed(batch).items()}
        assert calls[row] in view.legal_actions() or (calls[row] == 0 and not view.bidding)


def test_it_tells_nothing_of_the_unseen_cards():
    for game in steered_positions(seed=6, count=50):
        other = redeal_unseen(game, game.seat, random.Random(0))
        assert listed(other.view().holding) == listed(game.view().holding)


def test_a_suit_that_the_pack_lacks_is_no_void():
    assert position("SA CA", rules="tiny").holding.voids.tolist() == [0] * 5


@pytest.mark.parametrize("tricks", [[6, 6, 6, 6], 7, None, [np.nan] * 5, "seven"])
def test_anything_but_five_numbers_is_refused(tricks):
    with pytest.raises(ValueError, match=r"five strains, shape \(5,\)"):
        Game(seed=0).view().holding.bid(tricks)


def test_the_manuals_bidder_is_sound_and_the_same_in_batches():
    page = (ROOT / "docs/bidding.md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    batched = mix(bid=names["agent"])
    assert compare(batched, mix(bid=names["choose"]), deals=200, workers=1).ties == 200
    assert compare(batched, "point_count", deals=4000, workers=1).ci95[0] > 0
