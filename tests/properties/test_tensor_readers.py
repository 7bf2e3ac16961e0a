"""Damaged outcome tables, weights and checkpoints are refused, or are safe to use.

Kernels check no bounds, so whatever a reader lets through is then put to work.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from env500 import BatchEnv, Deal, OutcomeTable
from env500.agents import load
from env500.agents.players.neural.weights import digest, save_weights
from env500.training import resume, train
from tests.properties import calls
from tests.properties.oracle import attempt, examples
from tests.properties.values import spoilt, spoilt_json
from tests.training.tiny import ONE_STAGE, learner_for, recipe_file

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")


def parts_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        return safetensors.numpy.load_file(path), file.metadata()


@st.composite
def other_array(draw, array):
    poked = array.astype(np.float64 if array.dtype.kind == "f" else array.dtype)
    extremes = [np.nan, np.inf, 1e300] if array.dtype.kind == "f" else [-1, 0, 4, 11, 127]
    poked.flat[draw(st.integers(0, array.size - 1))] = draw(st.sampled_from(extremes))
    rows = np.atleast_1d(array)
    shapes = rows[1:], rows[:0], array[None], array.T, array.ravel()[:1].reshape(())
    dtypes = map(array.astype, ("?", "u1", "i8", "f8"))
    return draw(st.just(poked) | st.sampled_from([*shapes, *dtypes])).copy()


@st.composite
def rewritten(draw, arrays, about):
    """A well-formed file with one thing wrong, and a checksum that does not give it away."""
    arrays, about = dict(arrays), dict(about)
    part = about if draw(st.booleans()) else arrays
    key = draw(st.sampled_from(sorted(part)))
    if not draw(st.sampled_from(range(5))):
        del part[key]
    elif part is arrays:
        arrays[key] = draw(other_array(arrays[key]))
    else:
        about[key] = draw(spoilt_json(json.loads(about[key]) if about[key][0] in "[{" else None))
    if part is arrays and "sha256" in about:
        about["sha256"] = digest(arrays)
    return safetensors.numpy.save(arrays, about)


def each_damage(path, use, count):
    content, (arrays, about) = path.read_bytes(), parts_of(path)
    body = 8 + int.from_bytes(content[:8], "little")
    slips = st.binary(min_size=1, max_size=2)
    header = spoilt(content[:body], slips).map(lambda start: start + content[body:])
    use()

    @examples(count)
    @given(
        st.one_of(
            rewritten(arrays, about), rewritten(arrays, about), header | spoilt(content, slips)
        )
    )
    def check(damaged):
        path.write_bytes(damaged)
        if error := attempt(use)[1]:
            assert isinstance(error, ValueError)
            assert path.name in str(error) or "checkpoint" in str(error) or "recipe" in str(error)

    check()


def test_an_outcome_table():
    def use():
        table = OutcomeTable.load(path)
        assert 0 <= table.tricks.min() <= table.tricks.max() <= 10
        for deal in map(table.deal, range(len(table))):
            assert Deal(deal.hands, deal.kitty, deal.dealer) == deal
        games = BatchEnv(2, outcomes=table)
        games.reset(0)
        for call in (1, 0, 0, 0):
            step = games.step([call] * 2)
        assert np.isfinite(step.rewards).all()

    calls.table().save(path := Path("table.safetensors"))
    each_damage(path, use, 120)


def test_weights():
    def use():
        agent = load(path)
        assert views.action_mask[[0, 1], agent.act(views)].all()
        assert agent.probabilities(views).sum(axis=1) == pytest.approx(1, abs=1e-4)

    views, path = calls.views(), Path("agent.safetensors")
    save_weights(learner_for(ONE_STAGE.replace("[32]", "[2]")).weights(), path)
    each_damage(path, use, 120)


def test_a_checkpoint(tmp_path, monkeypatch):
    def read_as_the_curve_does(metrics, _):  # drawing it takes too long
        return metrics[-1]["seconds"] + metrics[-1]["arena/cards_ci"]

    monkeypatch.setattr("env500.training.trainer.save_curve", read_as_the_curve_does)
    tiny = ONE_STAGE.replace("[32]", "[2]").replace("[16]", "[2]").replace("pool = 2", "pool = 1")
    folder = train(recipe_file(tmp_path, tiny), "run").parent
    (path,) = folder.glob("checkpoint-*")
    each_damage(path, lambda: resume(folder), 80)
