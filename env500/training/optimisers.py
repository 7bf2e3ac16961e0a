"""Muon, and any torch optimiser under a recipe's learning rates with its state as arrays."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from env500.legacy.recipes import optimiser_arrays
from env500.support.checks import real, shown
from env500.training.networks import Columns, fastest_dtype

_NUMBER = "number_"  # in a checkpoint, marks what was a Python number and not a tensor
_MOMENTUM, _SQUARES = 0.9, 0.99
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the coefficients of Jordan et al., 2024
_ADAM_LIKE_SIZE = 0.2  # so that one learning rate suits both


class Muon(torch.optim.Optimizer):
    """Muon for the weight matrices and Adam for the rest. It needs far fewer hands than Adam does.

    Torch's own Muon takes only matrices, and always works in bfloat16, which most processors
    emulate very slowly.

    Args:
        params: a module's parameters, or groups of them.
        lr: on Adam's scale.
        weight_decay: for the matrices, as in AdamW.
    """

    def __init__(self, params: Iterable[Any], lr: float = 1e-3, weight_decay: float = 0.05) -> None:
        settings = {"lr": lr, "weight_decay": weight_decay}
        for name, value in settings.items():
            if real(name, value) < 0:
                raise ValueError(f"{name} must be 0 or more, not {shown(value)}")
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Apply the gradients."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._move(parameter, parameter.grad, group["lr"], group["weight_decay"])

    def _move(self, parameter: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[parameter]
        is_matrix = parameter.ndim == 2 and min(parameter.shape) > 1
        if not state:
            state["mean"] = torch.zeros_like(parameter)
            state |= {} if is_matrix else {"square": torch.zeros_like(parameter), "step": 0}
        mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
        if is_matrix:
            direction = _orthogonal(gradient.lerp(mean, _MOMENTUM))
            size = rate * _ADAM_LIKE_SIZE * max(parameter.shape) ** 0.5
            parameter.mul_(1 - rate * decay).sub_(direction, alpha=size)
        else:
            state["step"] += 1
            taken = int(state["step"])
            square = state["square"].lerp_(gradient**2, 1 - _SQUARES)
            spread = (square / (1 - _SQUARES**taken)).sqrt_().add_(1e-8)
            parameter.addcdiv_(mean, spread, value=-rate / (1 - _MOMENTUM**taken))


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x: Tensor = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    x = x.to(fastest_dtype(matrix.device))
    first, second, third = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=second, alpha=third), x, beta=first)
    return x.T if tall else x


class Scheduled:
    """An optimiser whose rate is given at each step, and whose state goes to and from arrays."""

    def __init__(self, make: Callable[..., Any], parameters: list[nn.Parameter]) -> None:
        self.parameters = parameters
        self._optimiser = make(parameters) if callable(make) else make
        if not (callable(make) and isinstance(self._optimiser, torch.optim.Optimizer)):
            raise TypeError(
                "optimiser must be a function from parameters to a torch optimiser, such as "
                f"torch.optim.Adam itself, not {shown(make)}"
            )
        self._first_state = copy.deepcopy(self._optimiser.state_dict())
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
        """Go back to the first state, which is not empty in every optimiser."""
        self._optimiser.load_state_dict(copy.deepcopy(self._first_state))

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
        for name, array in optimiser_arrays(arrays).items():
            key, _, index = name.rpartition("_")
            is_number = key.startswith(_NUMBER)
            has_parameter = index.isdecimal() and int(index) < len(self.parameters)
            if not has_parameter or (is_number and array.size != 1):
                raise ValueError(f"the checkpoint does not fit the recipe's optimiser at {name}")
            value = array.item() if is_number else torch.tensor(array)
            states.setdefault(int(index), {})[key.removeprefix(_NUMBER)] = value
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": states})
