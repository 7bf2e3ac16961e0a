"""What counts as a clear error, and how many examples to try."""

import dis
import os
import traceback
from pathlib import Path

from hypothesis import HealthCheck, settings

import env500
from env500.agents import AgentError

_PACKAGE = Path(env500.__file__).parent
_CLEAR = (ValueError, TypeError, OSError, AgentError)
_LONGEST_MESSAGE = 5000
_EFFORT = int(os.environ.get("ENV500_EFFORT", "1"))  # multiplies the examples, for a deeper search


def examples(count):
    return settings(
        max_examples=count * _EFFORT,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )


def is_clear(error, also=()):
    """Whether a `raise` of the package's own made it. NumPy's `ValueError`s do not count."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    return (
        isinstance(error, _CLEAR + also)
        and Path(code.co_filename).is_relative_to(_PACKAGE)
        and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        and 10 < len(str(error)) < _LONGEST_MESSAGE
        and not _repeats_a_leak(error)
    )


def _repeats_a_leak(error):
    """Whether it only rewords an error that a check should have come before."""
    wrapped = error.__cause__ or error.__context__
    return isinstance(wrapped, OverflowError | ZeroDivisionError) and str(wrapped) in str(error)


def attempt(call, *arguments, also=(), **keywords):
    """(result, None) or (None, a clear error). Any other error is let out, to fail the test."""
    try:
        return call(*arguments, **keywords), None
    except Exception as error:
        if not is_clear(error, also):
            raise
        traceback.clear_frames(error.__traceback__)
        return None, error
