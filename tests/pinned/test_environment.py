"""Each released encoding and environment, bit for bit.

Trained agents depend on every digest in `version_0.json` and `version_1.json`. Never update one: a
change to observations, actions, rewards or deals belongs in a new version beside these.
"""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest

import env500
from env500 import ACTIONS, BatchEnv, Deal, Game, Views, encodings, records
from tests.pinned import traces
from tests.pinned.samples import cases, lost
from tests.pinned.traces import Digests, scripted_actions

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "version_0.json").read_text())
LATER = json.loads((HERE / "version_1.json").read_text())
STEP = "observation action_mask seat rewards terminated truncated"
# Of every position in the recorded games.
ENCODED = {
    "cards": "f56fcdea014a8907",
    "roles": "91acbcd9b5407a79",
    "tokens": "c7a5496aa928fc3c",
    "neural-1": "2def883d8aad41e3",
}


def recorded(name):
    return records.load(HERE / "games" / f"{name}.txt")


def game_digests(record, seed, arguments):
    """All that the AEC environment shows while a record is played through it."""
    first, digests = record.results[0], Digests()
    scores = [score - points for score, points in zip(first.scores, first.points, strict=True)]
    env = env500.env(record.rules, encoding="cards", **arguments)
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


def batch_digests(arguments):
    """Also how many episodes were terminated, and how many truncated."""
    if "outcomes" in arguments:
        arguments = arguments | {"outcomes": HERE / arguments["outcomes"]}
    batch, digests, ended = BatchEnv(16, encoding="cards", **arguments), Digests(), np.zeros(2, int)
    step = batch.reset()
    for turn in range(400):
        for name, values in traces.read(step, STEP).items():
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


@pytest.mark.parametrize("name", LATER["layouts"])
def test_slots_and_features_keep_their_places(name):
    encoding = encodings.get(name)
    slices = {part: f"{at.start}:{at.stop}" for part, at in encoding.state_slices.items()}
    assert {"slots": " ".join(encoding.slots), "slices": slices} == LATER["layouts"][name]


@pytest.mark.parametrize("pinned", LATER["runs"], ids=lambda run: str(run["arguments"]))
def test_a_batch_of_version_1_is_seen_and_paid_the_same(pinned):
    batch, digests, ended = BatchEnv(16, seed=1, **pinned["arguments"]), Digests(), 0
    step = batch.reset()
    for turn in range(300):
        for name, values in traces.read(step, STEP).items():
            digests.add(name, values)
        digests.add("state", batch.state())
        digests.add("slots", batch.views().encode(pinned["arguments"]["encoding"]).actions)
        ended += int((step.terminated | step.truncated).sum())
        step = batch.step(scripted_actions(step.action_mask, turn, offend=False))
    assert {"ended": ended, **digests.hex()} == pinned["batch"]


@pytest.mark.parametrize("pinned", LATER["runs"], ids=lambda run: str(run["arguments"]))
def test_one_game_of_version_1_is_seen_and_paid_the_same(pinned):
    env, digests = env500.env(**pinned["arguments"]), Digests()
    env.reset(seed=2)
    for turn, _ in enumerate(env.agent_iter(300)):
        seen, reward, terminated, truncated, _ = env.last()
        digests.add("rewards", reward)
        for player in env.agents:
            digests.add("observations", env.observe(player)["observation"])
        masks = seen["action_mask"][None]
        env.step(None if terminated or truncated else scripted_actions(masks, turn, False)[0])
    assert digests.hex() == pinned["aec"]


@pytest.fixture(scope="module")
def recorded_views():
    views = []
    for hand in (hand for name in PINNED["games"] for hand in recorded(name).results):
        game = Game(hand.rules, 0, hand.deal, tuple(np.subtract(hand.scores, hand.points)))
        for move in hand.history:
            views.append(game.view())
            game.play(move.action)
    return Views(views)


@pytest.mark.parametrize("name", ENCODED)
def test_an_encoding_gives_the_same_bytes(name, recorded_views):
    trace = traces.Trace()
    for array in traces.read(
        recorded_views.encode(name), "observation action_mask actions"
    ).values():
        trace.note(encoded=array)
    assert trace.hex()["encoded"] == ENCODED[name]


@pytest.mark.parametrize(("version", "encoding"), [("v0", "cards"), ("v1", "roles")])
def test_a_registered_name_keeps_its_encoding(version, encoding):
    name, space = f"env500/FiveHundred-{version}", encodings.get(encoding).observation_space
    assert gymnasium.make(name).observation_space == space
    assert gymnasium.make_vec(name, 2).single_observation_space == space
    assert pettingzoo.make("aec", name).observation_space("player_0")["observation"] == space


@pytest.mark.parametrize(("release", "door", "noted"), cases("seat_settings"))
def test_a_one_seat_env_keeps_its_settings_and_their_defaults(release, door, noted, monkeypatch):
    monkeypatch.chdir(release)
    for run in noted["runs"]:
        env = traces.make(door, **run["settings"])
        trace = traces.drive(env, door, noted["turns"], run["begin"])
        assert lost(run["trace"], trace) == [], run["settings"]
    assert traces.turns_until_truncated(door) == noted["truncated"]


@pytest.mark.parametrize(("release", "function", "runs"), cases("arena_settings"))
def test_the_arena_keeps_its_settings_and_their_defaults(release, function, runs, monkeypatch):
    monkeypatch.chdir(release)
    for players, settings, trace in runs:
        assert lost(trace, traces.arena_trace(function, players, settings)) == [], settings
