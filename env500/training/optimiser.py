"""Muon for the weight matrices and Adam for the rest.

Torch's own Muon always works in bfloat16, which most processors emulate very slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from env500.training.networks import fastest_dtype

_MOMENTUM, _SQUARES, _DECAY = 0.9, 0.99, 0.05
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the coefficients of Jordan et al., 2024
_ADAM_LIKE_SIZE = 0.2  # so that one learning rate suits both


class Optimiser(nn.Module):
    """Its averages are buffers, so a checkpoint saves it like any network."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        super().__init__()
        self._trained = list(parameters)
        self.register_buffer("steps", torch.zeros(len(self._trained), dtype=torch.int64))
        for index, parameter in enumerate(self._trained):
            self.register_buffer(f"mean_{index}", torch.zeros_like(parameter))
            if not _is_matrix(parameter):
                self.register_buffer(f"square_{index}", torch.zeros_like(parameter))

    def forget(self) -> None:
        for buffer in self.buffers():
            buffer.zero_()

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the gradients, and clear them."""
        steps = self.get_buffer("steps")
        for index, parameter in enumerate(self._trained):
            if (gradient := parameter.grad) is None:
                continue
            parameter.grad = None
            mean = self.get_buffer(f"mean_{index}").lerp_(gradient, 1 - _MOMENTUM)
            if _is_matrix(parameter):
                direction = _orthogonal(gradient.lerp_(mean, _MOMENTUM))
                size = rate * _ADAM_LIKE_SIZE * max(parameter.shape) ** 0.5
                parameter.mul_(1 - rate * _DECAY).sub_(direction, alpha=size)
            else:
                steps[index] += 1
                taken = int(steps[index])
                square = self.get_buffer(f"square_{index}").lerp_(gradient**2, 1 - _SQUARES)
                spread = (square / (1 - _SQUARES**taken)).sqrt_().add_(1e-8)
                parameter.addcdiv_(mean, spread, value=-rate / (1 - _MOMENTUM**taken))


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) > 1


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
