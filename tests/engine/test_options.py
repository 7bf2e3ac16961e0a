"""The rulings of the options that clubs use, each by name."""

import pytest

from env500 import Game, IllegalActionError, Rules
from tests.helpers import finished_hand, in_play, legal, make_deal, play, play_out

ORIGINAL = Rules(chart="original")
ANY_TIME = Rules(open_misere_any_time=True)
WORTH_500 = Rules(open_misere_any_time=True, open_misere_value=500)


def after(calls, rules):
    return play(Game(rules, 0, make_deal()), calls)


@pytest.mark.parametrize(
    ("contract", "value"), [("6H", 100), ("7H", 200), ("8NT", 360), ("9H", 400), ("10NT", 600)]
)
def test_the_original_chart_multiplies_the_value_at_six(contract, value):
    game = finished_hand(contract, 5, rules=Rules(chart="original", back_door=False))
    assert game.results[0].points == (-value, 50)


def test_on_the_original_chart_seven_hearts_outbids_eight_clubs():
    assert "7H" in legal(after("8C", ORIGINAL))
    assert "8C" not in legal(after("7H", ORIGINAL))


def test_equal_values_do_not_outbid_each_other():
    assert "7S" not in legal(after("6D", ORIGINAL))
    assert "6D" not in legal(after("7S", ORIGINAL))


def test_a_seven_bid_opens_misere_whatever_it_is_worth():
    assert {"MISERE", "OPEN_MISERE"} <= legal(after("7S", ORIGINAL))
    assert not {"MISERE", "OPEN_MISERE"} & legal(after("6NT", ORIGINAL))


def test_misere_keeps_its_rank_on_the_original_chart():
    assert "MISERE" in legal(after("7NT", ORIGINAL))
    assert "MISERE" not in legal(after("7NT", Rules(chart="original", misere_below_eights=True)))


def test_in_one_round_the_highest_bid_is_the_contract():
    game = after("6S 7H PASS 8C", Rules(one_round=True))
    assert (game.phase, game.contract, game.bidder, game.seat) == ("discard", "8C", 3, 3)
    assert set(game.view().kitty) == set(game.deal.kitty)


def test_one_round_of_passes_throws_the_hand_in():
    assert after("PASS PASS PASS PASS", Rules(one_round=True)).results[0].contract is None


def test_misere_any_time_opens_misere_but_not_open_misere():
    assert legal(after("", Rules(misere_any_time=True))) & {"MISERE", "OPEN_MISERE"} == {"MISERE"}


def test_a_standing_misere_counts_as_a_seven_bid():
    assert "OPEN_MISERE" in legal(after("MISERE", Rules(misere_any_time=True)))


def test_open_misere_can_be_left_out_alone():
    assert legal(after("7S", Rules(open_misere=False))) & {"MISERE", "OPEN_MISERE"} == {"MISERE"}


def test_without_misere_there_is_no_open_misere_either():
    assert "OPEN_MISERE" not in legal(after("7S", Rules(misere=False, open_misere=True)))


def test_open_misere_at_500_ranks_between_ten_diamonds_and_ten_hearts():
    assert "OPEN_MISERE" in legal(after("10D", WORTH_500))
    assert "OPEN_MISERE" not in legal(after("10H", WORTH_500))
    assert legal(after("OPEN_MISERE", WORTH_500)) == {"PASS", "10H", "10NT"}


@pytest.mark.parametrize(("rules", "value"), [(ANY_TIME, 520), (WORTH_500, 500)])
def test_open_misere_scores_its_value(rules, value):
    game = play_out(after("OPEN_MISERE PASS PASS PASS", rules))
    assert abs(game.results[0].points[0]) == value


def test_the_longest_hand_has_every_bid():
    game = Game(WORTH_500, 0, max_hands=1)
    low = [f"{level}{strain}" for level in range(6, 11) for strain in ("S", "C", "D", "H", "NT")]
    play(game, " ".join([*low[:11], "MISERE", *low[11:23], "OPEN_MISERE", *low[23:]]))
    assert len(play_out(game).results[0].history) == 27 + 3 + 3 + 40


@pytest.mark.parametrize(("before", "points"), [(400, 40), (450, 40), (470, 20), (490, 0)])
def test_trick_points_stop_at_the_cap(before, points):
    game = finished_hand("6H", 6, rules=Rules(defenders_cap=490), scores=(0, before))
    assert (game.results[0].points, game.winner) == ((100, points), None)


def test_a_score_above_the_cap_gains_none_and_loses_none():
    game = finished_hand("6H", 6, rules=Rules(defenders_cap=300), scores=(0, 400))
    assert game.scores == (100, 400)


def test_the_cap_does_not_hold_the_bidder_back():
    assert finished_hand("6H", 6, rules="club", scores=(490, 0)).winner == 0


def test_the_club_preset():
    flags = "misere_below_eights open_misere_any_time expose_after_first_trick must_bid_to_win"
    options = dict.fromkeys(flags.split(), True)
    assert Game("club").rules == Rules(**options, open_misere_value=500, defenders_cap=490)


@pytest.mark.parametrize(
    ("rules", "calls", "call", "why"),
    [
        ("chart=original", "7H", "8C", "on the original chart it is worth 180, against 200"),
        ("chart=original", "6NT", "MISERE", "needs a standing bid of seven tricks or more"),
        ("chart=original", "6H", "7S", "pass or bid 6NT or more"),
        ("open_misere=no", "7S", "OPEN_MISERE", "these rules have no open misère"),
        ("club", "10H", "OPEN_MISERE", "open misère is worth 500 and ranks as 490"),
        ("club", "10D", "10C", "pass or bid OPEN_MISERE or more"),
        ("misere_any_time=yes", "8C", "MISERE", "does not outrank 8C"),
    ],
)
def test_a_refusal_explains_the_option(rules, calls, call, why):
    with pytest.raises(IllegalActionError, match=why):
        after(calls, rules).play(call)


