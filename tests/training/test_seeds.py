"""Studies of several seeds: running, resuming, their intervals, and comparing two."""

import csv
import json
import shutil
import tomllib

import numpy as np
import pytest
import torch
from scipy import stats

from env500.training import Study, compare_studies, resume, resume_seeds, train, train_seeds
from tests.training.tiny import ONE_STAGE, recipe_file

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")
RECIPE = ONE_STAGE.replace("iterations = 1", "iterations = 2")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    train_seeds(tomllib.loads(RECIPE), folder, seeds=2, seed=3)
    return folder


def stop_at(seed):
    def callback(metrics):
        if metrics["seed"] == seed:
            raise KeyboardInterrupt

    return callback


def results(folder):
    return [path.read_bytes() for path in [*sorted(folder.glob("*/agent.*")), folder / "table.csv"]]


def test_each_run_is_that_of_its_seed_alone(unbroken, tmp_path):
    alone = train(tomllib.loads(RECIPE), tmp_path, seed=4)
    first, second, _ = results(unbroken)
    assert first != second == alone.read_bytes()


def test_the_table_holds_each_runs_last_measurement(unbroken):
    runs = [(unbroken / f"seed-{seed}/metrics.jsonl").read_text().splitlines() for seed in (3, 4)]
    losses = [json.loads(lines[-1])["bid/loss"] for lines in runs]
    table = csv.DictReader((unbroken / "table.csv").read_text().splitlines())
    row = next(row for row in table if row["metric"] == "bid/loss")
    assert [float(row[key]) for key in ("version", "seed_3", "seed_4")] == [1, *losses]
    interval = stats.ttest_1samp(losses, 0).confidence_interval()
    assert [float(row["low"]), float(row["high"])] == pytest.approx(interval)
    assert (unbroken / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("seed", [3, 4])
def test_a_stopped_study_resumes_exactly(seed, unbroken, tmp_path, cli):
    with pytest.raises(KeyboardInterrupt) as stop:
        train_seeds(tomllib.loads(RECIPE), tmp_path, seeds=2, seed=3, callback=stop_at(seed))
    (note,) = stop.value.__notes__
    assert note.endswith(f"env500 train --resume {tmp_path}")
    with pytest.raises(FileNotFoundError, match="To finish it: env500 train --resume"):
        Study.load(tmp_path)
    with pytest.raises(FileNotFoundError, match="use resume_seeds"):
        resume(tmp_path)
    status, out, _ = cli("train", "--resume", tmp_path)
    assert (status, "seed 4" in out) == (0, True)
    assert results(tmp_path) == results(unbroken)


def test_a_study_with_python_objects_resumes_from_python(tmp_path):
    recipe = tomllib.loads(RECIPE) | {"optimiser": torch.optim.Adam}
    train_seeds(recipe, tmp_path / "whole", seeds=2, scale=1.5, rules="basic")
    with pytest.raises(KeyboardInterrupt) as stop:
        train_seeds(
            recipe, tmp_path / "cut", seeds=2, scale=1.5, rules="basic", callback=stop_at(0)
        )
    assert "env500.training.resume_seeds(" in stop.value.__notes__[0]
    assert resume_seeds(tmp_path / "cut", recipe=recipe).rules == "basic"
    assert results(tmp_path / "cut") == results(tmp_path / "whole")


def test_seeds_never_get_different_recipes(unbroken, tmp_path):
    saved = shutil.copytree(unbroken, tmp_path / "study") / "recipe.toml"
    saved.write_text(saved.read_text().replace("hands = 16", "hands = 17"))
    with pytest.raises(ValueError, match=r"differs from .* in more than its seed"):
        resume_seeds(saved.parent)


@pytest.mark.parametrize(
    ("network", "message"),
    [(torch.nn.Linear(1, 1), "a network of its own"), (lambda: torch.nn.Linear(1, 1), "fails on")],
)
def test_a_bad_network_is_refused_before_a_folder_is_made(network, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        train_seeds(tomllib.loads(RECIPE) | {"network": network}, tmp_path / "study")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["study.json", "seed-4/metrics.jsonl"])
def test_a_later_releases_file_is_refused(name, unbroken, tmp_path):
    path = shutil.copytree(unbroken, tmp_path / "study") / name
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(ValueError, match="upgrade env500"):
        Study.load(tmp_path / "study")


def study_of(values, name="mine", rules=None):
    lines = ([{"rows": 1, "gap": 99}, {"rows": 2, "gap": value}] for value in values)
    return Study(name, dict(enumerate(lines)), rules)


A, B = [12.0, 19.5, 7.25, 31.0, 16.0], [3.0, 4.5, 2.0]


def test_intervals_are_students_and_welchs():
    both = compare_studies(study_of(A), study_of(B))
    assert both.a.estimate("gap").ci95 == pytest.approx(
        stats.ttest_1samp(A, 0).confidence_interval()
    )
    lead, interval = both.difference("gap")
    assert lead == pytest.approx(np.mean(A) - np.mean(B))
    assert interval == pytest.approx(stats.ttest_ind(A, B, equal_var=False).confidence_interval())
    assert "+14.0 [+2.9, +25.1]" in str(both)
    assert compare_studies(study_of([2, 2]), study_of([1, 1])).difference("gap") == (1, (1, 1))


def test_the_plot_shows_each_seed_and_their_mean_for_any_metric():
    (axes,) = study_of(B, name="$a^$").plot("gap").axes
    axes.figure.draw_without_rendering()
    assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx([*B, np.mean(B)])
    with pytest.raises(ValueError, match="did you mean 'gap'"):
        study_of(B).plot("gaps")


def test_timed_runs_that_skipped_a_measurement_still_pair_their_last():
    early, late = ({"stage": 1, "rows": rows, "gap": rows} for rows in (1, 2))
    other = {"stage": 2, "rows": 3, "loss": 7}
    study = Study("timed", {0: [early, late, other], 1: [late | {"gap": 4}, other]})
    assert (study.values("gap").tolist(), study.values("loss").tolist()) == ([2, 4], [7, 7])


def test_studies_of_different_games_are_warned_of():
    with pytest.warns(UserWarning, match="under basic, but mine under club"):
        compare_studies(study_of(A, rules="basic"), study_of(B, rules="club"))


def test_the_commands_run_a_study_and_compare_it(unbroken, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = cli("train", recipe_file(tmp_path, RECIPE), "--seeds", 2)
    assert (status, Study.load("runs/1").table() in out) == (0, True)
    command = ("studies", "runs/1", unbroken, "--metric", "bid/loss", "--plot", "both.png")
    status, out, _ = cli(*command)
    assert status == 0
    assert str(compare_studies("runs/1", unbroken).difference("bid/loss")) in out
    assert (tmp_path / "both.png").read_bytes().startswith(b"\x89PNG")
    assert "pass --force" in cli(*command)[2]


def test_a_seed_that_diverged_is_not_hidden_by_an_earlier_measurement():
    runs = {seed: [{"rows": 1, "loss": 50.0}] for seed in (0, 1)}
    runs[0].append({"rows": 2, "loss": 3.0})
    runs[1].append({"rows": 2, "loss": float("nan")})
    study = Study("diverged", runs)
    assert np.isnan(study.estimate("loss").mean)
    assert "+3.0" in study.table()
