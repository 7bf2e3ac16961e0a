"""After a refusal, a game or an environment goes on exactly as one that was never asked."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from env500 import ACTIONS, BatchEnv, Game, records
from tests.helpers import steered_positions
from tests.properties import calls
from tests.properties.oracle import attempt, examples
from tests.properties.values import anything, bad, near

actions = st.integers(-1, len(ACTIONS))
moves = actions | st.sampled_from(ACTIONS) | st.sampled_from(ACTIONS).flatmap(near) | anything
pairs = st.tuples(actions, actions).map(np.array) | bad(np.array([0, 0]))
resets = st.fixed_dictionaries({"seed": bad(7), "options": st.just(calls.OPTIONS)})
resets |= st.fixed_dictionaries({"seed": st.sampled_from([7, None]), "options": bad(calls.OPTIONS)})


def test_a_game_takes_exactly_the_legal_moves():
    @examples(150)
    @given(st.sampled_from(steered_positions(0, 40)), moves)
    def check(position, move):
        game = position.copy()
        if attempt(game.play, move)[1]:
            assert not (type(move) is int and move in position.legal_actions())
            assert records.dumps(game) == records.dumps(position)
            assert game.view() == position.view()
        else:
            hand = game.results[-1] if len(game.results) > len(position.results) else game
            assert hand.history[:-1] == position.history
            assert ACTIONS.index(hand.history[-1].action) in position.legal_actions()

    check()


def step_aec(env):
    seen = env.last()
    env.step(None if seen[2] or seen[3] else int(seen[0]["action_mask"].argmax()))
    return seen, env.agent_selection, dict(env.rewards), env.state()


def step_batch(env):
    return tuple(env.step(env.views().action_mask.argmax(axis=1))), env.state()


def step_seats(env):
    return env.step(env.action_masks().argmax(axis=-1))[:4]


DOORS = {
    "AEC": (calls.aec, step_aec, moves),
    "batch": (calls.batch, step_batch, pairs),
    "reused arrays": (lambda: calls.started(BatchEnv(2, copy=False)), step_batch, pairs),
    "Gymnasium": (calls.seat, step_seats, moves),
    "Gymnasium vector": (calls.seats, step_seats, pairs),
}


@pytest.mark.parametrize("door", DOORS)
def test_a_refusal_changes_no_environment(door):
    make, step, wrong = DOORS[door]
    env, twin, refused = make(), make(), []

    @examples(50)
    @given(st.integers(0, 6), wrong.map(lambda action: [action]) | resets)
    def check(steps, request):
        for each in (env, twin):
            each.reset(seed=steps)
            for _ in range(steps):
                step(each)
        stepping = isinstance(request, list)
        _, error = attempt(env.step, *request) if stepping else attempt(env.reset, **request)
        if error:
            refused.append(stepping)
            for _ in range(2):  # in this episode, and in the one that the seed gives next
                np.testing.assert_equal(step(env), step(twin))
                env.reset()
                twin.reset()

    check()
    assert set(refused) == {True, False}


def test_a_failed_save_leaves_the_old_file(tmp_path):
    game, path = Game(seed=0), tmp_path / "games.txt"

    @examples(30)
    @given(bad([game, game]), st.none() | bad([*"ABCD"]))
    def check(games, names):
        path.write_text("as it was")
        if attempt(records.save, games, path, names)[1]:
            assert path.read_text() == "as it was"
        else:
            assert all(read.deal == game.deal for read in records.read(path))
        assert [other.name for other in tmp_path.glob("*games*")] == [path.name]

    check()
