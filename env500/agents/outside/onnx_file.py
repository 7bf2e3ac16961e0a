"""A network in an ONNX file as an agent. It needs no torch."""

import functools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from env500 import encodings
from env500.agents.chances import read_temperature
from env500.agents.policy import PolicyAgent
from env500.engine.native import Array
from env500.game.rules import as_rules, rules_text
from env500.support.checks import require_extra
from env500.support.files import check_version

VERSION_KEY, ENCODING_KEY = "env500.version", "env500.encoding"
RULES_KEY = "env500.rules"  # a JSON list of those that it was trained under
TEMPERATURE_KEY = "env500.temperature"
VERSION = 2  # version 1 has no temperature
_TRIALS = (1, 2, 3)  # rows
_FATAL_ONLY = 4  # its errors are raised too


def metadata(encoding: str, trained_on: tuple[str, ...], temperature: float) -> dict[str, str]:
    """Only a file that draws its moves needs version 2. Older releases would play it wrongly."""
    about = {VERSION_KEY: "1", ENCODING_KEY: encoding, RULES_KEY: json.dumps(trained_on)}
    if temperature:
        about |= {VERSION_KEY: str(VERSION), TEMPERATURE_KEY: str(temperature)}
    return about


def start_session(content: bytes) -> Any:
    """ONNX Runtime's, for a model's bytes."""
    # Its official builds report to their makers unless told not to before the import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    require_extra("an ONNX agent", "onnx", "onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the arena has a process for each core, and may fork
    options.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


class _Network:
    """Holds the whole model, so that it can travel to a worker and start a session there."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    @functools.cached_property
    def session(self) -> Any:
        return start_session(self._content)

    def __call__(self, observation: Array, action_mask: Array) -> Any:
        name = self.session.get_inputs()[0].name
        return self.session.run(None, {name: observation.astype(np.float32)})[0]

    def __getstate__(self) -> dict[str, Any]:
        return {"_content": self._content}


def load_onnx(path: Path) -> PolicyAgent:
    """The agent in a file, which is tried first."""
    require_extra("an ONNX agent", "onnx", "onnx", "onnxruntime")
    content, about = _read(path)
    encoding = _encoding_named(path, about)
    network = _Network(content)
    try:
        inputs = network.session.get_inputs()
    except Exception as error:  # onnxruntime's have no base of their own
        raise ValueError(f"ONNX Runtime cannot run {path} on a CPU: {_one_line(error)}") from None

    stated_rows = inputs[0].shape[0] if inputs and len(inputs[0].shape) == 2 else None
    faults = [fault for rows in _TRIALS if (fault := _fault(network, encoding, rows))]
    sizes_that_work = len(_TRIALS) - len(faults)
    if isinstance(stated_rows, int) or sizes_that_work == 1:
        raise ValueError(
            f"{path} has a fixed batch size, but an agent is asked about any number of rows. "
            "Export it with a dynamic first axis, and in torch write x.shape[0] for len(x)"
        )
    if faults:
        verdict = "cannot play" if sizes_that_work else "is not for the encoding that it names"
        raise ValueError(
            f"{path} {verdict}. {encoding.name} needs float32 rows of {encoding.size} numbers in "
            f"and {len(encoding.slots)} logits out, but {faults[0]}"
        )
    try:
        temperature = read_temperature(about.get(TEMPERATURE_KEY, "0"))
    except ValueError as error:
        raise ValueError(f"{path} has a bad {TEMPERATURE_KEY}: {error}") from None
    agent = PolicyAgent(network, encoding, str(path), temperature=temperature)
    agent.trained_on = _rules_named(path, about)
    return agent


def _rules_named(path: Path, about: dict[str, str]) -> tuple[str, ...]:
    import msgspec

    try:
        texts = msgspec.json.decode(about.get(RULES_KEY, "[]"), type=list[str])
        return tuple(rules_text(as_rules(text)) for text in texts)
    except (msgspec.DecodeError, ValueError) as error:
        raise ValueError(f"{path} has no list of rules under {RULES_KEY}: {error}") from None


def _read(path: Path) -> tuple[bytes, dict[str, str]]:
    """The model, with any weights from a file beside it put inside, and its metadata."""
    import onnx

    content = path.read_bytes()
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:
        raise ValueError(f"{path} is cut short, or is no ONNX model: {error}") from None
    if not model.HasField("graph"):
        raise ValueError(f"{path} is cut short, or is no ONNX model: it has no graph")
    try:
        onnx.load_external_data_for_model(model, str(path.resolve().parent))
        return model.SerializeToString(), {entry.key: entry.value for entry in model.metadata_props}
    except Exception as error:
        raise ValueError(f"cannot load {path} with its weights: {_one_line(error)}") from None


def _fault(network: _Network, encoding: encodings.Encoding, rows: int) -> str | None:
    mask = np.ones((rows, len(encoding.slots)))
    try:
        shape = np.shape(network(np.zeros((rows, encoding.size)), mask))
    except Exception as error:
        return f"on a batch of {rows} it fails: {_one_line(error)}"
    return None if shape == mask.shape else f"a batch of {rows} gives logits of shape {shape}"


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def _encoding_named(path: Path, about: dict[str, str]) -> encodings.Encoding:
    check_version(path, about.get(VERSION_KEY, VERSION), VERSION)
    if ENCODING_KEY not in about:
        raise ValueError(
            f"{path} names no encoding: export it with env500.training.export, "
            f"or set {ENCODING_KEY} in its metadata"
        )
    try:
        return encodings.get(about[ENCODING_KEY])
    except ValueError as error:
        raise ValueError(
            f"{path} is for an {error}. Make an encoding of your own before you load its network"
        ) from None
