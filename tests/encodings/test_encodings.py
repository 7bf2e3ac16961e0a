import pickle
import random
import tomllib

import cloudpickle
import numpy as np
import pytest

import env500
from env500 import ACTIONS, BatchEnv, Game, Views, encodings, records
from env500.encodings import Encoding, Feature
from env500.game.view import join
from env500.lookahead.positions import positions_of
from tests.encodings.own import IN_NUMPY, PEEKING
from tests.helpers import (
    CHOICES,
    ROOT,
    in_play,
    make_deal,
    play,
    play_out,
    redeal_unseen,
    steered_moves,
    steered_positions,
)

BUILT_IN = ["cards", "roles", "tokens", "neural-1"]
every_encoding = pytest.mark.parametrize("name", [*BUILT_IN, PEEKING.name, IN_NUMPY.name])


@pytest.fixture(scope="module")
def positions():
    return steered_positions(3, 500)


@pytest.fixture(scope="module")
def twins(positions):
    rng = random.Random(0)
    seats = [rng.choice([game.seat, rng.randrange(4)]) for game in positions]
    return seats, [redeal_unseen(g, seat, rng) for g, seat in zip(positions, seats, strict=True)]


def from_views(name, games, seats):
    encoded = Views(g.view(seat) for g, seat in zip(games, seats, strict=True)).encode(name)
    return encoded.observation, encoded.action_mask, encoded.actions


def from_whole_games(name, games, seats):
    """As the environments do it."""
    return encodings.get(name).kernels.observe(join(game.states for game in games), np.array(seats))


@every_encoding
def test_redealing_the_hidden_cards_changes_no_byte(name, positions, twins):
    seats, redealt = twins
    assert sum(a.hands != b.hands for a, b in zip(positions, redealt, strict=True)) > 400
    seen = from_views(name, positions, seats)
    np.testing.assert_equal(from_views(name, redealt, seats), seen)
    for games in (positions, redealt):
        np.testing.assert_equal(from_whole_games(name, games, seats), seen[:2])


@pytest.mark.parametrize("name", ["roles", "tokens", PEEKING.name])
@pytest.mark.parametrize("rules", ["american", "club", "players=3"])
def test_nor_does_it_under_the_other_presets(rules, name):
    rng, games = random.Random(1), []
    for seed in range(30):
        game = Game(rules, seed, max_hands=1)
        games += [game.copy() for _ in steered_moves(game, seed) if rng.random() < 0.2]
    seats = [rng.choice([game.seat, rng.randrange(game.rules.players)]) for game in games]
    redealt = [redeal_unseen(game, seat, rng) for game, seat in zip(games, seats, strict=True)]
    assert sum(a.hands != b.hands for a, b in zip(games, redealt, strict=True)) > 0.7 * len(games)
    seen = from_views(name, games, seats)
    np.testing.assert_equal(from_views(name, redealt, seats), seen)
    for whole in (games, redealt):
        np.testing.assert_equal(from_whole_games(name, whole, seats), seen[:2])


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_critic_does_see_the_hidden_cards(name, positions, twins):
    before, after = (
        positions_of(join(g.states for g in gs), env500.Rules(), env500.encodings.get("roles"))
        for gs in (positions, twins[1])
    )
    assert (before.hidden(name) != after.hidden(name)).any(axis=1).mean() > 0.8


@every_encoding
def test_each_legal_action_has_one_slot_and_no_other_is_open(name, positions):
    encoding = encodings.get(name)
    observations, masks, actions = from_views(name, positions, [game.seat for game in positions])
    space = encoding.observation_space
    assert all(observation in space for observation in observations)
    np.testing.assert_equal(masks, actions >= 0)
    for game, listed in zip(positions, actions, strict=True):
        assert sorted(listed[listed >= 0]) == game.legal_actions()
    rows, slots = np.nonzero(masks)
    states = join(positions[row].states for row in rows)
    np.testing.assert_equal(encoding.kernels.actions_in(states, slots), actions[rows, slots])
    np.testing.assert_equal(encoding.kernels.slots_of(states, actions[rows, slots]), slots)


@every_encoding
def test_an_agent_gets_what_the_environment_gave_its_learner(name):
    batch, rng = BatchEnv(16, 0, encoding=name), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(70):
        encoded = batch.views().encode(name)
        np.testing.assert_equal((encoded.observation, encoded.action_mask), step[:2])
        step = batch.step((step.action_mask * rng.random(step.action_mask.shape)).argmax(axis=1))


@every_encoding
def test_records_become_arrays_in_any_encoding(name):
    game = in_play("7NT", make_deal("JOKER"))
    first = Views([game.view()]).encode(name)
    arrays = records.to_arrays(play_out(game), encoding=name)
    np.testing.assert_equal(arrays["observations"][7], first.observation[0])
    assert ACTIONS[first.actions[0, arrays["actions"][7]]] == game.results[0].history[7].action


def decoded(name, view):
    return encodings.get(name).decode(Views([view]).encode(name).observation[0])


