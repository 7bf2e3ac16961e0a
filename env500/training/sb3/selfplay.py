"""Self-play with MaskablePPO against a pool of its own snapshots.

Plain self-play fails at 500. Random bidders only ever reach the ten level, and then, since a
bidder who cannot yet play goes down, every seat learns to pass. So the policy starts biased
towards cheap calls, and at first learns each skill at tables where `rules` supplies the other.
"""

import dataclasses
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from env500 import encodings
from env500.agents import Agent, load, mix
from env500.agents.outside.sb3_file import PolicyAgent
from env500.arena import compare
from env500.envs.sb3 import SB3VecEnv  # noqa: TID251 (public as `training.SB3VecEnv`)
from env500.training import run_folder
from env500.training.claims import NOTES_FILE
from env500.training.metrics import WATCH_SEED, points, strengths, table_metrics
from env500.training.networks import CALL_PRIOR
from env500.training.ranks import require_one_rank
from env500.training.run_folder import MODEL_FILE, Launch, Progress
from env500.training.sb3.checkpoints import ENCODING, Keeper, Weights, restore
from env500.training.sb3.model_file import is_stamped, save_zip

Report = Callable[[float, str], None]
_Count = Annotated[int, msgspec.Meta(ge=1)]


@dataclasses.dataclass(frozen=True)
class Settings:
    minutes: Annotated[float, msgspec.Meta(gt=0)] = 3.0
    """How long to train, unless `steps` is given."""
    steps: _Count | None = None
    """Train for this many decisions instead, which makes a seed repeat exactly."""
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    games: _Count = 1024
    """Played side by side."""
    rollout: _Count = 16
    """Decisions per game between updates."""
    learning_rate: tuple[float, float] = (1.5e-3, 1e-4)
    """At the start and at the end, as is `entropy`."""
    entropy: tuple[float, float] = (0.12, 0.01)
    whole_hands_from: float = 0.7
    """The share of the run after which some tables have the learner both bid and play."""
    snapshots: _Count = 20
    """How often in a run the policy joins the pool and is measured."""
    pool: _Count = 8
    watch_deals: _Count = 1000


def new_model(settings: Settings) -> MaskablePPO:
    """An untrained model on its own environment."""
    model = MaskablePPO(
        "MlpPolicy",
        SB3VecEnv(settings.games, encoding=ENCODING, episode="hand", skip_forced=True),
        n_steps=settings.rollout,
        batch_size=settings.games * settings.rollout // 16,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.7,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        seed=settings.seed,
        device="cpu",
    )
    model.policy.action_net.state_dict()["bias"][: len(CALL_PRIOR)] = torch.tensor(CALL_PRIOR)
    return model


def snapshot(model: MaskablePPO, weights: Weights | None = None) -> PolicyAgent:
    """The model as it is now, or with other weights, frozen."""
    policy = type(model.policy)(**model.policy._get_constructor_parameters())
    policy.load_state_dict(weights or model.policy.state_dict())
    return PolicyAgent(policy, encodings.get(ENCODING), "snapshot")


def require_one_cpu_process(device: str) -> None:
    require_one_rank("sb3")
    if device != "cpu":
        raise ValueError("sb3 trains on the CPU; --device is for recipes")


def start(settings: Settings, folder: Path | None, progress: Report | None = None) -> Path:
    """Train in a new folder. Returns the model's file."""
    model = new_model(settings)
    launch = Launch(settings.seed, settings.minutes, 1)
    with run_folder.new_run(folder, launch, sb3=dataclasses.asdict(settings)) as path:
        return train(model, settings, path, progress)


def settings_of(folder: Path) -> Settings | None:
    """Those that the run in this folder began with, or None if it follows a recipe."""
    _, notes = run_folder.read_notes(folder)
    try:
        return msgspec.convert(notes.get("sb3"), Settings | None)
    except msgspec.ValidationError as error:
        raise ValueError(f"{folder / NOTES_FILE} is damaged: {error}") from None


def resume(settings: Settings, folder: Path, progress: Report | None = None) -> Path:
    """Go on from the last checkpoint, with new games in place of those that were under way."""
    found, saved = run_folder.last_good_checkpoint(folder), folder / MODEL_FILE
    if os.path.lexists(saved) and not is_stamped(saved):
        raise FileExistsError(
            f"{saved} is not as this run saved it, and going on would replace it: "
            "move it away and resume"
        )
    model = new_model(settings)
    if found is None:
        return train(model, settings, folder, progress)
    arrays, at, _ = found[0]
    pool = [snapshot(model, weights) for weights in restore(model, arrays)]
    model.num_timesteps = at.rows
    if at.iteration:  # or it would meet its first deals again
        model.set_random_seed(int(_generator(settings, at).integers(2**32)))
    return train(model, settings, folder, progress, at, pool)


