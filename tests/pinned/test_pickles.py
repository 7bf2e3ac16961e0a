"""What a release pickled must open, and go on as it did there."""

import copy
import os
import pickle
import sys
from pathlib import Path

import pytest

from env500.agents import Agent, load
from tests.pinned.samples import cases, lost, sample
from tests.pinned.traces import trace_of


@pytest.fixture
def unpickled(release, name, monkeypatch):
    if name.startswith("openspiel") or name.endswith(("samplers", "ismcts")):
        pytest.importorskip("pyspiel")
        import env500.openspiel.game  # noqa: F401 (it registers the game that a state names)
    if name == "sweep":
        pytest.importorskip("pandas", "3", reason="pandas 2 cannot read the tables of pandas 3")
    monkeypatch.chdir(release)  # one holds the agent `cmd:python program.py`
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return pickle.loads(sample(release, f"pickles/{name}.pickle"))


@pytest.mark.parametrize(("release", "name", "noted"), cases("pickles"))
def test_a_pickle_goes_on_the_same_and_so_do_its_copies(unpickled, noted):
    """Where the trace that was noted is empty, it need only play."""
    copied = pickle.loads(pickle.dumps(copy.deepcopy(unpickled)))
    trace = noted["trace"]
    if isinstance(unpickled, Agent) and unpickled.name.startswith(("simulate", "search")):
        trace = trace_of(load(trace["name"]), **noted["how"])  # they are free to improve
    assert lost(trace, trace_of(unpickled, **noted["how"])) == []
    assert lost(trace, trace_of(copied, **noted["how"])) == []
