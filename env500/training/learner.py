"""The networks and all else that changes in training, and one iteration of learning."""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from msgspec import structs
from torch import Tensor, nn

from env500 import Collector, MatchOdds, Rollout, encodings
from env500.agents import Agent, PolicyAgent, load, mix
from env500.agents.players.neural.perceptrons import Perceptrons
from env500.agents.players.neural.shapes import Layers
from env500.agents.players.neural.weights import Weights, save_weights
from env500.encodings import Encoding
from env500.engine.native import Array
from env500.game.rules import as_rules, rules_text
from env500.legacy import neural_1_training
from env500.support.checks import shown
from env500.support.files import write_file
from env500.training.critics import first_critics
from env500.training.improve import Improve
from env500.training.iteration import Iteration
from env500.training.methods import PPO, Imitate, Labels, Method, OnPolicyLoss
from env500.training.modules import Checked, as_onnx
from env500.training.networks import (
    ILLEGAL,
    ArrayPolicy,
    Batch,
    Columns,
    Network,
    joined,
    seeded,
    skills_of,
)
from env500.training.objects import Objects, is_given, resolve
from env500.training.optimisers import Muon, Scheduled
from env500.training.ranks import Ranks
from env500.training.recipe import starting_point
from env500.training.run_folder import AGENT_FILE, ONNX_FILE
from env500.training.settings import POOL, SELF, Recipe, Stage, learners_parts

_Policy = Callable[[Array, Array], tuple[Array, Array]]
_WARM_UP = 5  # iterations, while the optimiser's averages and a stage's critic settle
_ODDS_EVERY = 100
_LARGEST_GRADIENT = 1.0
_BUILT_IN = {"imitate": Imitate, "improve": Improve, "labels": Labels, "ppo": PPO}
_CURES = (
    "Lower the learning_rate, or look for a log or a quotient of 0 in the loss. "
    "The last checkpoint is as it was"
)


def first_policies(recipe: Recipe, objects: Objects) -> tuple[Encoding, nn.ModuleDict]:
    """The encoding, and each skill's policy as a run begins. A user's network has both skills."""
    if recipe.network:
        with seeded(recipe.seed):  # its file may make the network, and the encoding too
            network = resolve(recipe.network, objects)
        encoding = encodings.get(recipe.encoding or "roles")
        if callable(network) and not isinstance(network, nn.Module):
            with seeded(recipe.seed):
                network = network()
        own = Checked(network, encoding)
        if not any(parameter.requires_grad for parameter in own.parameters()):
            raise ValueError(f"{type(network).__name__} has no parameters to train")
        return encoding, nn.ModuleDict({"bid": own, "cards": own})

    name, start = starting_point(recipe)
    hidden = {"bid": recipe.bidding_layers, "cards": recipe.play_layers}
    for skill, layers in start.networks.items() if start else ():
        hidden[skill] = tuple(len(bias) for _, bias in layers[:-1])
    encoding = encodings.get(name)
    make = neural_1_training.network_for(encoding)
    with seeded(recipe.seed):
        policies = {skill: make(encoding, skill, widths) for skill, widths in hidden.items()}
    for skill, layers in start.networks.items() if start else ():
        policies[skill].adopt(layers)
    return encoding, nn.ModuleDict(policies)


def _method(name: str, objects: Objects) -> Method:
    method = _BUILT_IN.get(name) or resolve(name, objects)
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if isinstance(method, Method):
        return method
    if not callable(method):
        raise TypeError(f"a method is a Method or a function of a batch, not {shown(method)}")
    return OnPolicyLoss(method)


