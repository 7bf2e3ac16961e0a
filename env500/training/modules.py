"""A user's `nn.Module` as a policy, and as an ONNX file."""

import contextlib
import copy
import io
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import ir
from torch import Tensor, nn

from env500 import Game, Views, encodings
from env500.agents.chances import checked_temperature
from env500.agents.outside import onnx_file
from env500.encodings import Encoding
from env500.game.rules import RulesLike, as_rules, rules_text
from env500.support.checks import as_path, shown
from env500.support.files import write_file


class Checked(nn.Module):
    """Gives a module its observations as float32, and holds it to the shapes of its outputs."""

    def __init__(self, module: nn.Module, encoding: Encoding) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise TypeError(f"a network is a torch.nn.Module, not {shown(module)}")
        self.module = module
        self._encoding, self._size, self._slots = encoding.name, encoding.size, len(encoding.slots)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor | None]:
        answer = self.module(observation.float())
        logits, values = (
            answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
        )
        name, rows = type(self.module).__name__, observation.shape[0]
        if not (isinstance(logits, Tensor) and isinstance(values, Tensor | None)):
            raise TypeError(f"{name} must return logits, or (logits, values), not {shown(answer)}")
        if logits.shape != (wanted := (rows, self._slots)):
            raise ValueError(
                f"{name} gives logits of shape {tuple(logits.shape)}, not {wanted}: it needs a row "
                f"for each observation, and a column for each slot of {self._encoding}"
            )
        if values is not None and values.shape not in ((rows,), (rows, 1)):
            raise ValueError(f"{name} gives values of shape {tuple(values.shape)}, not ({rows},)")
        return logits.float(), None if values is None else values.reshape(-1).float()

    @torch.no_grad()
    def trial(self) -> tuple[Tensor, Tensor | None]:
        """Its outputs for two blank observations, or an error that says how it does not fit."""
        device = next(self.parameters(), torch.empty(0)).device
        try:
            return self.forward(torch.zeros(2, self._size, device=device))
        except (IndexError, RuntimeError) as error:
            raise ValueError(
                f"{type(self.module).__name__} fails on observations of {self._encoding}, "
                f"which have {self._size} numbers: {error}"
            ) from error


class _Logits(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observation: Tensor) -> Tensor:
        answer = self.module(observation)
        logits: Tensor = answer[0] if isinstance(answer, tuple) else answer
        return logits.float()


def export(
    module: nn.Module,
    path: str | os.PathLike[str],
    encoding: Encoding | str = "roles",
    *,
    rules: RulesLike | None = None,
    temperature: float = 0.0,
) -> Path:
    """Save a network as an agent that plays without torch. Returns its file.

    The file is tried against torch before it is written.

    Args:
        module: takes a float32 tensor with a row for each observation, and returns logits with a
            column for each slot, or `(logits, values)`.
        path: ends in `.onnx`. A file that is there is replaced.
        encoding: the one that the module was trained on. The file keeps its name.
        rules: those that it was trained under. The file keeps them, and its agent warns of others.
        temperature: as for a `PolicyAgent`: at 0 its agent makes the best legal move, and at 1 it
            draws from the softmax. The file keeps it.
    """
    file = as_path("path", path)
    if file.suffix.lower() != ".onnx":
        raise ValueError(f"an exported network's file must end in .onnx, not {shown(str(file))}")
    trained_on = () if rules is None else (rules_text(as_rules(rules)),)
    write_file(file, as_onnx(module, encodings.get(encoding), trained_on, temperature))
    return file


