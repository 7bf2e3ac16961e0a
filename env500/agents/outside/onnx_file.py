"""A network in an ONNX file as an agent. It needs no torch."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from env500 import encodings
from env500.agents.policy import PolicyAgent
from env500.engine.native import Array
from env500.support.checks import require_extra
from env500.support.files import check_version

VERSION_KEY, ENCODING_KEY = "env500.version", "env500.encoding"
VERSION = 1
_LARGEST_FILE = 2**31  # ONNX's own limit
_ERRORS_ONLY = 3


class _Network:
    """Holds the file's bytes, so that it can travel to a worker and start a session there."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    @functools.cached_property
    def session(self) -> Any:
        # Its official builds report to their makers unless told not to before the import.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        require_extra("an ONNX agent", "onnx", "onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the arena has a process for each core, and may fork
        options.log_severity_level = _ERRORS_ONLY
        return onnxruntime.InferenceSession(self._content, options, ["CPUExecutionProvider"])

    def __call__(self, observation: Array, action_mask: Array) -> Any:
        name = self.session.get_inputs()[0].name
        return self.session.run(None, {name: observation.astype(np.float32)})[0]

    def __getstate__(self) -> dict[str, Any]:
        return {"_content": self._content}


def load_onnx(path: Path) -> PolicyAgent:
    if path.stat().st_size > _LARGEST_FILE:
        raise ValueError(f"{path} is larger than the 2 GiB that an ONNX file may be")
    network = _Network(path.read_bytes())
    try:
        about = network.session.get_modelmeta().custom_metadata_map
    except ImportError:
        raise
    except Exception as error:  # onnxruntime's have no base of their own
        raise ValueError(f"{path} is cut short, or is no ONNX model: {error}") from None
    encoding = _encoding_named(path, about)
    try:
        logits = network(np.zeros((2, encoding.size)), np.ones((2, len(encoding.slots))))
        fault = f"it gives logits of shape {np.shape(logits)}"
    except Exception as error:
        logits, fault = None, " ".join(str(error).split())
    if np.shape(logits) != (2, len(encoding.slots)):
        raise ValueError(
            f"{path} is not for the encoding that it names. {encoding.name} needs float32 rows of "
            f"{encoding.size} numbers in and {len(encoding.slots)} logits out, but for two: {fault}"
        )
    return PolicyAgent(network, encoding, str(path))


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
