"""Self-play with MaskablePPO against a pool of its own snapshots.

Plain self-play fails at 500. Random bidders only ever reach the ten level, and then, since a
bidder who cannot yet play goes down, every seat learns to pass. So the policy starts biased
towards cheap calls, and at first learns each skill at tables where `rules` supplies the other.
"""

import dataclasses
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure

from env500.agents import Agent, load, mix
from env500.arena import compare
from env500.envs.seat import Lineup
from env500.training.metrics import WATCH_SEED, table_metrics
from env500.training.sb3_agent import PolicyAgent
from env500.training.sb3_env import SB3VecEnv
from env500.training.sb3_policy import CardPolicy


@dataclasses.dataclass(frozen=True)
class Settings:
    minutes: float = 3.0
    """How long to train, unless `steps` is given."""
    steps: int | None = None
    """Train for this many decisions instead, which makes a seed repeat exactly."""
    seed: int = 0
    games: int = 1024
    """Played side by side."""
    rollout: int = 16
    """Decisions per game between updates."""
    learning_rate: tuple[float, float] = (1.5e-3, 1e-4)
    """At the start and at the end, as is `entropy`."""
    entropy: tuple[float, float] = (0.12, 0.01)
    whole_hands_from: float = 0.7
    """The share of the run after which some tables have the learner both bid and play."""
    snapshots: int = 20
    """How often in a run the policy joins the pool and is measured."""
    pool: int = 8
    watch_deals: int = 1000


def new_model(settings: Settings) -> MaskablePPO:
    """An untrained model on its own environment."""
    return MaskablePPO(
        CardPolicy,
        SB3VecEnv(settings.games, episode="hand"),
        n_steps=settings.rollout,
        batch_size=settings.games * settings.rollout // 16,
        n_epochs=2,
        gamma=1.0,
        gae_lambda=0.9,
        seed=settings.seed,
        device="cpu",
    )


def snapshot(model: MaskablePPO, name: str = "snapshot") -> Agent:
    """The model as it is now, frozen."""
    policy = type(model.policy)(**model.policy._get_constructor_parameters())
    policy.load_state_dict(model.policy.state_dict())
    return PolicyAgent(policy, name)


def train(
    model: MaskablePPO,
    settings: Settings,
    folder: Path,
    progress: Callable[[float, str], None] = lambda done, status: None,
) -> None:
    """Train, writing TensorBoard logs and `model.zip` to `folder`, also when interrupted."""
    model.set_logger(configure(str(folder), ["tensorboard"]))
    try:
        model.learn(2**62, callback=_SelfPlay(model, settings, progress))
    finally:
        model.logger.close()
        model.save(folder / "model.partial")
        (folder / "model.partial").replace(folder / "model.zip")


class _SelfPlay(BaseCallback):
    """Between rollouts: move the schedules on, grow the pool, reseat the tables and measure."""

    def __init__(
        self, model: MaskablePPO, settings: Settings, progress: Callable[[float, str], None]
    ) -> None:
        super().__init__()
        self._model, self._settings, self._progress = model, settings, progress
        self._random = np.random.default_rng(settings.seed)
        self._rules = load("rules")
        self._pool: list[Agent] = []
        self._snapshots = 0
        self._status = ""
        self._done = 0.0
        self._started = time.monotonic()

    def _on_rollout_start(self) -> None:
        settings, model = self._settings, self._model
        if settings.steps is None:
            self._done = (time.monotonic() - self._started) / (60 * settings.minutes)
        else:
            self._done = model.num_timesteps / settings.steps
        rate = float(np.interp(self._done, (0, 1), settings.learning_rate))
        model.lr_schedule = lambda _: rate
        model.ent_coef = float(np.interp(self._done, (0, 1), settings.entropy))
        if self._done * settings.snapshots >= self._snapshots:
            self._snapshots = int(self._done * settings.snapshots) + 1
            self._pool = [*self._pool, snapshot(model)][-settings.pool :]
            self._measure(self._pool[-1])
        self._reseat()
        self._progress(min(self._done, 1.0), self._status)

    def _on_step(self) -> bool:
        return self._done < 1

    def _reseat(self) -> None:
        rules, partner = self._rules, self._pool[-1]
        rival = self._pool[self._random.integers(len(self._pool))]
        lineups = [
            Lineup(mix(partner, rules, rules), mix(rival, rules, rules), rules, "bidding"),
            Lineup(mix(partner, rules, rules), rules, rules, "bidding"),
            Lineup(mix(rules, partner, partner), mix(rules, rival, rival), rules, "play"),
            Lineup(mix(rules, partner, partner), rules, rules, "play"),
        ]
        if self._done >= self._settings.whole_hands_from:
            lineups.append(Lineup(partner, rival, rules, "all"))
        games = self._model.get_env()
        assert isinstance(games, SB3VecEnv)
        games._batch.seat_agents(lineups)

    def _measure(self, agent: Agent) -> None:
        deals = self._settings.watch_deals
        strength = compare(agent, self._rules, deals=deals, seed=WATCH_SEED, workers=1)._mean
        table = table_metrics(agent, deals, WATCH_SEED)
        self.logger.record("arena/points_per_hand", strength)
        for name, value in table.items():
            self.logger.record(f"table/{name}", value)
        self.logger.dump(self._model.num_timesteps)
        self._status = (
            f"{strength:+.0f} a hand against rules, {table['throw_in_rate']:.0%} thrown in"
        )
