import itertools
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest
import safetensors.numpy

from env500 import Game, encodings
from env500.agents import load
from env500.agents.players.neural.shapes import Shape
from env500.agents.players.neural.weights import Weights, digest, load_weights, save_weights
from env500.game.view import Views
from env500.support.files import read_tensors
from tests.helpers import FOR_FOUR, steered_moves

SHAPES = Shape.of_both(encodings.get("neural-1"))


def skill_of(game):
    return "bid" if game.phase == "bid" else "cards"


def extreme_scores(rules):
    low = -490 if rules.back_door else -100_000
    return (low, 0, 100_000 if rules.must_bid_to_win else 490)


@pytest.fixture(scope="module")
def positions():
    """A steered hand under every set of rules, at the furthest scores that it allows."""
    rng, found = random.Random(0), []
    for seed, rules in enumerate(FOR_FOUR):
        game = Game(rules, seed, scores=rng.choices(extreme_scores(rules), k=2), max_hands=1)
        found += [game.copy() for _ in steered_moves(game, seed) if rng.random() < 0.3]
    return found


@pytest.mark.parametrize("skill", SHAPES)
def test_the_choices_are_the_legal_actions_each_with_its_own_outputs(skill, positions):
    games, shape = [game for game in positions if skill_of(game) == skill], SHAPES[skill]
    encoded = Views(game.view() for game in games).encode("neural-1")
    all_terms, all_actions = shape.terms(encoded.observation), encoded.actions[:, shape.slots]
    for game, terms, actions in zip(games, all_terms, all_actions, strict=True):
        legal = actions >= 0
        assert actions[legal].tolist() == game.legal_actions()
        assert len({row.tobytes() for row in terms[legal]}) == legal.sum()


@pytest.fixture
def weights(tmp_path):
    rng = np.random.default_rng(0)
    networks = {
        skill: [
            (rng.normal(size=(outputs, inputs)), rng.normal(size=outputs))
            for inputs, outputs in itertools.pairwise((shape.width, 8, shape.outputs))
        ]
        for skill, shape in SHAPES.items()
    }
    save_weights(Weights("neural-1", networks), tmp_path / "agent.safetensors")
    return tmp_path / "agent.safetensors"


def test_a_batch_gets_the_legal_moves_that_single_views_do(weights, positions):
    agent = load(weights)
    actions = agent.act(Views(game.view() for game in positions))
    assert all(a in game.legal_actions() for a, game in zip(actions, positions, strict=True))
    assert actions[::40].tolist() == [agent.choose(game.view()) for game in positions[::40]]


def test_the_same_weights_are_always_the_same_bytes(weights):
    content, loaded = weights.read_bytes(), load_weights(weights)
    for _ in range(4):
        save_weights(loaded, weights)
        assert weights.read_bytes() == content


def test_weights_say_what_they_were_trained_on_and_warn_of_other_rules(weights):
    assert load(weights).trained_on == ()
    trained_on = ("club", "australian, slam=no")
    save_weights(load_weights(weights)._replace(rules=trained_on), weights)
    agent = load(weights)
    assert agent.trained_on == load(f"bid={weights}").trained_on == trained_on
    with warnings.catch_warnings(action="error"):
        agent.act(Views(Game(rules, seed=0).view() for rules in trained_on))
    with pytest.warns(UserWarning, match="'club' and 'australian, slam=no' and never met 'basic'"):
        agent.choose(Game("basic", seed=0).view())


def test_weights_keep_a_temperature_in_a_version_that_older_releases_refuse(weights, positions):
    views = Views(game.view() for game in positions)
    expected = load(f"{weights}@30").act(views).tolist()
    best = load(weights).act(views).tolist()
    read_tensors(weights, "env500 weights", 2)
    save_weights(load_weights(weights)._replace(temperature=30), weights)
    assert load(weights).act(views).tolist() == expected != best
    assert load(weights, temperature=0).act(views).tolist() == best
    with pytest.raises(ValueError, match="upgrade env500"):
        read_tensors(weights, "env500 weights", 2)


def test_a_saved_agent_plays_without_importing_torch(weights):
    script = (
        "import sys, env500; env500.arena.compare(sys.argv[1], 'rules', deals=10, workers=1); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, weights], check=True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "is cut short"),
        (lambda content: content[:100], "is cut short"),
        (lambda content: content[:-1], "is cut short"),
        (lambda content: b"version https://git-lfs", "is no env500 weights"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "do not match their checksum"),
    ],
)
def test_a_damaged_file_gets_a_message(damage, message, weights):
    weights.write_bytes(damage(weights.read_bytes()))
    with pytest.raises(ValueError, match=f"agent.safetensors .*{message}"):
        load(weights)


@pytest.mark.parametrize(
    ("stamps", "changes", "message"),
    [
        ({"format": "env500 checkpoint"}, {}, "its format is 'env500 checkpoint'"),
        ({"encoding": "theirs"}, {}, "unknown encoding 'theirs'"),
        ({"version": "4"}, {}, "version '4' of its format.*upgrade env500"),
        ({"temperature": "nan"}, {}, "temperature must be a finite number"),
        ({"rules": "{"}, {}, "its rules are '{', not a list"),
        ({"rules": '["whist"]'}, {}, "unknown rules preset 'whist'"),
        ({"inputs": "2"}, {}, "version '2' of the network's inputs"),
        ({}, {"bid.0.weight": np.zeros((8, 10))}, r"bid network has the shape \(8, 10\)"),
        ({}, {"cards.0.bias": np.full(8, np.nan)}, "cards network is not finite"),
        ({}, {"cards.1.bias": None}, "cards network does not end in"),
    ],
)
def test_a_file_that_does_not_fit_gets_a_message(stamps, changes, message, weights):
    with safetensors.safe_open(weights, "numpy") as file:
        about = file.metadata()
    arrays = safetensors.numpy.load(weights.read_bytes()) | changes
    arrays = {name: array for name, array in arrays.items() if array is not None}
    safetensors.numpy.save_file(arrays, weights, about | stamps | {"sha256": digest(arrays)})
    with pytest.raises(ValueError, match=message):
        load_weights(weights)
