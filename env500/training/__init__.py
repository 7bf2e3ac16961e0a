"""Training. This is the only part of the package that needs the `train` extra."""

# ruff: noqa: E402 (the extra is checked first, for a clear message)
from env500.support.checks import require_extra

_LIBRARIES = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib")
require_extra("training", "train", *_LIBRARIES, "onnxscript", "tomli_w")

from env500.arena.stats import Estimate
from env500.envs.sb3 import SB3VecEnv  # noqa: TID251 (this is its public name)
from env500.training.best_response import Exploit, exploit
from env500.training.budget import Budget
from env500.training.improve import Improve
from env500.training.iteration import Iteration
from env500.training.methods import PPO, Imitate, Labels, Method
from env500.training.metrics import table_metrics
from env500.training.modules import export
from env500.training.networks import CALL_PRIOR
from env500.training.optimisers import Muon
from env500.training.seeds import resume_seeds, train_seeds
from env500.training.studies import Comparison, Study, compare_studies
from env500.training.trainer import resume, train

__all__ = [
    "CALL_PRIOR",
    "PPO",
    "Budget",
    "Comparison",
    "Estimate",
    "Exploit",
    "Imitate",
    "Improve",
    "Iteration",
    "Labels",
    "Method",
    "Muon",
    "SB3VecEnv",
    "Study",
    "compare_studies",
    "exploit",
    "export",
    "resume",
    "resume_seeds",
    "table_metrics",
    "train",
    "train_seeds",
]
