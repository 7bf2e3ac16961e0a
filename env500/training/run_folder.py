"""A run's folder: claiming it, locking it, and its notes, metrics and checkpoints."""

import contextlib
import importlib.metadata
import itertools
import json
import math
import os
import platform
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import filelock
import msgspec

from env500.agents import AgentError
from env500.agents.players.neural.weights import INPUT_VERSION, digest
from env500.support.files import (
    check_version,
    claim,
    explained,
    read_tensors,
    write_file,
    write_tensors,
)
from env500.support.shell import command_line
from env500.support.text import read_text
from env500.training.networks import Columns
from env500.training.settings import Seed

AGENT_FILE, ONNX_FILE, MODEL_FILE = "agent.safetensors", "agent.onnx", "model.zip"
NOTES_FILE, STUDY_FILE, RECIPE_FILE = "run.json", "study.json", "recipe.toml"
METRICS_FILE, CURVE_FILE = "metrics.jsonl", "curve.png"
_LOCK_FILE = ".lock"
_RESULTS = (AGENT_FILE, ONNX_FILE, MODEL_FILE, METRICS_FILE, CURVE_FILE)
# Only names that we give, so that a user's copy of a checkpoint is never read or removed.
_CHECKPOINTS = f"checkpoint-{'[0-9]' * 2}-{'[0-9]' * 10}.safetensors"
_SECONDS_BETWEEN_CHECKPOINTS = 30.0
_VERSION = 1  # of run.json, study.json and the metrics
_FORMAT, _CHECKPOINT_VERSION = "env500 checkpoint", 2  # version 1 held only Muon's state
_KEPT = 2  # the one before the last is there in case the last is damaged
_LARGEST_NOTE, _LARGEST_METRICS = 2**20, 2**28
MOST_SEEDS = 1000
_GO_ON = "To go on from the last checkpoint: "
_WAYS_ON = (
    "put the last checkpoint back, or start a run in another folder, or move the results away "
    "and resume"
)
_ALWAYS_MEASURED = {"stage", "seconds", "rows"} | {
    f"arena/{part}{end}" for part in ("whole", "bidding", "cards") for end in ("", "_ci")
}
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=2**63)]


