"""One process, or several under `torchrun`. Each plays its own hands; all take the same steps."""

import contextlib
import datetime
import os
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from env500.support.checks import shown

_Answer = TypeVar("_Answer")
_LONGEST_WAIT = datetime.timedelta(days=7)  # a rank that dies is noticed at once all the same


def require_one_rank(what: str) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise ValueError(f"{what} runs in one process: start it without torchrun")


class Ranks:
    def __init__(self, device: str = "cpu") -> None:
        self.rank, self.count = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.leads = self.rank == 0  # it alone writes the files
        self.device = _device(device)
        self._owns_group = self.count > 1 and not distributed.is_initialized()
        if self._owns_group:
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
        if self.count == 1:
            return
        # The others wait here while the first measures. NCCL would also need a GPU for each by now.
        self._messages = distributed.new_group(backend="gloo", timeout=_LONGEST_WAIT)
        if self.device.type == "cuda":
            self.device = _gpu(self.device.index + self._earlier_ranks_on_my_gpu())
            torch.cuda.set_device(self.device)

    def _earlier_ranks_on_my_gpu(self) -> int:
        """One command line names the same GPU to every rank, but a script may name one each."""
        mine = (socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"), self.device.index)
        everyones: list[object] = [None] * self.count
        distributed.all_gather_object(everyones, mine, self._messages)
        return everyones[: self.rank].count(mine)

    def agree(self, work: Callable[[], _Answer]) -> _Answer:
        """Have the first rank do something, and give its result or its error to all."""
        if self.count == 1:
            return work()
        outcome: list[Any] = [None, None]
        if self.leads:
            try:
                outcome[0] = work()
            except (OSError, ValueError) as error:
                outcome[1] = error
        with _in_touch():
            distributed.broadcast_object_list(outcome, group=self._messages)
        if outcome[1] is not None:
            raise outcome[1]
        result: _Answer = outcome[0]
        return result

    def copy_first(self, module: nn.Module) -> None:
        """Give every rank the first one's weights."""
        if self.count > 1:
            for tensor in module.state_dict().values():
                with _in_touch():
                    distributed.broadcast(tensor, 0)

    def average_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        if self.count == 1:
            return
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        # A parameter that no rank used keeps no gradient, or weight decay would wear it down.
        used = gradients[0].new_tensor([p.grad is not None for p in parameters])
        flat = torch.cat([*(gradient.flatten() for gradient in gradients), used]) / self.count
        with _in_touch():
            distributed.all_reduce(flat)
        *parts, used = torch.split(flat, [*(p.numel() for p in parameters), len(parameters)])
        for parameter, part, share in zip(parameters, parts, used.tolist(), strict=True):
            parameter.grad = part.view_as(parameter) if share else None

    def close(self) -> None:
        if self._owns_group:
            distributed.destroy_process_group()
        elif self.count > 1:
            distributed.destroy_process_group(self._messages)


@contextlib.contextmanager
def _in_touch() -> Iterator[None]:
    """Torch reports a rank that has died as it does any other fault."""
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise ConnectionError(f"another rank has stopped, or cannot be reached: {cause}") from error


def _device(name: str) -> torch.device:
    if not (isinstance(name, str) and re.fullmatch(r"cpu|cuda(:[0-9]{1,9})?", name)):
        raise ValueError(f"the device must be cpu, cuda or cuda:N, not {shown(name)}")
    kind, _, index = name.partition(":")
    if kind == "cpu":
        return torch.device("cpu")
    return _gpu(int(index or os.environ.get("LOCAL_RANK", "0")))


def _gpu(number: int) -> torch.device:
    if number >= torch.cuda.device_count():
        raise ValueError(
            f"torch {torch.__version__} finds no GPU cuda:{number} here: use the device cpu, "
            "or a build of torch for CUDA on a machine that has one"
        )
    return torch.device("cuda", number)