def train(
    model: MaskablePPO,
    settings: Settings,
    folder: Path,
    progress: Report | None = None,
    at: Progress = Progress(),  # noqa: B008 (a tuple)
    pool: Sequence[PolicyAgent] = (),
) -> Path:
    """Train, writing logs, checkpoints and the model to `folder`, also when interrupted."""
    keeper = Keeper(model, folder, at)
    model.set_logger(Logger(None, [keeper]))
    with run_folder.resumable(folder, keeper.keep):
        if _share_done(settings, at) < 1:
            self_play = _SelfPlay(model, settings, keeper, progress, at, pool)
            model.learn(2**62, callback=self_play, reset_num_timesteps=False)
        else:
            save_zip(model, ENCODING, folder / MODEL_FILE)
    return folder / MODEL_FILE


def _share_done(settings: Settings, at: Progress) -> float:
    return at.rows / settings.steps if settings.steps else at.seconds / (60 * settings.minutes)


def _generator(settings: Settings, at: Progress) -> np.random.Generator:
    return np.random.default_rng([settings.seed, at.iteration])


class _SelfPlay(BaseCallback):
    """Between rollouts: move the schedules on, grow the pool, reseat the tables and measure."""

    def __init__(
        self,
        model: MaskablePPO,
        settings: Settings,
        keeper: Keeper,
        progress: Report | None,
        at: Progress,
        pool: Sequence[PolicyAgent],
    ) -> None:
        super().__init__()
        self._model, self._settings = model, settings
        self._keeper, self._progress = keeper, progress
        self._at = at
        self._pool = list(pool)
        self._random = _generator(settings, at)
        self._rules = load("rules")
        self._status = ""
        self._done = 0.0
        strengths(snapshot(model), deals=2, seed=0)  # compiling is not training time
        self._started = time.monotonic() - at.seconds

    def _on_rollout_start(self) -> None:
        settings, model = self._settings, self._model
        at = self._at._replace(seconds=time.monotonic() - self._started, rows=model.num_timesteps)
        self._done = _share_done(settings, at)
        rate = float(np.interp(self._done, (0, 1), settings.learning_rate))
        model.lr_schedule = lambda _: rate
        model.ent_coef = float(np.interp(self._done, (0, 1), settings.entropy))
        if measuring := self._done * settings.snapshots >= at.measured:
            at = at._replace(measured=int(min(self._done, 1) * settings.snapshots) + 1)
            self._pool = [*self._pool, snapshot(model)][-settings.pool :]
            self._measure(self._pool[-1])
        self._keeper.note(at, [past.weights() for past in self._pool], measuring)
        self._at = at._replace(iteration=at.iteration + 1)
        self._reseat()
        if self._progress:
            self._progress(min(self._done, 1.0), self._status)

    def _on_step(self) -> bool:
        return self._done < 1

    def _reseat(self) -> None:
        rules, partner = self._rules, self._pool[-1]
        rival = self._pool[self._random.integers(len(self._pool))]
        bidding = {"learn": "bidding", "partner": mix(partner, rules, rules), "fixed": rules}
        play = {"learn": "play", "partner": mix(rules, partner, partner), "fixed": rules}
        lineups = [
            bidding | {"opponents": mix(rival, rules, rules)},
            bidding | {"opponents": rules},
            play | {"opponents": mix(rules, rival, rival)},
            play | {"opponents": rules},
        ]
        if self._done >= self._settings.whole_hands_from:
            lineups.append({"partner": partner, "opponents": rival})
        games = self._model.get_env()
        assert isinstance(games, SB3VecEnv)
        games.set_lineups(lineups)

    def _measure(self, agent: Agent) -> None:
        deals = self._settings.watch_deals
        strength = points(compare(agent, self._rules, deals=deals, seed=WATCH_SEED, workers=1))
        table = table_metrics(agent, deals, WATCH_SEED)
        self.logger.record("arena/points_per_hand", strength)
        for name, value in table.items():
            self.logger.record(f"table/{name}", value)
        self.logger.dump(self._model.num_timesteps)
        self._status = (
            f"{strength:+.0f} a hand against rules, {table['throw_in_rate']:.0%} thrown in"
        )
