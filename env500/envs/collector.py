"""Playing many games with a policy, and keeping its decisions."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from env500.agents.asking import ask
from env500.agents.base import Agent
from env500.agents.composite import no_partners
from env500.agents.loading import AgentLike, load_each
from env500.agents.policy import Policy
from env500.encodings import Encoding
from env500.encodings.encoding import EncodingLike
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.engine.state import BID
from env500.envs.choosing import Choice, choose
from env500.envs.curriculum import unless_thrown_in
from env500.envs.matches import Matches
from env500.envs.returns import NO_HAND, OPEN, Lambdas, by_phase, fraction, link_decisions
from env500.envs.rollout import Rollout
from env500.envs.settings import Settings, check_settings, reset_options
from env500.envs.stepping import RUNNING
from env500.envs.tables import Lineup, Tables
from env500.game.hands import Hands, hands_from
from env500.game.view import join, take
from env500.lookahead.positions import positions_of
from env500.support.checks import integer, shown

SELF = "self"
Seats = AgentLike | list[AgentLike]
_Columns = dict[str, Array]
_MOST_STEPS = 10**6


class Collector:
    """Plays a policy in many games, and gives back each seat's decisions with their returns.

    Args:
        num_games: how many games are played side by side.
        seed: decides the deals, and the draws from the policy.
        partner: who sits opposite the learner's first seat: `"self"` for the policy, or any agent.
            With three players there is none.
        opponents: who plays the other seats, likewise. Either may be a list, whose entries take
            equal shares of the games; two lists pair up entry by entry.
        gamma: the discount from one of a seat's decisions to its next.
        gae_lambda: 1 for whole returns, less to lean on the policy's values. It may be a dict,
            with one for `"bidding"` and one for `"play"`.
        encoding, episode, skip_forced: as for `env500.env`, but with defaults that suit learning.
        settings: any other arguments of `env500.env`, such as `rules`, `learn`, `fixed`,
            `must_bid`, `trick_reward` and `contracts`. With `relative_state`, the policy is given
            each game's state as a third array, for its values alone.
    """

    def __init__(
        self,
        num_games: int,
        seed: int | None = None,
        *,
        partner: Seats = SELF,
        opponents: Seats = SELF,
        gamma: float = 1.0,
        gae_lambda: Lambdas = 0.95,
        encoding: EncodingLike = "roles",
        episode: str = "hand",
        skip_forced: bool = True,
        **settings: Any,
    ) -> None:
        checked = check_settings(
            encoding=encoding, episode=episode, skip_forced=skip_forced, **settings
        )
        self._gamma = fraction("gamma", gamma)
        self._lambdas = dict(zip(("bidding", "play"), by_phase(gae_lambda), strict=True))
        matches = Matches(num_games, checked, seed)
        lineups = _lineups(partner, opponents, checked)
        if len(lineups) > matches.size:
            raise ValueError(f"{len(lineups)} line-ups need as many games, not {matches.size}")
        self._tables = Tables(matches, lineups)
        self._held: list[_Columns] = []  # each seat's latest decision, until its outcome is known
        self._started = False

    @property
    def encoding(self) -> Encoding:
        """Of its observations and actions, with their sizes, spaces and slices."""
        return self._tables.matches.encoding

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a new episode in every game. The first `collect` does so by itself.

        Args:
            seed: starts again from the first deals of that seed.
            options: a `"deal"` and `"scores"` for these episodes, as `BatchEnv.reset` takes them.
        """
        self._tables.start(seed, reset_options(options))
        self._tables.forget_unpaid()
        self._held, self._started = [], True

    def collect(self, policy: Policy | Agent, steps: int | None = None) -> Rollout:
        """Play on, and return the learner's decisions whose outcomes are known.

        Args:
            policy: a function of `(observation, action_mask)`, each with a row for each game, that
                returns logits with a column for each slot, or `(logits, values)`. Actions are drawn
                from the softmax over the legal slots. An `Agent` will do too, to record its moves.
            steps: by default every game plays its episode to the end. Given a number, each makes
                that many decisions instead. Each seat's last one in an unfinished episode is then
                held back, and comes in the next rollout; its value stands in for the rest.
        """
        if not (isinstance(policy, Agent) or callable(policy)) or isinstance(policy, type):
            raise TypeError(f"a policy is a function of arrays or an Agent, not {shown(policy)}")
        if steps is not None:
            integer("steps", steps, 1, _MOST_STEPS)
        with self._tables.matches.lock:
            if not self._started:
                self.reset()
            self._started = False  # stays so after a failure, which loses the steps made so far
            parts = self._held
            reports: list[Array] = []
            rows, made = np.arange(self._tables.size), 0
            while len(rows) and made != steps:
                parts.append(self._step(policy, rows, sum(map(len, reports))))
                reports += self._tables.reports
                rows = rows[~parts[-1]["ended"]] if steps is None else rows
                made += 1
            self._started = True
            return self._rollout(parts, hands_from(reports, self._tables.matches.rules))

    def _step(self, policy: Policy | Agent, rows: Array, hands_so_far: int) -> _Columns:
        tables, matches = self._tables, self._tables.matches
        states = take(matches.states, rows)
        observation, mask = matches.observe(states, states["seat"])
        if isinstance(policy, Agent):
            choice = _agents_choice(policy, matches, states)
        else:
            critics = [matches.state(states, states["seat"])] if matches.relative_state else []
            choice = choose(policy, states, observation, mask, *critics)
        paid, endings = tables.move(rows, matches.encoding._actions(states, choice.action))
        tables.forget_unpaid()  # no decision earned it

        closed = np.full(tables.size, NO_HAND)
        if tables.reports:
            ended_in = np.concatenate([report["row"] for report in tables.reports])
            games, first = np.unique(ended_in, return_index=True)
            closed[games] = hands_so_far + first
        seen = {"states": states, "observation": observation, "action_mask": mask, "game": rows}
        after = {"paid": paid[rows], "ended": endings[rows] != RUNNING, "closed": closed[rows]}
        return seen | choice._asdict() | after

    def _rollout(self, parts: list[_Columns], hands: Hands) -> Rollout:
        states = join(part.pop("states") for part in parts)
        made = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        seats = states["seat"].astype(np.int64)
        steps = (made.pop(name) for name in ("paid", "ended", "closed"))
        reward, following, hand = link_decisions(made["game"], seats, *steps)

        held, players = following == OPEN, self._tables.matches.rules.players
        self._held = [_held_back(made, states, reward, held, players)] if held.any() else []
        leads_to_held = (following >= 0) & held[following]
        made["_cut_value"] = np.where(leads_to_held, made["value"][following], np.float32(0))
        renumbered = np.where(following >= 0, np.cumsum(~held)[following] - 1, following)
        made["following"] = np.where(leads_to_held, OPEN, renumbered)
        made |= {"reward": reward, "hand": hand, "seat": seats, "bidding": states["phase"] == BID}
        if held.any():
            made, states = {k: v[~held] for k, v in made.items()}, take(states, ~held)

        made["advantage"] = made["returns"] = made["value"]
        rollout = Rollout(
            **made,
            hands=hands,
            positions=positions_of(states, self._tables.matches.rules, self.encoding),
        )
        advantage, returns = rollout.estimate(gamma=self._gamma, gae_lambda=self._lambdas)
        return dataclasses.replace(rollout, advantage=advantage, returns=returns)

    def close(self) -> None:
        """Release what its agents hold, such as a process."""
        self._tables.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collector({self._tables.size})"


