"""Any torch optimiser under a recipe's learning rates, with its state as arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from env500.support.checks import shown
from env500.training.arrays import Array, Columns

_NUMBER = "number_"  # marks what was a Python number, not a tensor


class Scheduled:
    def __init__(self, make: Callable[..., Any], parameters: list[nn.Parameter]) -> None:
        self.parameters = parameters
        self._optimiser = make(parameters) if callable(make) else make
        if not (callable(make) and isinstance(self._optimiser, torch.optim.Optimizer)):
            raise TypeError(
                "optimiser must be a function from parameters to a torch optimiser, such as "
                f"torch.optim.Adam itself, not {shown(make)}"
            )
        rates = [float(group["lr"]) for group in self._optimiser.param_groups]
        self._shares = [rate / max(rates) if max(rates) else 1.0 for rate in rates]

    def step(self, rate: float) -> None:
        """Apply the gradients and clear them. Groups keep the ratios between their own rates."""
        for group, share in zip(self._optimiser.param_groups, self._shares, strict=True):
            group["lr"] = rate * share
        self._optimiser.step()
        for parameter in self.parameters:
            parameter.grad = None

    def forget(self) -> None:
        self._optimiser.state.clear()

    def arrays(self) -> Columns:
        saved = {}
        for index, state in self._optimiser.state_dict()["state"].items():
            for key, value in state.items():
                if isinstance(value, Tensor):
                    saved[f"{key}_{index}"] = value.cpu().numpy()
                elif isinstance(value, int | float):
                    saved[f"{_NUMBER}{key}_{index}"] = np.array(value)
                elif value is not None:
                    raise TypeError(
                        f"a checkpoint cannot hold the optimiser's {key}: {shown(value)}"
                    )
        return saved

    def restore(self, arrays: Columns) -> None:
        states: dict[int, dict[str, Any]] = {}
        for name, array in _from_version_1(arrays).items():
            key, _, index = name.rpartition("_")
            if not (index.isdecimal() and int(index) < len(self.parameters)):
                raise ValueError(f"the checkpoint does not fit the recipe's optimiser at {name}")
            value = array.item() if key.startswith(_NUMBER) else torch.tensor(array)
            states.setdefault(int(index), {})[key.removeprefix(_NUMBER)] = value
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": states})


def _from_version_1(arrays: Columns) -> dict[str, Array]:
    """Those checkpoints counted the steps of all of Muon's parameters in one array."""
    steps = enumerate(arrays.get("steps", ()))
    counts = {f"{_NUMBER}step_{index}": np.array(count) for index, count in steps}
    return counts | {name: array for name, array in arrays.items() if name != "steps"}
