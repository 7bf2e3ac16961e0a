import collections
import itertools
import random

import numpy as np
import pytest
from scipy import stats

from env500 import Game
from env500.agents import load
from env500.search import sample_games, weigh
from tests.helpers import auction_for, mixed_positions, play

KNOWN = ("hand", "kitty", "discards", "open_hand", "history", "scores", "voids", "to_act", "rules")


def replayed(game):
    """The game reached by making a sample's moves on its deal, each checked by the rules."""
    twin = Game(game.rules, deal=game.deal, scores=game.scores)
    for move in game.history:
        twin.play(move.action)
    return twin


def test_samples_never_contradict_the_view():
    phases = set()
    for number, game in enumerate(mixed_positions(seed=2, count=500)):
        view = game.view(number % game.rules.players)
        phases.add((view.phase, view.seat == view.bidder, bool(view.open_hand)))
        for sample in sample_games(view, 3):
            twin = replayed(sample)
            assert twin.hands == sample.hands
            assert all(getattr(twin.view(view.seat), k) == getattr(view, k) for k in KNOWN)
    assert len(phases) == 7


def consistent_hands(game, seat):
    """Every way to place the unseen cards, by trying them all against the shown voids."""
    others = [other for other in range(4) if other != seat]
    hidden = () if seat == game.bidder else game.discards
    unseen = frozenset(itertools.chain(hidden, *(game.hands[other] for other in others)))
    left_bower = {"S": "CJ", "C": "SJ", "D": "HJ", "H": "DJ"}.get(game.trump)

    def suit(card):
        return game.trump if card in ("JOKER", left_bower) else card[0]

    def place(seats, cards):
        if not seats:
            yield ()
            return
        allowed = sorted(card for card in cards if suit(card) not in game.voids[seats[0]])
        for hand in itertools.combinations(allowed, len(game.hands[seats[0]])):
            for rest in place(seats[1:], cards - set(hand)):
                yield frozenset(hand), *rest

    return others, set(place(others, unseen))


@pytest.mark.parametrize("contract", ["7H", "7NT"])
@pytest.mark.parametrize("seed", range(3))
def test_samples_are_uniform_where_the_deals_can_be_counted(contract, seed):
    game, rng = Game(seed=seed), random.Random(seed)
    play(game, auction_for(contract))
    seat = (game.bidder + seed) % 4
    for _ in range(3 + (29 if seat == game.bidder else 33)):
        game.play(rng.choice(game.legal_actions()))
    others, possible = consistent_hands(game, seat)
    assert any(game.voids[other] for other in others)
    assert len(possible) > 1
    samples = sample_games(game.view(seat), max(2000, 20 * len(possible)), seed=seed)
    seen = collections.Counter(
        tuple(frozenset(hands[other]) for other in others) for hands in (s.hands for s in samples)
    )
    assert set(seen) == possible
    assert stats.chisquare(list(seen.values())).pvalue > 1e-3


def test_an_unseen_card_is_anywhere_in_proportion_to_the_room():
    game = Game(seed=1)
    play(game, auction_for("MISERE"))
    seat = (game.bidder + 1) % 4
    card = game.hands[game.bidder][0]
    samples = sample_games(game.view(seat), 3300, seed=0)
    places = collections.Counter(
        next(p for p, pile in enumerate((*deal.hands, deal.kitty)) if card in pile)
        for deal in (sample.deal for sample in samples)
    )
    assert stats.chisquare([places[p] for p in sorted(places)], [1000] * 3 + [300]).pvalue > 1e-3


def test_weights_favour_the_deals_that_explain_the_calls():
    rules, gains = load("rules"), []
    for seed in range(30):
        game = Game(seed=seed)
        opener, _ = game.seat, game.play(rules.choose(game.view()))
        samples = sample_games(game.view(), 200)
        weights = weigh(samples, game.seat, rules)
        assert weights.sum() == pytest.approx(1)
        shared = np.array([len(set(s.hands[opener]) & set(game.hands[opener])) for s in samples])
        gains.append(weights @ shared - shared.mean())
    assert np.mean(gains) > 3 * stats.sem(gains)


def test_weights_are_the_likelihood_of_the_calls():
    game = Game(seed=0)
    opener, _ = game.seat, game.play("6H")
    samples = sample_games(game.view(), 50)
    agent = load(lambda view: "6H" if "HA" in view.hand else "PASS")
    likely = np.array([0.8 * ("HA" in s.hands[opener]) + 0.2 / 26 for s in samples])
    assert len(set(likely)) == 2
    assert weigh(samples, game.seat, agent, slip=0.2) == pytest.approx(likely / likely.sum())


def test_bad_arguments_are_explained():
    game = Game(seed=0, max_hands=1)
    with pytest.raises(TypeError, match="starts from a View"):
        sample_games(game, 1)
    with pytest.raises(ValueError, match="count must be from 1"):
        sample_games(game.view(), 0)
    with pytest.raises(TypeError, match="weigh takes games"):
        weigh([game.view()], 0, load("rules"))
    other = game.copy()
    other.play("PASS")
    with pytest.raises(ValueError, match="samples of one position"):
        weigh([game, other], 0, load("rules"))
    play(game, "PASS PASS PASS PASS")
    with pytest.raises(ValueError, match="the game is over"):
        sample_games(game.view(0), 1)
