"""The agents that do not sample are yardsticks, so they keep their moves, faults and all.

Those that sample are free to improve. They are here so that they do not change by accident.
"""

import pytest

from tests.pinned.samples import cases, released_agent
from tests.pinned.traces import self_play

# Today's digests, for those that have improved since.
IMPROVED = {
    "simulate:32": ["7f2285b8f28130c2", "6dd259273b72bc0a"],
    "search:2": ["8fe0661d39f124f3", "62ad579e6e461b60"],
}


def replaying(agent, ties):
    """Where a network's best moves are within rounding of each other, either is right."""

    def choose(turn, views):
        actions = agent.act(views)
        for row, action in ties.get(str(turn), ()):
            (chances,) = agent.probabilities(views[row : row + 1])
            assert chances[action] == pytest.approx(chances[actions[row]], rel=0.01)
            actions[row] = action
        return actions

    return choose


@pytest.mark.filterwarnings("ignore::UserWarning")  # about rules that a network never met
@pytest.mark.parametrize(("release", "name", "noted"), cases("moves"))
def test_an_agent_makes_the_same_moves_under_each_option_set(release, name, noted):
    agent = released_agent(release, name)
    digests = IMPROVED.get(name) or [pinned["digest"] for pinned in noted]
    changed = [
        pinned["run"]["rules"]
        for pinned, digest in zip(noted, digests, strict=True)
        if self_play(replaying(agent, pinned["ties"]), **pinned["run"]) != digest
    ]
    assert changed == []
