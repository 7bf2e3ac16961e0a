import collections
import itertools
import random

import pytest
from scipy import stats

from env500 import Game
from env500.search import sample_games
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
@pytest.mark.parametrize("seed", [0, 1, pytest.param(2, marks=pytest.mark.soak)])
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


def test_bad_arguments_are_explained():
    game = Game(seed=0, max_hands=1)
    with pytest.raises(TypeError, match="starts from a View"):
        sample_games(game, 1)
    with pytest.raises(ValueError, match="count must be from 1"):
        sample_games(game.view(), 0)
    play(game, "PASS PASS PASS PASS")
    with pytest.raises(ValueError, match="the game is over"):
        sample_games(game.view(0), 1)