class Learner:
    """The policies, critics, optimisers and pool of past selves that a recipe asks for."""

    def __init__(self, recipe: Recipe, ranks: Ranks, objects: Objects | None = None) -> None:
        self.recipe, self._ranks, self._objects = recipe, ranks, objects or {}
        self.encoding, policies = first_policies(recipe, self._objects)
        Collector(1, rules=recipe.rules, encoding=self.encoding)  # refuses one that does not fit
        self.policies = policies.to(ranks.device).eval()
        self._own = policies["bid"] if isinstance(policies["bid"], Checked) else None
        self.agent_file = AGENT_FILE if self._own is None else ONNX_FILE
        self.critics = nn.ModuleDict()
        if self._own is None or self._own.trial()[1] is None:
            critics = first_critics(self.encoding, recipe.critic_layers, recipe.seed + 1)
            self.critics = critics.to(ranks.device)
        if self._own is not None:
            as_onnx(self._own.module, self.encoding)  # rather now than after the training
            ranks.copy_first(self._own)  # each rank's script may have had a seed of its own
        self._pool = [copy.deepcopy(self.policies) for _ in range(recipe.pool)]
        make = resolve(recipe.optimiser, self._objects) if recipe.optimiser else Muon
        self._optimisers = {skill: Scheduled(make, self._parameters(skill)) for skill in policies}
        self._methods = [_method(stage.method, self._objects) for stage in recipe.stage]
        self._odds = MatchOdds()
        _, start = starting_point(recipe)
        self._rules_met_before = start.rules if start else ()
        names = filter(is_given, recipe.agents)
        self._named = {name: load(resolve(name, self._objects)) for name in names}
        pool = nn.ModuleList(self._pool)
        self._saved = nn.ModuleDict({"policies": policies, "critics": self.critics, "pool": pool})
        if any(getattr(stage, "magnet_rate", 0) for stage in recipe.stage):
            self._saved["magnet"] = copy.deepcopy(self.policies)

    def _parameters(self, skill: str) -> list[nn.Parameter]:
        modules = [group[skill] for group in (self.policies, self.critics) if skill in group]
        return [p for module in modules for p in module.parameters() if p.requires_grad]

    def agent(self) -> Agent:
        """Plays by its policies, as they stand when it is asked."""
        return self._agent_for(ArrayPolicy(self.policies))

    def _agent_for(self, policy: _Policy) -> Agent:
        agent = PolicyAgent(policy, self.encoding, "learner", temperature=self.recipe.temperature)
        agent.is_thread_safe = self.encoding.name == "roles" and not isinstance(policy, ArrayPolicy)
        return agent

    def _snapshot(self, policies: nn.ModuleDict) -> _Policy:
        """Good until the policies next change. Our own networks run faster outside torch."""
        if self._own is not None or not policies["bid"].compiles:
            return ArrayPolicy(policies)
        compiled = Perceptrons(self.encoding, _exported(policies))
        return lambda seen, mask: (compiled(seen, mask), np.zeros(len(seen), np.float32))

    def card_player(self) -> Agent | None:
        """The recipe's `cards`, if it names one."""
        return self._loaded(self.recipe.cards) if self.recipe.cards else None

    def _loaded(self, name: str) -> Agent:
        if name not in self._named:
            self._named[name] = load(name)
        return self._named[name]

    def save_agent(self, folder: Path, stages_run: Sequence[Stage]) -> None:
        names = [name for stage in stages_run for name in stage.rule_sets or [self.recipe.rules]]
        met = [*(rules_text(as_rules(name)) for name in names), *self._rules_met_before]
        rules = tuple(dict.fromkeys(met))
        if self._own is None:
            save_weights(self.weights(rules), folder / AGENT_FILE)
        else:
            content = as_onnx(self._own.module, self.encoding, rules, self.recipe.temperature)
            write_file(folder / ONNX_FILE, content)

    def weights(self, rules: tuple[str, ...] = ()) -> Weights:
        return Weights(self.encoding.name, _exported(self.policies), rules, self.recipe.temperature)

    def arrays(self) -> Columns:
        """All that a checkpoint must hold."""
        saved = {name: tensor.cpu().numpy() for name, tensor in self._saved.state_dict().items()}
        for skill, optimiser in self._optimisers.items():
            saved |= {f"optimisers.{skill}.{k}": array for k, array in optimiser.arrays().items()}
        return saved | {"odds": self._odds.table}

    def restore(self, arrays: Columns) -> None:
        optional = ("optimisers.", "magnet.")  # an edit to a later stage may add or drop the magnet
        wanted, found = (
            {(k, v.shape, v.dtype) for k, v in both.items() if not k.startswith(optional)}
            for both in (self.arrays(), arrays)
        )
        if odd := sorted(name for name, _, _ in wanted ^ found):
            raise ValueError(f"the checkpoint does not fit the recipe's networks at {odd[0]}")
        names = self._saved.state_dict().keys() & arrays.keys()
        self._saved.load_state_dict({k: torch.tensor(arrays[k]) for k in names}, strict=False)
        for skill, optimiser in self._optimisers.items():
            prefix = f"optimisers.{skill}."
            own = (name for name in arrays if name.startswith(prefix))
            optimiser.restore({name.removeprefix(prefix): arrays[name] for name in own})
        self._odds = MatchOdds(arrays["odds"])

    def close(self) -> None:
        for agent in self._named.values():
            agent.close()

    def iterate(self, stage_number: int, number: int, progress: float) -> dict[str, float]:
        """One iteration of a stage. Returns the figures to log.

        All its randomness comes from its arguments, so a resumed run goes the same way.
        """
        recipe, method = self.recipe, self._methods[stage_number]
        random = np.random.default_rng([recipe.seed, stage_number, number, self._ranks.rank])
        if number == 0:  # a new loss
            for optimiser in self._optimisers.values():
                optimiser.forget()
        self._refresh_pool(number)
        past = self._pool[int(random.integers(len(self._pool)))]
        policy = self._snapshot(self.policies)

        @functools.cache
        def agent(name: str) -> Agent:
            if name in (SELF, POOL):
                return self._agent_for(policy if name == SELF else self._snapshot(past))
            if parts := learners_parts(name):
                return mix(**{part: agent(member) for part, member in parts.items()})
            return self._loaded(name)

        is_bidding_only = recipe.stage[stage_number].learn == "bidding"
        iteration = Iteration(
            stage=neural_1_training.stage_for(self.encoding, recipe.stage[stage_number]),
            number=number,
            progress=progress,
            random=random,
            encoding=self.encoding,
            rules=recipe.rules,
            policy=policy,
            agent=agent,
            critics=self.critics,
            match_odds=functools.partial(self._match_odds, number),
            magnet=self._moved_magnet(recipe.stage[stage_number], number),
            cards=self.card_player() if is_bidding_only else None,
        )
        with seeded(int(random.integers(2**63)), self._ranks.device):
            parts = map(method.collect, _under_each_set_of_rules(iteration))
            columns = joined([_checked_columns(method, part) for part in parts])
            self.policies.train()
            try:
                figures = self._update(method, iteration, columns)
            finally:
                self.policies.eval()
        # Unlike processors round the same steps differently, and may differ in precision.
        self._ranks.copy_first(self.policies)
        self._ranks.copy_first(self.critics)
        return figures

    def _match_odds(self, number: int, rollout: Rollout) -> MatchOdds:
        if number % _ODDS_EVERY == 0:
            self._odds = self._ranks.agree(lambda: MatchOdds.of(rollout.hands))
        return self._odds

    def _refresh_pool(self, number: int) -> None:
        snapshots, due = divmod(number, self.recipe.snapshot_every)
        if due == 0:  # a stage begins with no rivals from before it
            for past in self._pool if number == 0 else [self._pool[snapshots % len(self._pool)]]:
                past.load_state_dict(self.policies.state_dict())

    @torch.no_grad()
    def _moved_magnet(self, stage: Stage, number: int) -> _Policy | None:
        """It begins each stage as the policies, and then follows them slowly."""
        if not (rate := getattr(stage, "magnet_rate", 0)):
            return None
        magnet = cast(nn.ModuleDict, self._saved["magnet"])
        for slow, fast in zip(magnet.parameters(), self.policies.parameters(), strict=True):
            slow.copy_(slow.lerp(fast, rate) if number else fast)
        for slow_buffer, buffer in zip(magnet.buffers(), self.policies.buffers(), strict=True):
            slow_buffer.copy_(buffer)
        return self._snapshot(magnet)

    def _update(self, method: Method, iteration: Iteration, columns: Columns) -> dict[str, float]:
        """Every rank takes the same steps, even one that has no decisions.

        The skills take turns, since they may share a network.
        """
        stage, rows_of = iteration.stage, skills_of(columns["action_mask"])
        rate = iteration.scheduled(stage.learning_rate) * min(1, (iteration.number + 1) / _WARM_UP)
        rates = {"bid": rate, "cards": rate * stage.play_learning_rate}
        logged: dict[str, list[Tensor]] = {}
        for _ in range(stage.epochs):
            shuffled = (iteration.random.permutation(rows_of[skill]) for skill in stage.skills)
            turns = zip(*(_minibatches(rows, stage.minibatches) for rows in shuffled), strict=True)
            for skill, rows in zip(itertools.cycle(stage.skills), itertools.chain(*turns)):
                batch = self._batch(columns, rows) if len(rows) else {}
                figures = self.step(method, iteration, skill, batch, rates[skill])
                for name, figure in figures.items():
                    logged.setdefault(f"{skill}/{name}", []).append(figure)
        means = {name: float(sum(steps)) / len(steps) for name, steps in logged.items()}
        return means | {f"{skill}/rows": len(rows_of[skill]) for skill in stage.skills}

    def _batch(self, columns: Columns, rows: Array) -> Batch:
        taken = {name: column.take(rows, axis=0) for name, column in columns.items()}
        return {name: torch.from_numpy(part).to(self._ranks.device) for name, part in taken.items()}

    def step(
        self, method: Method, iteration: Iteration, skill: str, batch: Batch, rate: float
    ) -> Batch:
        """Learn from one minibatch, which may be empty. Returns the figures to log."""
        figures: Batch = {}
        if batch:
            figures = _checked_loss(method.loss(self._outputs(skill, batch), iteration), skill)
            figures["loss"].backward()  # type: ignore[no-untyped-call]
        optimiser = self._optimisers[skill]
        self._ranks.average_gradients(optimiser.parameters)
        size = nn.utils.clip_grad_norm_(optimiser.parameters, _LARGEST_GRADIENT, foreach=True)
        if not size.isfinite():
            raise ValueError(f"the {skill} network diverged: its gradient is {size:g}. {_CURES}")
        optimiser.step(rate)
        return {name: figure.detach() for name, figure in figures.items()}

    def _outputs(self, skill: str, batch: Batch) -> Batch:
        logits, values = self.policies[skill](batch["observation"])
        if values is None and "hidden" in batch:
            values = self.critics[skill](batch["observation"], batch["hidden"])
        outputs = {"logits": torch.where(batch["action_mask"].bool(), logits, ILLEGAL)}
        outputs["bidding"] = torch.tensor(skill == "bid")
        return batch | outputs | ({} if values is None else {"values": values})


