"""Random legal play in env500 and in its peers, as loops that can be timed."""

import contextlib
import itertools
import random
from typing import Any

import numpy as np
import pettingzoo
from timing import Clock, Contender

import env500
from env500.agents import load
from env500.engine.chance import below, draw, match_key
from env500.engine.deal import start_match
from env500.engine.jit import batch_kernel, kernel
from env500.engine.moves import make_move, random_action
from env500.engine.native import Array
from env500.engine.state import OVER
from env500.support.threads import in_chunks

_CALLS_PER_BURST = 50
_EPISODES_PER_BURST = 10
_HANDS_PER_BURST = 10_000
_SUMS_PER_BURST = 2**25


def _aec(name: str, env: Any) -> Contender:
    uniform = random.Random(0).random

    def burst(clock: Clock) -> int:
        decisions = 0
        for _ in range(_EPISODES_PER_BURST):
            env.reset()
            for _agent in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    legal = observation["action_mask"].nonzero()[0]
                    env.step(legal.item(int(uniform() * len(legal))))
                    decisions += 1
        return decisions

    env.reset(seed=0)
    return Contender(name, env.last()[0]["observation"].size, burst)


def env500_aec(encoding: str = "roles", rules: str = "australian") -> Contender:
    return _aec(f"env500 AEC, {encoding}, {rules}", env500.env(rules=rules, encoding=encoding))


def texas_holdem() -> Contender:
    return _aec("PettingZoo texas_holdem_v4", pettingzoo.make("aec", "classic/texas_holdem-v4"))


def open_spiel(name: str, observed: bool = True) -> Contender:
    """Dealing is timed, as it is everywhere, but its chance moves are not decisions."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, uniform = pyspiel.load_game(name), random.Random(0).random
    # Euchre offers only an information-state tensor, and skat only an observation tensor.
    recall = not game.get_type().provides_observation_tensor
    observation = make_observation(game, pyspiel.IIGObservationType(perfect_recall=recall))
    chance, nobody = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)

    def burst(clock: Clock) -> int:
        decisions = 0
        for _ in range(_EPISODES_PER_BURST):
            state = game.new_initial_state()
            while (player := state.current_player()) != nobody:
                if player != chance:
                    decisions += 1
                    if observed:
                        observation.set_from(state, player)
                        state.legal_actions_mask()  # left as a list: an array costs a third more
                legal = state.legal_actions()
                state.apply_action(legal[int(uniform() * len(legal))])
        return decisions

    return Contender(
        f"OpenSpiel {name}, from Python", observation.tensor.size if observed else 0, burst
    )


def open_spiel_bots(name: str) -> Contender:
    """Whole games inside OpenSpiel's C++, between its own random bots."""
    import pyspiel

    game, seeds = pyspiel.load_game(name), itertools.count()
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(game.num_players())]

    def burst(clock: Clock) -> int:
        states = [game.new_initial_state() for _ in range(_CALLS_PER_BURST)]
        for state in states:
            pyspiel.evaluate_bots(state, bots, next(seeds))
        with clock.paused():
            return sum(move.player >= 0 for state in states for move in state.full_history())

    return Contender(f"OpenSpiel {name}, in C++", 0, burst)


@kernel
def _play_hands(states: Array, first: int, hands: int) -> int:
    state, decisions = states[0], 0
    for number in range(first, first + hands):
        start_match(state, match_key(0, 0, number))
        key = draw(state.key, -3)
        while state.phase != OVER:
            make_move(state, random_action(state, draw(key, state.move_count)))
        decisions += state.move_count
    return decisions


def env500_playouts() -> Contender:
    states, firsts = env500.Game().states, itertools.count(step=_HANDS_PER_BURST)
    return Contender(
        "env500 engine", 0, lambda _: _play_hands(states, next(firsts), _HANDS_PER_BURST)
    )


@batch_kernel
def _choose_slots(masks: Array, key: int, slots: Array) -> None:
    for row in range(len(masks)):
        legal = 0
        for slot in range(masks.shape[1]):
            legal += masks[row, slot]
            if masks[row, slot] and below(draw(draw(key, row), slot), legal) == 0:
                slots[row] = slot


def env500_batch(games: int, time_choice: bool, **settings: Any) -> Contender:
    batch, agent = env500.BatchEnv(games, seed=0, **settings), load("random")
    masks, slots = batch.reset().action_mask, np.empty(games, np.int64)

    def choose() -> Array:
        if batch.encoding.slots == env500.ACTIONS:
            return agent.act(batch.views())
        # Not by encoding the views: freeing such large arrays costs the next step its pages.
        _choose_slots(masks, random.getrandbits(63), slots)
        return slots

    def burst(clock: Clock) -> int:
        nonlocal masks
        for _ in range(_CALLS_PER_BURST):
            with contextlib.nullcontext() if time_choice else clock.paused():
                actions = choose()
            masks = batch.step(actions).action_mask
        return _CALLS_PER_BURST * games

    told = ", ".join(f"{key}={value}" for key, value in settings.items())
    return Contender(f"env500 BatchEnv {told}".strip(), batch.encoding.size, burst)


def filling(games: int, threads: int = 1) -> Contender:
    """The limit: no game at all, only a constant written over the arrays of a step."""
    arrays = env500.BatchEnv(games).reset()

    def fill(start: int, stop: int) -> None:
        for array in arrays:
            array[start:stop].fill(0)

    def burst(clock: Clock) -> int:
        for _ in range(_CALLS_PER_BURST):
            in_chunks(fill, games, threads, -(-games // threads))
        return _CALLS_PER_BURST * games

    return Contender(f"Filling the arrays, threads={threads}", arrays.observation.shape[1], burst)


@batch_kernel
def _mix_numbers(first: int, last: int) -> int:
    total = 0
    for number in range(first, last):
        total ^= draw(draw(number, 0), 0)
    return total


def arithmetic(threads: int) -> Contender:
    """The most that threads can gain: sums that touch no memory."""

    def burst(clock: Clock) -> int:
        in_chunks(_mix_numbers, _SUMS_PER_BURST, threads, _SUMS_PER_BURST // 32)
        return _SUMS_PER_BURST

    return Contender(f"Plain arithmetic, threads={threads}", 0, burst)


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
