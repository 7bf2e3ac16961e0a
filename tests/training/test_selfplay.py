"""The folder of `env500 train sb3`: claiming it, stopping, and resuming."""

import errno
import functools
import importlib
import itertools
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from env500.agents import load, mix
from env500.arena import compare
from env500.training import resume, selfplay
from env500.training.run_folder import last_good_checkpoint
from env500.training.selfplay import SelfPlaySettings, start

ROLLOUT = 64
TINY = {"games": 16, "rollout": 4, "snapshots": 2, "watch_deals": 2}
SB3 = ("train", "sb3", "--steps", 6 * ROLLOUT, "--deals", 2, "--out")


@pytest.fixture(autouse=True, scope="module")
def tiny():
    def start_small(settings, *others):
        return start(replace(settings, **TINY), *others)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selfplay, "start", start_small)
        patch.setattr(importlib.import_module("env500.cli.train"), "_print_results", print)
        yield


def before_update(number, act, monkeypatch):
    counter, update = itertools.count(1), MaskablePPO.train

    def act_and_update(model):
        if next(counter) == number:
            act()
        update(model)

    monkeypatch.setattr(MaskablePPO, "train", act_and_update)


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Stopped by Ctrl-C, after four updates of six."""
    folder = tmp_path_factory.mktemp("sb3")
    with pytest.MonkeyPatch.context() as patch:
        before_update(5, interrupt, patch)
        with pytest.raises(KeyboardInterrupt):
            selfplay.start(SelfPlaySettings(steps=6 * ROLLOUT), folder, "cpu", None)
    return folder


@pytest.fixture
def stopped(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_a_stopped_run_goes_on_to_its_end(cli, tmp_path, monkeypatch):
    before_update(5, interrupt, monkeypatch)
    status, _, err = cli(*SB3, stopped := tmp_path / "run")
    assert status == 130
    assert f"env500 train --resume {stopped}" in err
    assert MaskablePPO.load(stopped / "model.zip")._n_updates == 4
    status, out, _ = cli("train", "--resume", stopped, "--deals", 2)
    assert status == 0
    assert f"Saved {stopped / 'model.zip'}" in out
    model = MaskablePPO.load(stopped / "model.zip")
    assert model.num_timesteps == 6 * ROLLOUT
    assert {int(state["step"]) for state in model.policy.optimizer.state.values()} == {6 * 16}
    events = EventAccumulator(str(stopped)).Reload()
    wanted = {"table/throw_in_rate", "table/make_rate", "table/open_misere", "train/value_loss"}
    assert wanted <= set(events.Tags()["scalars"])
    curve = events.Scalars("arena/points_per_hand")
    assert [point.step for point in curve] == [0, 3 * ROLLOUT, 6 * ROLLOUT]


def test_resuming_restores_the_weights_the_optimiser_and_the_pool(stopped):
    def remove_checkpoints_and_stop(*_):
        for path in stopped.glob("checkpoint-*"):
            path.unlink()
        interrupt()

    arrays, at, *_ = last_good_checkpoint(stopped)
    assert {"policy", "optimiser0", "pool0", "pool1"} <= {key.split("/")[0] for key in arrays}
    with pytest.raises(KeyboardInterrupt):
        resume(stopped, progress=remove_checkpoints_and_stop)
    again = last_good_checkpoint(stopped)
    assert again.progress.rows == at.rows
    np.testing.assert_equal(again.arrays, arrays)


def test_a_finished_run_is_not_trained_further(stopped):
    weights = [MaskablePPO.load(resume(stopped)).policy.parameters_to_vector() for _ in range(2)]
    np.testing.assert_equal(*weights)


def test_a_timed_run_goes_on_for_the_time_that_is_left(stopped):
    notes = json.loads((stopped / "run.json").read_text())
    seconds = last_good_checkpoint(stopped).progress.seconds
    notes["sb3"] |= {"steps": None, "minutes": 2 * seconds / 60}
    (stopped / "run.json").write_text(json.dumps(notes))
    shares = []
    resume(stopped, progress=lambda done, _: shares.append(done))
    assert shares[0] >= 0.5
    assert shares[-1] == 1


@pytest.mark.soak
def test_a_second_run_is_kept_out_from_the_start(cli, tmp_path, monkeypatch):
    answers, snapshot = [], selfplay.snapshot

    def start_others(*arguments):
        monkeypatch.setattr(selfplay, "snapshot", snapshot)
        answers.append(cli(*SB3, tmp_path))
        answers.append(cli("train", "--resume", tmp_path))
        return snapshot(*arguments)

    monkeypatch.setattr(selfplay, "snapshot", start_others)
    assert cli(*SB3, tmp_path)[0] == 0
    assert [status for status, _, _ in answers] == [1, 1]
    assert "is not empty" in answers[0][2]
    assert "is in use by a run that is still going" in answers[1][2]


@pytest.mark.soak
def test_a_full_disk_names_the_file_leaves_no_litter_and_can_be_resumed(cli, tmp_path, monkeypatch):
    rename = Path.replace

    def fill_up(partial, target):
        if target.name == "model.zip":
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(partial, target)

    with monkeypatch.context() as patch:
        before_update(1, functools.partial(patch.setattr, Path, "replace", fill_up), patch)
        status, _, err = cli(*SB3, tmp_path)
    assert status == 1
    assert f"cannot write {tmp_path / 'model.zip'}: No space left on device" in err
    assert "env500 train --resume" in err
    assert not list(tmp_path.glob("*partial"))
    assert load(tmp_path / "model.zip")
    assert MaskablePPO.load(resume(tmp_path)).num_timesteps == 6 * ROLLOUT


def test_resuming_never_replaces_a_model_that_it_cannot_go_on_from(stopped, tmp_path):
    retrained = shutil.copytree(stopped, tmp_path / "retrained")
    MaskablePPO.load(retrained / "model.zip").save(retrained / "model.zip")
    for path in stopped.glob("checkpoint-*"):
        path.unlink()
    for folder, message in {stopped: "no checkpoint left", retrained: "not as this run"}.items():
        before = contents(folder)
        with pytest.raises(FileExistsError, match=message):
            resume(folder)
        assert contents(folder) == before


def test_damaged_settings_are_named(stopped):
    notes = stopped / "run.json"
    notes.write_text(notes.read_text().replace('"games": 16', '"games": 0'))
    with pytest.raises(ValueError, match=r"run\.json is damaged.*games"):
        resume(stopped)


def test_the_zip_names_its_encoding_and_version(original):
    with zipfile.ZipFile(original / "model.zip") as archive:
        stamp = json.loads(archive.read("env500.json"))
    assert stamp == {"format": "env500 sb3 model", "version": 1, "encoding": "roles"}


@pytest.mark.soak
def test_self_play_improves_card_play(tmp_path):
    settings = SelfPlaySettings(steps=40_000, games=128, rollout=8, snapshots=2, watch_deals=20)
    before = selfplay.snapshot(selfplay.new_model(settings))
    saved = load(start(settings, tmp_path, "cpu", None))
    assert compare(mix("rules", saved, saved), mix("rules", before, before), deals=2000).ci95[0] > 0


@pytest.mark.soak
def test_the_same_seed_gives_the_same_weights(tmp_path):
    def trained(seed, name):
        saved = start(SelfPlaySettings(steps=1, seed=seed, **TINY), tmp_path / name, "cpu", None)
        return MaskablePPO.load(saved).policy.parameters_to_vector().tolist()

    assert trained(1, "first") == trained(1, "second") != trained(2, "other")