HEARTS = make_deal(
    "JOKER HJ HA H9 H7 SA S6 CK C5 D4",
    "SK SQ SJ ST S9 CA CQ CJ CT C9",
    "DJ HK HQ S8 S7 C8 C7 DA DK DQ",
    "HT H8 H6 H5 H4 S5 DT D9 D8 D7",
    "C6 D6 D5",
)


def test_roles_ranks_cards_among_those_still_out_with_trumps_last():
    game = play(in_play("7H", HEARTS, scores=(120, -340)), "HJ S9 HQ H4 SA ST S7 S5")
    seen = decoded("roles", game.view())
    # Clubs, then spades, then diamonds. The joker is the top trump, and only the left bower is
    # between it and the ace.
    assert seen["hand"] == {"first": [4, 11], "second": [8], "third": [5], "last": [5, 7, 10, 12]}
    assert seen["score"] == {"us": 120, "them": -340, "third": -500}
    assert (seen["tricks_needed"], seen["tricks_left"], seen["spare_tricks"]) == (5, 8, 4)
    assert seen["calls"]["me"] == ["7 last"]
    assert seen["voids"] == {"left": ["last"], "partner": [], "right": []}
    assert seen["first_throw"] == {"left": "second", "partner": None, "right": None}
    assert seen["leads"]["me"] == ["second", "last"]
    assert seen["discards"] == {"first": 1, "second": 0, "third": 2, "last": 0}
    partner = decoded("roles", game.view(2))
    assert partner["first_lead"] == {"left": None, "partner": "last", "right": None}
    assert partner["voids"]["right"] == ["last"]


def test_in_play_roles_cannot_tell_hearts_from_diamonds():
    swap = str.maketrans("HD", "DH")
    piles = [" ".join(pile).translate(swap) for pile in (*HEARTS.hands, HEARTS.kitty)]
    hearts = play(in_play("7H", HEARTS), "HJ S9")
    diamonds = play(in_play("7D", make_deal(*piles)), "DJ S9")
    assert decoded("roles", hearts.view()) == decoded("roles", diamonds.view())


@pytest.mark.parametrize("name", ["roles", "tokens"])
def test_every_rule_in_force_shows(name):
    usual = vars(env500.Rules())
    variants = [{key: value} for key in CHOICES for value in CHOICES[key] if value != usual[key]]
    variants.remove({"strict_joker": True})  # it shows in the mask
    variants += [{"pack": "tiny"}, {"pack": "tiny", "players": 2}]
    games = [Game(env500.Rules(**changed), seed=0) for changed in [{}, *variants]]
    observations = Views(game.view() for game in games).encode(name).observation
    assert len({observation.tobytes() for observation in observations}) == len(games)


def test_tokens_recall_the_whole_hand_in_order(positions):
    for game in positions[:100]:
        view = game.view()
        seen = decoded("tokens", view)
        assert seen["moves"] == [move.action or "?" for move in view.history]
        seats = ("me", "left", "partner", "right")
        assert seen["movers"] == [seats[(move.seat - view.seat) % 4] for move in view.history]
        assert sorted(seen["hand"]) == sorted(view.hand)


def test_a_kernel_of_ones_own_sees_only_the_view():
    seen = decoded("peeking", Game(seed=0, deal=HEARTS).view(1))
    assert (seen["sizes"], sum(seen["length"]), sum(seen["buried"])) == ([0, 10, 0, 0], 10, 0)


def test_an_encoding_of_ones_own_travels_with_its_environment():
    env = env500.env(encoding=IN_NUMPY)
    env.reset(seed=0)
    env.step(0)
    copy = pickle.loads(cloudpickle.dumps(env))
    np.testing.assert_equal(copy.last()[0], env.last()[0])
    assert env.last()[0]["observation"][-1] == 1


def encode_with(**feature):
    Views([Game(seed=0).view()]).encode(Encoding("odd", [Feature("odd", 2, **feature)]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: env500.env(encoding="role"), "did you mean 'roles'"),
        (lambda: Views([]).encode("nothing"), "unknown encoding 'nothing'"),
        (lambda: Encoding("roles", PEEKING.features), "roles is a built-in encoding"),
        (lambda: Encoding("twice", PEEKING.features * 2), "two features are named hands"),
        (lambda: Feature("none", 1), "exactly one of bits, fill and compute"),
        (lambda: encode_with(compute=lambda views: np.zeros(3)), r"gave shape \(3,\)"),
        (lambda: encode_with(compute=lambda views: [[0, 7]]), "outside its low=0 and high=1"),
        (lambda: encode_with(compute=lambda views: [[0, 0.5]]), "fractions.*float32"),
        (lambda: encode_with(compute=np.zeros, high=300), "does not fit int8"),
        (
            lambda: encode_with(bits=lambda view: view.trumps),
            "does not compile: a view has no field 'trumps'",
        ),
    ],
)
def test_a_bad_encoding_gets_a_message(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_lint_rule_bans_every_module_behind_the_public_names():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["ruff"]["lint"]
    inner = (ROOT / "env500" / "encodings").glob("[!_]*")
    banned = set(settings["flake8-tidy-imports"]["banned-api"])
    assert {f"env500.encodings.{path.stem}" for path in inner} <= banned
