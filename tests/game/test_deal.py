import collections
import pickle

import pytest

from env500 import Deal, Game, NotationError
from tests.helpers import make_deal, steered_moves
from tests.referee import PACK

HANDS = [PACK[start : start + 10] for start in range(0, 40, 10)]
KITTY = PACK[40:]


def test_pack_has_43_cards_dealt_ten_each_and_three_to_the_kitty():
    deal = Game(seed=1).deal
    assert [len(pile) for pile in (*deal.hands, deal.kitty)] == [10, 10, 10, 10, 3]
    assert sorted(sum(deal.hands, deal.kitty)) == sorted(PACK)


def test_shuffle_sends_every_card_to_every_place_about_equally():
    counts = collections.Counter()
    for seed in range(1720):
        deal = Game(seed=seed).deal
        for place, pile in enumerate((*deal.hands, deal.kitty)):
            counts.update((card, place) for card in pile)
    expected = (400, 400, 400, 400, 120)
    chi_square = sum(
        (counts[card, place] - mean) ** 2 / mean
        for card in PACK
        for place, mean in enumerate(expected)
    )
    assert chi_square < 250  # 168 degrees of freedom


def test_order_and_spelling_of_cards_do_not_matter():
    typed = [", ".join(card[::-1].lower() for card in reversed(hand)) for hand in HANDS]
    assert Deal(typed, "K♥ AH joker") == Deal(HANDS, KITTY, dealer=3)


def test_deal_survives_repr_and_pickle():
    deal = make_deal(dealer=1)
    assert eval(repr(deal)) == pickle.loads(pickle.dumps(deal)) == deal


def test_game_recalls_its_deal_at_every_move():
    for seed in range(10):
        deal = make_deal(seed=seed)
        game = Game(deal=deal, max_hands=1)
        assert all(game.deal == deal for _ in steered_moves(game, seed))
        assert game.results[0].deal == deal


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((HANDS, KITTY[:2]), ValueError, "the kitty has 2 cards, not 3; JOKER is missing"),
        ((HANDS, ["S5", *KITTY[1:]]), ValueError, r"S5 is doubled \(seat 0 and the kitty\)"),
        ((HANDS[:2], KITTY), ValueError, "3 or 4 hands, not 2"),
        ((HANDS[:3], KITTY), ValueError, "it has 3 hands, and three players use only"),
        (([PACK[:11], PACK[11:20], *HANDS[2:]], KITTY), ValueError, "seat 0 has 11 cards"),
        ((HANDS, ["S4", *KITTY[1:]]), NotationError, "the kitty: 'S4' is not a card"),
        ((HANDS, [1, 2, 3]), TypeError, "the kitty: a card is text"),
        ((HANDS, None), TypeError, "the kitty must be a list"),
        (("SA SK", KITTY), TypeError, "hands must be a list"),
        ((HANDS, KITTY, 4), ValueError, "dealer must be from 0 to 3"),
        ((HANDS, KITTY, 1.0), TypeError, "dealer must be an integer"),
    ],
)
def test_bad_deal_is_refused_with_its_cause(arguments, error, cause):
    with pytest.raises(error, match=cause):
        Deal(*arguments)