class Launch(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a run or a study was started, beyond its recipe."""

    seed: Seed
    minutes: float | None
    ranks: Annotated[int, msgspec.Meta(ge=1)]
    sb3: dict[str, Any] | None = None
    """The settings of `env500 train sb3`, which has no recipe."""
    working_folder: str = "."
    """What the recipe's paths are relative to."""
    seeds: Annotated[int, msgspec.Meta(ge=1, le=MOST_SEEDS)] = 1
    """How many a study has, counting up from `seed`."""


class Place(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where a run stands: the next iteration to do."""

    stage: _Count = 0
    iteration: _Count = 0
    stage_seconds: _Seconds = 0.0
    seconds: _Seconds = 0.0
    rows: _Count = 0
    measured: _Count = 0
    """How many times this stage has been measured."""


class Checkpoint(NamedTuple):
    arrays: Columns
    progress: Place
    metrics: list[dict[str, float]]
    recipe: str = ""
    """A digest of the settings that have had an effect so far."""


@contextlib.contextmanager
def new_run(
    named: Path | None, launch: Launch, recipe: str | None = None, **notes: object
) -> Iterator[Path]:
    """Claim an empty folder, write what resuming needs, and lock it. A failure leaves no trace."""
    packages = ("env500", "numba", "numpy", "torch")
    about = {"version": _VERSION, **msgspec.to_builtins(launch), **notes}
    notes_file = NOTES_FILE if launch.seeds == 1 else STUDY_FILE
    about["python"] = platform.python_version()
    about |= {name: importlib.metadata.version(name) for name in packages}
    with contextlib.ExitStack() as undo:
        folder = _make_folder(named, undo)
        try:
            if any(folder.iterdir()):
                raise FileExistsError
            undo.enter_context(claim(folder / notes_file))  # only one of two runs can
        except FileExistsError:
            advice = "resume that run, or choose another folder"
            raise FileExistsError(f"{folder} is not empty: {advice}") from None
        if recipe is not None:
            undo.callback((folder / RECIPE_FILE).unlink, missing_ok=True)
            write_file(folder / RECIPE_FILE, recipe.encode())
        write_file(folder / notes_file, json.dumps(about, indent=2).encode())
        undo.pop_all()
    with locked(folder):
        yield folder


def _make_folder(named: Path | None, undo: contextlib.ExitStack) -> Path:
    """The one named, or the first free of runs/1, runs/2 and so on."""
    top = named or Path("runs")
    for path in reversed([top, *top.parents]):
        if not os.path.lexists(path):
            undo.callback(_remove_if_empty, path)
    with explained("make the folder", top):
        top.mkdir(parents=True, exist_ok=True)
        if named:
            return named
        for folder in (top / str(number) for number in itertools.count(1)):
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
    undo.callback(_remove_if_empty, folder)
    return folder


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out. The lock is the system's, so it ends however the process does."""
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(folder / _LOCK_FILE, timeout=0))
        except filelock.Timeout:
            raise BlockingIOError(
                f"{folder} is in use by a run that is still going: wait for it, or stop it"
            ) from None
        except (OSError, NotImplementedError) as error:  # some network file systems have no locks
            fault = f"cannot lock {folder} ({error}), so start no second run in it"
            warnings.warn(fault, stacklevel=3)
        yield


def is_study(folder: Path) -> bool:
    return os.path.isfile(folder / STUDY_FILE)  # noqa: PTH113 (Path raises on too long a name)


def read_launch(folder: Path, name: str = NOTES_FILE) -> Launch:
    path = folder / name
    if not os.path.isfile(path):  # noqa: PTH113
        if is_study(folder):
            raise FileNotFoundError(f"{folder} holds a study, not one run: use resume_seeds")
        what = "run to resume" if name == NOTES_FILE else "study of several seeds"
        raise FileNotFoundError(f"{folder} holds no {what}: it has no {name}")
    try:
        about = msgspec.json.decode(read_text(path, _LARGEST_NOTE), type=dict)
        check_version(path, about.get("version"), _VERSION)
        return msgspec.convert(about, Launch)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def where_it_began(launch: Launch) -> contextlib.AbstractContextManager[None]:
    """Work in a run's first folder, where its paths and commands mean what they meant then."""
    if os.path.isdir(launch.working_folder):  # noqa: PTH112
        return contextlib.chdir(launch.working_folder)
    gone = f"the run began in {launch.working_folder}, which is not here"
    warnings.warn(f"{gone}, so its paths are taken from {Path.cwd()}", stacklevel=1)
    return contextlib.nullcontext()


@contextlib.contextmanager
def unless_held_open(path: Path) -> Iterator[None]:
    """For a file that is written again and again, which on Windows a viewer can prevent."""
    beside = f"{path.stem}-*{path.suffix}"  # where `atomic` then leaves the new one
    others = set(path.parent.glob(beside))
    try:
        yield
    except PermissionError:
        for left in set(path.parent.glob(beside)) - others:
            left.unlink()
        warnings.warn(f"{path} is out of date: another program may have it open", stacklevel=1)


def save_metrics(folder: Path, metrics: list[dict[str, float]]) -> None:
    """JSON has no NaN, so a figure that is undefined is written as null."""
    lines = ({k: v if math.isfinite(v) else None for k, v in line.items()} for line in metrics)
    text = "".join(json.dumps({"version": _VERSION, **line}) + "\n" for line in lines)
    write_file(folder / METRICS_FILE, text.encode())


def read_metrics(folder: Path) -> list[dict[str, float]]:
    path = folder / METRICS_FILE
    try:
        text = read_text(path, _LARGEST_METRICS)
        lines = msgspec.json.Decoder(dict[str, int | float | None]).decode_lines(text)
    except msgspec.DecodeError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    for line in lines:
        check_version(path, line.pop("version", None), _VERSION)
    return [{k: math.nan if v is None else v for k, v in line.items()} for line in lines]


def say_how_to_go_on(stop: BaseException, folder: Path, function: str | None = None) -> None:
    """By the command, or by `function` if there are Python objects. It replaces an earlier way."""
    way = command_line("env500", "train", "--resume", folder)
    if function:
        way = f"env500.training.{function}({str(folder)!r}, recipe=...)"
    others = [note for note in getattr(stop, "__notes__", ()) if not note.startswith(_GO_ON)]
    stop.__notes__ = [*others, _GO_ON + way]


class Checkpointer:
    """Holds the last whole iteration, since Ctrl-C may come when the networks are half updated."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved: Checkpoint | None = None
        self._saved = time.monotonic()

    def note(self, checkpoint: Checkpoint, save_now: bool) -> None:
        """Call between iterations. It is saved if asked, or if the last save was a while ago."""
        arrays = {name: array.copy() for name, array in checkpoint.arrays.items()}
        self._unsaved = checkpoint._replace(arrays=arrays, metrics=[*checkpoint.metrics])
        if save_now or time.monotonic() - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
            self.save()

    def save(self) -> None:
        if self._unsaved is None:
            return
        arrays, progress, metrics, recipe = self._unsaved
        about = {"format": _FORMAT, "version": str(_CHECKPOINT_VERSION), "inputs": INPUT_VERSION}
        about["progress"] = json.dumps(msgspec.to_builtins(progress))
        about |= {"metrics": json.dumps(metrics), "recipe": recipe, "sha256": digest(arrays)}
        path = self._folder / _file_name(progress)
        write_tensors(path, arrays, about)
        earlier = sorted(other for other in self._folder.glob(_CHECKPOINTS) if other <= path)
        for old in earlier[:-_KEPT]:
            with contextlib.suppress(PermissionError):  # held open, so it can go next time
                old.unlink()
        self._unsaved, self._saved = None, time.monotonic()

    @contextlib.contextmanager
    def resumable(self, from_python: bool = False) -> Iterator[None]:
        """If the block is stopped, save what it had finished, and say how to go on."""
        try:
            yield
        except (KeyboardInterrupt, OSError, AgentError) as stop:
            say_how_to_go_on(stop, self._folder, "resume" if from_python else None)
            if isinstance(stop, ConnectionError) or not isinstance(stop, OSError):
                try:
                    self.save()
                except OSError as error:
                    stop.add_note(f"The latest work could not be kept: {error}")
            raise


def last_good_checkpoint(folder: Path) -> Checkpoint | None:
    """None if the run had not reached its first."""
    faults = []
    for path in sorted(folder.glob(_CHECKPOINTS), reverse=True):
        try:
            checkpoint = _read_checkpoint(path)
        except ValueError as error:
            faults.append(str(error))
            continue
        _refuse_to_lose_measurements(path, len(checkpoint.metrics))
        for fault in faults:
            warnings.warn(f"going on from an earlier checkpoint: {fault}", stacklevel=2)
        return checkpoint
    if faults:
        raise ValueError(f"no checkpoint can be resumed: {'; '.join(faults)}")
    if results := [name for name in _RESULTS if os.path.lexists(folder / name)]:
        raise FileExistsError(
            f"{folder} has no checkpoint left, and beginning again would replace its "
            f"{', '.join(results)}: {_WAYS_ON}"
        )
    return None


def _read_checkpoint(path: Path) -> Checkpoint:
    """The checksum covers only the arrays, so the rest is checked by its types."""
    arrays, about = read_tensors(path, _FORMAT, _CHECKPOINT_VERSION)
    if about.get("inputs") != INPUT_VERSION:
        raise ValueError(f"{path} is for another version of the network's inputs")
    try:
        progress = msgspec.json.decode(about["progress"], type=Place)
        metrics = msgspec.convert(json.loads(about["metrics"]), list[dict[str, _Count | float]])
        found = Checkpoint(arrays, progress, metrics, about["recipe"])
    except (KeyError, RecursionError, ValueError, msgspec.DecodeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None
    if any(_ALWAYS_MEASURED - line.keys() for line in metrics) or (progress.stage and not metrics):
        raise ValueError(f"{path} is damaged: its metrics are not whole")
    if about.get("sha256") != digest(arrays) or path.name != _file_name(progress):
        raise ValueError(f"{path} is damaged: it does not match its checksum or its name")
    return found


def _refuse_to_lose_measurements(checkpoint: Path, known: int) -> None:
    """The checkpoint before the last may be one behind. One further back is an old copy."""
    metrics = checkpoint.with_name(METRICS_FILE)
    made = metrics.read_bytes().count(b"\n") if metrics.is_file() else 0
    if made > known + 1:
        raise FileExistsError(
            f"{checkpoint} has {known} of the run's {made} measurements, and going on from it "
            f"would replace later results: {_WAYS_ON}"
        )


def _file_name(progress: Place) -> str:
    return f"checkpoint-{progress.stage:02}-{progress.iteration:010}.safetensors"