def as_onnx(
    module: nn.Module,
    encoding: Encoding,
    trained_on: tuple[str, ...] = (),
    temperature: float = 0.0,
) -> bytes:
    """A file's content, which has been seen to give what torch gives."""
    about = onnx_file.metadata(encoding.name, trained_on, checked_temperature(temperature))
    checked = copy.deepcopy(Checked(module, encoding)).cpu().eval()
    checked.trial()
    frozen = _Logits(checked.module).eval()
    failures = []
    # The usual tracing takes `len(x)` for a constant. Strict tracing does not, but follows less.
    for strict in (False, True):
        try:
            with _quietly():
                program = _trace(frozen, encoding, strict)
            had_bfloat16 = _widen_bfloat16(program.model.graph)
            for node in program.model.graph.all_nodes():
                node.metadata_props.clear()  # stack traces, which would give away the user's paths
            program.model.metadata_props.update(about)
            content: bytes = program.model_proto.SerializeToString()
            _compare_with_torch(content, frozen, encoding, 0.1 if had_bfloat16 else 0.01)
        except Exception as error:  # torch's and onnxruntime's have no common base
            failures.append(error)
        else:
            return content
    causes = (str(each.__cause__ or each).strip().partition("\n")[0] for each in failures)
    cause = "; traced strictly: ".join(dict.fromkeys(causes))
    message = f"{type(module).__name__} cannot be exported to ONNX: {cause}"
    raise ValueError(message) from failures[0]


def _trace(module: nn.Module, encoding: Encoding, strict: bool) -> Any:
    example, any_rows = (torch.zeros(2, encoding.size),), ({0: torch.export.Dim("rows")},)
    traced: Any = module
    if strict:
        traced = torch.export.export(module, example, dynamic_shapes=any_rows, strict=True)
        # It misjudges the types that come out of autocast, and would fail its own check of them.
        for node in traced.graph.nodes:
            if "_assert_tensor_metadata" in node.name:
                traced.graph.erase_node(node)
        traced.graph_module.recompile()
    return torch.onnx.export(
        traced,
        example,
        input_names=["observation"],
        output_names=["logits"],
        dynamic_shapes=any_rows,
        dynamo=True,
        verbose=False,
    )


def _widen_bfloat16(graph: ir.Graph) -> bool:
    """ONNX Runtime can do little in bfloat16, so use float32. Returns whether there was any."""
    narrow, wide = ir.DataType.BFLOAT16, ir.DataType.FLOAT
    values = list(graph.initializers.values())
    for node in graph.all_nodes():
        values += node.outputs
        for name, attribute in list(node.attributes.items()):
            if node.op_type == "Cast" and name == "to" and attribute.value == narrow:
                node.attributes[name] = ir.AttrInt64(name, wide)
            elif attribute.type == ir.AttributeType.TENSOR and attribute.value.dtype == narrow:
                node.attributes[name] = ir.AttrTensor(name, _in_float32(attribute.value))
    found = [value for value in values if value.dtype == narrow]
    for value in found:
        value.dtype = wide
        if value.const_value is not None:
            value.const_value = _in_float32(value.const_value)
    return bool(found)


def _in_float32(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
    return ir.tensor(tensor.numpy().astype(np.float32), name=tensor.name)


@torch.no_grad()
def _compare_with_torch(
    content: bytes, module: nn.Module, encoding: Encoding, slack: float
) -> None:
    """On batches of other sizes than the traced one. `slack` is a share of the largest logit."""
    session = onnx_file.start_session(content)
    if isinstance(session.get_inputs()[0].shape[0], int):
        raise ValueError("it fixes the number of rows, but an agent is asked about any number")
    for rows in (1, 3):
        views = Views(Game(seed=seed).view() for seed in range(rows))
        observation = views.encode(encoding).observation.astype(np.float32)
        found = session.run(None, {"observation": observation})[0]
        wanted = module(torch.from_numpy(observation)).numpy()
        limit = slack * np.abs(wanted[np.isfinite(wanted)]).max(initial=1e-3)
        if found.shape != wanted.shape or not np.allclose(found, wanted, 0, limit, equal_nan=True):
            raise ValueError(f"on a batch of {rows}, its logits there are not those of torch")


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter talks of its own workings, and of packages that nobody asked for."""
    disabled = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(disabled)
