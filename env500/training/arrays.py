"""The types that the trainer passes about."""

from typing import Any

from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]
Columns = dict[str, Array]
"""Arrays with a row for each decision."""
Batch = dict[str, Tensor]
"""Some of those rows, as tensors."""
