"""The types that the trainer passes about."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]
Columns = dict[str, Array]
"""Arrays with a row for each decision."""
Batch = dict[str, Tensor]
"""Some of those rows, as tensors."""


def joined(parts: list[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
