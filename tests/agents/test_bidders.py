"""What sets each bidder of the field apart."""

import pytest

from env500 import ACTIONS, BatchEnv, Game, Views
from env500.agents import load
from env500.arena import compare
from tests.helpers import make_deal, play, steered_positions

FIELD = ("always_pass", "cautious", "aggressive", "point_count", "losing_tricks", "signals")


@pytest.fixture(scope="module")
def openings():
    batch = BatchEnv(1500, seed=0)
    batch.reset()
    return batch.views()


def calls(name, views):
    return [ACTIONS[action] for action in load(name).act(views)]


def opening(name, hand):
    return calls(name, Views([Game(deal=make_deal(hand), seed=0).view()]))[0]


def test_always_pass_never_bids(openings):
    assert set(calls("always_pass", openings)) == {"PASS"}


def test_caution_and_aggression_lie_either_side_of_rules():
    timid, bold = (compare(name, "rules", deals=1000, workers=1).profiles for name in FIELD[1:3])
    assert timid[0].auction_rate < 0.48 < 0.52 < bold[0].auction_rate
    assert timid[0].make_rate > bold[0].make_rate


@pytest.mark.parametrize(
    ("name", "hand", "call"),
    [
        # Five trumps 20, their top three 9, an ace 4: three tricks and (33 - 4) // 6 more.
        ("point_count", "JOKER HJ DJ H5 H4 SA S5 S6 C5 C6", "7H"),
        ("point_count", "JOKER HJ DJ H5 H4 SA SK S6 C5 C6", "8H"),
        ("point_count", "H7 H5 H4 S7 S5 S6 C5 C6 D4 D5", "PASS"),
        # Two losers in spades and two in clubs, of which two are covered. Shape counts.
        ("losing_tricks", "JOKER HJ DJ H5 H4 SA S5 S6 C5 C6", "8H"),
        ("losing_tricks", "JOKER HJ DJ H5 H4 SA S5 S6 S7 C6", "9H"),
        ("losing_tricks", "H7 H5 H4 S7 S5 S6 C5 C6 D4 D5", "PASS"),
    ],
)
def test_a_counter_bids_its_count(name, hand, call):
    assert opening(name, hand) == call


def test_an_opening_six_bid_shows_the_ace_or_the_joker(openings):
    shown = {"6S": "SA", "6C": "CA", "6D": "DA", "6H": "HA", "6NT": "JOKER"}
    made = calls("signals", openings)
    assert set(shown) < set(made)
    for view, call in zip(openings, made, strict=True):
        if call in shown:
            assert shown[call] in view.hand
        elif call == "PASS":
            assert not set(shown.values()) & set(view.hand)


def test_simulate_sees_a_slam_and_a_hopeless_hand():
    slam = Game(deal=make_deal(seat3="JOKER HJ DJ HA HK HQ HT H9 H8 H7"), seed=0)
    hopeless = Game(deal=make_deal(seat1="HT H9 ST S9 SQ CT C9 CQ DT D9"), seed=0)
    views = Views([play(slam, "PASS PASS PASS").view(), play(hopeless, "9H").view()])
    assert calls("simulate", views) == ["10H", "PASS"]


def test_the_bidders_differ_but_play_the_cards_alike(openings):
    names = (*FIELD, "rules", "simulate:64")
    assert len({tuple(calls(name, openings[:100])) for name in names}) == len(names)
    views = Views(game.view() for game in steered_positions(0, 100) if game.phase != "bid")
    assert len({tuple(calls(name, views)) for name in names}) == 1
