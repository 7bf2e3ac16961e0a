"""Training. This is the only part of the package that needs the `train` extra."""

from env500.game.checks import require_extra

require_extra("training", "train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard")

from env500.training.metrics import table_metrics  # noqa: E402
from env500.training.sb3_env import SB3VecEnv  # noqa: E402
from env500.training.sb3_policy import CardPolicy  # noqa: E402

__all__ = ["CardPolicy", "SB3VecEnv", "table_metrics"]
