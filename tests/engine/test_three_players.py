"""The rulings of the three-player game, each by name."""

import pytest

from env500 import Game, IllegalActionError, Rules
from tests.helpers import deal_for_three, legal, play
from tests.referee import SHORT_PACK

THREE = Rules(players=3)
# Seat 0 cashes six hearts. Each defender has the top two of a black suit.
HANDS = (
    "JOKER HJ DJ HA HK HQ S7 S8 C7 C8",
    "SA SK C9 CT D7 D8 D9 HT H9 S9",
    "CA CK ST SJ DT DQ DK H8 H7 CJ",
)
SIX_HEARTS = "JOKER HT H8 HJ H9 H7 DJ D7 DT HA D8 DQ HK D9 DK HQ S9 CJ"
LEFT_FIRST = "S7 SA ST SK SJ S8 C9 CA C7 CK C8 CT"  # seat 1 takes two, and then seat 2
RIGHT_FIRST = "C7 C9 CA CK C8 CT ST S7 SA SK SJ S8"


def split():
    return deal_for_three(*HANDS)


def finished(contract, ending=LEFT_FIRST, scores=(0, 0, 0), **options):
    """Seat 0 takes six tricks, and each defender two."""
    game = Game(Rules(players=3, **options), 0, split(), scores)
    return play(game, f"{contract} PASS PASS {' '.join(split().kitty)} {SIX_HEARTS} {ending}")


def test_the_pack_is_seven_to_ace_and_the_joker():
    for seed in range(5):
        deal = Game(THREE, seed).deal
        assert [len(hand) for hand in deal.hands] == [10, 10, 10]
        assert sorted(sum(deal.hands, deal.kitty)) == sorted(SHORT_PACK)


def test_any_of_three_seats_deals_first_and_the_deal_moves_on():
    assert {Game(THREE, seed).dealer for seed in range(40)} == {0, 1, 2}
    game = Game(THREE, 0, deal_for_three(dealer=1))
    assert [play(game, "PASS PASS PASS").dealer for _ in range(3)] == [2, 0, 1]


def test_three_passes_throw_the_hand_in():
    game = play(Game(THREE, 0), "PASS PASS")
    assert not game.results
    assert play(game, "PASS").results[0].points == (0, 0, 0)


def test_the_auction_ends_on_a_bid_and_two_passes():
    game = play(Game(THREE, 0, split()), "6S 6H PASS 7S")
    assert (game.phase, game.seat) == ("bid", 1)
    assert (play(game, "PASS").phase, game.bidder) == ("discard", 0)


def test_the_american_auction_has_one_round_and_misere_from_the_start():
    game = Game("american", 0, split())
    assert legal(game) & {"MISERE", "OPEN_MISERE"} == {"MISERE"}
    assert "OPEN_MISERE" not in legal(play(game, "7S"))
    assert (play(game, "7H MISERE").phase, game.bidder) == ("discard", 2)


def test_nobody_sits_out_a_misere_which_ends_at_the_bidders_first_trick():
    game = play(
        Game("american", 0, split()), f"MISERE PASS PASS {' '.join(split().kitty)} S7 SA ST"
    )
    assert ([move.seat for move in game.tricks[0].plays], game.tricks_won) == ([0, 1, 2], (0, 1, 0))
    assert play(game, "H9 H7 HQ").results[0].points == (-250, 0, 0)


def test_each_defender_scores_their_own_tricks():
    assert finished("6H").results[0].points == (100, 20, 20)
    assert finished("7H", RIGHT_FIRST).results[0].points == (-200, 20, 20)


def test_a_bidder_at_500_wins_before_any_defender():
    game = finished("6H", scores=(400, 490, 490))
    assert (game.scores, game.winner) == ((500, 510, 510), 0)


@pytest.mark.parametrize("seat", [1, 2])
def test_a_defender_at_500_wins(seat):
    assert finished("6H", scores=[480 * (s == seat) for s in range(3)]).winner == seat


@pytest.mark.parametrize(
    ("ending", "scores", "winner"),
    [
        (LEFT_FIRST, (0, 480, 490), 1),
        (RIGHT_FIRST, (0, 490, 480), 2),
        (RIGHT_FIRST, (0, 480, 480), 2),
    ],
)
def test_of_two_defenders_at_500_the_first_there_wins(ending, scores, winner):
    assert finished("6H", ending, scores).winner == winner


@pytest.mark.parametrize(("scores", "winner"), [((-300, 10, 0), 1), ((-300, 0, 10), 2)])
def test_by_the_back_door_the_higher_defender_wins(scores, winner):
    assert finished("7H", scores=scores).winner == winner


def test_by_the_back_door_level_defenders_go_to_the_bidders_left():
    assert finished("7H", RIGHT_FIRST, (-300, 0, 0)).winner == 1


def test_a_defender_at_500_comes_before_the_back_door():
    assert finished("7H", scores=(-300, 470, 480)).winner == 2


def test_must_bid_to_win_and_the_back_door_act_as_with_four():
    assert finished("6H", scores=(0, 490, 490), must_bid_to_win=True).winner is None
    assert finished("7H", scores=(-300, 0, 0), back_door=False).winner is None
    assert finished("7H", LEFT_FIRST, (-300, 480, 490), must_bid_to_win=True).winner == 2


def test_the_cap_holds_each_defender_by_their_own_score():
    assert finished("6H", scores=(0, 480, 0), defenders_cap=490).scores == (100, 490, 20)


def test_a_low_card_is_refused_as_not_in_the_pack():
    game = play(Game(THREE, 0, split()), "6H PASS PASS")
    with pytest.raises(IllegalActionError, match="only the cards from the seven up"):
        game.play("H5")
