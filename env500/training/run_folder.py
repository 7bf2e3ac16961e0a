"""A run's folder: its recipe, versions, metrics and checkpoints."""

import contextlib
import importlib.metadata
import json
import math
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy

from env500.agents.neural.weights import INPUT_VERSION, digest
from env500.engine.native import Array
from env500.game.checks import integer, real, shown
from env500.game.files import read_tensors, read_text, write_atomically

AGENT_FILE = "agent.safetensors"
_FORMAT, _VERSION = "env500 checkpoint", 1
_KEPT = 2  # the one before the last is there in case the last is damaged
_LARGEST_NOTE = 2**20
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


@contextlib.contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Keep other runs out. The lock is the kernel's, so it ends however the process does."""
    if sys.platform == "win32":  # it cannot lock a folder
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BlockingIOError(
                f"{folder} is in use by a run that is still going: wait for it, or stop it"
            ) from None
        except OSError as error:  # some network file systems have no locks
            fault = f"cannot lock {folder} ({error.strerror}), so start no second run in it"
            warnings.warn(fault, stacklevel=3)
        yield
    finally:
        os.close(handle)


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
    if not os.path.isfile(folder / "run.json"):  # noqa: PTH113 (Path raises on too long a name)
        raise FileNotFoundError(f"{folder} holds no run to resume: it has no run.json")
    try:
        about = json.loads(read_text(folder / "run.json", _LARGEST_NOTE))
        if not (newer := integer("version", about["version"], 1, 2**31) > _VERSION):
            launch = Launch(
                integer("seed", about["seed"], 0, 2**32 - 1),
                None if about["minutes"] is None else real("minutes", about["minutes"]),
                integer("ranks", about["ranks"], 1, 2**31),
            )
    except (KeyError, RecursionError, TypeError, ValueError) as error:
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
            for fault in faults:
                warnings.warn(f"going on from an earlier checkpoint: {fault}", stacklevel=2)
            return found
    if faults:
        raise ValueError(f"no checkpoint can be resumed: {'; '.join(faults)}")
    return None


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
    return sorted(folder.glob("checkpoint-*.safetensors"))
