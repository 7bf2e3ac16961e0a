"""Self-play with Stable-Baselines3, as a script to copy and change.

    python train/sb3_selfplay.py [FOLDER] [STEPS]

It uses only the public API, and shows the idea of `env500 train` in its plainest form: learn
against a pool of frozen snapshots, each skill at tables where `rules` supplies the other.
"""

import gc
import random
import sys
from pathlib import Path

import torch
from rich.progress import track
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure

import env500
from env500.agents import Agent, load, mix
from env500.training import CALL_PRIOR, SB3VecEnv, table_metrics

GAMES, ROLLOUT = 512, 16


def games(learn: str, partner: Agent, rival: Agent, seed: int) -> SB3VecEnv:
    """Tables where the snapshots take over from `rules` in the skill being learned."""
    parts = ("bid",) if learn == "bidding" else ("discard", "play")
    partner, rival = (mix(**dict.fromkeys(parts, agent)) for agent in (partner, rival))
    settings = {"encoding": "roles", "episode": "hand", "skip_forced": True}
    trick_reward = 20 if learn == "play" else 0  # it would pay a bidder to overbid
    seats = {"partner": partner, "opponents": rival}
    return SB3VecEnv(GAMES, seed, learn=learn, trick_reward=trick_reward, **settings, **seats)


def main(folder: Path, steps: int, deals: int = 10_000) -> None:
    rules = load("rules")
    model = MaskablePPO(
        "MlpPolicy",
        games("play", rules, rules, seed=0),
        n_steps=ROLLOUT,
        batch_size=1024,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.7,
        learning_rate=1e-3,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        seed=0,
    )
    # Uniform bidding only ever reaches the ten level, so start out favouring cheap calls.
    model.policy.action_net.state_dict()["bias"][: len(CALL_PRIOR)] = torch.tensor(CALL_PRIOR)
    try:
        folder.mkdir(parents=True)  # never an old one, whose model would be replaced
    except OSError as error:
        sys.exit(f"Cannot make the folder {folder}: {error.strerror}. Name a new one.")
    model.set_logger(configure(str(folder), ["tensorboard"]))
    saved = folder / "model.zip"
    try:
        self_play(model, saved, steps)
        result = env500.arena.compare(saved, "rules", deals=deals)
    except KeyboardInterrupt:
        save(model, saved)
        gc.freeze()  # or Python spends seconds collecting torch's objects as it exits
        sys.exit(f"Stopped. To go on, start from MaskablePPO.load({str(saved)!r}).")
    low, high = result.ci95
    print(f"{result.points_per_hand:+.1f} [{low:+.1f}, {high:+.1f}] points per hand against rules")


def save(model: MaskablePPO, path: Path) -> None:
    """Ctrl-C or a full disk leaves the model that was there before."""
    partial = path.with_suffix(".partial")
    try:
        model.save(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def self_play(model: MaskablePPO, saved: Path, steps: int) -> None:
    pool = [load("rules")]
    choose = random.Random(0).choice
    rounds = max(1, steps // (8 * GAMES * ROLLOUT))
    for number in track(range(rounds), "Training"):
        model.ent_coef = 0.1 - 0.09 * number / rounds  # high at first, or the auction collapses
        for learn in ("play", "bidding"):
            model.set_env(games(learn, pool[-1], choose(pool), seed=model.num_timesteps))
            model.learn(steps // rounds // 2, reset_num_timesteps=False)
        save(model, saved)
        pool = [pool[0], *pool[1:][-7:], load(saved)]
        for name, value in table_metrics(pool[-1], deals=500, seed=1).items():
            model.logger.record(f"table/{name}", value)
        model.logger.dump(model.num_timesteps)


if __name__ == "__main__":
    main(
        Path(sys.argv[1] if len(sys.argv) > 1 else "runs/sb3"),
        int(sys.argv[2]) if len(sys.argv) > 2 else 3_000_000,
    )
