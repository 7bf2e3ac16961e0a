"""Version 0 of the environment, bit for bit.

Trained agents depend on every digest in `version_0.json`. Never update one: a change to
observations, actions, rewards or deals belongs in a new version beside this one.
"""

import collections
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import env500
from env500 import ACTIONS, BatchEnv, Deal, Game, Rules, records

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "version_0.json").read_text())


class Digests:
    """A running SHA-256 for each name, of types and shapes as well as values."""

    def __init__(self):
        self.hashes = collections.defaultdict(hashlib.sha256)

    def add(self, name, values):
        array = np.asarray(values)
        array = array + 0.0 if array.dtype.kind == "f" else array  # -0.0 is the same reward as 0.0
        little = array.astype(array.dtype.newbyteorder("<"))
        self.hashes[name].update(f"{array.dtype.name}{array.shape}".encode() + little.tobytes())

    def hex(self):
        return {name: hashed.hexdigest() for name, hashed in self.hashes.items()}


def recorded(name):
    return records.load(HERE / "games" / f"{name}.txt")


def game_digests(record, seed, arguments):
    """All that the AEC environment shows while a record is played through it."""
    first, digests = record.results[0], Digests()
    scores = [score - points for score, points in zip(first.scores, first.points, strict=True)]
    env = env500.env(record.rules, **arguments)
    env.reset(seed=seed, options={"deal": first.deal, "scores": scores})

    def note():
        for player in env.possible_agents:
            seen = env.observe(player)
            digests.add(f"observations of {player}", seen["observation"])
            digests.add("masks", seen["action_mask"])
            digests.add("rewards", env.rewards[player])
            digests.add("endings", (env.terminations[player], env.truncations[player]))
        digests.add("state", env.state())
        digests.add("rewards from last", env.last()[1])

    note()
    for hand in record.results:
        assert env.game.deal == hand.deal
        for move in hand.history:
            assert env.agent_selection == f"player_{move.seat}"
            env.step(ACTIONS.index(move.action))
            note()
    for _ in env.agent_iter(len(env.possible_agents)):
        digests.add("rewards from last", env.last()[1])
        env.step(None)
    assert not env.agents
    return digests.hex()


def scripted_actions(mask, turn, offend):
    """A pass or a low bid, or any card. From a hash, since NumPy's generators may change."""
    noise = np.frombuffer(hashlib.shake_128(str(turn).encode()).digest(len(mask)), np.uint8)
    actions = []
    for number, row in zip(noise.tolist(), mask, strict=True):
        choices = np.flatnonzero(row).tolist()
        if row[0]:
            choices = [0] * 7 + choices[1:4] + choices[-1:] * (number > 127)
        actions.append(row.argmin() if offend and number < 3 else choices[number % len(choices)])
    return actions


def batch_digests(arguments):
    """Also how many episodes were terminated, and how many truncated."""
    if "outcomes" in arguments:
        arguments = arguments | {"outcomes": HERE / arguments["outcomes"]}
    batch, digests, ended = BatchEnv(16, **arguments), Digests(), np.zeros(2, int)
    step = batch.reset()
    for turn in range(400):
        for name, values in step._asdict().items():
            digests.add(name, values)
        digests.add("state", batch.state())
        digests.add("view seeds", batch.views().seed)
        for row in np.flatnonzero(step.terminated | step.truncated):
            digests.add("final_observation", batch.final_observation(row))
        ended += step.terminated.sum(), step.truncated.sum()
        step = batch.step(scripted_actions(step.action_mask, turn, "illegal" in arguments))
    return {"ended": ended.tolist(), **digests.hex()}


def thrown_in_deals(seed, count):
    game = Game(seed=seed, max_hands=count)
    while game.phase != "over":
        game.play("PASS")
    return [hand.deal for hand in game.results]


def test_actions_and_slices_keep_their_places():
    assert " ".join(ACTIONS) == PINNED["actions"]
    slices = {name: f"{at.start}:{at.stop}" for name, at in env500.OBSERVATION_SLICES.items()}
    assert slices == PINNED["slices"]


@pytest.mark.parametrize("seed", PINNED["deals"])
def test_seed_gives_the_same_deals(seed):
    pinned = [Deal(piles[:4], piles[4], dealer) for *piles, dealer in PINNED["deals"][seed]]
    assert thrown_in_deals(int(seed), len(pinned)) == pinned


@pytest.mark.parametrize("name", PINNED["games"])
def test_recorded_game_is_seen_and_paid_the_same(name):
    pinned = PINNED["games"][name]
    assert game_digests(recorded(name), pinned["seed"], pinned["arguments"]) == pinned["digests"]


@pytest.mark.parametrize("name", PINNED["batches"])
def test_batch_runs_the_same_through_its_resets(name):
    pinned = PINNED["batches"][name]
    assert batch_digests(pinned["arguments"]) == pinned["digests"]


def test_recorded_games_cover_the_rules():
    games = [recorded(name) for name in PINNED["games"]]
    hands = [hand for game in games for hand in game.results]
    kinds = {(str(hand.contract).lstrip("0123456789"), hand.made) for hand in hands}
    assert {kind for kind, _ in kinds} == {"S", "C", "D", "H", "NT", *ACTIONS[26:28], "None"}
    assert {(kind, made) for kind in ACTIONS[26:28] for made in (False, True)} <= kinds
    no_trump = [hand for hand in hands if str(hand.contract).endswith("NT")]
    assert any(":" in move.action for hand in no_trump for move in hand.history)
    assert {game.winner for game in games} == {0, 1, None}
    scores = [score for hand in hands for score in hand.scores]
    assert min(scores) < -600 < 600 < max(scores)
    changed = {k for game in games for k, v in vars(game.rules).items() if v != vars(Rules())[k]}
    assert changed == set(list(vars(Rules()))[:8])  # the options that version 0 was released with
    rewards = {pinned["arguments"].get("reward") for pinned in PINNED["games"].values()}
    assert rewards == {None, "win", "margin", "points"}
