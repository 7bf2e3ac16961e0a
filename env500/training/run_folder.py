"""A run's folder: its recipe, versions, metrics and checkpoints."""

import importlib.metadata
import itertools
import json
import platform
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy

from env500.agents.neural.weights import INPUT_VERSION, digest
from env500.engine.native import Array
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


class Checkpoint(NamedTuple):
    arrays: dict[str, Array]
    progress: Progress
    metrics: list[dict[str, float]]


def claim_folder(folder: Path | None) -> Path:
    """An empty folder: the one named, or the first free of runs/1, runs/2 and so on."""
    if folder is None:
        folder = next(p for n in itertools.count(1) if not (p := Path("runs", str(n))).exists())
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty: resume that run, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def start_run(folder: Path, recipe: str, settings: dict[str, Any]) -> None:
    packages = {
        name: importlib.metadata.version(name) for name in ("env500", "numba", "numpy", "torch")
    }
    about = {"version": _VERSION, **settings, "python": platform.python_version(), **packages}
    write_atomically(folder / "recipe.toml", recipe.encode())
    write_atomically(folder / "run.json", json.dumps(about, indent=2).encode())


def read_run(folder: Path) -> tuple[str, dict[str, Any]]:
    """The recipe and the settings that a run began with."""
    if not (folder / "run.json").is_file():
        raise FileNotFoundError(f"{folder} holds no run to resume: it has no run.json")
    try:
        about = json.loads(read_text(folder / "run.json", _LARGEST_NOTE))
        newer = about["version"] > _VERSION
        settings = {name: about[name] for name in ("seed", "minutes")}
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder / 'run.json'} is damaged: {error!r}") from None
    if newer:
        raise ValueError(f"{folder} was made by a newer release: upgrade env500")
    return read_text(folder / "recipe.toml", _LARGEST_NOTE), settings


def save_checkpoint(folder: Path, checkpoint: Checkpoint, recipe_digest: str) -> None:
    arrays, progress, metrics = checkpoint
    about = {"format": _FORMAT, "version": str(_VERSION), "inputs": INPUT_VERSION}
    about |= {"progress": json.dumps(progress._asdict()), "metrics": json.dumps(metrics)}
    about |= {"recipe": recipe_digest, "sha256": digest(arrays)}
    path = folder / f"checkpoint-{progress.stage:02}-{progress.iteration:010}.safetensors"
    write_atomically(path, safetensors.numpy.save(arrays, about))
    for old in [other for other in _checkpoints(folder) if other <= path][:-_KEPT]:
        old.unlink()
    for litter in folder.glob(".*.partial"):  # from a run that was killed while writing
        litter.unlink()
    lines = "".join(json.dumps({"version": _VERSION, **line}) + "\n" for line in metrics)
    write_atomically(folder / "metrics.jsonl", lines.encode())


def last_good_checkpoint(folder: Path) -> tuple[Checkpoint, str] | None:
    """With the digest of the recipe behind it. None if the run had not reached its first."""
    faults = []
    for path in reversed(_checkpoints(folder)):
        try:
            arrays, about = read_tensors(path, _FORMAT, _VERSION)
            if about["sha256"] != digest(arrays) or about["inputs"] != INPUT_VERSION:
                raise ValueError(f"{path} is damaged, or is for other network inputs")
            progress = Progress(**json.loads(about["progress"]))
            found = Checkpoint(arrays, progress, json.loads(about["metrics"])), about["recipe"]
        except (KeyError, TypeError, ValueError) as error:
            faults.append(str(error) if isinstance(error, ValueError) else f"{path}: {error!r}")
            continue
        for fault in faults:
            warnings.warn(f"going on from an earlier checkpoint: {fault}", stacklevel=2)
        return found
    if faults:
        raise ValueError(f"no checkpoint can be resumed: {'; '.join(faults)}")
    return None


def _checkpoints(folder: Path) -> list[Path]:
    return sorted(folder.glob("checkpoint-*.safetensors"))
