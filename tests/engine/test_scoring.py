import pytest

from env500 import Rules
from tests.helpers import finished_hand, in_play, make_deal, play, play_out
from tests.referee import VALUES

# The bidder's lowest cards lose every trick to the defender on the left.
SAFE_MISERE = make_deal(
    "S5 S6 S7 S8 S9 C5 C6 C7 C8 C9", "ST SJ SQ SK SA CT CJ CQ CK CA", kitty="JOKER D4 H4"
)


def points(contract, tricks, bidder=0, **options):
    return finished_hand(contract, tricks, bidder, rules=Rules(**options)).results[0].points


def ending(contract, tricks, scores, bidder=0, **options):
    game = finished_hand(contract, tricks, bidder, rules=Rules(**options), scores=scores)
    assert (game.phase == "over") == (game.winner is not None)
    return game.scores, game.winner


def lost_misere(contract, **arguments):
    return play(in_play(contract, make_deal("SA", "S5", "", "S6"), **arguments), "SA S5 S6")


@pytest.mark.parametrize(
    ("contract", "tricks", "expected"),
    [("6H", 6, (100, 40)), ("6NT", 6, (120, 40)), ("7H", 7, (200, 30)), ("9NT", 9, (420, 10))],
)
def test_made_contract_earns_its_value_and_defenders_ten_a_trick(contract, tricks, expected):
    assert points(contract, tricks) == expected


def test_every_contract_wins_or_loses_its_value_in_the_table():
    games = {bid: play_out(in_play(bid, rules=Rules(slam=False))) for bid in VALUES}
    assert {bid: abs(game.scores[0]) for bid, game in games.items()} == VALUES


def test_overtricks_earn_nothing():
    assert points("6H", 9) == (100, 10)


def test_set_contract_loses_its_value_and_defenders_still_score():
    assert points("8H", 7) == (-300, 30)


def test_discards_add_no_trick():
    assert points("7H", 6) == (-200, 40)


@pytest.mark.parametrize("bidder", range(4))
def test_points_go_to_the_team_not_the_seat(bidder):
    assert points("7H", 7, bidder) == ((30, 200) if bidder % 2 else (200, 30))


def test_slam_raises_a_cheaper_bid_to_250():
    assert points("7NT", 10) == (250, 0)


def test_slam_never_lowers_a_dearer_bid():
    assert (points("8H", 10), points("10NT", 10)) == ((300, 0), (520, 0))


@pytest.mark.parametrize(("contract", "value"), [("MISERE", 250), ("OPEN_MISERE", 520)])
def test_defenders_score_nothing_in_misere(contract, value):
    assert play_out(in_play(contract, SAFE_MISERE)).results[0].points == (value, 0)
    assert lost_misere(contract).results[0].points == (-value, 0)


def test_deal_moves_on_after_a_played_hand():
    game = finished_hand("6H", 6, bidder=2)
    assert (game.results[0].deal.dealer, game.dealer) == (1, 2)


def test_team_wins_at_exactly_500():
    assert ending("6H", 6, (400, 0)) == ((500, 40), 0)
    assert ending("6H", 6, (390, 0)) == ((490, 40), None)


def test_defenders_win_on_their_trick_points():
    assert ending("6H", 6, (0, 460)) == ((100, 500), 1)


def test_match_never_ends_during_a_hand():
    game = finished_hand("6H", 5, scores=(0, 490))
    assert len(game.results[0].history) == 4 + 3 + 40
    assert game.scores == (-100, 540)


@pytest.mark.parametrize("bidder", [0, 1])
def test_bidding_team_wins_when_both_reach_500_whatever_the_totals(bidder):
    scores, winner = ending("6H", 6, (490, 400) if bidder else (400, 490), bidder)
    assert (scores[bidder], scores[1 - bidder], winner) == (500, 530, bidder)


def test_either_team_goes_out_the_back_door_at_minus_500():
    assert ending("7H", 6, (-300, 0)) == ((-500, 40), 1)
    assert ending("7H", 6, (0, -300), bidder=1) == ((40, -500), 0)
    assert ending("7H", 6, (-290, 0)) == ((-490, 40), None)


def test_option_slam_off_pays_only_the_bid():
    assert points("6H", 10, slam=False) == (100, 0)


def test_option_back_door_off_has_no_floor():
    assert ending("10H", 6, (-490, 0), back_door=False) == ((-990, 40), None)


def test_option_must_bid_to_win_needs_a_made_contract():
    assert ending("6H", 6, (0, 490), must_bid_to_win=True) == ((100, 530), None)
    assert ending("6H", 5, (700, 0), must_bid_to_win=True) == ((600, 50), None)
    assert ending("6H", 6, (400, 900), must_bid_to_win=True) == ((500, 940), 0)


def test_option_must_bid_to_win_keeps_the_back_door():
    assert ending("7H", 6, (-300, 0), must_bid_to_win=True) == ((-500, 40), 1)


@pytest.mark.parametrize("credit", [1, 2, 3])
def test_option_discard_tricks_count_towards_the_contract_only(credit):
    assert points("9H", 9 - credit, discard_tricks=credit) == (400, 10 + 10 * credit)
    assert points("9H", 8 - credit, discard_tricks=credit) == (-400, 20 + 10 * credit)


def test_option_discard_tricks_never_make_a_slam_or_spoil_a_misere():
    assert points("6H", 9, discard_tricks=3) == (100, 10)
    game = in_play("MISERE", SAFE_MISERE, rules=Rules(discard_tricks=3))
    assert play_out(game).scores == (250, 0)
