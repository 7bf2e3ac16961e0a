import contextlib

import pytest

from tests.table.serving import serving


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start a table on a free port, in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("env500.table.coach._SAMPLES", 64)
    with contextlib.ExitStack() as tables:
        yield lambda *arguments, **more: tables.enter_context(serving(*arguments, **more))