INKLES, RAISE = Rules(inkles=True), Rules(winner_may_raise=True)
BOTH = Rules(inkles=True, winner_may_raise=True)
STRICT = Rules(strict_joker=True)


def test_an_inkle_must_be_one_of_the_first_two_calls():
    assert "6H" in legal(after("", INKLES)) & legal(after("6S", INKLES))
    for calls in ("6S 6C", "PASS PASS"):
        game = after(calls, INKLES)
        assert {bid[0] for bid in legal(game)} == set("P7891")
        with pytest.raises(IllegalActionError, match="first two calls; pass or bid 7S or more"):
            game.play("6H")


@pytest.mark.parametrize(
    ("rules", "calls"),
    [
        (INKLES, "6S 6H PASS PASS PASS"),
        (BOTH, "6S PASS PASS PASS PASS"),
        ("inkles=yes, one_round=yes", "6S 6H PASS PASS"),
        ("inkles=yes, players=3", "PASS 6H PASS"),
        ("inkles=yes, chart=original", "7S 6NT PASS PASS PASS"),
    ],
)
def test_a_hand_whose_last_bid_is_an_inkle_is_thrown_in(rules, calls):
    game = play(Game(rules, 0), calls)
    (result,) = game.results
    assert (result.contract, result.bidder, any(result.points)) == (None, None, False)
    assert [move.action for move in result.history] == calls.split()
    assert (game.phase, game.calls) == ("bid", ())


def test_a_seven_over_an_inkle_is_played():
    game = after("6S PASS 7S PASS PASS", INKLES)
    assert (game.phase, game.contract, game.bidder) == ("discard", "7S", 2)


def test_the_small_games_have_no_sixes_to_inkle():
    with pytest.raises(ValueError, match="inkles are bids of six, and the tiny pack has none"):
        Game("tiny, inkles=yes")


@pytest.mark.parametrize("rules", [RAISE, "winner_may_raise=yes, one_round=yes"])
@pytest.mark.parametrize(("call", "contract"), [("PASS", "7H"), ("8S", "8S"), ("MISERE", "MISERE")])
def test_the_winner_calls_once_more_and_nobody_answers(rules, call, contract):
    game = after("6S 7H PASS PASS" + " PASS" * (rules is RAISE), rules)
    assert (game.phase, game.seat) == ("bid", 1)
    assert "7D" not in legal(game)
    game.play(call)
    assert (game.phase, game.seat, game.contract) == ("discard", 1, contract)
    assert game.calls[-1] == (1, call)


def test_the_winner_raises_before_seeing_the_kitty():
    game = after("7H PASS PASS PASS", RAISE)
    assert (game.view(0).kitty, len(game.view(0).hand)) == ((), 10)
    game.play("PASS")
    assert set(game.view(0).kitty) == set(game.deal.kitty)


def test_the_winner_has_no_extra_call_when_no_higher_bid_is_open():
    assert after("10NT PASS PASS PASS", RAISE).phase == "discard"
    assert legal(after("10H PASS PASS PASS", RAISE)) == {"PASS", "10NT", "OPEN_MISERE"}


def test_the_winner_may_turn_an_inkle_into_a_contract_but_not_into_another_six():
    game = after("6S PASS PASS PASS", BOTH)
    assert not {"6H", "MISERE"} & legal(game)
    assert play(game, "7D").trump == "D"


def joker_leads(game):
    return {play for play in legal(game) if "JOKER" in play}


def test_a_strict_joker_is_led_only_as_a_new_suit_or_to_the_last_trick():
    winners = "SA CA DA HA SK CK DK HK HQ"
    game = in_play("7NT", make_deal(f"JOKER {winners}"), rules=STRICT)
    left = []
    for card in winners.split():
        left.append("".join(sorted(play[-1] for play in joker_leads(game))))
        if card == "CA":
            with pytest.raises(IllegalActionError, match=r"spades have been led .*: JOKER:C, J"):
                game.play("JOKER:S")
        if card == "HQ":
            with pytest.raises(IllegalActionError, match="only to the last trick"):
                game.play("JOKER")
        game.play(card)
        while game.trick:
            game.play(game.legal_actions()[0])
    assert left == ["CDHS", "CDH", "DH", "H", "", "", "", "", ""]
    assert len(joker_leads(game)) == 4


def test_a_strict_joker_is_free_as_a_trump():
    game = in_play("7H", make_deal("JOKER HJ", kitty="S5 S6 S7"), rules=STRICT)
    game.play("HJ")
    while game.trick:
        game.play(game.legal_actions()[0])
    assert joker_leads(game) == {"JOKER"}


@pytest.mark.parametrize("contract", ["MISERE", "OPEN_MISERE", "7NT"])
def test_a_void_forces_a_strict_joker_only_in_misere(contract):
    deal = make_deal("S5 C5", "JOKER C6 C7 C8 C9 CT CJ CQ CK CA")
    assert joker_leads(play(in_play(contract, deal, rules=STRICT), "C5")) == set()
    game = play(in_play(contract, deal, rules=STRICT), "S5")
    if contract == "7NT":
        assert legal(game) == set(deal.hands[1])
        return
    assert legal(game) == {"JOKER"}
    with pytest.raises(IllegalActionError, match="cannot follow spades, so in a misère"):
        game.play("C6")
