"""The trainer against true values, in the game that can be solved."""

import pytest

from env500 import exact
from env500.training import exploit, train

pytestmark = pytest.mark.filterwarnings("ignore:the auction has collapsed")


def mmd(iterations):
    stage = {"iterations": iterations, "hands": 384, "minibatches": 2, "hints": False}
    stage |= {"learning_rate": [3e-2, 0], "ent_coef": 0, "play_ent_coef": 0}
    stage |= {"to_magnet": [60, 10], "to_last": 50}
    networks = {"bidding_layers": [32], "play_layers": [32], "critic_layers": [32]}
    measures = {"measures": 1, "measure_deals": 8}
    return {"rules": "tiny", "temperature": 1, "stage": [stage]} | networks | measures


def test_mmd_nears_the_equilibrium_and_the_run_says_how_near(tmp_path):
    lines = []
    agent = train(mmd(100), tmp_path / "run", callback=lines.append)
    gain = exact.best_response(agent).gain
    assert gain < exact.best_response("random").gain / 4
    assert lines[-1]["exploitability"] == pytest.approx(gain, abs=0.5)


@pytest.mark.soak
@pytest.mark.parametrize("target", ["rules", "random", "cautious"])
def test_a_learned_response_finds_most_of_the_exact_gain(target, tmp_path):
    found = exploit(target, tmp_path / "run", rules="tiny", iterations=60, deals=100)
    assert exact.value(found.agent, target) > 0.9 * exact.best_response(target).gain
