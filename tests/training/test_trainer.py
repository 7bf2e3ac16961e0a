"""A run's folder, stopping and resuming, and several ranks."""

import errno
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from env500.agents import load, mix
from env500.agents.players.neural.weights import load_weights
from env500.support.files import write_file
from env500.training import resume, table_metrics, train
from env500.training.learner import Learner
from env500.training.metrics import collapse
from env500.training.networks import on_threads
from env500.training.run_folder import last_good_checkpoint
from env500.training.trainer import Plan
from tests.training.tiny import EVERY_METHOD, ONE_STAGE, SMALL, recipe_file

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")
MIDWAY = "checkpoint-02-0000000003.safetensors"
LAST = "checkpoint-03-0000000000.safetensors"


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return recipe_file(tmp_path_factory.mktemp("recipe"), EVERY_METHOD)


@pytest.fixture(scope="module")
def unbroken(recipe, tmp_path_factory):
    return train(recipe, tmp_path_factory.mktemp("unbroken"), seed=5).parent


@pytest.fixture
def copied(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "run")


def metrics_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def assert_same_run(one, other):
    for name in (LAST, "agent.safetensors"):
        np.testing.assert_equal(load_file(one / name), load_file(other / name))
    first, second = ([line | {"seconds": 0} for line in metrics_of(run)] for run in (one, other))
    assert first == second
    names = [{re.sub(r"t-02-\d+", "", p.name) for p in run.iterdir()} for run in (one, other)]
    assert names[0] ^ names[1] <= {"curve.png"}


