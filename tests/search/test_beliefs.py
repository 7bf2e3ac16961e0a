import numpy as np
import pytest

from env500 import ACTIONS, Game, Move, position
from env500.agents import Agent, load
from env500.search import sample_games
from env500.search.beliefs import Effort
from env500.search.models import NOT_ASKED, as_model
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
    monkeypatch.setattr("env500.search.samples.THOROUGH", Effort(0, 0))
    assert sample_games(position(HAND, moves="6S 6H 7C"), 500, 0, "rules").effective_size < 30


class ShowsTheAce(Agent):
    """A convention whose meaning can be worked out by hand: it opens 6S with the diamond ace."""

    def act(self, views):
        states = views.states
        hands = states["hands"][np.arange(len(views)), states["viewer"]]
        has_it = (hands >> ACTIONS.index("DA") - 28) & 1
        return np.where(has_it & (states["contract"] == 0), ACTIONS.index("6S"), 0)


def test_the_chances_are_those_of_bayes_rule():
    said = sample_games(position(HAND, moves="6S"), 500, 0, ShowsTheAce(), slip=1e-9)
    assert chance(said, "DA", "right") == 1
    kings = [chance(said, king, "right") for king in ("DK", "SK", "HK")]
    assert np.mean(kings) == pytest.approx(9 / 32, abs=0.03)
    denied = sample_games(position(HAND, moves="P P"), 500, 0, ShowsTheAce(), slip=1e-9)
    assert chance(denied, "DA", "left") == pytest.approx(10 / 13, abs=0.05)
    assert chance(denied, "DA", "left") + chance(denied, "DA", "kitty") == pytest.approx(1)


class MostlyShowsTheAce(ShowsTheAce):
    """It opens 6S on 60% of the hands that have the ace, and on 10% of the others."""

    def strategy(self, views):
        chances = np.zeros((len(views), len(ACTIONS)))
        chances[:, ACTIONS.index("6S")] = np.where(self.act(views), 0.6, 0.1)
        chances[:, 0] = 1 - chances.sum(axis=1)
        return chances


def test_a_mixed_strategy_is_weighed_by_bayes_rule():
    said = sample_games(position(HAND, moves="6S"), 1000, 0, MostlyShowsTheAce(), slip=1e-9)
    assert chance(said, "DA", "right") == pytest.approx(6 / (6 + 2.3), abs=0.04)


def test_a_network_is_believed_to_play_as_its_temperature_says():
    view = position(HAND, moves="7C")
    best, wild = (sample_games(view, 200, 0, name) for name in ("neural", "neural@1000"))
    assert chance(wild, "CJ", "right") == pytest.approx(10 / 33, abs=0.1)
    assert chance(best, "CJ", "right") > 10 / 33 + 0.1


def likelihood(sample, viewer, slip):
    """Of the other seats' plays, by making them again one by one and asking `rules` each time."""
    game, card_slip = Game(deal=sample.deal, seed=0), 1 - (1 - slip) ** 3
    follows, strays = np.ones((2, 4))
    for move in sample.history:
        if game.phase == "play" and move.seat != viewer:
            agrees = ACTIONS[RULES.choose(game.view())] == move.action
            any_card = 1 / len(game.legal_actions())
            follows[move.seat] *= (1 - card_slip) * agrees + card_slip * any_card
            strays[move.seat] *= (agrees + any_card) / 2
        game.play(move.action)
    return ((1 - slip) * follows + slip * strays).prod()


def without_the_calls(agent, rules):
    model = as_model(agent, rules)
    model.chart[:, 0] = NOT_ASKED
    return model


@pytest.mark.soak
def test_in_play_it_agrees_with_weighting_many_uniform_deals(monkeypatch):
    game = Game(seed=1)
    while sum(game.tricks_won) < 2 or game.seat != game.bidder:
        game.play(RULES.choose(game.view()))
    view = game.view()
    uniform = sample_games(view, 4000, 0)
    weights = np.array([likelihood(sample, view.seat, 0.2) for sample in uniform])
    monkeypatch.setattr("env500.search.samples.as_model", without_the_calls)
    model = sample_games(view, 1500, 0, "rules", slip=0.2)
    left, gaps, moved = (view.seat + 1) % 4, [], []
    held = [set(sample.hands[left]) for sample in uniform]
    for card, places in model.summary().chances.items():
        holds = np.array([card in hand for hand in held])
        gaps.append(abs(places["left"] - np.average(holds, weights=weights)))
        moved.append(abs(places["left"] - holds.mean()))
    assert max(gaps) < 0.05 < max(moved) / 2


def test_a_call_that_the_model_never_makes_still_shows_its_suit():
    samples = sample_games(position(HAND, moves="10C"), 500, 0, "rules")
    assert samples.unexplained == (Move(0, "10C"),)
    assert chance(samples, "CJ", "right") > 0.5
    assert samples.effective_size > 200


@pytest.mark.parametrize("model", ["rules", "natural"])
def test_a_seat_that_departs_from_the_model_still_meant_its_bid(model):
    view = position("C8 C9 DA S5 S6 S7 D4 D8 D9 DT", seat=0, moves="6H 9H P P P C5")
    trumps = [game.view(1).holding.length[3] for game in sample_games(view, 200, 0, model)]
    assert np.mean(np.greater_equal(trumps, 5)) > 0.8


@pytest.mark.parametrize("model", ["rules", "random"])
@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.soak)])
def test_every_sample_is_a_legal_game_with_the_same_view(model, count):
    for game in mixed_positions(7, count, every=12):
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
