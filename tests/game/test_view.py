import random

import numpy as np
import pytest

from env500 import Game, Move, Views
from tests.helpers import in_play, make_deal, play, redeal_unseen, referee_for, steered_positions

DEAL = make_deal("JOKER HJ DJ HA H4 SA S5 CA DA D7", kitty="C5 D4 H5")


def test_redealing_unseen_cards_changes_nothing_in_a_view():
    rng = random.Random(2)
    exposed = play(Game(seed=2), "7S OPEN_MISERE PASS PASS PASS")
    for _ in range(4):
        exposed.play(exposed.legal_actions()[0])
    positions = [*steered_positions(seed=2, count=200), exposed]
    moved = 0
    for game in positions:
        for seat in range(4):
            twin = redeal_unseen(game, seat, rng)
            moved += twin.hands != game.hands
            assert twin.view(seat) == game.view(seat)
            assert np.array_equal(twin.view(seat).observation, game.view(seat).observation)
            assert np.array_equal(twin.view(seat).action_mask, game.view(seat).action_mask)
    assert moved > 750
    assert {game.phase for game in positions} == {"bid", "discard", "play"}
    assert any(game.view((game.seat + 1) % 4).open_hand for game in positions)


def test_views_differ_when_a_seen_card_does():
    game = Game(seed=0)
    assert redeal_unseen(game, 0, random.Random(0)).view(1) != game.view(1)


def test_tricks_are_recalled_with_their_winners():
    for game in steered_positions(seed=3, count=100):
        referee, view = referee_for(game), game.view()
        assert [move for trick in view.tricks for move in trick.plays] + list(view.trick) == (
            referee.plays
        )
        winners = [trick.winner for trick in view.tricks]
        assert [winners.count(seat) for seat in range(4)] == referee.tricks


def test_nobody_sees_the_kitty_during_the_auction():
    game = play(Game(deal=DEAL), "7H PASS PASS")
    assert [game.view(seat).kitty for seat in range(4)] == [()] * 4


def test_only_the_bidder_sees_the_kitty_and_the_discards():
    game = in_play("7H", DEAL)
    assert game.view(0).kitty == game.view(0).discards == ("H5", "C5", "D4")
    for view in map(game.view, (1, 2, 3)):
        assert view.kitty == view.discards == ()
        assert view.history[4:] == (Move(0, None),) * 3


def test_hand_is_sorted_with_trumps_first():
    assert in_play("7H", DEAL).view().hand[:5] == ("JOKER", "HJ", "DJ", "HA", "H4")


def test_view_out_of_turn_has_no_legal_action():
    game = Game(deal=DEAL)
    assert game.view(0).legal_actions() == game.legal_actions()
    assert game.view(1).legal_actions() == []
    assert not game.view(1).action_mask.any()


def test_view_stays_as_it_was_when_the_game_moves_on():
    game = Game(deal=DEAL)
    view = game.view()
    game.play("7H")
    assert (view.contract, view.to_act) == (None, 0)


@pytest.mark.parametrize("seat", [-1, 4, 1.0, "0"])
def test_view_of_no_seat_is_refused(seat):
    with pytest.raises((ValueError, TypeError), match="seat must be"):
        Game().view(seat)


def test_batch_of_views_holds_the_single_ones():
    singles = [game.view() for game in steered_positions(seed=4, count=6)]
    views = Views(singles)
    assert list(views) == singles
    assert (list(views[1::2]), views[-1]) == (singles[1::2], singles[-1])
    assert list(views[np.array([4, 0])]) == [singles[4], singles[0]]
    assert np.array_equal(views.observation, [view.observation for view in singles])
    assert np.array_equal(views.action_mask, [view.action_mask for view in singles])


def test_batch_of_views_refuses_a_game():
    with pytest.raises(TypeError, match="expected a View"):
        Views([Game()])
