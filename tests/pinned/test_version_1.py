"""Version 1 of the environment, bit for bit, and the formats that came with it.

Never update a digest in `version_1.json` or a file in `formats_2/`: a change belongs in a new
version beside this one. The sample files are as env500 0.2.0 wrote them.
"""

import hashlib
import json
import shutil

import numpy as np
import pytest

import env500
from env500 import BatchEnv, OutcomeTable, agents, arena, encodings, records, training
from env500.table.duplicate import Duplicate
from tests.pinned.samples import lost
from tests.pinned.test_environment import HERE, Digests, scripted_actions
from tests.pinned.traces import moments, rules_views

PINNED = json.loads((HERE / "version_1.json").read_text())
FORMATS = HERE / "formats_2"


def layout(name):
    encoding = encodings.get(name)
    slices = {part: f"{at.start}:{at.stop}" for part, at in encoding.state_slices.items()}
    return {"slots": " ".join(encoding.slots), "slices": slices}


def batch_digests(arguments):
    batch, digests, ended = BatchEnv(16, seed=1, **arguments), Digests(), 0
    step = batch.reset()
    for turn in range(300):
        for name, values in step._asdict().items():
            digests.add(name, values)
        digests.add("state", batch.state())
        digests.add("slots", batch.views().encode(arguments["encoding"]).actions)
        ended += int((step.terminated | step.truncated).sum())
        step = batch.step(scripted_actions(step.action_mask, turn, offend=False))
    return {"ended": ended, **digests.hex()}


def aec_digests(arguments):
    env, digests = env500.env(**arguments), Digests()
    env.reset(seed=2)
    for turn, _ in enumerate(env.agent_iter(300)):
        seen, reward, terminated, truncated, _ = env.last()
        digests.add("rewards", reward)
        for player in env.agents:
            digests.add("observations", env.observe(player)["observation"])
        masks = seen["action_mask"][None]
        env.step(None if terminated or truncated else scripted_actions(masks, turn, False)[0])
    return digests.hex()


def scores_of(path):
    return [round(x, 6) for x in moments(agents.load(path).probabilities(rules_views())).tolist()]


def meaning_of_record():
    game = records.load(FORMATS / "record.txt")
    moves = str([[tuple(move) for move in hand.history] for hand in game.results])
    digest = hashlib.sha256(moves.encode()).hexdigest()
    return {"scores": [*game.scores], "moves": digest, "next": [*game.hands[0]]}


def printed_json(cli, name):
    return json.loads(cli(*PINNED["commands"][name], "--json")[1])


@pytest.mark.parametrize("name", PINNED["layouts"])
def test_slots_and_features_keep_their_places(name):
    assert layout(name) == PINNED["layouts"][name]


@pytest.mark.parametrize("pinned", PINNED["runs"], ids=lambda run: str(run["arguments"]))
def test_it_is_seen_and_paid_the_same(pinned):
    assert pinned["batch"]["ended"] > 0
    assert batch_digests(pinned["arguments"]) == pinned["batch"]
    assert aec_digests(pinned["arguments"]) == pinned["aec"]


def test_a_record_for_three_and_its_duplicate_scores():
    assert meaning_of_record() == PINNED["record"]
    record = FORMATS / "record.txt"
    duplicate = Duplicate.beside(record, records.load(record), 0)
    assert (duplicate.left_out, duplicate.differences) == ({0}, [-35.0, 140.0])


def test_an_outcome_table_for_three():
    table = OutcomeTable.load(FORMATS / "outcomes.safetensors")
    again = OutcomeTable.compute(4, seed=1, rules="american", workers=1)
    assert (table.rules, table.deal(3)) == (again.rules, again.deal(3))
    np.testing.assert_array_equal(table.tricks, again.tricks)


def test_hand_rows_for_three_are_deals_again():
    played = arena.compare("rules", "cautious", deals=FORMATS / "hands.csv", rules="american")
    assert played.ci95 == arena.compare("rules", "cautious", deals=3, rules="american").ci95


@pytest.mark.parametrize("name", ["run/agent.safetensors", "network.onnx"])
def test_a_network_scores_the_moves_as_it_did(name):
    assert scores_of(FORMATS / name) == pytest.approx(PINNED["networks"][name], abs=2e-4)


def test_a_run_of_a_version_2_recipe_resumes(tmp_path):
    folder = shutil.copytree(FORMATS / "run", tmp_path / "run")
    before = (folder / "metrics.jsonl").read_text()
    training.resume(folder)
    after = (folder / "metrics.jsonl").read_text()
    assert after.startswith(before)
    assert after.count("\n") == before.count("\n") + 1


@pytest.mark.parametrize("name", ["arena", "ladder"])
def test_printed_json_keeps_its_keys_and_figures(cli, name):
    assert lost(json.loads((FORMATS / f"{name}.json").read_text()), printed_json(cli, name)) == []


def test_printed_advice_keeps_its_keys(cli):
    old, new = json.loads((FORMATS / "advise.json").read_text()), printed_json(cli, "advise")
    assert old.keys() <= new.keys()
    assert old["choices"][0].keys() <= new["choices"][0].keys()
