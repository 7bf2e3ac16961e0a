import copy
import pickle

import numpy as np
import pytest

from env500 import Game, IllegalActionError, NotationError, Rules
from tests.helpers import in_play, make_deal, play, play_out, steered_moves, steered_positions

DEAL = make_deal("SA JOKER H7", "SJ S7 HQ C5 C6 C7 C8 C9 CT CJ", kitty="D4 D5 D6")
TO_PLAY = "6NT PASS PASS PASS D4 D5 D6"


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def test_same_text_is_a_bid_in_the_auction_and_a_card_after_it():
    game = play(Game(deal=DEAL), "7h pass pass pass 7h")
    assert (game.contract, game.discards) == ("7H", ("H7",))


def test_deals_of_a_seed_do_not_depend_on_the_moves():
    def deals(steering_seed):
        game = Game(Rules(back_door=False, must_bid_to_win=True), seed=7, max_hands=4)
        for _ in steered_moves(game, steering_seed):
            pass
        return [result.deal for result in game.results]

    thrown_in = play(Game(seed=7), "PASS " * 16)
    expected = [result.deal for result in thrown_in.results]
    assert len(set(expected)) == 4
    for played in map(deals, range(4)):
        assert played == expected[: len(played)]


def test_other_seeds_and_no_seed_give_other_deals():
    assert len({Game(seed=seed).deal for seed in (0, 1, 2**63, 2**64 - 1, None, None)}) == 6


def test_fixed_deal_is_for_the_first_hand_only():
    game = play(Game(seed=7, deal=DEAL), "PASS " * 4)
    assert game.deal.hands == play(Game(seed=7), "PASS " * 4).deal.hands


def test_game_stops_without_a_winner_at_max_hands():
    game = play(Game(max_hands=2), "PASS " * 8)
    assert (game.phase, game.seat, game.winner, game.legal_actions()) == ("over", None, None, [])
    with pytest.raises(IllegalActionError, match="the game is over"):
        game.play("PASS")


@pytest.mark.parametrize("duplicate", [Game.copy, copy.copy, copy.deepcopy, pickled])
def test_copy_in_mid_game_is_independent_and_goes_on_alike(duplicate):
    game = play(Game(seed=3, deal=DEAL), "PASS " * 4 + "6S PASS PASS PASS")
    before = str(game)
    twin = play_out(duplicate(game))
    assert (str(game), len(game.results)) == (before, 1)
    assert (play_out(game).results, game.deal) == (twin.results, twin.deal)


def test_every_action_outside_the_legal_list_is_refused():
    for game in steered_positions(seed=1, count=25, every=15):
        before = game.states.tobytes()
        for action in set(range(75)) - set(game.legal_actions()):
            with pytest.raises(IllegalActionError, match="is not legal: "):
                game.play(action)
        assert game.states.tobytes() == before


@pytest.mark.parametrize(
    ("moves", "action", "error", "cause"),
    [
        ("7H", "7D", IllegalActionError, "does not outrank 7H; pass or bid 7NT or more"),
        ("6S", "misere", IllegalActionError, "needs a standing bid of 7S"),
        ("", "SA", IllegalActionError, "the auction is on"),
        ("6S PASS PASS PASS", "SJ", IllegalActionError, "seat 0 does not hold it"),
        ("6NT PASS PASS PASS", "JOKER:S", IllegalActionError, "a suit is named only when"),
        (TO_PLAY, "JOKER", IllegalActionError, "name a suit"),
        (f"{TO_PLAY} SA", "HQ", IllegalActionError, "spades were led and you hold SJ, S7"),
        ("", "banana", NotationError, "'banana' is not a call"),
        ("", 75, NotationError, "0 to 74"),
        ("", -1, NotationError, "0 to 74"),
        ("", 2**64, NotationError, "0 to 74"),
        ("", 1.0, TypeError, "integer or text"),
        ("", True, TypeError, "integer or text"),
        ("", None, TypeError, "integer or text"),
        ("", np.array([1]), TypeError, "integer or text"),
    ],
)
def test_bad_move_names_its_cause_and_changes_nothing(moves, action, error, cause):
    game = play(Game(deal=DEAL), moves)
    before = game.states.tobytes()
    with pytest.raises(error, match=cause):
        game.play(action)
    assert game.states.tobytes() == before


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"seed": -1}, ValueError, "seed must be from 0"),
        ({"seed": 1.5}, TypeError, "seed must be an integer"),
        ({"deal": "SA"}, TypeError, "expected an env500.Deal"),
        ({"scores": (0,)}, ValueError, "scores must be"),
        ({"scores": (5, 0)}, ValueError, "multiple of 10"),
        ({"scores": (0, 500)}, ValueError, "already won"),
        ({"scores": (-500, 0)}, ValueError, "already lost"),
        ({"max_hands": 0}, ValueError, "max_hands must be from 1"),
    ],
)
def test_bad_argument_is_refused_with_its_cause(arguments, error, cause):
    with pytest.raises(error, match=cause):
        Game(**arguments)


def test_repr_states_the_position():
    assert repr(play(in_play("7H", DEAL, scores=(40, -100)), "SA")) == (
        "Game(seat=1, phase='play', contract='7H', bidder=0, tricks_won=(0, 0), "
        "trick='SA', scores=(40, -100))"
    )
