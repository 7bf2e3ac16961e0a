"""A user's `nn.Module` as a policy, and as an ONNX file."""

import contextlib
import copy
import io
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from env500 import encodings
from env500.agents.outside import onnx_file
from env500.encodings import Encoding
from env500.support.checks import as_path, shown
from env500.support.files import write_file


class Checked(nn.Module):
    """Gives a module its observations as float32, and holds it to the shapes of its outputs."""

    def __init__(self, module: nn.Module, encoding: Encoding) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise TypeError(f"a network is a torch.nn.Module, not {shown(module)}")
        self.module, self.encoding = module, encoding

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor | None]:
        answer = self.module(observation.float())
        logits, values = (
            answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
        )
        name, rows = type(self.module).__name__, observation.shape[0]
        if not (isinstance(logits, Tensor) and isinstance(values, Tensor | None)):
            raise TypeError(f"{name} must return logits, or (logits, values), not {shown(answer)}")
        if logits.shape != (wanted := (rows, len(self.encoding.slots))):
            raise ValueError(
                f"{name} gives logits of shape {tuple(logits.shape)}, not {wanted}: it needs a row "
                f"for each observation, and a column for each slot of {self.encoding.name}"
            )
        if values is not None and values.shape not in ((rows,), (rows, 1)):
            raise ValueError(f"{name} gives values of shape {tuple(values.shape)}, not ({rows},)")
        return logits, None if values is None else values.reshape(-1)

    @torch.no_grad()
    def trial(self) -> tuple[Tensor, Tensor | None]:
        """Its outputs for two blank observations, or an error that says how it does not fit."""
        device = next(self.parameters(), torch.empty(0)).device
        try:
            with evaluating(self):
                return self.forward(torch.zeros(2, self.encoding.size, device=device))
        except (IndexError, RuntimeError) as error:
            raise ValueError(
                f"{type(self.module).__name__} fails on observations of {self.encoding.name}, "
                f"which have {self.encoding.size} numbers: {error}"
            ) from error


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """With dropout and the like switched off."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training


class _Logits(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observation: Tensor) -> Tensor:
        answer = self.module(observation)
        logits: Tensor = answer[0] if isinstance(answer, tuple) else answer
        return logits


def export(
    module: nn.Module, path: str | os.PathLike[str], encoding: Encoding | str = "roles"
) -> Path:
    """Save a network as an agent that plays without torch. Returns its file.

    Args:
        module: takes a float32 tensor with a row for each observation, and returns logits with a
            column for each slot, or `(logits, values)`. Its agent makes the best legal move.
        path: ends in `.onnx`. A file that is there is replaced.
        encoding: the one that the module was trained on. The file keeps its name.
    """
    file = as_path("path", path)
    if file.suffix.lower() != ".onnx":
        raise ValueError(f"an exported network's file must end in .onnx, not {shown(str(file))}")
    write_file(file, as_onnx(module, encodings.get(encoding)))
    return file


def as_onnx(module: nn.Module, encoding: Encoding) -> bytes:
    Checked(module, encoding).trial()
    frozen = _Logits(copy.deepcopy(module)).cpu().eval()
    try:
        with _quietly():
            program = torch.onnx.export(
                frozen,
                (torch.zeros(2, encoding.size),),
                input_names=["observation"],
                output_names=["logits"],
                dynamic_shapes=({0: torch.export.Dim("rows")},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"{type(module).__name__} cannot be exported to ONNX: {cause}") from error
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which would give away the user's paths
    program.model.metadata_props[onnx_file.VERSION_KEY] = str(onnx_file.VERSION)
    program.model.metadata_props[onnx_file.ENCODING_KEY] = encoding.name
    content: bytes = program.model_proto.SerializeToString()
    return content


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter talks of its own workings, and of packages that nobody asked for."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logger.setLevel(level)
