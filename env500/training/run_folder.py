"""A run's folder: its recipe, versions, metrics and checkpoints."""

import contextlib
import importlib.metadata
import json
import math
import os
import platform
import re
import shlex
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy

from env500.agents import AgentError
from env500.agents.players.neural.weights import INPUT_VERSION, digest
from env500.support.checks import integer, real, shown
from env500.support.files import read_tensors, write_file
from env500.support.text import read_text
from env500.training.arrays import Array
from env500.training.claims import NOTES_FILE, new_folder

AGENT_FILE, ONNX_FILE, MODEL_FILE = "agent.safetensors", "agent.onnx", "model.zip"
SECONDS_BETWEEN_CHECKPOINTS = 30.0
_RESULTS = (AGENT_FILE, ONNX_FILE, MODEL_FILE, "metrics.jsonl", "curve.png")
_CHECKPOINT = r"checkpoint-\d{2}-\d{10}\.safetensors"
_OWN_FILES = "|".join([*map(re.escape, _RESULTS), _CHECKPOINT, r"events\.out\.tfevents\.\d+"])
_VERSION = 1  # of run.json and the metrics
_FORMAT, _CHECKPOINT_VERSION = "env500 checkpoint", 2  # version 1 held only Muon's state
_KEPT = 2  # the one before the last is there in case the last is damaged
_LARGEST_NOTE = 2**20
_WAYS_ON = (
    "put the last checkpoint back, or start a run in another folder, or move the results away "
    "and resume"
)
_ALWAYS_MEASURED = {"stage", "seconds", "rows"} | {
    f"arena/{part}{end}" for part in ("whole", "bidding", "cards") for end in ("", "_ci")
}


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


def new_run(
    folder: Path | None, launch: Launch, recipe: str | None = None, **notes: object
) -> contextlib.AbstractContextManager[Path]:
    """A folder of this run's own, which holds all that it needs to be resumed."""
    packages = {
        name: importlib.metadata.version(name) for name in ("env500", "numba", "numpy", "torch")
    }
    about = {"version": _VERSION, **launch._asdict(), **notes}
    about |= {"python": platform.python_version(), **packages}
    files = {} if recipe is None else {"recipe.toml": recipe.encode()}
    return new_folder(folder, files | {NOTES_FILE: json.dumps(about, indent=2).encode()})


def read_notes(folder: Path) -> tuple[Launch, dict[str, Any]]:
    """The settings that a run began with, and all else in its run.json."""
    path = folder / NOTES_FILE
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises on too long a name)
        raise FileNotFoundError(f"{folder} holds no run to resume: it has no {NOTES_FILE}")
    try:
        about = json.loads(read_text(path, _LARGEST_NOTE))
        if not (newer := integer("version", about["version"], 1, 2**31) > _VERSION):
            launch = Launch(
                integer("seed", about["seed"], 0, 2**32 - 1),
                None if about["minutes"] is None else real("minutes", about["minutes"]),
                integer("ranks", about["ranks"], 1, 2**31),
            )
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None
    if newer:
        raise ValueError(f"{folder} was made by a newer release: upgrade env500")
    return launch, about


def read_run(folder: Path) -> tuple[str, Launch]:
    """The recipe and the settings that a run began with."""
    launch, _ = read_notes(folder)
    return read_text(folder / "recipe.toml", _LARGEST_NOTE), launch


@contextlib.contextmanager
def resumable(folder: Path, keep: Callable[[], None], from_python: bool = False) -> Iterator[None]:
    """If the block is stopped, `keep` what it had finished, and say how to go on."""
    try:
        yield
    except (KeyboardInterrupt, OSError, AgentError) as stop:
        command = f"env500 train --resume {shlex.quote(str(folder))}"
        if from_python:
            command = f"env500.training.resume({str(folder)!r}, recipe=...)"
        stop.add_note(f"To go on from the last checkpoint: {command}")
        if not isinstance(stop, OSError):
            try:
                keep()
            except OSError as error:
                stop.add_note(f"The latest work could not be kept: {error}")
        raise


