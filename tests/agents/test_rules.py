"""The habits of `rules`, each on a position that calls for it."""

import numpy as np
import pytest

from env500 import ACTIONS, BatchEnv, Game
from env500.agents import load
from env500.training import table_metrics
from tests.helpers import FOR_FOUR, auction_for, in_play, make_deal, play

RULES = load("rules")


def choice(game):
    return ACTIONS[RULES.choose(game.view())]


def after(calls, scores=(0, 0), rules="australian", **cards):
    game = Game(rules, deal=make_deal(**cards), scores=scores, seed=0)
    play(game, calls)
    return game


def test_against_itself_it_bids_soundly():
    table = table_metrics(RULES, deals=20_000, seed=3)
    assert table["throw_in_rate"] < 0.15
    assert 0.65 <= table["make_rate"] <= 0.85
    assert min(table[f"strain_{s}"] for s in ("S", "C", "D", "H", "NT")) > 0.02
    assert table["misere"] > 0.01


@pytest.mark.parametrize("rules", FOR_FOUR[::37], ids=repr)
def test_it_plays_legally_under_any_rules(rules):
    batch = BatchEnv(200, seed=1, rules=rules, reward="points", encoding="cards")
    batch.reset()
    assert sum(np.abs(batch.step(RULES.act(batch.views())).rewards).sum() for _ in range(150)) > 0


def test_it_bids_a_long_suit_with_its_bowers():
    assert choice(after("", seat0="JOKER SJ CJ SA SK S9 S7 HA D5 C6")) in ("8S", "9S", "10S")


def test_it_bids_no_trump_on_aces_everywhere():
    assert choice(after("", seat0="JOKER SA SK CA CK DA DK HA HK H9")).endswith("NT")


def test_it_bids_open_misere_on_the_lowest_cards():
    assert choice(after("7S", seat1="S5 S6 C5 C6 D4 D5 D6 H4 H5 H6")) == "OPEN_MISERE"


def test_it_raises_partners_suit_only_when_partner_has_bid_it():
    hand = "HJ HA HK H9 CA CQ CT C9 DQ DT"
    assert choice(after("7H 8S", seat2=hand)) == "8H"
    assert choice(after("PASS 8S", seat2=hand)) == "PASS"


def test_it_competes_harder_when_the_opponents_would_go_out():
    def overcalls(scores):
        games = [after("7H PASS PASS", scores, "basic", seed=seed) for seed in range(400)]
        return sum(choice(game) != "PASS" for game in games)

    assert overcalls((300, 0)) > 1.3 * overcalls((200, -100))


def test_it_discards_to_make_a_void():
    game = after(auction_for("7H"), seat0="JOKER HJ HA H9 H7 SA SK S9 S8 S7", kitty="C9 CT DQ")
    for _ in range(3):
        game.play(choice(game))
    assert set(game.discards) == {"C9", "CT", "DQ"}


def test_it_never_keeps_the_joker_in_misere():
    assert choice(after(auction_for("MISERE"), kitty="JOKER")) == "JOKER"


def test_the_bidder_draws_trumps_from_the_top():
    game = in_play("7H", make_deal("JOKER HA H9 H7 H5 SA S9 CA C8 D5"))
    assert choice(game) == "JOKER"


def test_the_bidder_stops_drawing_once_the_opponents_show_out():
    deal = make_deal(
        "JOKER HJ DJ HA HK SA S9 C8 C7 D5", "S5 S6 S7 S8 C5 C6 D6 D7 D8 D9",
        "H4 H5 H6 H7 H8 H9 HT HQ SK SQ", "ST SJ C9 CT CJ CQ CK DT DQ DK",
    )  # fmt: skip
    game = in_play("7H", deal)
    play(game, "JOKER S5 H4 C9")
    assert choice(game) == "SA"


@pytest.mark.parametrize(
    ("trick", "last_hand", "card"),
    [
        ("S5 S6 SQ", "SA SK S7", "SK"),  # wins as cheaply as it can
        ("S5 SQ S6", "SA SK S7", "S7"),  # does not overtake partner
        ("S5 S6 SQ", "H4 HA C5 C6 C7 C8 D5 D6 D7 D8", "H4"),  # ruffs low
    ],
)
def test_fourth_hand(trick, last_hand, card):
    first, second, third = trick.split()
    game = in_play("7H", make_deal(first, second, third, last_hand))
    play(game, trick)
    assert choice(game) == card


def test_it_does_not_ruff_partners_winner():
    game = in_play("7H", make_deal("S5", "SA", "S6", "H4 HA C5 C6 C7 C8 D5 D6 D7 D8"))
    play(game, "S5 SA S6")
    assert choice(game)[0] != "H"


def test_in_misere_the_bidder_ducks_high_and_no_defender_rescues_them():
    batch = BatchEnv(300, seed=2, episode="hand", rules={"open_misere_any_time": True})
    batch.reset()
    chances = ducks = 0
    for row in range(len(batch)):
        game = batch.game(row)
        play(game, auction_for("OPEN_MISERE" if row % 2 else "MISERE"))
        while game.phase != "over":
            seat, action, trick = game.seat, choice(game), [move.action for move in game.trick]
            if trick and not any(card.startswith("JOKER") for card in trick):
                top = max((c for c in trick if c[0] == game.led_suit), key=ACTIONS.index)
                losers = [
                    card
                    for card in map(ACTIONS.__getitem__, game.legal_actions())
                    if card != "JOKER"
                    and (card[0] != game.led_suit or ACTIONS.index(card) < ACTIONS.index(top))
                ]
                if losers and (game.bidder, top) in game.trick:
                    chances += 1
                    assert action in losers
                elif losers and seat == game.bidder and losers[0][0] == game.led_suit:
                    ducks += 1
                    assert action == losers[-1]
            game.play(action)
    assert chances > 50
    assert ducks > 500
