"""sb3-contrib's MaskablePPO, with its stock policy, learns the discards and card play.

python train/sb3_play.py --steps 6000000
env500 arena discard=sb3_play.zip,play=sb3_play.zip rules

The learner sits beside `rules` and against it, and `rules` makes every call.
"""

from pathlib import Path

import torch
import typer
from sb3_contrib import MaskablePPO

import env500
from env500.agents import mix
from env500.training import Budget, SB3VecEnv

STEPS = 6_000_000  # decisions, unless --steps or --minutes is given
GAMES, ROLLOUT, LEARNING_RATE, ENT_COEF = 512, 16, 2e-3, 0.02


def main(
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    out: Path = Path("sb3_play.zip"),
    deals: int = 8000,
) -> None:
    """Train on one core for some decisions, or CPU minutes."""
    if out.exists() or not out.parent.is_dir() or out.suffix != ".zip":
        raise typer.BadParameter(f"{out} must be a new .zip file in a folder", param_hint="--out")
    budget = Budget(STEPS if steps is None and minutes is None else steps, minutes)
    torch.set_num_threads(1)
    games = SB3VecEnv(GAMES, episode="hand", learn="play", skip_forced=True, trick_reward=20)
    model = MaskablePPO(
        "MlpPolicy",
        games,
        n_steps=ROLLOUT,
        batch_size=1024,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.65,
        policy_kwargs={"net_arch": {"pi": [128, 128], "vf": [64]}, "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    )
    done = 0.0
    model.lr_schedule = lambda _: LEARNING_RATE * (1 - done)
    try:
        while (done := budget.done) < 1:
            model.ent_coef = ENT_COEF * (1 - done)
            model.learn(GAMES * ROLLOUT, reset_num_timesteps=False)
            budget.spend(GAMES * ROLLOUT)
            budget.report()
    finally:  # Ctrl-C keeps it too
        model.save(out)
        print(f"Saved {out}, after {model.num_timesteps:,} decisions")
    result = env500.arena.compare(mix("rules", out, out), "rules", deals=deals, workers=1)
    low, high = result.ci95
    print(f"{result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


if __name__ == "__main__":
    typer.run(main)
