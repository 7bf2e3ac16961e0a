"""sb3-contrib's MaskablePPO, with its stock policy, learns the discards and card play.

python train/sb3_play.py --minutes 5
env500 arena discard=sb3_play.zip,play=sb3_play.zip rules

The learner sits beside `rules` and against it, and `rules` makes every call.
"""

import time
from pathlib import Path

import torch
import typer
from sb3_contrib import MaskablePPO

import env500
from env500.agents import mix
from env500.training import SB3VecEnv

GAMES, STEPS, LEARNING_RATE, ENT_COEF = 512, 16, 2e-3, 0.02


def main(
    minutes: float = 5, seed: int = 0, out: Path = Path("sb3_play.zip"), deals: int = 8000
) -> None:
    """Train for some CPU minutes on one core."""
    if out.exists() or not out.parent.is_dir() or out.suffix != ".zip":
        raise typer.BadParameter(f"{out} must be a new .zip file in a folder", param_hint="--out")
    torch.set_num_threads(1)
    games = SB3VecEnv(GAMES, episode="hand", learn="play", skip_forced=True, trick_reward=20)
    model = MaskablePPO(
        "MlpPolicy",
        games,
        n_steps=STEPS,
        batch_size=1024,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.65,
        policy_kwargs={"net_arch": {"pi": [128, 128], "vf": [64]}, "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    )
    model.learn(GAMES * STEPS)  # compiling is not training time

    began, done = time.process_time(), 0.0
    model.lr_schedule = lambda _: LEARNING_RATE * (1 - done)
    try:
        while (done := (time.process_time() - began) / (60 * minutes)) < 1:
            model.ent_coef = ENT_COEF * (1 - done)
            model.learn(GAMES * STEPS, reset_num_timesteps=False)
    finally:  # Ctrl-C keeps it too
        model.save(out)
        print(f"Saved {out}, after {model.num_timesteps:,} decisions")
    result = env500.arena.compare(mix("rules", out, out), "rules", deals=deals, workers=1)
    low, high = result.ci95
    print(f"{result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] a hand against rules")


if __name__ == "__main__":
    typer.run(main)
