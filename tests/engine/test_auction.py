import pytest

from env500 import Game, IllegalActionError, Rules
from tests.helpers import legal, make_deal, play
from tests.referee import MISERES, VALUES


def after(calls, **options):
    return play(Game(Rules(**options), seed=0, deal=make_deal(kitty="JOKER C5 D4")), calls)


@pytest.mark.parametrize("dealer", range(4))
def test_seat_after_the_dealer_calls_first(dealer):
    assert Game(deal=make_deal(dealer=dealer)).seat == (dealer + 1) % 4


def test_first_dealer_is_drawn_at_random():
    dealers = [Game(seed=seed).dealer for seed in range(200)]
    assert all(30 <= dealers.count(seat) <= 70 for seat in range(4))


def test_opening_call_is_a_pass_or_any_bid_but_misere():
    assert legal(after("")) == {"PASS", *VALUES} - set(MISERES)


def test_bid_must_outrank_the_standing_one():
    calls = legal(after("7D"))
    assert {"7H", "7NT", "8S"} <= calls
    assert not {"7D", "7C", "6NT"} & calls


def test_miseres_open_only_after_a_seven_bid():
    assert not set(MISERES) & legal(after("6NT"))
    assert set(MISERES) <= legal(after("7S"))


def test_misere_ranks_between_eight_spades_and_eight_clubs():
    assert "MISERE" in legal(after("8S"))
    assert "MISERE" not in legal(after("8C"))
    assert legal(after("7S MISERE")) & {"8S", "8C"} == {"8C"}


def test_neither_ten_no_trump_nor_open_misere_outbids_the_other():
    assert legal(after("10H")) == {"PASS", "10NT", "OPEN_MISERE"}
    assert legal(after("10NT")) == legal(after("7S OPEN_MISERE")) == {"PASS"}


def test_seat_with_only_a_pass_left_is_still_asked():
    game = after("10NT PASS PASS")
    assert (game.phase, game.seat) == ("bid", 3)


def test_opening_pass_moves_on_to_the_next_seat():
    game = after("PASS")
    assert (game.seat, game.contract, game.bidder) == (1, None, None)
    assert "6S" in legal(game)


def test_seat_that_has_passed_is_never_asked_to_pass_twice():
    game = after("PASS 6S PASS 6C 6D 6H PASS")
    assert [call.seat for call in game.calls] == [0, 1, 2, 3, 1, 3, 1]
    assert (game.phase, game.bidder) == ("discard", 3)


def test_two_passed_seats_in_a_row_are_both_skipped():
    assert after("PASS PASS 6S 6C").seat == 2


def test_player_may_outbid_their_partner():
    game = after("6S PASS 7S PASS PASS")
    assert (game.contract, game.bidder) == ("7S", 2)


def test_winner_cannot_raise_after_three_passes():
    game = after("6S PASS PASS PASS")
    assert (game.phase, game.seat) == ("discard", 0)
    with pytest.raises(IllegalActionError, match="the auction is over"):
        game.play(5)


def test_fourth_seat_calls_after_three_opening_passes():
    game = after("PASS PASS PASS")
    assert (game.phase, game.seat) == ("bid", 3)
    assert (play(game, "6S").phase, game.bidder) == ("discard", 3)


def test_four_passes_throw_the_hand_in_and_move_the_deal_on():
    game = after("PASS PASS PASS PASS")
    (result,) = game.results
    assert (result.contract, result.bidder, result.points) == (None, None, (0, 0))
    assert (game.phase, game.scores, game.dealer, game.seat) == ("bid", (0, 0), 0, 1)
    assert game.deal.hands != result.deal.hands


def test_trumps_do_not_apply_before_the_auction_ends():
    game = after("7H PASS PASS")
    assert game.trump is None
    assert play(game, "PASS").trump == "H"


def test_longest_auction_and_a_full_play_fit_the_history():
    climb = sorted((bid for bid in VALUES if bid != "OPEN_MISERE"), key=VALUES.get)
    game = after(" ".join(climb) + " PASS PASS PASS")
    while not game.results:
        game.play(game.legal_actions()[0])
    assert len(game.results[0].history) == 26 + 3 + 3 + 40


@pytest.mark.parametrize("calls", ["6S", "6NT", "6S 7S PASS PASS MISERE"])
def test_bidder_takes_the_kitty_in_every_contract(calls):
    game = after(calls)
    while game.phase == "bid":
        game.play("PASS")
    assert legal(game) == {*game.deal.hands[0], "JOKER", "C5", "D4"}


def test_bidder_discards_any_three_one_action_each():
    game = after("6S PASS PASS PASS")
    for left, card in zip((13, 12, 11), ("JOKER", game.deal.hands[0][0], "D4"), strict=True):
        assert (game.phase, game.seat, len(legal(game))) == ("discard", 0, left)
        game.play(card)
    assert (game.phase, len(game.hands[0]), game.tricks_won) == ("play", 10, (0, 0))


def test_option_misere_off_removes_both_miseres():
    assert not set(MISERES) & legal(after("7S", misere=False, open_misere_any_time=True))


def test_option_misere_below_eights_ranks_it_over_seven_no_trump_only():
    assert "MISERE" in legal(after("7NT", misere_below_eights=True))
    assert "MISERE" not in legal(after("8S", misere_below_eights=True))
    assert "8S" in legal(after("7S MISERE", misere_below_eights=True))


def test_option_open_misere_any_time_frees_open_misere_alone():
    for calls in ("", "6S"):
        assert set(MISERES) & legal(after(calls, open_misere_any_time=True)) == {"OPEN_MISERE"}
