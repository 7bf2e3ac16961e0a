import ast

import pytest

from tests.mutations import MUTATIONS, Mutation, verdict

FAILED = "FAILED tests/engine/test_play.py::test_ruff[6H] - ..."


@pytest.mark.parametrize("name", MUTATIONS)
def test_pattern_matches_once_and_leaves_valid_python(name):
    ast.parse(MUTATIONS[name].applied())


@pytest.mark.parametrize("pattern", ["no such text", "state"])
def test_pattern_that_is_missing_or_ambiguous_is_an_error(pattern):
    with pytest.raises(LookupError, match="not once"):
        Mutation("play", pattern, "").applied()


def test_mutant_is_caught_by_the_test_that_failed():
    assert verdict(1, f"E   assert 0 == 1\n{FAILED}") == (True, "test_play.py::test_ruff")


@pytest.mark.parametrize(
    ("status", "output"),
    [
        (0, "90 passed"),
        (2, "ERROR tests/engine/test_play.py"),
        (1, f"E   numba.core.errors.TypingError: Failed in nopython mode\n{FAILED}"),
        (-11, "Fatal Python error: Segmentation fault"),
    ],
)
def test_mutant_that_passes_or_cannot_run_is_not_caught(status, output):
    assert not verdict(status, output)[0]
