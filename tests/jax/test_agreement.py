"""The two engines show the same masks, observations, rewards and endings."""

import pytest

from tests.jax.agreement import play_both

RARE = {"misere": 0.06, "open_misere": 0.06, "no_trump": 0.04, "ten": 0.04}
NO_OPEN = RARE | {"open_misere": 0}
LOW_CONTRACTS = {"6S", "6C", "6D", "6H", "6NT", "7S", "7NT"}
ALWAYS = LOW_CONTRACTS | {"joker leads", "reached 500"}
MISERES = {"MISERE", "OPEN_MISERE"}
# Each preset's settings, and what its play must meet.
CASES = {
    "australian": (
        {"reward": "margin", "max_hands": 6, "must_bid": True, "trick_reward": 22}
        | {"contracts": RARE},
        MISERES | {"dealt contracts", "truncated", "reached -500"},
    ),
    "american": (
        {"reward": "margin", "trick_reward": 10, "contracts": NO_OPEN},
        {"MISERE", "PASS", "dealt contracts", "two reached 500", "reached -500"},
    ),
    "club": ({}, MISERES | {"PASS", "reached -500"}),
    "basic": ({"episode": "hand", "reward": "points"}, {"PASS"}),
}


@pytest.mark.parametrize("rules", CASES)
def test_the_engines_agree(rules):
    settings, events = CASES[rules]
    met = play_both(1200, games=192, rules=rules, **settings)
    assert {event for event in ALWAYS | events if not met[event]} == set()


@pytest.mark.soak
@pytest.mark.parametrize("rules", CASES)
def test_the_engines_agree_over_100_000_hands(rules):
    settings, events = CASES[rules]
    if rules == "basic":  # its matches, in which scores sink past what an observation can state
        settings, events = {"reward": "points", "max_hands": 12}, {"truncated", "reached -500"}
    met = play_both(100_000, games=1024, seed=1, compiler_options={}, rules=rules, **settings)
    print(rules, dict(met))
    assert {event for event in ALWAYS | events if not met[event]} == set()


@pytest.mark.soak
@pytest.mark.parametrize(
    "rules",
    [
        "one_round=yes, defenders_cap=460, slam=no",
        "players=3, must_bid_to_win=yes, open_misere_any_time=yes",
    ],
)
def test_the_engines_agree_on_a_mix_of_options(rules):
    met = play_both(2000, games=192, rules=rules, must_bid=True, contracts=RARE)
    assert all(met[event] for event in ALWAYS | MISERES)
