import pytest

from env500 import Game, Rules, records
from tests.helpers import OPTION_SETS
from tests.referee import DEFAULT_OPTIONS


def test_australian_preset_is_the_defaults():
    assert Game("australian").rules == Game().rules == Rules(**DEFAULT_OPTIONS)


def test_basic_preset_has_no_misere_slam_or_back_door():
    assert Game("basic").rules == Rules(misere=False, slam=False, back_door=False)


def test_options_may_be_a_mapping():
    assert Game({"slam": False}).rules == Rules(slam=False)


def test_every_combination_survives_the_engine_and_its_repr():
    assert all(Game(rules, 0).rules == eval(repr(rules)) == rules for rules in OPTION_SETS)


def test_repr_shows_only_what_differs_from_the_defaults():
    assert repr(Rules(back_door=False)) == "Rules(back_door=False)"


@pytest.mark.parametrize(
    ("rules", "error", "cause"),
    [
        ("australia", ValueError, "did you mean 'australian'"),
        (None, ValueError, "unknown rules preset None"),
        ({"backdoor": False}, ValueError, "unknown rule 'backdoor' .*'back_door'"),
        ("", ValueError, "unknown rules preset ''"),
        ("slam=maybe", ValueError, "slam must be True or False, or yes or no, not 'maybe'"),
        ("slam=no,slam=yes", ValueError, "slam is given twice"),
        ("discard_tricks=yes", ValueError, "discard_tricks must be a whole number"),
        ("discard_tricks=4", ValueError, "discard_tricks must be from 0 to 3"),
        ({"slam": "no"}, TypeError, "slam must be True or False"),
        ({"discard_tricks": 4}, ValueError, "discard_tricks must be from 0 to 3"),
        ({"discard_tricks": True}, TypeError, "discard_tricks must be an integer"),
    ],
)
def test_bad_rules_are_refused_with_their_cause(rules, error, cause):
    with pytest.raises(error, match=cause):
        Game(rules)


def test_unknown_option_is_named():
    with pytest.raises(TypeError, match="kitty_size"):
        Rules(kitty_size=5)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("slam=no,misere=false", Rules(slam=False, misere=False)),
        ("Basic, Slam = ON", Rules(misere=False, back_door=False)),
        ("misère=off; discard-tricks=2", Rules(misere=False, discard_tricks=2)),
    ],
)
def test_arguments_and_records_read_the_same_text(text, rules):
    record = records.dumps(Game(seed=0)).replace("australian", text)
    assert Game(text).rules == records.loads(record).rules == rules
