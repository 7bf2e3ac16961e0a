import itertools

import pytest

from env500 import Rules, decode_observation
from tests.helpers import in_play, legal, make_deal, play
from tests.referee import MISERES

JOKER_LEADS = {"JOKER:S", "JOKER:C", "JOKER:D", "JOKER:H"}
CLUBS = "C5 C6 C7 C8 C9 CT CJ CQ CK CA"
WITHOUT_TRUMPS = ["6NT", *MISERES]


def table(contract, *piles, **arguments):
    return in_play(contract, make_deal(*piles), **arguments)


def winner(contract, cards):
    """Who takes a first trick of these cards, each held by the seat that plays it."""
    game = table(contract, *(card.split(":")[0] for card in cards.split()))
    return play(game, cards).tricks[0].winner


def test_bidder_leads_first():
    game = in_play("6S", make_deal(dealer=1))
    assert (game.phase, game.seat, game.bidder) == ("play", 2, 2)


def test_highest_card_of_the_suit_led_wins_and_leads_next():
    game = play(table("6H", "SK", "S5", "SA", "SQ"), "SK S5 SA SQ")
    assert (game.seat, game.tricks_won) == (2, (1, 0))


def test_suit_led_must_be_followed():
    game = play(table("6H", "SK", "S5 S6 HA C5 C6 C7 C8 C9 CT JOKER"), "SK")
    assert legal(game) == {"S5", "S6"}


def test_void_hand_may_play_any_card_and_need_not_trump():
    hand = "H4 C6 C7 C8 C9 CT CJ CQ CK CA"
    assert legal(play(table("6H", "SK", hand), "SK")) == set(hand.split())


def test_every_suit_that_a_seat_fails_to_follow_is_remembered():
    game = table("6H", "SA DA", CLUBS, "S5 D5", "S6 D6")
    assert play(game, "SA C5 S5 S6 DA C6").voids == ((), ("S", "D"), (), ())


def test_lowest_trump_beats_the_ace_led():
    game = table("6H", "SA", "H4 C6 C7 C8 C9 CT CJ CQ CK CA", "S5", "S6")
    assert play(game, "SA H4 S5 S6").seat == 1


def test_card_of_another_plain_suit_never_wins():
    game = table("6H", "S7", CLUBS, "S5", "S6")
    assert play(game, "S7 CA S5 S6").seat == 0


@pytest.mark.parametrize(("trump", "left"), ["SC", "CS", "DH", "HD"])
def test_trumps_rank_joker_right_bower_left_bower_then_ace_down(trump, left):
    order = ["JOKER", f"{trump}J", f"{left}J", *(trump + rank for rank in "AKQT987")]
    for high, low in itertools.pairwise(order):
        assert winner(f"6{trump}", f"{low} {high} {trump}5 {trump}6") == 1
        assert winner(f"6{trump}", f"{high} {low} {trump}5 {trump}6") == 0


def test_jack_of_the_other_colour_ranks_between_ten_and_queen():
    assert winner("6H", "ST SJ S5 S6") == 1
    assert winner("6H", "SQ SJ S5 S6") == 0


@pytest.mark.parametrize("lead", ["DJ", "JOKER"])
def test_left_bower_or_joker_led_calls_for_trumps(lead):
    game = play(table("6H", lead, "H4 DA DK C5 C6 C7 C8 C9 CT CJ"), lead)
    assert (game.led_suit, legal(game)) == ("H", {"H4"})


@pytest.mark.parametrize("card", ["DJ", "JOKER"])
def test_left_bower_and_joker_must_follow_a_trump_lead(card):
    game = table("6H", "HA", f"{card} C6 C7 C8 C9 CT CJ CQ CK CA")
    assert legal(play(game, "HA")) == {card}


def test_left_bower_is_no_card_of_its_printed_suit():
    game = play(table("6H", "DA", "DJ C6 C7 C8 C9 CT CJ CQ CK CA", "D4", "D5"), "DA")
    assert len(legal(game)) == 10
    assert (play(game, "DJ D4 D5").seat, game.voids[1]) == (1, ("D",))


def test_no_suit_is_named_for_the_joker_in_a_trump_contract():
    assert legal(table("6H", "JOKER")) & {"JOKER", *JOKER_LEADS} == {"JOKER"}


