"""A run's folder: its recipe, versions, metrics and checkpoints."""

import importlib.metadata
import json
import math
import platform
import warnings
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy

from env500.agents.neural.weights import INPUT_VERSION, digest
from env500.engine.native import Array
from env500.game.checks import integer
from env500.game.files import read_tensors, read_text, write_atomically

AGENT_FILE = "agent.safetensors"
_FORMAT, _VERSION = "env500 checkpoint", 1
_KEPT = 2  # the one before the last is there in case the last is damaged
_LARGEST_NOTE = 2**20


class Progress(NamedTuple):
    """Where a run stands: the next iteration to do."""

    stage: int = 0
    iteration: int = 0
    stage_seconds: float = 0.0
    seconds: float = 0.0
    rows: int = 0
    measured: int = 0
    """How many times this stage has been measured."""


class Launch(NamedTuple):
    """How a run was started, beyond its recipe."""

    seed: int
    minutes: float | None
    ranks: int


class Checkpoint(NamedTuple):
    arrays: dict[str, Array]
    progress: Progress
    metrics: list[dict[str, float]]


def claim_folder(folder: Path | None) -> Path:
    """An empty folder: the one named, or the first free of runs/1, runs/2 and so on."""
    if folder is None:
        return _next_free_folder(Path("runs"))
    _make(folder)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty: resume that run, or choose another folder")
    return folder


def _next_free_folder(parent: Path) -> Path:
    _make(parent)
    number = 1
    while True:
        try:
            (parent / str(number)).mkdir()  # so two runs that start together get one each
        except FileExistsError:
            number += 1
        else:
            return parent / str(number)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise type(error)(f"cannot make the folder {folder}: {error.strerror}") from None


def start_run(folder: Path, recipe: str, launch: Launch, **hardware: object) -> None:
    packages = {
        name: importlib.metadata.version(name) for name in ("env500", "numba", "numpy", "torch")
    }
    about = {"version": _VERSION, **launch._asdict(), **hardware}
    about |= {"python": platform.python_version(), **packages}
    write_atomically(folder / "recipe.toml", recipe.encode())
    write_atomically(folder / "run.json", json.dumps(about, indent=2).encode())


def read_run(folder: Path) -> tuple[str, Launch]:
    """The recipe and the settings that a run began with."""
    if not (folder / "run.json").is_file():
        raise FileNotFoundError(f"{folder} holds no run to resume: it has no run.json")
    try:
        about = json.loads(read_text(folder / "run.json", _LARGEST_NOTE))
        if not (newer := about["version"] > _VERSION):
            minutes = None if about["minutes"] is None else float(about["minutes"])
            launch = Launch(integer("seed", about["seed"], 0, 2**32 - 1), minutes, about["ranks"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder / 'run.json'} is damaged: {error!r}") from None
    if newer:
        raise ValueError(f"{folder} was made by a newer release: upgrade env500")
    return read_text(folder / "recipe.toml", _LARGEST_NOTE), launch


def save_checkpoint(folder: Path, checkpoint: Checkpoint, recipe_digest: str) -> None:
    arrays, progress, metrics = checkpoint
    about = {"format": _FORMAT, "version": str(_VERSION), "inputs": INPUT_VERSION}
    about |= {"progress": json.dumps(progress._asdict()), "metrics": json.dumps(metrics)}
    about |= {"recipe": recipe_digest, "sha256": digest(arrays)}
    path = folder / _file_name(progress)
    write_atomically(path, safetensors.numpy.save(arrays, about))
    for old in [other for other in _checkpoints(folder) if other <= path][:-_KEPT]:
        old.unlink()
    for litter in folder.glob(".*.partial"):  # from a run that was killed while writing
        litter.unlink()


def save_metrics(folder: Path, metrics: list[dict[str, float]]) -> None:
    """JSON has no NaN, so a figure that is undefined is written as null."""
    lines = ({k: v if math.isfinite(v) else None for k, v in line.items()} for line in metrics)
    text = "".join(json.dumps({"version": _VERSION, **line}) + "\n" for line in lines)
    write_atomically(folder / "metrics.jsonl", text.encode())


def last_good_checkpoint(folder: Path) -> tuple[Checkpoint, str] | None:
    """With the digest of the recipe behind it. None if the run had not reached its first."""
    faults = []
    for path in reversed(_checkpoints(folder)):
        try:
            arrays, about = read_tensors(path, _FORMAT, _VERSION)
            if about["inputs"] != INPUT_VERSION:
                raise ValueError(f"{path} is for another version of the network's inputs")
            progress = Progress(**json.loads(about["progress"]))
            if about["sha256"] != digest(arrays) or path.name != _file_name(progress):
                raise ValueError(f"{path} is damaged: it does not match its checksum or its name")
            found = Checkpoint(arrays, progress, json.loads(about["metrics"])), about["recipe"]
        except (KeyError, TypeError, json.JSONDecodeError) as error:
            faults.append(f"{path} is damaged: {error!r}")
        except ValueError as error:
            faults.append(str(error))
        else:
            for fault in faults:
                warnings.warn(f"going on from an earlier checkpoint: {fault}", stacklevel=2)
            return found
    if faults:
        raise ValueError(f"no checkpoint can be resumed: {'; '.join(faults)}")
    return None


def _file_name(progress: Progress) -> str:
    return f"checkpoint-{progress.stage:02}-{progress.iteration:010}.safetensors"


def _checkpoints(folder: Path) -> list[Path]:
    return sorted(folder.glob("checkpoint-*.safetensors"))
