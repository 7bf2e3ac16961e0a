"""The networks and all else that changes in training, and one iteration of learning."""

import copy
from typing import cast

import numpy as np
import torch
from torch import nn

from env500.agents import Agent, load
from env500.agents.neural.player import ENCODERS, Layers
from env500.engine.native import Array
from env500.engine.scoring import TARGET
from env500.engine.seats import SEATS
from env500.training import losses
from env500.training.match_odds import SIZE, match_odds, odds_gained
from env500.training.networks import Network, TorchAgent, first_critics, first_policies
from env500.training.optimiser import Optimiser
from env500.training.ranks import Ranks
from env500.training.recipe import POOL, SELF, Recipe, Schedule, Stage
from env500.training.returns import advantages
from env500.training.rollout import Columns, Rollout, play_hands

_WARM_UP = 5  # iterations, while the optimiser's averages and a stage's critic settle
_ODDS_EVERY = 100
_LARGEST_GRADIENT = 1.0
_ROWS_AT_ONCE = 2048


class Learner:
    def __init__(self, recipe: Recipe, ranks: Ranks) -> None:
        self.recipe, self._ranks = recipe, ranks
        self.policies = first_policies(recipe).to(ranks.device)
        self.critics = first_critics(recipe).to(ranks.device)
        self._pool = [copy.deepcopy(self.policies) for _ in range(recipe.pool)]
        self._optimisers = {skill: Optimiser(self._parameters(skill)) for skill in ENCODERS}
        self._odds = np.zeros((SIZE, SIZE))
        self._named: dict[str, Agent] = {}
        parts = {
            "policies": self.policies,
            "critics": self.critics,
            "pool": nn.ModuleList(self._pool),
        }
        self._saved = nn.ModuleDict(parts | {"optimisers": nn.ModuleDict(self._optimisers)})

    def _parameters(self, skill: str) -> list[nn.Parameter]:
        return [*self.policies[skill].parameters(), *self.critics[skill].parameters()]

    def export(self) -> dict[str, Layers]:
        return {skill: cast(Network, policy).export() for skill, policy in self.policies.items()}

    def arrays(self) -> dict[str, Array]:
        """All that a checkpoint must hold."""
        saved = {name: tensor.cpu().numpy() for name, tensor in self._saved.state_dict().items()}
        return saved | {"odds": self._odds}

    def restore(self, arrays: dict[str, Array]) -> None:
        wanted, found = (
            {(name, array.shape, array.dtype) for name, array in both.items()}
            for both in (self.arrays(), arrays)
        )
        if odd := sorted(name for name, _, _ in wanted ^ found):
            raise ValueError(f"the checkpoint does not fit the recipe's networks at {odd[0]}")
        self._saved.load_state_dict({k: torch.tensor(v) for k, v in arrays.items() if k != "odds"})
        self._odds = arrays["odds"].copy()

    def close(self) -> None:
        for agent in self._named.values():
            agent.close()

    def iterate(self, number: int, iteration: int, done: float) -> dict[str, float]:
        """One iteration of stage `number`, which is `done` of the way through.

        All its randomness comes from those numbers, so a resumed run goes the same way.
        """
        stage = self.recipe.stage[number]
        random = np.random.default_rng([self.recipe.seed, number, iteration, self._ranks.rank])
        self._keep_house(iteration)
        learner = TorchAgent(self.policies, random)
        lineups = self._lineups(stage, learner, random)
        rollout = play_hands(
            stage, learner, lineups, self.recipe.rules, random, torch.get_num_threads()
        )
        if stage.method == "ppo":
            if stage.reward == "match" and iteration % _ODDS_EVERY == 0:
                self._odds = self._ranks.agree(lambda: match_odds(rollout.hands))
            self._add_advantages(stage, rollout)

        figures: dict[str, float] = {}
        rate = _at(stage.learning_rate, done) * min(1.0, (iteration + 1) / _WARM_UP)
        for skill in stage.skills:
            bidding = skill == "bid"
            own_rate = rate if bidding else rate * stage.card_learning_rate
            bonus = _at(stage.entropy if bidding else stage.card_entropy, done)
            learned = self.update(
                stage, skill, rollout.decisions.get(skill, {}), own_rate, bonus, random
            )
            figures |= {f"{skill}/{name}": value for name, value in learned.items()}
        return figures

    def _keep_house(self, iteration: int) -> None:
        snapshots, due = divmod(iteration, self.recipe.snapshot_every)
        if iteration == 0:  # a new loss, and no rivals from before it
            for optimiser in self._optimisers.values():
                optimiser.forget()
        if due == 0:
            for past in self._pool if iteration == 0 else [self._pool[snapshots % len(self._pool)]]:
                past.load_state_dict(self.policies.state_dict())

    def _lineups(
        self, stage: Stage, learner: Agent, random: np.random.Generator
    ) -> list[list[Agent]]:
        """Seats 0 and 2 against each opponent, then seat 0 beside each partner."""
        past = self._pool[int(random.integers(len(self._pool)))]
        agents = self._named | {SELF: learner, POOL: TorchAgent(past)}
        for name in {"rules", *stage.opponents, *stage.partners} - set(agents):
            agents[name] = self._named[name] = load(name)
        if stage.method == "imitate":
            return [[agents["rules"]] * SEATS]
        against = [[learner, agents[name]] * 2 for name in stage.opponents]
        rival = agents["rules"]
        return against + [[learner, rival, agents[name], rival] for name in stage.partners]

    @torch.no_grad()
    def _add_advantages(self, stage: Stage, rollout: Rollout) -> None:
        hands, parts = rollout.hands, list(rollout.decisions.values())
        rewards = (hands["points"][:, 0] - hands["points"][:, 1]) / TARGET
        if stage.reward == "match":
            odds_gained(hands, self._odds, rewards)
        for skill, columns in rollout.decisions.items():
            seen = self._tensors({name: columns[name] for name in ("inputs", "secrets")})
            starts = range(0, len(columns["game"]), _ROWS_AT_ONCE)
            chunks = ({k: v[at : at + _ROWS_AT_ONCE] for k, v in seen.items()} for at in starts)
            values = [losses.critic_value(self.critics[skill], chunk) for chunk in chunks]
            columns["value"] = torch.cat(values).cpu().numpy()
        if not parts:
            return
        turn, game, seat, value = (
            np.concatenate([part.pop(name) for part in parts])
            for name in ("turn", "game", "seat", "value")
        )
        # The card critic cannot see the score, so it must not stand in for a match's reward.
        trace = 1.0 if stage.reward == "match" and "cards" in stage.skills else stage.trace
        order, gained = np.argsort(turn, kind="stable"), np.empty_like(value)
        gained[order] = advantages(game[order], seat[order], value[order], rewards, trace)
        edges = np.cumsum([len(part["chosen"]) for part in parts])[:-1]
        for part, own, baseline in zip(
            parts, np.split(gained, edges), np.split(value, edges), strict=True
        ):
            part["target"] = own + baseline
            part["advantage"] = (own - own.mean()) / (own.std() + 1e-6)

    def _tensors(self, columns: Columns) -> losses.Batch:
        return {k: torch.from_numpy(v).to(self._ranks.device) for k, v in columns.items()}

    def update(
        self,
        stage: Stage,
        skill: str,
        columns: Columns,
        rate: float,
        bonus: float,
        random: np.random.Generator,
    ) -> dict[str, float]:
        """Every rank takes the same number of steps, even one that has no decisions."""
        size = len(columns.get("inputs", ()))
        history: list[dict[str, torch.Tensor]] = []
        for _ in range(stage.epochs):
            for rows in _minibatches(random.permutation(size), stage.minibatches):
                taken = {k: v.take(rows, axis=0) for k, v in columns.items()} if len(rows) else {}
                if figures := self.step(stage, skill, self._tensors(taken), rate, bonus):
                    history.append(figures)
        means = {k: float(sum(h[k] for h in history)) / len(history) for k in (history or [{}])[0]}
        return means | {"rows": size}

    def step(
        self, stage: Stage, skill: str, batch: losses.Batch, rate: float, bonus: float
    ) -> dict[str, torch.Tensor]:
        """Learn from one minibatch, which may be empty. Returns the figures to log."""
        policy, figures = self.policies[skill], {}
        if batch:
            if stage.method == "ppo":
                loss, found = losses.ppo(policy, self.critics[skill], batch, stage.clip, bonus)
            elif stage.method == "labels":
                loss, found = losses.regression(policy, batch)
            else:
                loss, found = losses.imitation(policy, batch)
            loss.backward()  # type: ignore[no-untyped-call]
            figures = {name: value.detach() for name, value in (found | {"loss": loss}).items()}
        trained = self._parameters(skill) if stage.method == "ppo" else list(policy.parameters())
        self._ranks.average_gradients(trained)
        if not nn.utils.clip_grad_norm_(trained, _LARGEST_GRADIENT, foreach=True).isfinite():
            raise ValueError(f"the {skill} network diverged: lower the learning_rate")
        self._optimisers[skill].step(rate)
        return figures


def _at(schedule: Schedule, done: float) -> float:
    return schedule[0] + (schedule[1] - schedule[0]) * done


def _minibatches(rows: Array, count: int) -> list[Array]:
    """Of a round size, at the cost of a few rows: torch compiles a routine for each new shape."""
    size = len(rows) // count
    if size >= 64:
        step = 1 << size.bit_length() - 6
        rows = rows[: size // step * step * count]
    return np.array_split(rows, count)
