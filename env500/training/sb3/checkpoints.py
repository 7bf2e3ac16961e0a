"""What an SB3 run keeps as it goes: its model, its logs, and checkpoints that hold no pickles."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import KVWriter
from torch import Tensor

from env500.training.arrays import Array
from env500.training.events import event_of, save_events
from env500.training.run_folder import (
    MODEL_FILE,
    SECONDS_BETWEEN_CHECKPOINTS,
    Checkpoint,
    Progress,
    save_checkpoint,
)
from env500.training.sb3.model_file import save_zip

ENCODING = "roles"
Weights = dict[str, Tensor]


class Keeper(KVWriter):
    """Is also the model's log writer, so that the logs on disk end where the checkpoint does."""

    def __init__(self, model: MaskablePPO, folder: Path, at: Progress) -> None:
        self._model, self._folder = model, folder
        self._events: list[Any] = []
        self._unsaved: Checkpoint | None = None
        self._saved_iteration = at.iteration
        self._saved = time.monotonic()

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        wanted = (name for name in key_values if "tensorboard" not in key_excluded[name])
        self._events.append(event_of(step, {name: float(key_values[name]) for name in wanted}))

    def close(self) -> None:
        pass

    def note(self, at: Progress, pool: Sequence[Weights], save_now: bool) -> None:
        """Call between updates. Ctrl-C may come when the model is half way through the next."""
        policy = self._model.policy
        parts = {"policy": policy.state_dict()}
        parts |= {f"pool{number}": weights for number, weights in enumerate(pool)}
        parts |= {f"optimiser{n}": s for n, s in policy.optimizer.state_dict()["state"].items()}
        arrays = {
            f"{part}/{name}": tensor.numpy().copy()
            for part, tensors in parts.items()
            for name, tensor in tensors.items()
        }
        self._unsaved = Checkpoint(arrays, at, [])
        if save_now or time.monotonic() - self._saved > SECONDS_BETWEEN_CHECKPOINTS:
            self.keep()

    def keep(self) -> None:
        if self._unsaved is None:
            return
        iteration = self._unsaved.progress.iteration
        if self._events:
            number = min(iteration, self._saved_iteration + 1)  # the first that the file covers
            save_events(self._folder, number, self._events)
        save_checkpoint(self._folder, self._unsaved, "")
        save_zip(self._model, ENCODING, self._folder / MODEL_FILE)
        self._events, self._unsaved = [], None
        self._saved_iteration = iteration
        self._saved = time.monotonic()


def restore(model: MaskablePPO, arrays: dict[str, Array]) -> list[Weights]:
    """Put a checkpoint's weights and optimiser into the model. Returns the pool."""
    parts: dict[str, Weights] = {}
    for key, array in arrays.items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = torch.tensor(array)

    def numbered(prefix: str) -> dict[int, Weights]:
        return {int(p.removeprefix(prefix)): parts[p] for p in parts if p.startswith(prefix)}

    pool, optimiser = numbered("pool"), model.policy.optimizer
    try:
        model.policy.load_state_dict(parts["policy"])
        optimiser.load_state_dict(optimiser.state_dict() | {"state": numbered("optimiser")})
    except (KeyError, RuntimeError) as error:
        raise ValueError(f"the checkpoint does not fit an sb3 run's model: {error!r}") from None
    return [pool[number] for number in sorted(pool)]
