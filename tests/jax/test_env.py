"""The JAX environment as a user meets it."""

import functools
import subprocess
import sys
import typing
from xml.etree import ElementTree

import jax
import numpy as np
import pgx
import pytest
from pgx.experimental import auto_reset

import env500
import env500.jax
from env500.engine.cards import CARDS
from env500.envs.curriculum import contract_limits
from env500.jax import deal
from tests.jax.agreement import QUICK_TO_COMPILE, ROLES

GAMES = 32
KEYS = jax.random.split(jax.random.key(0), GAMES)
PASSES = np.zeros(GAMES, np.int32)


def batched(function):
    return jax.jit(jax.vmap(function), compiler_options=QUICK_TO_COMPILE)


def row(states, index):
    return jax.tree.map(lambda x: np.asarray(x)[index], states)


def same(first, second):
    return jax.tree.all(jax.tree.map(np.array_equal, first, second))


def encoded(game, seat=None):
    seen = env500.Views([game.view(seat)]).encode("roles")
    return seen.observation[0], seen.action_mask[0]


def random_slots(states, rng):
    """Half of all calls are passes."""
    odds = rng.random(states.legal_action_mask.shape)
    odds[:, 0] *= 2
    return np.where(states.legal_action_mask, odds, -1).argmax(1).astype(np.int32)


@functools.cache
def two_hands():
    env = env500.jax.make(max_hands=2)
    return env, batched(env.init)(KEYS), batched(env.step)


@functools.cache
def played():
    """The states of whole episodes."""
    _, states, step = two_hands()
    history, rng = [states], np.random.default_rng(0)
    while not (states.terminated | states.truncated).all():
        history.append(states := step(states, random_slots(states, rng)))
    return history


def test_a_state_is_the_same_position_as_a_game():
    env, phases = two_hands()[0], set()
    for states in played()[::3] + played()[-1:]:
        for state in (row(states, index) for index in range(4)):
            game = env.game(state)
            observation, mask = encoded(game, int(state.current_player))
            assert np.array_equal(observation, state.observation)
            assert (game.seat is None) == (state.terminated | state.truncated)
            assert game.seat is None or np.array_equal(mask, state.legal_action_mask)
            phases.add(game.phase)
    assert phases == {"bid", "discard", "play", "over"}


def test_a_finished_game_allows_everything_and_changes_no_more():
    last = played()[-1]
    assert last.terminated.any()
    assert last.truncated.any()
    assert last.legal_action_mask.all()
    assert same(two_hands()[2](last, PASSES + 40), last.replace(rewards=np.zeros((GAMES, 4))))


@pytest.mark.parametrize("slot", [26, 40, 85, -85, 2**31 - 1])
def test_an_illegal_action_ends_the_episode_as_in_pgx(slot):
    env, states, step = two_hands()
    after = step(states, PASSES + slot)
    offends = np.arange(4) == np.asarray(states.current_player)[:, None]
    assert np.array_equal(after.rewards, np.where(offends, -1, 3))
    assert after.terminated.all()
    assert after.legal_action_mask.all()
    assert env.game(row(after, 0)).history == ()


def test_the_key_decides_the_next_deal_whatever_is_played():
    _, states, step = two_hands()
    first = states._match.dealt
    for _ in range(4):
        states = step(states, PASSES)
    last = played()[-1]._match
    went_on = np.asarray(last.hand_number) == 1
    assert went_on.any()
    assert np.array_equal(states._match.dealt[went_on], last.dealt[went_on])
    assert (states._match.dealt != first).any((1, 2)).all()


def test_auto_reset_shows_a_new_episode_with_the_last_ones_ending():
    env, plain, _ = two_hands()
    step = batched(env500.jax.make(max_hands=2, auto_reset=True).step)
    states, rng, is_first = plain, np.random.default_rng(0), np.ones(GAMES, bool)
    for plain in played()[1:]:
        states = step(states, random_slots(states, rng))
        for field in ("rewards", "terminated", "truncated"):
            assert np.array_equal(getattr(states, field)[is_first], getattr(plain, field)[is_first])
        ends = np.asarray(states.terminated | states.truncated)
        is_first &= ~ends
        assert np.array_equal(states.observation[is_first], plain.observation[is_first])
        for state in (row(states, index) for index in np.flatnonzero(ends)):
            game = env.game(state)
            assert (game.history, game.scores, game.max_hands) == ((), (0, 0), 2)
            assert np.array_equal(encoded(game)[1], state.legal_action_mask)
    assert not is_first.any()
    assert (states._step_count > 0).any()


