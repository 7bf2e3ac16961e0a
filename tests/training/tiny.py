"""Recipes small enough for tests."""

from env500.training.learner import Learner
from env500.training.ranks import Ranks
from env500.training.recipe import parse_recipe

SMALL = """\
bidding_layers = [32]
play_layers = [32]
critic_layers = [16]
pool = 2
snapshot_every = 2
measures = 2
measure_deals = 2
"""

ONE_STAGE = f"""{SMALL}
[[stage]]
method = "imitate"
learn = "bidding"
iterations = 1
hands = 16
"""

# Uses all that a checkpoint holds: both policies and critics, pool, magnet, optimiser and odds.
EVERY_METHOD = f"""{ONE_STAGE}
[[stage]]
method = "labels"
learn = "play"
bidder = "rules"
solver_tricks = 2
iterations = 1
hands = 8
minibatches = 2

[[stage]]
method = "ppo"
reward = "match"
opponents = ["self", "pool", "rules"]
partners = ["rules"]
iterations = 6
hands = 16
minibatches = 2
learning_rate = [0.1, 0.05]
to_magnet = 10
to_last = 10
magnet_rate = 0.3
"""


def recipe_file(folder, text):
    path = folder / "given.toml"
    path.write_text(text)
    return path


def learner_for(text):
    return Learner(parse_recipe(text), Ranks())
