import subprocess
import sys


def test_train_reports_before_and_after_and_saves_an_agent(cli, tmp_path):
    status, out, _ = cli("train", "sb3", "--steps", 1, "--deals", 20, "--out", tmp_path)
    assert status == 0
    assert all(word in out for word in ("before", "after", "bidding alone", "card play alone"))
    assert cli("arena", tmp_path / "model.zip", "rules", "--deals", 20)[0] == 0


def test_train_never_overwrites_a_run(cli, tmp_path):
    (tmp_path / "model.zip").write_text("precious")
    status, _, err = cli("train", "--out", tmp_path)
    assert (status, (tmp_path / "model.zip").read_text()) == (1, "precious")
    assert "is not empty" in err


def test_without_the_extra_the_arena_works_and_train_says_what_to_install(tmp_path):
    hide = "import sys; sys.modules.update(torch=None, stable_baselines3=None, sb3_contrib=None)"
    command = [sys.executable, "-c", f"{hide}; from env500.cli import main; main()"]

    def run(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True, text=True, cwd=tmp_path)

    assert run("arena", "rules", "random", "--deals", "10").returncode == 0
    refused = run("train")
    assert refused.returncode == 1
    assert 'pip install ".[train]"' in refused.stderr
    assert "Traceback" not in refused.stderr
    assert not list(tmp_path.iterdir())
