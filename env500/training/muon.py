"""Muon for the weight matrices and Adam for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from env500.support.checks import real, shown
from env500.training.precision import fastest_dtype

_MOMENTUM, _SQUARES = 0.9, 0.99
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the coefficients of Jordan et al., 2024
_ADAM_LIKE_SIZE = 0.2  # so that one learning rate suits both


class Muon(torch.optim.Optimizer):
    """The trainer's optimiser. On 500 it needs far fewer hands than Adam does.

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
