import numpy as np
import pytest

from env500 import Views
from env500.engine.state import STATE
from env500.legacy.layouts import current
from tests.helpers import steered_positions


@pytest.mark.parametrize("players", [4, 3])
def test_a_state_from_before_it_kept_what_was_shown_gets_it_back(players):
    states = Views(game.view() for game in steered_positions(4, 600, players=players)).states
    assert states["shown"].any(axis=1).mean() > 0.3
    older = states[[name for name in STATE.names if name != "shown"]]
    np.testing.assert_equal(current(older, STATE)["shown"], states["shown"])