def _held_back(made: _Columns, states: Array, reward: Array, held: Array, players: int) -> _Columns:
    """Decisions as a step of the next rollout, that pays each what it has earned so far."""
    states = take(states, held)
    paid = np.zeros((len(states), players), np.float32)
    paid[np.arange(len(states)), states["seat"]] = reward[held]
    step = {"states": states, "paid": paid, "ended": np.zeros(len(states), bool)}
    step["closed"] = np.full(len(states), NO_HAND)
    return step | {name: column[held] for name, column in made.items()}


def _agents_choice(agent: Agent, matches: Matches, states: Array) -> Choice:
    actions = ask(agent, states, np.arange(len(states)), None).copy()
    if matches.setup["must_bid"][0]:
        _never_throw_in(states, actions)
    nothing = np.zeros(len(states), np.float32)
    return Choice(matches.encoding._slots(states, actions), nothing, nothing)


@batch_kernel
def _never_throw_in(states: Array, actions: Array) -> None:
    for row in range(len(states)):
        actions[row] = unless_thrown_in(states[row], actions[row])


def _is_self(agent: object) -> bool:
    return isinstance(agent, str) and agent == SELF


def _lineups(partner: Seats, opponents: Seats, settings: Settings) -> list[Lineup]:
    players, fixed, learn = settings.rules.players, settings.fixed, settings.learn
    beside, against = (
        given if isinstance(given, list) else [given] for given in (partner, opponents)
    )
    size = max(len(beside), len(against))
    if not size or {len(beside), len(against)} - {1, size}:
        raise ValueError(
            "partner and opponents are each one agent, or lists of the same length, "
            f"not lists of {len(beside)} and {len(against)}"
        )
    if players < SEATS and not all(map(_is_self, beside)):
        raise no_partners("a partner is given")
    seated = []
    for index in range(size):
        rival = against[index % len(against)]
        opposite = [beside[index % len(beside)]] * (players == SEATS)
        seated += [SELF, rival, *opposite, rival]
    learns = list(map(_is_self, seated))
    agents = load_each([fixed if own else agent for agent, own in zip(seated, learns, strict=True)])
    tables = (slice(first, first + players) for first in range(0, len(seated), players))
    return [
        Lineup(agents[table], np.flatnonzero(learns[table]).tolist(), learn) for table in tables
    ]
