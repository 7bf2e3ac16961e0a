"""Playing many games with a policy, and keeping its decisions."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from env500.agents.asking import ask
from env500.agents.base import Agent
from env500.agents.loading import AgentLike
from env500.agents.policy import Policy, consult, diverged
from env500.agents.seating import Seating
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel
from env500.engine.native import Array
from env500.engine.state import BID, STATE
from env500.envs.curriculum import replace_throw_ins
from env500.envs.games import MOST_GAMES, Games, OnGames
from env500.envs.lineups import LEARNER, SELF, Seats, Shares, paired
from env500.envs.rollout import (
    NO_HAND,
    OPEN,
    Lambdas,
    Rollout,
    by_phase,
    fraction,
    link_decisions,
    one_for_each,
)
from env500.envs.settings import Settings
from env500.game.hands import Hands, hands_from
from env500.game.view import join, take
from env500.legacy.layouts import current
from env500.lookahead.positions import positions_of
from env500.support.checks import integer, shown

_Columns = dict[str, Array]
_MOST_STEPS = 10**6
_POLICY_DRAW = -5  # hands draw from 0 upwards, and the engine and curricula take -1 to -4
_MOVES = 128  # more than a hand has


class Collector(OnGames):
    """Plays a policy in many games, and gives back each seat's decisions with their returns.

    Args:
        num_games: how many games are played side by side.
        seed: decides the deals, and the draws from the policy.
        partner: who sits opposite the learner's first seat: `"self"` for the policy, or any agent.
            With fewer than four players there is none.
        opponents: who plays the other seats, likewise. Either may be a list, whose entries take
            equal shares of the games; two lists pair up entry by entry.
        weights: one for each entry of those lists. Each episode then draws its partner and
            opponents in these proportions, by the seed. A weight may be 0.
        gamma: the discount from one of a seat's decisions to its next.
        gae_lambda: 1 for whole returns, less to lean on the policy's values. It may be a dict,
            with one for `"bidding"` and one for `"play"`.
        episode, skip_forced: as for `env500.env`, but with defaults that suit learning.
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
        weights: Shares | None = None,
        gamma: float = 1.0,
        gae_lambda: Lambdas = 0.95,
        episode: str = "hand",
        skip_forced: bool = True,
        **settings: Any,
    ) -> None:
        checked = Settings(episode=episode, skip_forced=skip_forced, **settings)
        self._gamma = fraction("gamma", gamma)
        self._lambdas = dict(zip(("bidding", "play"), by_phase(gae_lambda), strict=True))
        size = integer("the number of games", num_games, 1, MOST_GAMES)
        lineups = paired(_as_list(partner), _as_list(opponents), weights, checked, size)
        self._games = Games(size, seed, checked, lineups)
        self._held: list[_Columns] = []  # each seat's latest decision, until its outcome is known
        self._started = False

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a new episode in every game. The first `collect` does so by itself.

        Args:
            seed: starts again from the first deals of that seed.
            options: a `"deal"` and `"scores"` for these episodes, as `BatchEnv.reset` takes them.
        """
        self._games.reset(seed, options)
        self._games.forget_unpaid()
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
        player = Seating.of(policy, self.rules) if isinstance(policy, Agent) else policy
        with self._games.lock:
            if not self._started:
                self.reset()
            self._started = False  # stays so after a failure, which loses the steps made so far
            parts = self._held
            reports: list[Array] = []
            rows, made = self._games.rows, 0
            while len(rows) and made != steps:
                parts.append(self._step(player, rows, sum(map(len, reports))))
                reports.append(self._games.reports)
                rows = rows[~parts[-1]["ended"]] if steps is None else rows
                made += 1
            self._started = True
            return self._rollout(parts, hands_from(reports, self.rules))

    def _step(self, policy: Policy | Seating, rows: Array, hands_so_far: int) -> _Columns:
        games, settings = self._games, self._games.settings
        states = take(games.states, rows)
        observation, mask = settings.observe(states, states["seat"])
        if isinstance(policy, Seating):
            chosen = _ask_agents(policy, settings, states)
        elif settings.relative_state:
            critics = settings.critic_states(states, states["seat"])
            chosen = _draw(policy, states, observation, mask, critics)
        else:
            chosen = _draw(policy, states, observation, mask)
        payout = games.new_payout()
        games.move(rows, self.encoding.kernels.actions_in(states, chosen.action), payout)
        games.forget_unpaid()  # no decision earned it

        closed = np.full(games.size, NO_HAND)
        if len(reports := games.reports):
            ended_rows, first = np.unique(reports["row"], return_index=True)
            closed[ended_rows] = hands_so_far + first
        seen = {"states": states, "observation": observation, "action_mask": mask, "game": rows}
        ended = payout.terminated | payout.truncated
        after = {"paid": payout.rewards[rows], "ended": ended[rows], "closed": closed[rows]}
        return seen | chosen._asdict() | after

    def _rollout(self, parts: list[_Columns], hands: Hands) -> Rollout:
        states = join(part.pop("states") for part in parts)
        made = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        seats = states["seat"].astype(np.int64)
        steps = (made.pop(name) for name in ("paid", "ended", "closed"))
        reward, following, hand = link_decisions(made["game"], seats, *steps)

        held, players = following == OPEN, self.rules.players
        self._held = [_held_back(made, states, reward, held, players)] if held.any() else []
        leads_to_held = (following >= 0) & held[following]
        made["_cut_value"] = np.where(leads_to_held, made["value"][following], np.float32(0))
        renumbered = np.where(following >= 0, np.cumsum(~held)[following] - 1, following)
        made["following"] = np.where(leads_to_held, OPEN, renumbered)
        made |= {"reward": reward, "hand": hand, "seat": seats, "bidding": states["phase"] == BID}
        if held.any():
            made, states = {k: v[~held] for k, v in made.items()}, take(states, ~held)

        made["advantage"] = made["returns"] = made["value"]
        others = self._games.others
        rollout = Rollout(
            **made,
            hands=hands,
            positions=positions_of(states, self.rules, self.encoding),
            gamma=self._gamma,
            gae_lambda=self._lambdas,
            lineup=others.lineups_in(made["game"], states["key"]),
            lineups=others.names,
        )
        advantage, returns = rollout.estimate()
        return dataclasses.replace(rollout, advantage=advantage, returns=returns)

    def close(self) -> None:
        """Release what its agents hold, such as a process."""
        self._games.close()

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        super().__setstate__(pickled)
        self._held = [part | {"states": current(part["states"], STATE)} for part in self._held]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collector({self._games.size})"


def _held_back(made: _Columns, states: Array, reward: Array, held: Array, players: int) -> _Columns:
    """Decisions as a step of the next rollout, that pays each what it has earned so far."""
    states = take(states, held)
    paid = np.zeros((len(states), players), np.float32)
    paid[np.arange(len(states)), states["seat"]] = reward[held]
    step = {"states": states, "paid": paid, "ended": np.zeros(len(states), bool)}
    step["closed"] = np.full(len(states), NO_HAND)
    return step | {name: column[held] for name, column in made.items()}


def _as_list(seats: Seats) -> list[AgentLike]:
    given = seats if isinstance(seats, list) else [seats]
    if any(agent is None for agent in given):
        raise TypeError('partner and opponents are each "self" or an agent, not None')
    return [LEARNER if isinstance(agent, str) and agent == SELF else agent for agent in given]


class _Chosen(NamedTuple):
    action: Array
    log_prob: Array
    value: Array


def _ask_agents(seating: Seating, settings: Settings, states: Array) -> _Chosen:
    actions = np.empty(len(states), np.int64)
    asked = seating.chart[0, states["seat"], states["phase"]]
    for index, agent in enumerate(seating.agents):
        if len(rows := np.flatnonzero(asked == index)):
            actions[rows] = ask(agent, states, rows, None)
    if settings.must_bid:
        replace_throw_ins(states, np.arange(len(states)), actions)
    nothing = np.zeros(len(states), np.float32)
    return _Chosen(settings.encoding.kernels.slots_of(states, actions), nothing, nothing)


def _draw(policy: Policy, states: Array, *seen: Array) -> _Chosen:
    """`seen` is what the policy is given: the observations, the masks and perhaps the states."""
    (logits, value), masks = consult(policy, *seen), seen[1]
    size = len(states)
    value = np.zeros(size, np.float32) if value is None else one_for_each("the value", value, size)
    choice = _Chosen(np.empty(size, np.int64), np.empty(size, np.float32), value)
    if (row := _sample(states, logits, masks, choice.action, choice.log_prob)) >= 0:
        raise diverged(logits, masks, row)
    return choice


@batch_kernel
def _sample(states: Array, logits: Array, masks: Array, slots: Array, log_probs: Array) -> int:
    """Draw from each row's softmax over its legal slots. Returns a row that has none, or -1."""
    for row in range(len(states)):
        greatest = np.float32(-np.inf)
        for slot in range(masks.shape[1]):
            if masks[row, slot]:
                greatest = max(greatest, logits[row, slot])
        total = 0.0
        for slot in range(masks.shape[1]):
            if masks[row, slot]:
                total += math.exp(logits[row, slot] - greatest)
        if not total >= 1:  # a NaN, or no finite logit
            return row

        # From the game's key, so that a choice depends on no other row.
        state = states[row]
        bits = draw(draw(state.key, _POLICY_DRAW), state.hand_number * _MOVES + state.move_count)
        left = total * (bits & 0xFFFFFFFF) / 2**32
        for slot in range(masks.shape[1]):
            odds = math.exp(logits[row, slot] - greatest) if masks[row, slot] else 0.0
            if odds > 0:
                slots[row] = slot
                left -= odds
            if left < 0:
                break
        log_probs[row] = logits[row, slots[row]] - greatest - math.log(total)
    return -1
