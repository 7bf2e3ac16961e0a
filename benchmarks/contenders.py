"""Random legal play in env500 and in its peers, as loops that can be timed.

Every step produces an observation and a legal-action mask.
"""

import contextlib
import dataclasses
import itertools
import random
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pettingzoo

import env500
from env500.agents import load

_CALLS_PER_BURST = 50
_EPISODES_PER_BURST = 10


class Clock:
    """The CPU time of all threads since it was made, less its pauses."""

    def __init__(self) -> None:
        self._start = time.process_time()

    @property
    def seconds(self) -> float:
        return time.process_time() - self._start

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        before = time.process_time()
        yield
        self._start += time.process_time() - before


@dataclasses.dataclass(frozen=True)
class Contender:
    name: str
    observation_size: int
    burst: Callable[[Clock], int]
    """Play for a moment. Returns how many decisions were made."""


def _pick(rng: random.Random, mask: Any) -> int:
    legal = mask.nonzero()[0]
    return int(legal[int(rng.random() * len(legal))])


def _aec(name: str, env: Any) -> Contender:
    rng = random.Random(0)

    def burst(clock: Clock) -> int:
        decisions = 0
        for _ in range(_EPISODES_PER_BURST):
            env.reset()
            for _agent in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    env.step(_pick(rng, observation["action_mask"]))
                    decisions += 1
        return decisions

    env.reset(seed=0)
    return Contender(name, env.last()[0]["observation"].size, burst)


def env500_aec() -> Contender:
    return _aec("env500 AEC", env500.env())


def texas_holdem() -> Contender:
    return _aec("PettingZoo texas_holdem_v4", pettingzoo.make("aec", "classic/texas_holdem-v4"))


def open_spiel(name: str) -> Contender:
    """Dealing is timed, as it is everywhere, but its chance moves are not decisions."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, rng = pyspiel.load_game(name), random.Random(0)
    # Euchre offers only an information-state tensor, and skat only an observation tensor.
    recall = not game.get_type().provides_observation_tensor
    observation = make_observation(game, pyspiel.IIGObservationType(perfect_recall=recall))

    def burst(clock: Clock) -> int:
        decisions = 0
        for _ in range(_EPISODES_PER_BURST):
            state = game.new_initial_state()
            while not state.is_terminal():
                if state.is_chance_node():
                    state.apply_action(rng.choice(state.legal_actions()))
                else:
                    observation.set_from(state, state.current_player())
                    state.apply_action(_pick(rng, np.array(state.legal_actions_mask(), np.int8)))
                    decisions += 1
        return decisions

    return Contender(f"OpenSpiel {name}", observation.tensor.size, burst)


def env500_batch(games: int, time_choice: bool) -> Contender:
    batch, agent = env500.BatchEnv(games, seed=0), load("random")
    batch.reset()

    def burst(clock: Clock) -> int:
        for _ in range(_CALLS_PER_BURST):
            with contextlib.nullcontext() if time_choice else clock.paused():
                actions = agent.act(batch.views())
            batch.step(actions)
        return _CALLS_PER_BURST * games

    return Contender("env500 BatchEnv", env500.OBSERVATION_SIZE, burst)


def pgx(name: str, games: int, time_choice: bool) -> Contender:
    """Jitted and batched, on the CPU. A timed choice is compiled into the same call as the step."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    jax.config.update("jax_platforms", "cpu")
    env, root, counter = pgx.make(name), jax.random.PRNGKey(0), itertools.count()
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    state = jax.jit(jax.vmap(env.init))(jax.random.split(root, games))

    def actions_and_keys(state: Any, number: int) -> tuple[Any, Any]:
        keys = jax.random.split(jax.random.fold_in(root, number), games + 1)
        return act_randomly(keys[0], state.legal_action_mask), keys[1:]

    choose = jax.jit(actions_and_keys)
    choose_and_step = jax.jit(lambda state, number: step(state, *choose(state, number)))

    def burst(clock: Clock) -> int:
        nonlocal state
        for _ in range(_CALLS_PER_BURST):
            if time_choice:
                state = choose_and_step(state, next(counter))
            else:
                state.observation.block_until_ready()  # JAX would go on stepping in the pause
                with clock.paused():
                    choice = jax.block_until_ready(choose(state, next(counter)))
                state = step(state, *choice)
        jax.block_until_ready(state)
        return _CALLS_PER_BURST * games

    return Contender(f"Pgx {name}", state.observation[0].size, burst)
