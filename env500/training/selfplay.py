"""Self-play with MaskablePPO against a pool of its own snapshots.

Plain self-play fails at 500. Random bidders only ever reach the ten level, and then, since a
bidder who cannot yet play goes down, every seat learns to pass. So the policy starts biased
towards cheap calls, and at first learns each skill at tables where `rules` supplies the other.
"""

import contextlib
import os
import time
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import torch
from msgspec.structs import asdict, replace
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from env500 import encodings
from env500.agents import load, mix
from env500.agents.outside.sb3_file import SB3Agent, save_sb3, stamped_encoding
from env500.arena import compare
from env500.envs.sb3 import SB3VecEnv  # noqa: TID251 (public as `training.SB3VecEnv`)
from env500.training import metrics, run_folder
from env500.training.metrics import WATCH_SEED, Callback, Report
from env500.training.networks import CALL_PRIOR, Columns, on_threads
from env500.training.ranks import require_one_rank
from env500.training.run_folder import MODEL_FILE, NOTES_FILE, Checkpoint, Launch, Place
from env500.training.settings import Seed

STEPS = 2_500_000  # of `env500 train sb3`, unless it is given a length
_ENCODING = "roles"
_Count = Annotated[int, msgspec.Meta(ge=1)]
_Tensors = dict[str, torch.Tensor]


class SelfPlaySettings(msgspec.Struct, frozen=True):
    minutes: Annotated[float, msgspec.Meta(gt=0)] = 3.0
    """How long to train, unless `steps` is given."""
    steps: _Count | None = None
    """Train for this many decisions instead, which makes a seed repeat exactly."""
    seed: Seed = 0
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