@pytest.mark.parametrize("wide", [False, True])
def test_a_step_keeps_the_states_types_with_or_without_64_bits(wide):
    env = env500.jax.make(contracts={"ten": 0.1}, trick_reward=10, auto_reset=True)
    with jax.enable_x64(wide):
        first = jax.eval_shape(env.init, jax.random.PRNGKey(0))
        assert jax.tree.leaves(jax.eval_shape(env.step, first, 0)) == jax.tree.leaves(first)


@pytest.mark.parametrize("rules", ["australian", "american"])
def test_deals_dealers_and_contracts_fall_evenly(rules):
    rules, size = env500.Game(rules).rules, 20_000
    limits = contract_limits({"misere": 0.1, "no_trump": 0.2, "ten": 0.3}, rules)
    keys = np.random.default_rng(0).integers(2**32, size=(size, 2), dtype=np.uint32)
    drawn = jax.device_get(batched(functools.partial(deal.draw, rules, limits))(keys))
    sizes = np.array([10, 10, 10, 10 * (rules.players == 4), 3])
    held = drawn.holders[:, :, None] == np.arange(5)
    assert (held.sum(1) == sizes).all()
    in_pack = held.any((0, 2))
    assert in_pack.sum() == (CARDS if rules.players == 4 else 33)
    assert np.abs(held.mean(0)[in_pack] - sizes / sizes.sum()).max() < 0.015
    together = held[:, in_pack, 0].T.astype(float) @ held[:, in_pack, 0] / size
    pairs = together[np.triu_indices(len(together), 1)]
    assert np.abs(pairs - 90 / sizes.sum() / (sizes.sum() - 1)).max() < 0.01
    assert np.bincount(drawn.dealer) / size == pytest.approx(1 / rules.players, abs=0.015)
    assert np.bincount(drawn.kind) / size == pytest.approx([0.1, 0, 0.2, 0.3, 0.4], abs=0.015)


def test_pgxs_own_test_passes(monkeypatch):
    """Its checks are untouched, but for the list of ids, which has only Pgx's own games."""
    theirs = sys.modules["pgx._src.api_test"]
    monkeypatch.setattr(theirs, "EnvId", typing.Literal["env500"])
    # Its chooser raises on a mask with no batch axis, whatever the game.
    choose = jax.jit(lambda key, mask: jax.random.categorical(key, jax.numpy.log(1.0 * mask)))
    monkeypatch.setattr(theirs, "act_randomly", choose)
    monkeypatch.setattr("env500.jax.State.save_svg", lambda state, _: state.to_svg())
    monkeypatch.setattr("os.remove", lambda _: None)  # it uses a fixed path in /tmp
    pgx.api_test(env500.jax.make(episode="hand"), 2)


@pytest.mark.soak
def test_pgxs_own_wrapper_resets_it():
    env = env500.jax.make(episode="hand")
    states, step = batched(env.init)(KEYS), batched(auto_reset(env.step, env.init))
    for number in range(1, 9):
        states = step(states, PASSES, KEYS)
        assert (states.terminated == (number % 4 == 0)).all()
        assert not states.legal_action_mask.all(1).any()


def test_a_picture_shows_each_game(tmp_path):
    row(played()[12], slice(3)).save_svg(tmp_path / "games.svg")
    assert len(ElementTree.parse(tmp_path / "games.svg").getroot()) == 3


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"rules": "tiny"}, "pack='tiny'"),
        ({"rules": "tiny_teams"}, "pack='tiny'"),
        ({"rules": "club, discard_tricks=1"}, "discard_tricks=1"),
        ({"rules": {"chart": "original"}}, "chart='original'"),
        ({"encoding": "cards"}, "no setting 'encoding'"),
        ({"skip_forced": True}, "no setting 'skip_forced'"),
        ({"rules": "basic", "contracts": {"misere": 0.1}}, "these rules have none"),
        ({"reward": "glory"}, "unknown reward"),
    ],
)
def test_what_it_lacks_is_refused_by_name(settings, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        env500.jax.make(**settings)


def test_a_wrong_argument_says_what_would_do():
    env, states, _ = two_hands()
    with pytest.raises(ValueError, match="take one game"):
        env.game(states)
    with pytest.raises(TypeError, match="must be an env500"):
        env.game(env500.Game())
    with pytest.raises(ValueError, match="from 0 to 3"):
        env.observe(row(states, 0), 4)
    for action in (PASSES, 0.5):
        with pytest.raises(TypeError, match="one integer"):
            env.step(states, action)
    assert (env.num_actions, env.observation_shape) == (len(ROLES.slots), (ROLES.size,))


def test_jax_is_imported_only_when_asked_for_and_its_absence_is_explained():
    code = "import sys, env500; assert 'jax' not in sys.modules; sys.modules['jax'] = None"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}; import env500.jax"], capture_output=True, text=True
    )
    assert 'pip install "env500[jax]"' in done.stderr