def test_a_run_folder_holds_all_that_describes_the_run(unbroken):
    names = {path.name for path in unbroken.iterdir() if "tfevents" not in path.name}
    results = {"agent.safetensors", "metrics.jsonl", "curve.png"}
    assert names == {".lock", "recipe.toml", "run.json", MIDWAY, LAST, *results}
    assert (unbroken / "recipe.toml").read_text() == f"version = 2\nseed = 5\n{EVERY_METHOD}"
    about = json.loads((unbroken / "run.json").read_text())
    assert (about["seed"], about["ranks"], about["torch"]) == (5, 1, version("torch"))
    assert (unbroken / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert load(unbroken / "agent.safetensors")
    metrics = metrics_of(unbroken)
    assert [line["stage"] for line in metrics] == [1, 2, 3, 3]
    board = EventAccumulator(str(unbroken)).Reload().Scalars("arena/whole")
    assert [(e.step, e.value) for e in board] == [(m["rows"], m["arena/whole"]) for m in metrics]


def test_the_manual_explains_every_metric(unbroken):
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text()
    for name in set().union(*metrics_of(unbroken)):
        general = re.sub(r"^(bid|cards)/", "SKILL/", name)
        assert f"`{re.sub(r'(level|strain)_.*', lambda m: m[1] + '_*', general)}`" in manual


@pytest.mark.parametrize(
    "iterations",
    [pytest.param(2, marks=pytest.mark.soak), 7],
    ids=["between stages", "within a stage"],
)
def test_a_run_stopped_by_ctrl_c_resumes_exactly(iterations, recipe, unbroken, tmp_path):
    counter = itertools.count(1)

    def interrupt(*_):
        if next(counter) == iterations:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        train(recipe, tmp_path, seed=5, progress=interrupt)
    assert "env500 train --resume" in stop.value.__notes__[0]
    shares = []
    assert_same_run(resume(tmp_path, progress=lambda done, _: shares.append(done)).parent, unbroken)
    assert (len(shares), shares[-1]) == (8 - iterations, 1)


def test_ctrl_c_half_way_through_an_update_keeps_every_whole_iteration(
    recipe, unbroken, tmp_path, monkeypatch
):
    shares, step = [], Learner.step

    def step_and_stop(*arguments):
        figures = step(*arguments)
        if len(shares) == 4:  # the last checkpoint is two iterations back
            raise KeyboardInterrupt
        return figures

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", step_and_stop)
        with pytest.raises(KeyboardInterrupt):
            train(recipe, tmp_path, seed=5, progress=lambda done, _: shares.append(done))
    at = last_good_checkpoint(tmp_path).progress
    assert (at.stage, at.iteration) == (2, 2)
    assert_same_run(resume(tmp_path).parent, unbroken)


HANGS_WHILE_WRITING = f"""
import os, pathlib, sys
from env500.training import train

def hang(_):
    if pathlib.Path(sys.argv[2], "{MIDWAY}").exists():
        print("writing", flush=True)
        sys.stdin.read()

os.fsync = hang
train(*sys.argv[1:], seed=5)
"""


@pytest.mark.soak
def test_a_run_killed_while_it_writes_resumes_exactly(recipe, unbroken, tmp_path):
    command = [sys.executable, "-c", HANGS_WHILE_WRITING, recipe, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout.readline().strip() == b"writing"
            with pytest.raises(BlockingIOError, match="in use by a run that is still going"):
                resume(tmp_path)
        finally:
            run.kill()
    assert list(tmp_path.glob(".*.partial"))
    assert_same_run(resume(tmp_path).parent, unbroken)


@pytest.mark.parametrize(
    ("victim", "after"),
    [
        pytest.param("events", "run.json", marks=pytest.mark.soak),
        (LAST, MIDWAY),
        pytest.param("metrics.jsonl", LAST, marks=pytest.mark.soak),
    ],
    ids=["before any checkpoint", "a checkpoint", "the last results"],
)
def test_a_run_that_fills_the_disk_resumes_exactly(
    victim, after, recipe, unbroken, tmp_path, monkeypatch
):
    replace = Path.replace

    def fill_up(partial, target):
        if (tmp_path / after).exists() and target.name.startswith(victim):
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(partial, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fill_up)
        with pytest.raises(OSError, match=f"cannot write .*{victim}.*No space") as failure:
            train(recipe, tmp_path, seed=5)
    assert "--resume" in failure.value.__notes__[0]
    assert_same_run(resume(tmp_path).parent, unbroken)


DAMAGE = {
    "cut short": lambda content: content[: len(content) // 2],
    "a changed weight": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
    "a changed place": lambda content: content.replace(b'{\\"stage\\": 3', b'{\\"stage\\": 1'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, unbroken, copied):
    (copied / LAST).write_bytes(DAMAGE[damage]((copied / LAST).read_bytes()))
    (copied / "agent.safetensors").unlink()
    with pytest.warns(UserWarning, match=f"going on from an earlier checkpoint: .*{LAST}"):
        resume(copied)
    assert_same_run(copied, unbroken)


def test_a_run_whose_checkpoints_are_all_damaged_is_not_begun_again(copied):
    for name in (MIDWAY, LAST):
        (copied / name).write_bytes(b"")
    with pytest.raises(ValueError, match="no checkpoint can be resumed"):
        resume(copied)


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_a_run_whose_checkpoints_are_gone_is_not_begun_again(copied):
    for name in (MIDWAY, LAST):
        (copied / name).unlink()
    before = contents(copied)
    with pytest.raises(FileExistsError, match=r"no checkpoint left.*agent\.safetensors, metrics"):
        resume(copied)
    assert contents(copied) == before


def test_an_old_checkpoint_does_not_replace_later_results(recipe, copied, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "early", seed=5, progress=interrupt)
    for name in (MIDWAY, LAST):
        (copied / name).unlink()
    shutil.copy(next((tmp_path / "early").glob("checkpoint-*")), copied)
    before = contents(copied)
    with pytest.raises(FileExistsError, match="has 1 of the run's 4 measurements"):
        resume(copied)
    assert contents(copied) == before


def test_a_run_removes_only_its_own_files(copied):
    (copied / LAST).unlink()
    theirs = ["checkpoint-01-0000000000 copy.safetensors", ".hands.csv.0123abcd.partial"]
    for name in theirs:
        (copied / name).write_text("precious")
    resume(copied)
    assert [(copied / name).read_text() for name in theirs] == ["precious"] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"seed": 5', '"seed": "5"', "run.json is damaged"),
        ("}", "", "run.json is damaged"),
        ('"version": 1', '"version": 2', "upgrade env500"),
    ],
)
def test_a_bad_run_json_gets_a_message(old, new, message, copied):
    (copied / "run.json").write_text((copied / "run.json").read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        resume(copied)


def test_stages_may_be_added_to_a_run_but_not_changed_once_begun(copied):
    saved = (copied / "recipe.toml").read_text()
    (copied / "recipe.toml").write_text(saved.replace("hands = 8", "hands = 9"))
    with pytest.raises(ValueError, match="has changed in a part that has already run"):
        resume(copied)
    (copied / "recipe.toml").write_text(saved + ONE_STAGE.removeprefix(SMALL))
    resume(copied)
    assert metrics_of(copied)[-1]["stage"] == 4


def test_a_resumed_run_takes_its_paths_from_the_folder_where_it_began(cli, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    for folder, call in {"here": "7C", "there": "PASS"}.items():
        (tmp_path / folder).mkdir()
        teacher = f"def choose(view): return 'PASS' if view.contract else '{call}'"
        (tmp_path / folder / "teacher.py").write_text(teacher)
    monkeypatch.chdir(tmp_path / "here")
    Path("start.safetensors").write_bytes(train(recipe_file(tmp_path, ONE_STAGE)).read_bytes())
    stages = ONE_STAGE.replace("iterations = 1", "iterations = 3\nteacher = 'teacher.py'")
    recipe = recipe_file(tmp_path, f"start_from = 'start.safetensors'\n{stages}")
    unbroken = train(recipe, "unbroken").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        train(recipe, "run", progress=interrupt)

    monkeypatch.chdir(tmp_path / "there")
    status, out, _ = cli("train", "--resume", "../here/run", "--deals", 2)
    assert (status, Path.cwd().name) == (0, "there")
    assert f"Saved {Path('../here/run/agent.safetensors')}" in out
    assert Path("../here/run/agent.safetensors").read_bytes() == unbroken

    monkeypatch.chdir((tmp_path / "here").rename(tmp_path / "renamed"))
    with pytest.warns(UserWarning, match="began in .*here, which is not here.* from .*renamed"):
        assert resume("run").read_bytes() == unbroken


def test_a_second_resume_of_one_folder_is_refused(copied, cli):
    (copied / LAST).unlink()
    answers = []
    resume(copied, progress=lambda *_: answers.append(cli("train", "--resume", copied)))
    assert {status for status, _, _ in answers} == {1}
    assert f"{copied} is in use by a run that is still going" in answers[0][2]
    resume(copied)  # the first has let go


def test_a_folder_that_cannot_be_locked_is_used_with_a_warning(copied, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", no_locks)
    with pytest.warns(UserWarning, match="cannot lock .*No locks available"):
        resume(copied)


def test_a_run_is_never_overwritten(recipe, copied):
    before = {path: path.read_bytes() for path in copied.iterdir()}
    with pytest.raises(FileExistsError, match="is not empty"):
        train(recipe, copied)
    with pytest.raises(FileExistsError, match="cannot make the folder"):
        train(recipe, copied / "run.json")
    assert {path: path.read_bytes() for path in copied.iterdir()} == before


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe, inner = recipe_file(tmp_path, ONE_STAGE), []
    outer = train(recipe, progress=lambda *_: inner.append(train(recipe)))
    assert [outer.parent, inner[0].parent] == [Path("runs/1"), Path("runs/2")]


def test_of_two_runs_that_both_find_a_folder_empty_one_is_refused(recipe, copied, monkeypatch):
    before = contents(copied)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "iterdir", lambda _: iter(()))  # the other has only just begun
        with pytest.raises(FileExistsError, match="is not empty"):
            train(recipe, copied)
    assert contents(copied) == before


@pytest.mark.parametrize(
    "folder", [None, "new/run", "new/" + "x" * 300], ids=["any", "named", "long"]
)
def test_a_run_that_cannot_begin_leaves_no_folder(folder, recipe, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"cannot (write|make the folder) "):
        train(recipe, folder)
    assert not list(tmp_path.iterdir())


def test_files_that_a_viewer_holds_open_neither_stop_a_run_nor_litter(
    recipe, unbroken, tmp_path, monkeypatch
):
    held, replace = {"curve.png", "metrics.jsonl", "agent.safetensors"}, Path.replace

    def as_on_windows(partial, target):
        if target.name in held and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(partial, target)

    def close_all_but_the_curve(done, _):
        if done == 1:
            held.intersection_update({"curve.png"})

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(
        "env500.training.trainer.save_curve", lambda _, path: write_file(path, b".")
    )
    with pytest.warns(UserWarning, match="is out of date"):
        train(recipe, tmp_path, seed=5, progress=close_all_but_the_curve)
    assert_same_run(tmp_path, unbroken)


@pytest.mark.parametrize("top", ["", "seed = 9\n"])
def test_the_saved_recipe_repeats_the_run_byte_for_byte(top, tmp_path):
    first = train(recipe_file(tmp_path, top + ONE_STAGE), tmp_path / "first", seed=3)
    again = train(first.with_name("recipe.toml"), tmp_path / "again")
    assert first.read_bytes() == again.read_bytes()


def test_the_callers_threads_change_nothing_and_are_left_as_they_were(tmp_path):
    def trained(name, threads, top=""):
        used = set()
        recipe = recipe_file(tmp_path, top + ONE_STAGE.replace("hands = 16", "hands = 512"))
        with on_threads(threads):
            saved = train(
                recipe, tmp_path / name, callback=lambda _: used.add(torch.get_num_threads())
            )
            assert torch.get_num_threads() == threads
        return saved.read_bytes(), used

    assert trained("one", 1) == trained("two", 2)
    assert trained("asked", 1, "threads = 2\n")[1] == {2}


def test_the_callback_hears_every_iteration_and_every_measurement(recipe, unbroken, tmp_path):
    heard = []
    assert_same_run(train(recipe, tmp_path, seed=5, callback=heard.append).parent, unbroken)
    places = [(line["stage"], line["iteration"]) for line in heard]
    assert places == [(1, 1), (2, 1), *((3, number) for number in range(1, 7))]
    assert all(isinstance(value, int | float) for line in heard for value in line.values())
    learned = [line.get("bid/rows", 0) + line.get("cards/rows", 0) for line in heard]
    assert [line["rows"] for line in heard] == list(itertools.accumulate(learned))
    assert heard[-1]["done"] == 1
    measured = [line | {"version": 1} for line in heard if "arena/whole" in line]
    for told, saved in zip(measured, metrics_of(tmp_path), strict=True):
        assert told.items() >= saved.items()


def test_a_scaled_run_is_the_run_of_a_longer_recipe_even_if_resumed(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    longer = recipe_file(tmp_path, ONE_STAGE.replace("iterations = 1", "iterations = 3"))
    wanted = train(longer, tmp_path / "longer").read_bytes()
    recipe = tomllib.loads(ONE_STAGE)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "scaled", scale=3, callback=interrupt)
    assert resume(tmp_path / "scaled", recipe=recipe).read_bytes() == wanted


def test_minutes_are_shared_among_stages_that_were_counted_in_iterations():
    stages = [{"iterations": 1}, {"iterations": 1, "hands": 4096}]
    timed = Plan.of({"stage": stages}, None, None, 1, None).settings.stage
    assert [(stage.iterations, round(stage.seconds)) for stage in timed] == [(0, 20), (0, 40)]


def test_another_seed_gives_another_agent(tmp_path):
    recipe = recipe_file(tmp_path, ONE_STAGE)
    one, other = (load_weights(train(recipe, tmp_path / f"{s}", seed=s)) for s in (0, 1))
    assert not np.array_equal(one.networks["bid"][0][0], other.networks["bid"][0][0])


def test_start_from_takes_the_weights_and_shapes_of_a_file(unbroken, tmp_path):
    start = unbroken / "agent.safetensors"
    text = f"start_from = '{start}'\n{ONE_STAGE.replace('[32]', '[8]')}"
    trained = load_weights(train(recipe_file(tmp_path, text), tmp_path / "run"))
    np.testing.assert_equal(trained.networks["cards"], load_weights(start).networks["cards"])


def test_weights_record_every_set_of_rules_that_they_have_met(unbroken, tmp_path):
    text = f"start_from = '{unbroken / 'agent.safetensors'}'\nrules = 'american'\n{ONE_STAGE}"
    saved = train(recipe_file(tmp_path, f"{text}rule_sets = ['Club', 'basic']"), tmp_path / "run")
    assert load(saved).trained_on == ("club", "basic", "australian")


def test_a_collapsed_auction_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="auction has collapsed: 100% of hands are thrown in"):
        train(recipe_file(tmp_path, ONE_STAGE), tmp_path / "run")


def test_a_stage_with_no_cards_to_learn_from_is_warned_of(tmp_path):
    text = f'{SMALL}[[stage]]\nmethod = "labels"\nlearn = "play"\niterations = 1\nhands = 8'
    with pytest.warns(UserWarning, match="stage 1 has no card play to learn from"):
        train(recipe_file(tmp_path, text), tmp_path / "run")


def test_one_contract_every_time_is_a_collapse_and_the_bidding_of_rules_is_not():
    def six_hearts(view):
        return "PASS" if view.contract else "6H"

    assert collapse(table_metrics(mix(six_hearts), 20, 0)) == "100% of contracts are the same one"
    assert collapse(table_metrics(load("rules"), 200, 0)) is None


def test_open_misere_has_its_own_share_of_the_contracts():
    def bidding(contract):
        def bid(view):
            return contract if view.contract == "7S" else "PASS" if view.contract else "7S"

        shares = table_metrics(mix(bid), 4, 0)
        return [shares.get(name) for name in ("misere", "closed_misere", "open_misere")]

    assert bidding("MISERE") == [1, 1, 0]
    assert bidding("OPEN_MISERE") == [1, 0, 1]


@pytest.mark.soak
def test_slices_of_any_size_give_the_same_run(recipe, unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr("env500.lookahead.outcomes._DEALS_AT_ONCE", 3)
    monkeypatch.setattr("env500.lookahead.positions._AT_ONCE", 12)
    assert_same_run(train(recipe, tmp_path, seed=5).parent, unbroken)


# The ranks differ in precision, and the first works alone for longer than the usual group waits.
EACH_RANK_SAVES = """
import datetime, os, sys, time
import torch
from safetensors.numpy import save_file
from env500.training import optimisers, train, trainer
from env500.training.learner import Learner

rank = int(os.environ["RANK"])
optimisers.fastest_dtype = lambda _: (torch.float32, torch.bfloat16)[rank]
Learner.close = lambda self: save_file(self.arrays(), f"rank{rank}")
torch.distributed.init_process_group("gloo")


agree = trainer.Ranks.agree

def agree_impatiently(ranks, work):
    usual = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
    usual._set_default_timeout(datetime.timedelta(seconds=0.1))
    try:
        return agree(ranks, work)
    finally:
        usual._set_default_timeout(datetime.timedelta(minutes=30))


trainer.Ranks.agree, trainer.save_curve = agree_impatiently, lambda *_: time.sleep(0.3)
train(sys.argv[1], "run", seed=5)
torch.distributed.destroy_process_group()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.soak
def test_two_unlike_ranks_wait_for_each_other_and_end_with_identical_weights(
    recipe, unbroken, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "script.py").write_text(EACH_RANK_SAVES)
    options = (
        f"--nproc-per-node 2 --master-addr 127.0.0.1 --local-addr 127.0.0.1 --master-port {port}"
    )
    command = [sys.executable, "-m", "torch.distributed.run", *options.split(), "script.py", recipe]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True)

    first, second = load_file(tmp_path / "rank0"), load_file(tmp_path / "rank1")
    np.testing.assert_equal(first, second)
    np.testing.assert_equal(first, last_good_checkpoint(tmp_path / "run").arrays)
    # Two ranks that played the same hands would average to one rank's gradients.
    alone = load_file(unbroken / LAST)
    for name in ("policies.bid.layers.0.weight", "policies.cards.layers.0.weight"):
        assert np.abs(first[name] - alone[name]).max() > 1e-3
    with pytest.warns(UserWarning, match="began on 2 ranks and now has 1"):
        resume(tmp_path / "run")