def new_model(settings: SelfPlaySettings) -> MaskablePPO:
    """An untrained model on its own environment."""
    model = MaskablePPO(
        "MlpPolicy",
        SB3VecEnv(settings.games, episode="hand", skip_forced=True),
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


def snapshot(model: MaskablePPO, weights: _Tensors | None = None) -> SB3Agent:
    """The model as it is now, or with other weights, frozen."""
    spaces = model.observation_space, model.action_space
    policy = type(model.policy)(*spaces, model.lr_schedule, **model.policy_kwargs)
    policy.load_state_dict(weights or model.policy.state_dict())
    return SB3Agent(policy, encodings.get(_ENCODING), "snapshot")


def start(
    settings: SelfPlaySettings, folder: Path | None, device: str, progress: Report | None
) -> Path:
    """Train in a new folder. Returns the model's file."""
    _require_one_cpu_process(device)
    launch = Launch(settings.seed, settings.minutes, 1, asdict(settings))
    with run_folder.new_run(folder, launch) as path, _repeatably(settings):
        return _SelfPlay(settings, path).finish(progress)


def resume(folder: Path, device: str, progress: Report | None, callback: Callback | None) -> Path:
    """Go on from the last checkpoint, with new games in place of those that were under way."""
    _require_one_cpu_process(device)
    settings = settings_of(folder)
    run, saved = _SelfPlay(settings, folder), folder / MODEL_FILE
    found = run_folder.last_good_checkpoint(folder)
    if os.path.lexists(saved) and not stamped_encoding(saved):
        raise FileExistsError(
            f"{saved} is not as this run saved it, and going on would replace it: "
            "move it away and resume"
        )
    if found:
        run.restore(found)
    with _repeatably(settings):
        return run.finish(progress, callback)


def _repeatably(settings: SelfPlaySettings) -> contextlib.AbstractContextManager[None]:
    return on_threads(1 if settings.steps else 0)


def settings_of(folder: Path) -> SelfPlaySettings:
    try:
        return msgspec.convert(run_folder.read_launch(folder).sb3, SelfPlaySettings)
    except msgspec.ValidationError as error:
        raise ValueError(f"{folder / NOTES_FILE} is damaged: {error}") from None


def _require_one_cpu_process(device: str) -> None:
    require_one_rank("sb3")
    if device != "cpu":
        raise ValueError("sb3 trains on the CPU; --device is for recipes")


class _SelfPlay(run_folder.Checkpointer):
    """A run, which saves its model with every checkpoint."""

    def __init__(self, settings: SelfPlaySettings, folder: Path) -> None:
        super().__init__(folder)
        self._settings, self._model = settings, new_model(settings)
        self._model.set_logger(Logger(None, []))  # its figures are saved with each measurement
        self._at = Place()
        self._pool: list[SB3Agent] = []
        self._random = np.random.default_rng([settings.seed, 0])
        self._rules = load("rules")

    def finish(self, progress: Report | None, callback: Callback | None = None) -> Path:
        settings, model = self._settings, self._model
        with self.resumable():
            metrics.strengths(snapshot(model), 2, 0, "australian")  # compiling is not timed
            began, status = time.monotonic() - self._at.seconds, ""
            while True:
                at = replace(self._at, seconds=time.monotonic() - began, rows=model.num_timesteps)
                done = _share_done(settings, at)
                figures = {name: float(x) for name, x in model.logger.name_to_value.items()}
                if measuring := done * settings.snapshots >= at.measured:
                    at = replace(at, measured=int(done * settings.snapshots) + 1)
                    self._pool = [*self._pool, snapshot(model)][-settings.pool :]
                    figures |= self._measure()
                    metrics.save_events(self._folder, at.iteration, at.rows, figures)
                    status = _status(figures)
                self.note(Checkpoint(self._arrays(), at, []), measuring or done == 1)
                if callback:
                    place = {"iteration": at.iteration, "seconds": at.seconds, "rows": at.rows}
                    callback(figures | place | {"done": done})
                if progress:
                    progress(done, status)
                if done == 1:
                    save_sb3(model, _ENCODING, self._folder / MODEL_FILE)  # this one cannot wait
                    return self._folder / MODEL_FILE
                self._at = replace(at, iteration=at.iteration + 1)
                self._learn(done)

    def _learn(self, done: float) -> None:
        """One rollout and one update."""
        settings, model = self._settings, self._model
        rate = float(np.interp(done, (0, 1), settings.learning_rate))
        model.lr_schedule = lambda _: rate
        model.ent_coef = float(np.interp(done, (0, 1), settings.entropy))
        self._reseat(whole_hands=done >= settings.whole_hands_from)
        model.learn(settings.games * settings.rollout, reset_num_timesteps=False)

    def _reseat(self, whole_hands: bool) -> None:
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
        if whole_hands:
            lineups.append({"partner": partner, "opponents": rival})
        games = self._model.get_env()
        assert isinstance(games, SB3VecEnv)
        games.set_lineups(lineups)

    def _measure(self) -> dict[str, float]:
        agent, deals = self._pool[-1], self._settings.watch_deals
        result = compare(agent, self._rules, deals=deals, seed=WATCH_SEED, workers=1)
        table = metrics.table_metrics(agent, deals, WATCH_SEED)
        shares = {f"table/{name}": value for name, value in table.items()}
        return {"arena/points_per_hand": result.mean, **shares}

    def save(self) -> None:
        if self._unsaved is not None:  # a model with no checkpoint would block resuming
            super().save()
            with run_folder.unless_held_open(self._folder / MODEL_FILE):
                save_sb3(self._model, _ENCODING, self._folder / MODEL_FILE)

    def _arrays(self) -> Columns:
        """SB3's own file holds pickles, and no pool."""
        policy = self._model.policy
        parts = {"policy": policy.state_dict()}
        parts |= {f"pool{number}": past.weights() for number, past in enumerate(self._pool)}
        parts |= {f"optimiser{n}": s for n, s in policy.optimizer.state_dict()["state"].items()}
        return {f"{part}/{k}": v.numpy() for part in parts for k, v in parts[part].items()}

    def restore(self, checkpoint: Checkpoint) -> None:
        parts: dict[str, _Tensors] = {}
        for key, array in checkpoint.arrays.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = torch.tensor(array)

        def numbered(prefix: str) -> dict[int, _Tensors]:
            return {int(p.removeprefix(prefix)): parts[p] for p in parts if p.startswith(prefix)}

        model, optimiser = self._model, self._model.policy.optimizer
        try:
            model.policy.load_state_dict(parts["policy"])
            optimiser.load_state_dict(optimiser.state_dict() | {"state": numbered("optimiser")})
            self._pool = [snapshot(model, past) for _, past in sorted(numbered("pool").items())]
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"the checkpoint does not fit an sb3 run's model: {error!r}") from None
        self._at, model.num_timesteps = checkpoint.progress, checkpoint.progress.rows
        self._random = np.random.default_rng([self._settings.seed, self._at.iteration])
        if self._at.iteration:  # or it would meet its first deals again
            model.set_random_seed(int(self._random.integers(2**32)))


def _status(figures: dict[str, float]) -> str:
    strength, thrown_in = figures["arena/points_per_hand"], figures["table/throw_in_rate"]
    return f"{strength:+.0f} a hand against rules, {thrown_in:.0%} thrown in"


def _share_done(settings: SelfPlaySettings, at: Place) -> float:
    done = at.rows / settings.steps if settings.steps else at.seconds / (60 * settings.minutes)
    return min(done, 1.0)
