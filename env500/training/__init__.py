"""Training. This is the only part of the package that needs the `train` extra."""

import importlib.util

INSTALL_HINT = 'install the train extra: pip install ".[train]" in a clone of env500'

_missing = [
    name
    for name in ("torch", "stable_baselines3", "sb3_contrib", "tensorboard")
    if importlib.util.find_spec(name) is None
]
if _missing:
    raise ModuleNotFoundError(f"training needs {', '.join(_missing)}; {INSTALL_HINT}")

from env500.training.metrics import table_metrics  # noqa: E402
from env500.training.sb3_env import SB3VecEnv  # noqa: E402
from env500.training.sb3_policy import CardPolicy  # noqa: E402

__all__ = ["CardPolicy", "SB3VecEnv", "table_metrics"]
