import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from env500.agents import load, mix
from env500.agents.players.neural.weights import save_weights
from env500.arena import compare
from env500.cli.train import _print_results
from env500.training import best_response, train
from env500.training.learner import Learner
from tests.training.tiny import ONE_STAGE, learner_for, recipe_file

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """The working folder, with a tiny recipe and an untrained agent."""
    monkeypatch.chdir(tmp_path)
    recipe_file(tmp_path, ONE_STAGE)
    save_weights(learner_for(ONE_STAGE).weights(), tmp_path / "start.safetensors")
    return tmp_path


def test_ctrl_c_gives_the_command_that_finishes_the_run(cli, workplace, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "iterate", interrupt)
        status, _, err = cli("train", "given.toml", "--out", "my run")
    assert status == 130
    assert "Stopped. To go on from the last checkpoint: env500 train --resume 'my run'" in err
    status, out, _ = cli("train", "--resume", "my run", "--deals", 20)
    assert status == 0
    assert all(word in out for word in ("before", "after", "card play alone", "throws in"))
    assert cli("arena", "my run/agent.safetensors", "rules", "--deals", 20)[0] == 0


EXPLOIT = "exploit rules --start-from start.safetensors"


def test_ctrl_c_in_the_closing_measurement_says_where_the_agent_is(cli, workplace, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(importlib.import_module("env500.cli.train"), "_print_results", interrupt)
    status, out, _ = cli("train", "given.toml")
    assert status == 130
    assert "env500 arena runs/1/agent.safetensors rules --rules australian" in out

    monkeypatch.setattr(best_response, "compare", interrupt)
    monkeypatch.setattr(best_response, "train", lambda *_, **__: Path("my.safetensors"))
    status, _, err = cli(*EXPLOIT.split())
    assert status == 130
    assert "The training is finished, and saved as my.safetensors" in err


def test_the_closing_figures_count_open_misere_apart(capsys):
    def bid(view):
        return "OPEN_MISERE" if view.contract == "7S" else "PASS" if view.contract else "7S"

    _print_results(load("rules"), mix(bid), 4, "australian", None)
    assert "misère 0% and open misère 100%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train quik", "did you mean 'quick'?"),
        ("train given.toml --device cuda", "finds no GPU cuda:0 here: use the device cpu"),
        ("train given.toml --device gpu", "must be cpu, cuda or cuda:N"),
        ("train given.toml --minutes 1 --scale 2", "give only one"),
        ("train given.toml --scale 0", "scale must be a number above 0"),
        ("train sb3 --seeds 2", "--seeds and --scale are for recipes"),
        ("train given.toml --seeds 2 --deals 9", "measure_deals"),
        (f"train given.toml --seeds 2 --seed {2**32 - 1}", "the last seed must be from 0"),
        ("studies .", "holds no study of several seeds"),
        ("studies . --plot a.gif", "must end in .png"),
        (f"{EXPLOIT} --minutes 1 --iterations 2", "give only one"),
        (f"{EXPLOIT} --iterations 1", "iterations must be from 2"),
        ("train --minutes nan", "must be a number above 0"),
        ("train --steps 5", "--steps is for sb3"),
        (f"train given.toml --deals {10**20}", "--deals must be from 2"),
        ("train sb3 --device cuda", "sb3 trains on the CPU"),
        ("train --resume .", "holds no run to resume"),
        ("train --resume . --seed 1", "keeps the run's own"),
        ("exploit rulez", "did you mean 'rules'?"),
        ("exploit rules --start-from rules", '"neural-2", "neural-1" or a weights file'),
        (f"{EXPLOIT} --rules clib", "did you mean 'club'?"),
        (f"{EXPLOIT} --minutes 0", "must be a number above 0"),
        (f"{EXPLOIT} --deals {10**20}", "deals must be from 2"),
    ],
)
def test_a_bad_command_is_refused_before_any_work(command, message, cli, workplace, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    status, _, err = cli(*command.split())
    assert status == 1
    assert message in err
    assert not (workplace / "runs").exists()


@pytest.mark.parametrize("command", ["train sb3", EXPLOIT])
def test_only_recipes_run_under_torchrun(command, cli, workplace, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "start it without torchrun" in cli(*command.split())[2]


@pytest.mark.parametrize(("length", "unit"), [(1e-6, "minutes"), (2, "iterations")])
def test_a_runs_rules_go_with_its_agent_to_the_arena_and_to_exploit(
    length, unit, cli, workplace, monkeypatch
):
    out = cli("train", "given.toml", "--rules", "american", "--deals", 2)[1]
    start, response = (f"runs/{number}/agent.safetensors" for number in (1, 2))
    assert f"env500 arena {start} rules --rules american" in out
    assert load(start).trained_on == ("american",)

    def train_a_little(recipe, *others, **named):
        stages = [stage | {"hands": 16, "must_bid": True} for stage in recipe["stage"]]
        return train(recipe | {"measure_deals": 2, "stage": stages}, *others, **named)

    monkeypatch.setattr(best_response, "train", train_a_little)
    status, out, _ = cli(
        "exploit", start, "--start-from", start, f"--{unit}", length, "--deals", 20
    )
    assert status == 0
    assert all(words in out for words in ("under american", f"{length} {unit}", "lower bound"))
    results = [compare(each, start, deals=20, rules="american") for each in (start, response)]
    printed = [float(figure) for figure in re.findall(r"^(\S+) \[", out, re.MULTILINE)]
    assert printed == pytest.approx([result.points_per_hand for result in results], abs=0.051)
    assert f'opponents = [\n    "{start}",\n]' in (workplace / "runs/2/recipe.toml").read_text()


@pytest.mark.soak
def test_sb3_reports_before_and_after_and_saves_an_agent(cli, tmp_path):
    status, out, _ = cli("train", "sb3", "--steps", 1, "--deals", 20, "--out", tmp_path)
    assert status == 0
    assert all(word in out for word in ("before", "after", "bidding alone", "card play alone"))
    assert cli("arena", tmp_path / "model.zip", "rules", "--deals", 20)[0] == 0


def test_train_never_overwrites_a_run(cli, tmp_path):
    (tmp_path / "model.zip").write_text("precious")
    status, _, err = cli("train", "--out", tmp_path)
    assert (status, (tmp_path / "model.zip").read_text()) == (1, "precious")
    assert "is not empty" in err


def test_train_names_the_extra_that_it_lacks(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "env500.training")
    status, _, err = cli("train")
    assert (status, "[train]" in err) == (1, True)


@pytest.mark.soak
def test_without_the_extra_the_arena_works_and_train_says_what_to_install(tmp_path):
    hide = "import sys; sys.modules.update(torch=None, stable_baselines3=None, sb3_contrib=None)"
    command = [sys.executable, "-c", f"{hide}; from env500.cli import main; main()"]

    def run(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True, text=True, cwd=tmp_path)

    assert run("arena", "rules", "random", "--deals", "10").returncode == 0
    refused = run("train")
    assert refused.returncode == 1
    assert "[train]" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert not list(tmp_path.iterdir())


def test_exploit_is_exact_in_a_small_game(cli, workplace):
    status, out, _ = cli("exploit", "random", "--rules", "tiny")
    assert status == 0
    assert "+228.45 for the best response. That is exact" in out
    assert not (workplace / "runs").exists()
