import signal
import warnings

import pytest

_PATIENCE = 600  # seconds, enough to compile every kernel on a busy machine


@pytest.fixture(autouse=True)
def _sandbox(tmp_path, monkeypatch):
    """Any text may be taken for a file's name, and a hang must fail."""
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("error", RuntimeWarning)  # how NumPy reports an overflow or a NaN
    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hung"))
    signal.alarm(_PATIENCE)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, before)
