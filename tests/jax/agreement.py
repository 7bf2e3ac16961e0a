"""Play the same deals and moves on both engines, and compare all that they show."""

import collections

import jax
import numpy as np

import env500
import env500.jax
from env500.engine.actions import CALLS, LEVEL, MISERE, OPEN_MISERE, PASS
from env500.engine.cards import CARDS
from env500.engine.state import BID
from env500.envs.curriculum import KINDS
from env500.envs.settings import Settings
from env500.jax.deal import Draw

ROLES = env500.encodings.get("roles")
JOKER_LEADS = ROLES.slots.index("JOKER") + 1
DEALT_AT_ONCE = 32
QUICK_TO_COMPILE = {"xla_backend_optimization_level": 0}


class Following(env500.jax.Env):
    """Its key is the deal that the Numba engine has just made."""

    def _draw(self, key):
        return Draw(key[:CARDS], key[CARDS], key[CARDS + 1], key)


def draws_of(states):
    """The chance behind each of these hands, if it has just been dealt."""
    piles = np.column_stack([states["hands"] & ~states["kitty"][:, None], states["kitty"]])
    bits = np.unpackbits(piles.view(np.uint8).reshape(-1, 5, 8), 2, CARDS, "little")
    holders = (bits * np.arange(1, 6, dtype=np.int8)[:, None]).sum(1) - 1
    contract = states["contract"]
    kinds = [contract == MISERE, contract == OPEN_MISERE, LEVEL[contract] == 7, contract != PASS]
    kind = np.select(kinds, range(len(KINDS)), len(KINDS))
    return np.column_stack([holders, states["dealer"], kind]).astype(np.int32)


def chooser(batch, rng):
    """A third of the games are played by `rules`, a third bid low, and a third mostly pass."""
    rules, style = env500.agents.load("rules"), np.arange(len(batch)) % 3
    odds = np.ones((len(batch), len(ROLES.slots)), np.float32)
    odds[:, 1:MISERE] = 0.15 ** (LEVEL[1:MISERE] - 6)
    odds[:, MISERE:CALLS] = 0.3, 0.1
    odds[:, PASS] = np.where(style == 1, 5, 20)

    def choose(mask):
        totals = (odds * mask).cumsum(1)
        drawn = (totals > 0.9999 * rng.random((len(mask), 1)) * totals[:, -1:]).argmax(1)
        sound = batch.slots(rules.act(batch.views()))
        return np.where((style == 0) & (mask[np.arange(len(mask)), sound] == 1), sound, drawn)

    return choose


def assert_same(what, ours, theirs):
    ours = np.asarray(ours)
    if not np.array_equal(ours, theirs):
        wrong = np.argwhere(ours != theirs)
        if ours.shape[-1] == ROLES.size:
            what += f" {[n for n, s in ROLES.slices.items() if s.start <= wrong[0, -1] < s.stop]}"
        raise AssertionError(f"the engines differ in {what}, first at {wrong[0]}")


def play_both(hands, games, seed=0, compiler_options=QUICK_TO_COMPILE, **settings):
    """Returns how often each kind of event was met."""
    env = Following(Settings(**settings), auto_reset=False)
    batch = env500.BatchEnv(games, seed, threads=1, **settings)
    numba, seats = batch._games, np.arange(env.num_players)
    rng, met = np.random.default_rng(seed), collections.Counter()
    choose = chooser(batch, rng)

    def compiled(function):
        return jax.jit(jax.vmap(function), compiler_options=compiler_options)

    init = compiled(env._init)
    step = compiled(env.step)
    observe_all = compiled(lambda state: jax.vmap(env.observe, (None, 0))(state, seats))

    def seen_by_all(states):
        seen, _ = numba.settings.observe(states.repeat(len(seats)), np.tile(seats, len(states)))
        return seen.reshape(len(states), len(seats), ROLES.size)

    def restarted(state, ended):
        """A few rows at a time, so that most games are not dealt in vain."""
        state, rows = jax.tree.map(np.array, state), np.flatnonzero(ended)
        for start in range(0, len(rows), DEALT_AT_ONCE):
            some = np.resize(rows[start : start + DEALT_AT_ONCE], DEALT_AT_ONCE)
            fresh = init(draws_of(numba.states[some]))
            for field, values in zip(*map(jax.tree.leaves, (state, fresh)), strict=True):
                field[some] = values
        return state

    # The first matches start near their ends, where lone defenders can race each other home.
    scores = rng.choice([-440, 400, 470, 480, 480, 490], (games, env.rules.sides))
    shown = batch.reset(options={"scores": scores})
    state = init(draws_of(numba.states[:DEALT_AT_ONCE]))
    state = restarted(
        jax.tree.map(lambda x: np.resize(x, (games, *x.shape[1:])), state), [1] * games
    )
    state._match.scores[:] = scores
    assert_same("first observations", seen := observe_all(state), seen_by_all(numba.states))
    state.observation[:] = np.asarray(seen)[np.arange(games), shown.seat]
    while met["hands"] < hands:
        assert_same("seats", state.current_player, shown.seat)
        assert_same("masks", state.legal_action_mask, shown.action_mask)
        assert_same("observations", state.observation, shown.observation)

        slots = choose(shown.action_mask)
        hand_numbers, contracts = (
            numba.states["hand_number"].copy(),
            numba.states["contract"].copy(),
        )
        shown = batch.step(slots)
        ended = shown.terminated | shown.truncated
        is_over = ended | (numba.states["hand_number"] != hand_numbers)
        state._key[is_over] = draws_of(numba.states[is_over])
        state = step(state, slots)
        assert_same("terminations", state.terminated, shown.terminated)
        assert_same("truncations", state.truncated, shown.truncated)
        np.testing.assert_allclose(state.rewards, shown.rewards, rtol=1e-6, atol=1e-7)
        seen = seen_by_all(numba.states)
        seen[ended] = seen_by_all(numba.finals[ended])
        assert_same("all seats' observations", observe_all(state), seen)
        state = restarted(state, ended)

        met.update(env500.ACTIONS[contract] for contract in contracts[is_over])
        met["hands"] += int(is_over.sum())
        met["joker leads"] += int((slots >= JOKER_LEADS).sum())
        met["dealt contracts"] += int((is_over & (numba.states["phase"] != BID)).sum())
        met["truncated"] += int(shown.truncated.sum())
        finals = numba.finals[shown.terminated]
        met["reached 500"] += int((finals["scores"].max(1) >= 500).sum())
        met["two reached 500"] += int(((finals["scores"] >= 500).sum(1) > 1).sum())
        met["reached -500"] += int((finals["scores"].min(1) <= -500).sum())
    return met
