import numpy as np
import pytest

from env500 import Game, Move, position
from env500.agents import load
from env500.search import sample_games, weigh
from env500.search.beliefs import Effort
from tests.helpers import mixed_positions

HAND = "JOKER HJ HA H9 H7 SA S6 CK C5 D4"
RULES = load("rules")


def chance(samples, card, place):
    return samples.summary().chances[card][place]


def test_a_chance_holds_still_from_seed_to_seed():
    view = position(HAND, moves="6S 6H 7C")
    runs = [sample_games(view, 500, seed, model="rules") for seed in range(8)]
    assert np.ptp([chance(samples, "DJ", "partner") for samples in runs]) < 0.1
    assert np.mean([samples.effective_size for samples in runs]) > 350
    assert not any(samples.unexplained for samples in runs)


def test_the_effective_size_falls_when_the_deals_are_not_drawn_apart(monkeypatch):
    monkeypatch.setattr("env500.search.beliefs.THOROUGH", Effort(0, 0))
    assert sample_games(position(HAND, moves="6S 6H 7C"), 500, 0, "rules").effective_size < 30


def shows_the_ace(view):
    """A convention whose meaning can be worked out by hand."""
    return "6S" if "DA" in view.hand and view.contract is None else "PASS"


def test_the_chances_are_those_of_bayes_rule():
    said = sample_games(position(HAND, moves="6S"), 600, 0, shows_the_ace, slip=1e-9)
    assert chance(said, "DA", "right") == 1
    kings = [chance(said, king, "right") for king in ("DK", "SK", "HK")]
    assert np.mean(kings) == pytest.approx(9 / 32, abs=0.03)
    denied = sample_games(position(HAND, moves="P P"), 600, 0, shows_the_ace, slip=1e-9)
    assert chance(denied, "DA", "left") == pytest.approx(10 / 13, abs=0.05)
    assert chance(denied, "DA", "left") + chance(denied, "DA", "kitty") == pytest.approx(1)


def test_in_play_it_agrees_with_weighting_a_great_many_uniform_deals():
    game = Game(seed=1)
    while sum(game.tricks_won) < 2 or game.seat != game.bidder:
        game.play(RULES.choose(game.view()))
    view = game.view()
    uniform = sample_games(view, 30_000, 0)
    # `weigh` has no notion of a near miss in a call, so the calls are made to say nothing.
    cards_only = load("bid=always_pass")
    model = sample_games(view, 3000, 0, cards_only, slip=0.2)
    weights = weigh(uniform, view.seat, cards_only, slip=1 - 0.8**3)
    left, gaps, moved = (view.seat + 1) % 4, [], []
    held = [set(sample.hands[left]) for sample in uniform]
    for card, places in model.summary().chances.items():
        holds = np.array([card in hand for hand in held])
        gaps.append(abs(places["left"] - weights @ holds))
        moved.append(abs(places["left"] - holds.mean()))
    assert max(gaps) < 0.05 < max(moved) / 2


def test_a_call_that_the_model_never_makes_still_shows_its_suit():
    samples = sample_games(position(HAND, moves="10C"), 500, 0, "rules")
    assert samples.unexplained == (Move(0, "10C"),)
    assert chance(samples, "CJ", "right") > 0.5
    assert samples.effective_size > 200


@pytest.mark.parametrize("model", ["rules", "random"])
def test_every_sample_is_a_legal_game_with_the_same_view(model):
    for game in mixed_positions(7, 16, every=9):
        view = game.view()
        for sample in sample_games(view, 3, 0, model):
            again = Game(view.rules, 0, sample.deal, view.scores)
            for move in sample.history:
                again.play(move.action)
            assert str(again.view(view.seat)) == str(view)
            assert again.hands == sample.hands


def test_a_bidders_discards_are_believed_to_be_sensible():
    view = position(HAND, moves="7D P P P D5")
    sensible, any_three = (sample_games(view, 400, 0, model) for model in ("rules", None))
    assert chance(sensible, "DA", "discards") < 0.02 < chance(any_three, "DA", "discards") / 2


def test_the_summary_is_a_table_and_a_picture():
    beliefs = sample_games(position(HAND, moves="6S"), 50, 0, "neural").summary()
    table = beliefs.to_frame()
    assert list(table.columns) == ["left", "partner", "right", "kitty"]
    assert table.sum().tolist() == pytest.approx([10, 10, 10, 3])
    assert len(beliefs.plot().axes[0].texts) == table.size == 33 * 4