def save_checkpoint(folder: Path, checkpoint: Checkpoint, recipe_digest: str) -> None:
    arrays, progress, metrics = checkpoint
    about = {"format": _FORMAT, "version": str(_CHECKPOINT_VERSION), "inputs": INPUT_VERSION}
    about |= {"progress": json.dumps(progress._asdict()), "metrics": json.dumps(metrics)}
    about |= {"recipe": recipe_digest, "sha256": digest(arrays)}
    path = folder / _file_name(progress)
    write_file(path, safetensors.numpy.save(arrays, about))
    for old in [other for other in _checkpoints(folder) if other <= path][:-_KEPT]:
        old.unlink()
    for litter in _named(folder, rf"\.({_OWN_FILES})\.\w+\.partial"):  # a killed run's
        litter.unlink()


def save_metrics(folder: Path, metrics: list[dict[str, float]]) -> None:
    """JSON has no NaN, so a figure that is undefined is written as null."""
    lines = ({k: v if math.isfinite(v) else None for k, v in line.items()} for line in metrics)
    text = "".join(json.dumps({"version": _VERSION, **line}) + "\n" for line in lines)
    write_file(folder / "metrics.jsonl", text.encode())


def last_good_checkpoint(folder: Path) -> tuple[Checkpoint, str] | None:
    """With the digest of the recipe behind it. None if the run had not reached its first."""
    faults = []
    for path in reversed(_checkpoints(folder)):
        try:
            arrays, about = read_tensors(path, _FORMAT, _CHECKPOINT_VERSION)
            if about["inputs"] != INPUT_VERSION:
                raise ValueError(f"{path} is for another version of the network's inputs")
            progress = Progress(**json.loads(about["progress"]))
            metrics = json.loads(about["metrics"])
            _check_notes(path, progress, metrics)
            if about["sha256"] != digest(arrays) or path.name != _file_name(progress):
                raise ValueError(f"{path} is damaged: it does not match its checksum or its name")
            found = Checkpoint(arrays, progress, metrics), about["recipe"]
        except (KeyError, RecursionError, TypeError, json.JSONDecodeError) as error:
            faults.append(f"{path} is damaged: {error!r}")
        except ValueError as error:
            faults.append(str(error))
        else:
            _refuse_to_lose_measurements(path, len(metrics))
            for fault in faults:
                warnings.warn(f"going on from an earlier checkpoint: {fault}", stacklevel=2)
            return found
    if faults:
        raise ValueError(f"no checkpoint can be resumed: {'; '.join(faults)}")
    if results := [name for name in _RESULTS if os.path.lexists(folder / name)]:
        raise FileExistsError(
            f"{folder} has no checkpoint left, and beginning again would replace its "
            f"{', '.join(results)}: {_WAYS_ON}"
        )
    return None


def _refuse_to_lose_measurements(checkpoint: Path, known: int) -> None:
    """The checkpoint before the last may be one behind. One further back is an old copy."""
    metrics = checkpoint.with_name("metrics.jsonl")
    made = metrics.read_bytes().count(b"\n") if metrics.is_file() else 0
    if made > known + 1:
        raise FileExistsError(
            f"{checkpoint} has {known} of the run's {made} measurements, and going on from it "
            f"would replace later results: {_WAYS_ON}"
        )


def _check_notes(path: Path, progress: Progress, metrics: Any) -> None:
    """The checksum covers only the arrays."""
    for name, value in progress._asdict().items():
        kinds = (int, type(Progress._field_defaults[name]))
        if type(value) not in kinds or not 0 <= value < 2**63:
            raise ValueError(f"{path} is damaged: its {name} is {shown(value)}")
    sound = isinstance(metrics, list) and all(map(_is_measurement, metrics))
    if not sound or (progress.stage and not metrics):
        raise ValueError(f"{path} is damaged: its metrics are {shown(metrics)}")


def _is_measurement(line: object) -> bool:
    return (
        isinstance(line, dict)
        and line.keys() >= _ALWAYS_MEASURED
        and all(type(v) is float or (type(v) is int and abs(v) < 2**63) for v in line.values())
    )


def _file_name(progress: Progress) -> str:
    return f"checkpoint-{progress.stage:02}-{progress.iteration:010}.safetensors"


def _checkpoints(folder: Path) -> list[Path]:
    return _named(folder, _CHECKPOINT)


def _named(folder: Path, pattern: str) -> list[Path]:
    """Only names that we give, so that a user's copy of a file is never read or removed."""
    return sorted(path for path in folder.iterdir() if re.fullmatch(pattern, path.name))