def test_no_trump_has_no_bowers():
    assert winner("6NT", "HJ HQ H4 H5") == 1


@pytest.mark.parametrize("contract", WITHOUT_TRUMPS)
def test_joker_without_trumps_is_led_only_by_naming_any_suit(contract):
    game = table(contract, "JOKER C6 C7 C8 C9 CT CJ CQ CK CA")
    assert legal(game) & {"JOKER", *JOKER_LEADS} == JOKER_LEADS


def test_suit_named_for_the_joker_must_be_followed_and_the_joker_wins():
    game = play(table("6NT", "JOKER", "DA C6 C7 C8 C9 CT CJ CQ CK CA", "D4", "D5"), "JOKER:D")
    assert legal(game) == {"DA"}
    assert play(game, "DA D4 D5").seat == 0


def test_joker_may_name_a_suit_in_which_its_leader_has_shown_void():
    game = table("6NT", "SA H4", "JOKER HA C5 C6 C7 C8 C9 CT CJ CQ", "S5 H5", "S6 H6")
    play(game, "SA C5 S5 S6 H4 HA H5 H6")
    assert legal(game) >= JOKER_LEADS


@pytest.mark.parametrize("contract", WITHOUT_TRUMPS)
def test_joker_without_trumps_cannot_be_played_while_able_to_follow(contract):
    game = table(contract, "SA", "JOKER S5 C7 C8 C9 CT CJ CQ CK CA")
    assert legal(play(game, "SA")) == {"S5"}


def test_joker_without_trumps_is_optional_when_void_and_wins():
    hand = "JOKER C6 C7 C8 C9 CT CJ CQ CK CA"
    game = play(table("6NT", "SA", hand, "S5", "S6"), "SA")
    assert legal(game) == set(hand.split())
    assert play(game, "JOKER S5 S6").seat == 1


def test_joker_is_forced_only_as_a_last_card():
    game = table("6NT", "S5 S6 S7 S8 S9 ST SJ SQ SK SA", "JOKER C6 C7 C8 C9 CT CJ CQ CK CA")
    for _ in range(37):
        game.play(game.legal_actions()[0])
    assert (game.seat, legal(game)) == (1, {"JOKER"})


@pytest.mark.parametrize("contract", MISERES)
def test_misere_tricks_have_three_cards_and_skip_the_partner(contract):
    game = play(table(contract, "S5", "SA", "", "S6"), "S5 SA S6")
    assert [move.seat for move in game.tricks[0].plays] == [0, 1, 3]
    assert (game.seat, game.trick, len(game.hands[2])) == (1, (), 10)


@pytest.mark.parametrize("contract", MISERES)
def test_misere_ends_as_soon_as_the_bidder_wins_a_trick(contract):
    game = play(table(contract, "SA", "S5", "", "S6", max_hands=1), "SA S5 S6")
    assert (game.phase, game.results[0].tricks, game.results[0].made) == ("over", 1, False)


def test_open_misere_hand_is_shown_once_the_first_card_is_led():
    game = table("OPEN_MISERE", "S5")
    assert game.view(1).open_hand == ()
    game.play("S5")
    assert [game.view(seat).open_hand for seat in (1, 2, 3)] == [game.hands[0]] * 3


def test_open_misere_hand_stays_shown_between_tricks():
    game = table("OPEN_MISERE", "S5 C5", "SA CA", "", "S6 C6")
    for card in ("S5", "SA", "S6", "CA", "C6", "C5"):
        assert play(game, card).view(1).open_hand == game.hands[0]


def test_plain_misere_shows_no_hand():
    assert play(table("MISERE", "S5", "SA", "", "S6"), "S5 SA S6").view(1).open_hand == ()


def test_option_expose_after_first_trick_delays_the_open_hand():
    game = table("OPEN_MISERE", "S5", "SA", "", "S6", rules=Rules(expose_after_first_trick=True))
    assert play(game, "S5 SA").view(3).open_hand == ()
    assert play(game, "S6").view(3).open_hand == game.hands[0]


def test_observed_leader_is_the_bidder_and_then_each_tricks_winner():
    game = table("6H", "SK", "SA", "S5", "S6")
    assert decode_observation(game.view(0).observation)["leader"] == "me"
    assert decode_observation(play(game, "SK SA S5 S6").view(0).observation)["leader"] == "left"
