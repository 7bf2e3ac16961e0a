import collections

from scipy.stats import chisquare

from env500 import Game
from tests.helpers import finished_hand, play
from tests.referee import PACK

THROW_IN = "PASS PASS PASS PASS"


def test_each_hand_of_a_match_is_shuffled_afresh():
    game = play(Game(seed=0), " ".join([THROW_IN] * 20))
    assert len({hand.deal.hands for hand in game.results}) == 20


def test_every_card_is_as_likely_to_be_in_any_of_the_43_places():
    deals, found = 2000, collections.Counter()
    for seed in range(deals):
        deal = Game(seed=seed).deal
        piles = enumerate([*deal.hands, deal.kitty])
        found.update((card, place) for place, pile in piles for card in pile)
    cells = [(card, place) for card in PACK for place in range(5)]
    expected = [deals * (3 if place == 4 else 10) / 43 for _, place in cells]
    # Each card is in one pile and each pile has a fixed size, which leaves 42 x 4 freedoms.
    test = chisquare([found[cell] for cell in cells], expected, ddof=len(cells) - 1 - 42 * 4)
    assert test.pvalue > 0.001


def test_next_hand_starts_from_a_clear_table():
    game = finished_hand("6H", 6)
    assert (game.contract, game.bidder, game.trump, game.led_suit) == (None,) * 4
    assert (game.history, game.discards, game.tricks_won) == ((), (), (0, 0))
    assert game.voids == ((),) * 4


def test_throw_in_after_a_played_hand_scores_nothing():
    result = play(finished_hand("6H", 6), THROW_IN).results[1]
    assert (result.points, result.scores) == ((0, 0), (100, 40))
