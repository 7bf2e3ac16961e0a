"""The agents that do not sample are yardsticks, so they keep their moves, faults and all.

Those that sample are free to improve. They are here so that they do not change by accident.
"""

import pytest

from tests.pinned.samples import cases, released_agent
from tests.pinned.traces import self_play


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
    changed = [
        pinned["run"]["rules"]
        for pinned in noted
        if self_play(replaying(agent, pinned["ties"]), **pinned["run"]) != pinned["digest"]
    ]
    assert changed == []
