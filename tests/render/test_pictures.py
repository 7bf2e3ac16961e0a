import random
import re
from xml.etree import ElementTree

import gymnasium
import numpy as np

import env500
from env500.render.drawing import CARD_HEIGHT, CARD_WIDTH, HEIGHT, WIDTH, Card
from env500.render.layout import game_picture
from tests.helpers import in_play, make_deal, redeal_unseen, steered_positions


def cards_drawn(thing):
    """In order, after checking that the picture is well-formed and self-contained."""
    picture = thing._repr_svg_()
    root = ElementTree.fromstring(picture)
    ids = {f"#{element.get('id')}" for element in root.iter()}
    assert {element.get("href") for element in root.iter()} - {None} <= ids
    return re.findall(r'href="#e500-(\w\w+)[^"]*" x=', picture)


def test_a_deal_shows_all_its_cards():
    assert sorted(cards_drawn(make_deal())) == sorted(env500.ACTIONS[28:71])


def test_the_bowers_are_drawn_among_the_trumps():
    game = in_play("7H", make_deal("H4 DJ SA HJ JOKER DA HA S5 C5 D4"))
    assert cards_drawn(game)[:6] == ["JOKER", "HJ", "DJ", "HA", "H4", "SA"]
    assert "e500-DJ-trump" in game._repr_svg_()
    assert "e500-DA-trump" not in game._repr_svg_()


def test_a_view_draws_only_what_its_seat_knows():
    rng = random.Random(0)
    for number, game in enumerate(steered_positions(seed=4, count=60)):
        seat = number % 4
        assert (
            game.view(seat)._repr_svg_() == redeal_unseen(game, seat, rng).view(seat)._repr_svg_()
        )
        assert len(cards_drawn(game.view(seat))) == len(cards_drawn(game))


def test_every_card_lies_on_the_table():
    for game in steered_positions(seed=5, count=120):
        for card in (s for group in game_picture(game) for s in group if isinstance(s, Card)):
            assert 0 < card.x < WIDTH - CARD_WIDTH
            assert 0 < card.y < HEIGHT - CARD_HEIGHT


def test_names_stay_text():
    game = env500.Game(seed=0)
    game.names = ("<script>&", "\x1b[2J\0", "c", "d")
    labels = list(ElementTree.fromstring(game._repr_svg_()).itertext())
    assert any("<script>&" in label for label in labels)


def test_frames_for_video_change_with_the_game():
    env = env500.env(render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(0)
    assert (before.shape, before.dtype) == ((HEIGHT, WIDTH, 3), np.uint8)
    assert 0 < (before != env.render()).mean() < 0.05
    seat = gymnasium.make("env500/FiveHundred-v0", render_mode="rgb_array")
    seat.reset(seed=0)
    assert seat.render().shape == before.shape
