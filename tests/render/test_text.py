import re

from env500 import Game
from tests.helpers import finished_hand, in_play, make_deal, play, referee_for, steered_positions
from tests.referee import PACK, card_of


def cards_in(table):
    return set(re.findall(r"\w+", str(table))) & set(PACK)


def test_game_shows_every_card_during_the_auction():
    assert cards_in(Game(seed=0)) == set(PACK)


def test_view_shows_its_own_cards_and_none_that_the_seat_has_not_seen():
    for game in steered_positions(seed=6, count=100):
        referee = referee_for(game)
        played = {card_of(action) for _, action in referee.plays}
        for seat in range(4):
            held = {*referee.hands[seat], *(referee.open_hand() or ())}
            held |= set(referee.discards if seat == referee.bidder else ())
            assert held <= cards_in(game.view(seat)) <= held | played


def test_table_shows_auction_contract_tricks_and_turn():
    game = in_play("7H", make_deal("SK", "SA C5", "S5", "S6"), scores=(40, -100))
    text = str(play(game, "SK SA S5 S6 C5"))
    for part in (
        "team 0: 40, team 1: -100",
        "0:7H  1:PASS  2:PASS  3:PASS",
        "7H by seat 0 (tricks: team 0 has 0, team 1 has 1)",
        "0:SK  1:SA  2:S5  3:S6 (won by seat 1)",
        "Trick       1:C5",
        "Seat 2    >",
    ):
        assert part in text


def test_last_hand_and_winner_are_reported():
    assert "thrown in" in str(play(Game(), "PASS " * 4))
    assert "8H by seat 0, set with 7 tricks: -300 / +30" in str(finished_hand("8H", 7))
    assert "team 0 has won" in str(finished_hand("10NT", 10))
