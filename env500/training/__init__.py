"""Training. This is the only part of the package that needs the `train` extra."""

from env500.game.checks import require_extra

require_extra(
    "training", "train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib"
)

from env500.training.best_response import Exploit, exploit  # noqa: E402
from env500.training.forking import use_one_thread_after_forks  # noqa: E402
from env500.training.metrics import table_metrics  # noqa: E402
from env500.training.sb3_env import SB3VecEnv  # noqa: E402
from env500.training.sb3_policy import CardPolicy  # noqa: E402
from env500.training.trainer import resume, train  # noqa: E402

use_one_thread_after_forks()

__all__ = ["CardPolicy", "Exploit", "SB3VecEnv", "exploit", "resume", "table_metrics", "train"]
