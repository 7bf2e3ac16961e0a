import pickle
import random
import sys

import pytest

from env500 import Game, Views, agents
from env500.openspiel.ismcts import Ismcts
from tests.helpers import in_play, make_deal, redeal_unseen, steered_positions

pytest.importorskip("pyspiel")


def test_its_choice_is_legal_and_depends_only_on_the_view():
    agent, rng = Ismcts(20), random.Random(0)
    games = steered_positions(0, 40, every=7)
    chosen = agent.act(Views(game.view() for game in games))
    copy = pickle.loads(pickle.dumps(agent))
    for game, action in zip(games, chosen, strict=True):
        assert action in game.legal_actions()
        assert copy.choose(redeal_unseen(game, game.seat, rng).view()) == action


@pytest.mark.soak
@pytest.mark.parametrize("team", [0, 1])
def test_it_takes_more_tricks_than_random_play_does_with_the_same_cards(team):
    def tricks(agent):
        players, total = {team: agent, 1 - team: agents.load("random")}, 0
        for seed in range(24):
            game = in_play("6H", make_deal(dealer=seed % 4, seed=seed), seed=seed, max_hands=1)
            while game.phase != "over":
                game.play(players[game.seat % 2].choose(game.view()))
            total += game.tricks_won[team]
        return total

    assert tricks(Ismcts(60)) > tricks(agents.load("random")) + 8


def test_it_is_named_for_its_effort():
    assert [Ismcts().name, Ismcts(50).name] == ["ismcts", "ismcts:50"]


def test_bad_settings_and_views_are_refused():
    with pytest.raises(ValueError, match="simulations must be from 2"):
        Ismcts(1)
    with pytest.raises(ValueError, match="uct_c must be a number"):
        Ismcts(uct_c=float("nan"))
    game = Game(seed=0)
    with pytest.raises(ValueError, match="not this seat's turn"):
        Ismcts().choose(game.view((game.seat + 1) % 4))


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(ModuleNotFoundError, match="Install the openspiel extra"):
        Ismcts()