def _exported(policies: nn.ModuleDict) -> dict[str, Layers]:
    return {skill: cast(Network, own).export() for skill, own in policies.items()}


def _under_each_set_of_rules(iteration: Iteration) -> Iterator[Iteration]:
    stage = iteration.stage
    if not stage.rule_sets:
        yield iteration
    for rules in stage.rule_sets:
        hands = max(1, stage.hands // len(stage.rule_sets))
        share = structs.replace(stage.under(as_rules(rules)), hands=hands)
        yield dataclasses.replace(iteration, stage=share, rules=rules)


def _checked_columns(method: Method, columns: Any) -> Columns:
    name = f"{type(method).__name__}.collect"
    if not (isinstance(columns, dict) and {"observation", "action_mask"} <= columns.keys()):
        raise TypeError(f"{name} must return a dict with observation and action_mask")
    arrays = {key: np.asarray(column) for key, column in columns.items()}
    for key, array in arrays.items():
        if array.shape[:1] != arrays["observation"].shape[:1]:
            raise ValueError(f"{name} must give a row of {key} for each observation")
    return arrays


def _checked_loss(answer: Any, skill: str) -> Batch:
    loss, figures = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, {})
    if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
        raise TypeError(f"a loss is one number, made from the network's outputs, not {shown(loss)}")
    if not loss.isfinite():
        raise ValueError(f"the {skill} network diverged: its loss is {loss.item():g}. {_CURES}")
    return {name: torch.as_tensor(figure) for name, figure in figures.items()} | {"loss": loss}


def _minibatches(rows: Array, count: int) -> list[Array]:
    """Of a round size, at the cost of a few rows: torch compiles a routine for each new shape."""
    size = len(rows) // count
    if size >= 64:
        step = 1 << (size.bit_length() - 6)
        rows = rows[: size // step * step * count]
    return np.array_split(rows, count)
