"""What a release's manual showed still runs, given the upgrade steps in the changelog."""

import io
import os
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import typer.core

from tests.pinned.samples import FOLDER, marks, unpack

RELEASE = FOLDER / "0.2.0"
ROOT = Path(__file__).parents[2]

# What an example said, and what it says after the upgrade step for a break.
UPGRADES = {
    'episode="hand", outcomes=table)': 'episode="hand", outcomes=table, encoding="cards")',
}
EXAMPLES = {
    f"{page.stem}:{number}": code
    for page in sorted((RELEASE / "manual").iterdir())
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}

# The flags that the manual shows only in its prose.
IN_PROSE = """env500 --version
env500 advise "JOKER HJ HA H9 H7 SA S6 CK C5 D4" --beliefs --json --seat 0 --dealer 3 --scores 0,0
env500 advise HAND --rules basic --kitty CARDS --open-hand CARDS --goal match --model A --seed 1
env500 arena A B --first 1 --max-hands 5 --regret 0 --judge A --time-limit 5 --workers 1 --json
env500 arena A B --sequential --margin 2 --hands FILE --deal-file FILE --force
env500 play --adviser A --save FILE --force --seed 1
env500 replay match-1.txt --agent rules --force
env500 solve match-1.txt --mistakes
env500 table --agent A --adviser A --port 0 --time-limit 5
env500 tables FILE --force --seed 1 --rules club
env500 train sb3 --steps 100 --deals 10 --device cpu
python train/ppo.py --learn play"""
COMMANDS = [*(RELEASE / "commands.txt").read_text("utf-8").splitlines(), *IN_PROSE.splitlines()]
# These are run too, with the flags here to make them short. The rest train or serve.
SHORT = {
    "advise": "--samples 32",
    "arena": "--regret 0 --workers 1",
    "ladder": "--deals 2 --matches 2 --workers 1",
    "play": "",
    "replay": "--no-browser --agent rules",
    "solve": "",
    "tables": "--workers 1",
}
NOT_RUN = re.compile(r"\b(A|NAME|FILE|HAND|champion)\b")  # placeholders, and a slow agent


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks(name)) for name in EXAMPLES])
def test_an_example_runs(name, tmp_path, monkeypatch):
    if "openspiel" in name:
        pytest.importorskip("pyspiel")
    code = re.sub(r"\b(deals|matches)=\d\d+", r"\1=8", EXAMPLES[name])
    for old, new in UPGRADES.items():
        code = code.replace(old, new)
    monkeypatch.chdir(tmp_path)
    exec(compile(code, name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_is_understood(line, cli, monkeypatch):
    monkeypatch.setattr(typer.core.TyperCommand, "invoke", lambda *_: None)
    program, *words = shlex.split(line)
    if program == "env500":
        status, _, complaint = cli(*words)
        assert status == 0, complaint
    else:
        monkeypatch.setattr("sys.argv", words)
        with pytest.raises(SystemExit, match=r"^0$"):
            runpy.run_path(str(ROOT / words[0]), run_name="__main__")


@pytest.fixture
def files_that_commands_name(tmp_path, monkeypatch):
    for path, name in {
        "match-1.txt": "files/match.txt",
        "ppo.onnx": "files/network.onnx",
        "runs/1/agent.safetensors": "files/run/agent.safetensors",
        "runs/first/model.zip": "stopped/sb3/model.zip",
        "agents/program.py": "program.py",
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        unpack(RELEASE, name, tmp_path).rename(tmp_path / path)
    (tmp_path / "my_bidder.py").write_text("def choose(view):\n    return 'PASS'\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))


@pytest.mark.soak
@pytest.mark.usefixtures("files_that_commands_name")
@pytest.mark.parametrize(
    "line", [line for line in COMMANDS if line.split()[1] in SHORT and not NOT_RUN.search(line)]
)
def test_a_command_runs(line, cli):
    _, name, *words = shlex.split(re.sub(r"--(deals|matches) \d+", r"--\1 2", line))
    if name == "arena" and not {"--deals", "--matches"} & set(words):
        words += ["--deals", "2"]
    status, _, complaint = cli(name, *words, *SHORT[name].split())
    assert status == 0, complaint
