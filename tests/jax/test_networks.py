"""Weights files, played in JAX and saved from it."""

import jax
import numpy as np
import pytest

import env500
import env500.jax
from env500.agents.players.neural.weights import load_weights

KEY = jax.random.key(0)
act = jax.jit(env500.jax.Networks.act)


def decisions(agent, steps=60):
    """Observations and masks from its own play, and the slots that it took in Numba."""
    batch = env500.BatchEnv(128, 0)
    shown, rows = batch.reset(), []
    for _ in range(steps):
        slots = batch.slots(agent.act(batch.views()))
        rows.append((shown.observation, shown.action_mask, slots))
        shown = batch.step(slots)
    return map(np.concatenate, zip(*rows, strict=True))


@pytest.mark.parametrize("name", ["neural", "natural"])
def test_a_shipped_network_chooses_as_it_does_in_numba(name):
    observations, masks, slots = decisions(env500.agents.load(name))
    assert np.array_equal(act(env500.jax.load(name), observations, masks, KEY), slots)


def small_networks(temperature=0.0):
    rng, roles = np.random.default_rng(0), env500.encodings.get("roles")

    def layers(phase, outputs):
        shapes = (20, len(range(roles.size)[roles.span(phase)])), (outputs, 20)
        return [(0.1 * rng.normal(size=shape), rng.normal(size=shape[0])) for shape in shapes]

    return env500.jax.Networks(layers("bidding", 28), layers("play", 57), temperature)


def test_a_saved_network_plays_in_the_arena_as_it_did_in_jax(tmp_path):
    path = small_networks().save(tmp_path / "mine.safetensors", "australian")
    observations, masks, slots = decisions(env500.agents.load(path))
    assert np.array_equal(act(env500.jax.load(path), observations, masks, KEY), slots)
    assert (act(small_networks(), observations, masks, KEY) == slots).mean() > 0.98  # 16 bits
    assert load_weights(path).rules == ("australian",)


def test_a_temperature_is_saved_and_draws_as_numba_does(tmp_path):
    path = small_networks(0.5).save(tmp_path / "mine.safetensors")
    views = env500.Views([env500.Game(seed=0).view()])
    seen = views.encode("roles")
    repeated = (np.tile(array, (10_000, 1)) for array in (seen.observation, seen.action_mask))
    shares = np.bincount(act(env500.jax.load(path), *repeated, KEY), minlength=75) / 10_000
    chances = env500.agents.load(path).strategy(views)[0]
    assert shares == pytest.approx(chances, abs=0.02)


def test_a_network_that_could_not_be_loaded_is_not_saved(tmp_path):
    networks = small_networks()
    with pytest.raises(ValueError, match="layers of cards have the shapes"):
        networks._replace(cards=networks.bid).save(tmp_path / "mine.safetensors")
    networks.bid[0][1][0] = np.nan
    with pytest.raises(ValueError, match="diverged"):
        networks.save(tmp_path / "mine.safetensors")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("agent", "cause"), [("neural-1", 'reads the encoding "neural-1"'), ("rules", "plays neural")]
)
def test_an_agent_that_cannot_run_in_jax_is_refused_with_the_cause(agent, cause):
    with pytest.raises(ValueError, match=cause):
        env500.jax.load(agent)
