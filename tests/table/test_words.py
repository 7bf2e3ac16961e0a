"""What the table says is true."""

import itertools
import random

import pytest

from env500 import ACTIONS, Game, Rules
from env500.engine.rule_set import OPTIONS
from env500.game.rules import as_rules
from env500.lookahead.choices import Choice
from env500.table.match import Match
from env500.table.reasons import instruction, reason
from env500.table.scene import fanned
from env500.table.scores import last_result, parts_of
from env500.table.words import about_rules
from tests.table.phases import after, played_on
from tests.table.serving import with_calls


def told(game, seat=0):
    match = Match(game, seat, [type("Named", (), {"name": "x"})] * game.players)
    return last_result(match)


@pytest.mark.parametrize(
    "rules", ["australian", "club, discard_tricks=1", "american", "players=3, defenders_cap=100"]
)
def test_the_parts_add_up_to_the_engines_points(rules):
    rng, sides = random.Random(0), as_rules(rules).sides
    for seed in range(60):
        game = Game(
            rules, seed, scores=[rng.choice([0, 90, 480]) for _ in range(sides)], max_hands=1
        )
        (result,) = played_on(game).results
        parts = parts_of(game, result)
        assert (
            tuple(sum(n for s, _, n in parts if s == side) for side in range(sides))
            == result.points
        )


@pytest.mark.parametrize(
    ("call", "rules", "scores", "note"),
    [
        ("6H", "australian", (490, 0), "We reached 500."),
        ("6H", "australian", (490, 490), "We reached 500, and the bidder counts first."),
        ("10S", "australian", (-400, 50), "We fell to -840, out the back door."),
        ("10S", "australian", (0, 490), "They reached 500."),
        ("10S", "must_bid_to_win=yes", (0, 490), "500 is not enough"),
        ("10S", "must_bid_to_win=yes", (-400, 490), "We fell to -840"),
        ("6H", "club", (490, 600), "We made a contract, and had 500 or more."),
        ("10S", "players=3", (-400, 0, 0), "You fell to -840, out the back door. The higher"),
    ],
)
def test_it_says_why_a_match_has_ended_or_has_not(call, rules, scores, note):
    assert told(after(call, 99, rules, scores))["note"].startswith(note)


def test_free_tricks_are_named():
    parts = told(after("10S", 99, "discard_tricks=2"))["parts"]
    assert parts[0]["why"] == "Made 10♠, with 2 free tricks"


def test_a_slam_has_its_own_line():
    games = (played_on(Game("australian", seed, max_hands=1)) for seed in itertools.count())
    game = next(g for g in games if g.results[0].tricks == 10 and g.contract[0] in "67")
    made, slam = told(game)["parts"][:2]
    assert (slam["why"], made["points"] + slam["points"]) == ("All ten tricks score 250", 250)


def test_every_option_has_words():
    for name, values in OPTIONS.items():
        for value in values if name not in ("pack", "players") else ():
            about = about_rules(Rules(**{name: value}))["about"]
            assert ("but with" in about) == (value != getattr(Rules(), name))
            assert not any(fault in about for fault in ("with .", "_", "True"))


def test_colours_alternate_wherever_they_can_and_trumps_come_first():
    for seed in range(60):
        view = played_on(with_calls(Game(seed=seed), "7H PASS PASS PASS"), 3).view(seed % 4)
        cards = fanned(view.hand, view)
        suits = [s for s, _ in itertools.groupby("H" if c["role"] else c["card"][0] for c in cards)]
        assert len(suits) == len(set(suits))
        assert "H" not in suits[1:]
        alike = sum((a in "DH") == (b in "DH") for a, b in itertools.pairwise(suits))
        assert alike == 0 or len(suits) == 2 or set(suits) == {*"HSC"}


def choice(moves, points=0.0, make=0.5, is_close=False):
    behind = (-0.01 if is_close else 0.01, 0.02)
    return Choice(
        moves.split()[0], tuple(moves.split()), points, (0, 0), make, 0.5, 0.01, behind, 1
    )


def test_a_pass_is_explained_by_the_best_bid_and_ties_are_counted():
    view = Game(seed=0).view()
    passing, six = choice("PASS", 30), choice("6H", make=0.31)
    assert (instruction(view, passing), instruction(view, six)) == ("Pass", "Bid 6♥")
    assert reason(view, [passing, six]) == (
        "6♥ would make about 31% of the time, and passing is worth about 30 points more than 6♥."
    )
    tied = [choice(f"7{suit}", is_close=True) for suit in "SCD"]
    assert reason(view, [six, *tied[:2]]).endswith("and 7♠ or 7♣ is about as good.")
    assert reason(view, [six, *tied]).endswith("and 3 other choices are about as good.")


def test_what_a_card_is_said_to_do_is_what_it_does():
    seen = set()
    for seed in range(12):
        game = played_on(with_calls(Game(seed=seed), "7H PASS PASS PASS"), 3)
        while not game.results:
            view = game.view()
            for action in map(ACTIONS.__getitem__, view.legal_actions() if view.trick else ()):
                said = reason(view, [choice(action), choice(action)]).partition(",")[0]
                after_it = Game(game.rules, 0, game.deal, max_hands=1)
                with_calls(after_it, " ".join([*(m.action for m in game.history), action]))
                if not after_it.trick:
                    winner = after_it.tricks[-1].winner
                    assert (said in ("It takes the trick", "It trumps the trick")) == (
                        winner == view.seat
                    )
                    assert said.startswith("Partner") == (winner == (view.seat + 2) % 4)
                seen.add(said)
            played_on(game, 1)
    assert len(seen) == 5
