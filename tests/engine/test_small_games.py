"""The rules of `tiny` and `tiny_teams`."""

import collections

import pytest

from env500 import Deal, Game, IllegalActionError, Rules
from tests.helpers import SMALL, legal, play
from tests.referee import SMALL_GAMES

SPLIT = Deal(["JOKER CA", "SA SJ"], "CJ", dealer=1)


def tiny(moves, options="", deal=SPLIT):
    return play(Game(f"tiny {options}", 0, deal, max_hands=1), moves)


@pytest.mark.parametrize(("rules", "players"), SMALL.items())
def test_every_card_is_dealt_and_only_the_listed_bids_exist(rules, players):
    pack, bids = SMALL_GAMES[players]
    for seed in range(20):
        game = Game(rules, seed)
        assert [len(hand) for hand in game.hands] == [2] * players
        assert sorted(sum(game.hands, game.deal.kitty)) == sorted(pack.split())
        assert legal(game) == {"PASS", *bids.split()}


def test_the_sixty_deals_of_tiny_are_equally_likely():
    counts = collections.Counter(Game("tiny", seed).deal for seed in range(6000))
    assert len(counts) == 60
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 99  # p = 0.001


def test_two_call_in_turn_until_one_passes():
    game = tiny("9S 9C 10C")
    assert (game.seat, legal(game)) == (1, {"PASS", "10H"})
    game.play("PASS")
    assert (game.phase, game.seat, legal(game)) == ("discard", 0, {"JOKER", "CA", "CJ"})
    game.play("CA")
    assert (game.phase, game.seat) == ("play", 0)
    assert tiny("PASS PASS").results[0].contract is None


@pytest.mark.parametrize(
    ("contract", "options", "points"),
    [("9C", "", (360, 10)), ("10C", "", (-460, 10)), ("10C", "discard_tricks=1", (460, 10))],
)
def test_a_nine_may_lose_one_trick_and_a_ten_none(contract, options, points):
    game = tiny(f"{contract} PASS CJ CA SJ SA JOKER", options)
    assert (game.results[0].tricks, game.results[0].points) == (1, points)


def test_both_tricks_are_a_slam():
    moves = "9S PASS CA JOKER SJ CJ SA"
    assert tiny(moves, "chart=original").results[0].points == (250, 0)
    assert tiny(moves, "chart=original slam=no").results[0].points == (160, 0)


def test_both_play_in_a_misere():
    deal = Deal(["SJ CJ", "SA CA"], "JOKER", dealer=1)
    game = tiny("MISERE PASS JOKER SJ SA CA CJ", "misere=yes misere_any_time=yes", deal)
    assert game.results[0].points == (250, 0)


def test_a_bid_that_does_not_exist_is_refused_with_those_that_do():
    with pytest.raises(IllegalActionError, match=r"have no 7S; pass or bid 10C or 10H$"):
        tiny("9C 7S")


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"players": 2}, "players must be 3 or 4 with the full pack"),
        ({"players": 3, "pack": "tiny"}, "players must be 2 or 4 with the tiny pack"),
        ({"pack": "tiny", "discard_tricks": 2}, "discard_tricks must be at most 1"),
    ],
)
def test_options_that_do_not_combine_are_refused(options, fault):
    with pytest.raises(ValueError, match=fault):
        Rules(**options)
