"""The exact answer to some awkward values. The properties ask only that it be clear."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from env500 import BatchEnv, Deal, Game, OutcomeTable, Views, records
from env500.agents import load
from env500.agents.outside.program import checked_reply
from env500.agents.players.neural.weights import SHIPPED, digest
from env500.arena import SequentialTest, compare
from env500.search import sample_games
from env500.training import exploit, resume, train
from tests.properties import calls
from tests.properties.values import Endless
from tests.training.tiny import ONE_STAGE, recipe_file

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")

REFUSALS = {
    "seed must be an integer": lambda: Game(seed=np.timedelta64(1, "s")),
    r"not \[a huge number\]": lambda: Game(seed=[10**5000]),
    "up to 300 items": lambda: Deal(Endless(), ""),
    "Views takes a list of views, not None": lambda: Views(None),
    "index views by an integer.*not False": lambda: calls.views()[:1][False],
    "there is no view 2 among 2": lambda: calls.views()[2],
    "path must be text or a Path, not None": lambda: records.read(None),
    "no file can have that name": lambda: records.save(Game(), "a\0"),
    "cannot write .: it is a folder": lambda: records.save(Game(), "."),
    "outcomes, if not an OutcomeTable, must be text": lambda: BatchEnv(1, outcomes=True),
    "choose takes a View": lambda: load(calls.first_legal).choose(Game()),
    "act takes Views": lambda: load(calls.first_legal).act([Game().view()]),
    "executor must be.*not <class": lambda: compare("rules", "rules", executor=calls.Here),
    "keep_hands must be True or False": lambda: compare("rules", "rules", keep_hands="no"),
    "progress must be a function or None": lambda: OutcomeTable.compute(1, progress=True),
    "margin must be above 0 and below inf, not a huge": lambda: SequentialTest(10**400),
    "answered with id True": lambda: checked_reply(b'{"id": true, "action": "PASS"}', 1),
    "recipe must be text or a Path, not 0": lambda: train(0),
    "minutes must be a number, not True": lambda: train(minutes=True),
    "the device must be cpu, cuda or cuda:N, not 0": lambda: train(device=0),
    "start_from cannot be ''": lambda: exploit("rules", start_from=""),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause_and_makes_no_file(message):
    with pytest.raises((TypeError, ValueError, IndexError, OSError), match=message):
        REFUSALS[message]()
    assert not [path for path in Path().iterdir() if path.name != ".hypothesis"]


def test_numpys_numbers_are_numbers():
    assert SequentialTest(np.float32(0.5)) == SequentialTest(0.5)
    assert (
        compare("rules", "rules", deals=1, time_limit=np.int64(5), keep_hands=np.True_).deals == 1
    )


def test_the_smallest_slip_still_gives_samples():
    game = Game(seed=0)
    game.play("10NT")  # which always_pass would not
    samples = sample_games(game.view(), 2, model="always_pass", slip=5e-324)
    assert [sample.contract for sample in samples] == ["10NT", "10NT"]


def test_a_file_may_have_the_longest_name():
    records.save(Game(seed=0), name := "x" * 255)
    assert records.load(name).deal == Game(seed=0).deal


def test_saving_blames_the_file_that_failed(monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"^cannot read missing"):
        records.save(records.read("missing"), "games.txt")

    def fill_up(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_up)
    with pytest.raises(OSError, match=r"^cannot write games\.txt: No space"):
        records.save(Game(), "games.txt")


def rewrite(source, target, arrays=(), **notes):
    with safetensors.safe_open(source, "numpy") as file:
        about = file.metadata() | {name: json.dumps(value) for name, value in notes.items()}
    changed = safetensors.numpy.load_file(source) | dict(arrays)
    Path(target).write_bytes(safetensors.numpy.save(changed, about | {"sha256": digest(changed)}))
    return target


def test_weights_must_be_finite_at_the_precision_that_they_run_in():
    bias = safetensors.numpy.load_file(SHIPPED["neural"])["bid.0.bias"]
    with pytest.raises(ValueError, match="layer 0 of the bid network is not finite"):
        load(
            rewrite(
                SHIPPED["neural"], "big.safetensors", {"bid.0.bias": np.full(bias.shape, 1e300)}
            )
        )


def test_a_checkpoint_is_checked_beyond_its_checksum(tmp_path, monkeypatch):
    monkeypatch.setattr("env500.training.trainer.save_curve", lambda *_: None)
    (path,) = train(recipe_file(tmp_path, ONE_STAGE), "run").parent.glob("checkpoint-*")
    sound = path.rename("sound")
    for message, change in {
        "does not fit the recipe's networks at odds": {"arrays": {"odds": np.zeros((2, 2))}},
        "is damaged.*seconds": {"progress": {"stage": 1, "seconds": None}},
        "its metrics are": {"metrics": [{"stage": 1}]},
    }.items():
        rewrite(sound, path, **change)
        with pytest.raises(ValueError, match=message):
            resume("run")
